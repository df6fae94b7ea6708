"""Jobs that time the Python API."""

import traceback
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import itemfair as fair
from benchmarks.speed.inputs import Data
from benchmarks.speed.measuring import Figures, Run
from itemfair.api.result_folder import Reading, write_dif_results


def _drawn(*figures: Any) -> None:
    for figure in figures:
        figure.savefig(BytesIO(), format="png")


def _checked(check: Any) -> None:
    _drawn(check.plot_scores(), check.plot_items(), check.plot_pairs())


def _default_checks(fit: Any) -> None:
    """All that the checks add to a command, but for a few sums over the table of verdicts."""
    from itemfair.diagnostics.banded_fit import gap_errors, tallies
    from itemfair.selection.copies import repeats
    from itemfair.selection.structure import find_structure

    repeats(fit.spec.data.scores, fit.spec.data.items)
    find_structure(fit.spec.grouped)
    gap_errors(*tallies(fit.spec, fit.posterior.mean_parameters, []))


# What can follow a fit, given the fit, its data and a path to write to. "load" needs "save" before it.
AFTER_FIT: dict[str, Callable[[Any, Data, Path], object]] = {
    "report": lambda fit, data, path: fit.report(path.with_suffix(".html")),
    "results folder": lambda fit, data, path: write_dif_results(fit, path.with_suffix(".out"), Reading(), "itemfair"),
    "tables": lambda fit, data, path: (fit.dif(fdr=0.05), fit.impact(), fit.items(), fit.thresholds(), fit.summary()),
    "other anchors": lambda fit, data, path: (fit.dif(anchor="mean"), fit.dif(anchor=list(fit.spec.data.items[1:5]))),
    "effect sizes": lambda fit, data, path: (fit.effect_sizes(), fit.whole_test()),
    "default checks of fit": lambda fit, data, path: _default_checks(fit),
    "agreement": lambda fit, data, path: fit.agreement(),
    "item fit by group": lambda fit, data, path: fit.group_fit(),
    "abilities": lambda fit, data, path: fit.abilities(),
    "explain": lambda fit, data, path: [fit.explain(data.features, of=of).effects() for of in ("easiness", "dif")],
    "LOO": lambda fit, data, path: fit.loo(),
    "posterior predictive": lambda fit, data, path: fit.posterior_predictive(),
    "predictive plots": lambda fit, data, path: _checked(fit.posterior_predictive()),
    "sensitivity": lambda fit, data, path: fit.sensitivity(),
    "plots": lambda fit, data, path: _drawn(fit.plot_forest(), fit.plot_items(fit.spec.data.items[:4])),
    "save": lambda fit, data, path: fit.save(path.with_suffix(".nc")),
    "load": lambda fit, data, path: fair.load(path.with_suffix(".nc")).dif(),
}


def _verdict(fit: Any) -> Figures:
    return {"converged": bool(fit.convergence().ok), "ess": float(fit.convergence().parameters["ess_bulk"].min())}


def _fit(model: Any, method: str = "auto") -> Any:
    with warnings.catch_warnings(action="ignore", category=fair.ConvergenceWarning):  # the verdict is recorded
        return model.fit(method=method, seed=1, progress=False)


def fit(run: Run, data: Data, then: Sequence[str] = (), method: str = "auto", lltm: bool = False, **model: Any) -> None:
    """Declare and fit a model with the default settings, then time what follows. A step that fails stops no other."""
    data = data.sized(run)
    declare = partial(fair.LLTM, formula=data.features) if lltm else partial(fair.DIFModel, **data.grouping)
    responses = data.responses()
    if model.get("pooled"):
        model["reference"] = None
    if size := data.passage:
        model["testlets"] = {f"P{j}": responses.items[j : j + size] for j in range(0, data.items, size)}
    fitted = run.time("fit", lambda: _fit(declare(responses, **model), method), facts=_verdict)
    for step in then:
        # A fit keeps what it has worked out, which would make later steps look cheaper than they are alone.
        fresh = type(fitted)(fitted.spec, fitted.idata, fitted.convergence())
        try:
            run.time(step, partial(AFTER_FIT[step], fresh, data, run.folder / run.case))
        except Exception as error:
            traceback.print_exc()
            run.record(step, status=f"failed: {type(error).__name__}")


def survey(run: Run, schools: int, pupils: int, **design: Any) -> None:
    """The default fit of a sample of schools on 40 items, from the frame, under some design or none."""
    from benchmarks.schools import GROUPS, school_sample, with_fay_weights

    size = {"n_schools": 20, "pupils": 20, "n_items": 8} if run.tiny else {"n_schools": schools, "pupils": pupils}
    frame = with_fay_weights(school_sample(1, **{"n_items": 40} | size, informative=True, n_biased=4))
    read = partial(fair.Responses.from_wide, frame, items="Q*", **design)
    run.time("fit", lambda: _fit(fair.DIFModel(read(), **GROUPS)), facts=_verdict)
    run.time("Mantel-Haenszel", partial(fair.mantel_haenszel, read(), **GROUPS))
    run.time("calibrate", partial(fair.calibrate, read(), **GROUPS))


def workflow(run: Run, data: Data) -> None:
    """The features that need a model, or two fits."""
    data = data.sized(run)
    responses = data.responses()
    model, plain = (fair.DIFModel(responses, **data.grouping, dif=dif) for dif in ("uniform", None))
    run.time("prior predictive", lambda: model.prior_predictive(seed=1))
    fits = {"dif": _fit(model), "no dif": _fit(plain)}
    run.time("compare two fits", lambda: fair.compare(fits))
    run.time("add log-likelihood", fits["dif"].add_log_likelihood)
    run.time("to calibration", lambda: fair.aidif.as_aidif(fits["dif"]))


def cross_check(run: Run, data: Data) -> None:
    data = data.sized(run)
    model = fair.DIFModel(data.responses(), **data.grouping)
    nuts = _fit(model)
    short = {"draws": 20, "tune": 10} if run.tiny else {}
    gibbs = run.time("Gibbs fit", lambda: model.fit(method="gibbs", seed=1, progress=False, **short), facts=_verdict)
    run.time("cross-check", lambda: fair.cross_check(nuts, gibbs))


def read(run: Run, data: Data, kind: str = "csv") -> None:
    data = data.sized(run)
    columns = {"person": "id", "item": "item", "response": "response"} if kind == "long.csv" else data.columns
    call = partial(fair.read_responses, data.file(run, kind), **columns)
    run.time("read", call, repeats=_repeats(data))


def frames(run: Run, data: Data) -> None:
    data = data.sized(run)
    responses = run.time("simulate", data.responses)
    wide = run.time("to_frame", responses.to_frame).rename_axis("id").reset_index()
    run.time("from_wide", lambda: fair.Responses.from_wide(wide, **data.columns))
    long = wide.melt(["id", "group"], list(responses.items), "item", "response")
    run.time("from_long", lambda: fair.Responses.from_long(long, person="id", item="item", response="response"))


def classical(run: Run, data: Data) -> None:
    data = data.sized(run)
    responses = data.responses()
    tests = {"Mantel-Haenszel": fair.mantel_haenszel, "logistic": fair.logistic_dif, "P-DIF": fair.standardised_p_dif}
    for name, test in tests.items():
        for step, purify in ((name, False), (f"{name}, purified", True)):
            run.time(step, partial(test, responses, **data.grouping, purify=purify), repeats=_repeats(data))


def item_analysis(run: Run, data: Data) -> None:
    """From scores, from four options with a key, and the search for dependent items that every fit begins with."""
    import numpy as np

    from itemfair.data.groups import split_groups
    from itemfair.selection.structure import find_structure

    data = data.sized(run)
    scored = data.responses()
    wrong = np.random.default_rng(1).integers(1, 4, scored.scores.shape, np.int8)
    options, key = (dict.fromkeys(scored.items, tuple(letters)) for letters in ("ABCD", "A"))
    raw = replace(
        scored,
        choices=np.where(scored.scores == 0, wrong, scored.scores - (scored.scores > 0)),
        options=options,
        key=key,
    )
    for step, responses in {"item analysis": scored, "with options": raw}.items():
        run.time(step, partial(fair.item_analysis, responses, **data.grouping), repeats=_repeats(data))
    run.time("dependent items", lambda: find_structure(split_groups(scored, **data.grouping)), repeats=_repeats(data))


def calibrate(run: Run, data: Data) -> None:
    """As one group, with the full covariance."""
    data = data.sized(run)
    run.time(
        "calibrate",
        partial(fair.calibrate, data.responses()),
        repeats=_repeats(data),
        facts=lambda result: {"log_likelihood": result.fit["log_likelihood"].item()},
    )


def wald(run: Run, data: Data) -> None:
    """From scores to a Wald test of each item: both groups calibrated, then linked by robust scaling."""
    data = data.sized(run)
    responses = data.responses()
    run.time(
        "fit",
        lambda: fair.aidif.estimate_robust_scale(fair.calibrate(responses, **data.grouping)),
        repeats=_repeats(data),
    )


def aidif(run: Run, items: int) -> None:
    tools = fair.aidif
    pair = run.time("simulate_aidif_data", partial(tools.simulate_aidif_data, 10 if run.tiny else items), repeats=3)
    mappings = [each.to_dict() for each in pair.values()]
    human, ai = map(tools.as_aidif, mappings)
    fitted = run.time("fit_aidif", partial(tools.fit_aidif, human, ai), repeats=9)
    run.time("fit_aidif from nested lists", partial(tools.fit_aidif, *mappings), repeats=3)
    run.time("estimate_robust_scale", partial(tools.estimate_robust_scale, human), repeats=3)
    run.time("scoring_bias_test", partial(tools.scoring_bias_test, human, ai), repeats=3)
    run.time("summary", lambda: repr(fitted.summary()), repeats=3)
    run.time("plot", lambda: _drawn(fitted.plot().figure))


def audit(run: Run, data: Data, report: bool = False) -> None:
    data = data.sized(run)
    result = run.time("audit", partial(fair.audit_scoring, *data.scored_twice(), **data.grouping))
    if report:
        run.time("report", partial(result.report, run.folder / f"{run.case}.html"))


def plan(run: Run, data: Data, forms: int) -> Path:
    """A batch of forms that differ in their seeds."""
    data = data.sized(run)
    settings = {"file": str(data.file(run)), **data.columns, **data.grouping}
    lines = ["[defaults]", *(f"{name} = {value!r}" for name, value in settings.items())]
    lines += [f"[[form]]\nname = 'form{form}'\nseed = {form}" for form in range(2 if run.tiny else forms)]
    path = run.folder / f"{run.case}.toml"
    path.write_text("\n".join(lines))
    return path


def batch_on_dask(run: Run, data: Data, forms: int) -> None:
    from distributed import Client

    def batch() -> Any:
        with Client(threads_per_worker=1, dashboard_address=None) as client:
            out = run.folder / run.case
            return fair.batch(plan(run, data, forms), out=out, executor=client.get_executor(), progress=False)

    data.sized(run).file(run)
    run.time("batch", batch, facts=lambda result: {"converged": result.ok})


def power(run: Run, items: int) -> None:
    """The default search, on local processes."""
    short = {"people": 200, "simulations": 10} if run.tiny else {}
    run.time("power", lambda: fair.power(items, shift=0.3, seed=1, progress=False, **short))


def _repeats(data: Data) -> int:
    return 3 if data.people * data.items <= 3_000_000 else 1
