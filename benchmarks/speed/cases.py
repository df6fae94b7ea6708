"""Every case. A cost is a rough guess at its seconds on two cores, with its warm-up, once compiled code is cached."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from benchmarks.speed import commands, essay_jobs, gradients, library, peering, sampling
from benchmarks.speed.inputs import VERBAL, VERBAL_ORDINAL, Data
from benchmarks.speed.measuring import Run

TARGETS, FEATURES, LONG = SUITES = ("targets", "features", "long")
SAMPLERS = "Samplers"

MEDIUM, LARGE, HUGE = Data(5_000, 40), Data(50_000, 60), Data(500_000, 60)
TENTH = Data(5_000, 60)
BOOKLETS = Data(5_000, 200, booklet=30)
GRADED = Data(2_500, 15, groups=3, categories=5)
BANK, COUNTRIES = Data(100_000, 2_000, booklet=40), Data(160_000, 60, groups=80)
SHORT, WIDE = Data(5_000, 10), Data(2_000, 300)


@dataclass(frozen=True)
class Case:
    """A job to run in a fresh process.

    Attributes
    ----------
    name
        A peer's is the name of our case that does the same work, a full stop, and the peer's key in `PEERS`.
    warm
        A tiny, untimed run of the job comes first: in the "same" process, so that imports do not count either, or in
        "another", so that they do.
    """

    name: str
    suite: str
    cost: int
    job: Callable[[Run], None]
    warm: Literal["same", "another"] | None
    topic: str = ""

    @property
    def peer(self) -> str:
        return self.name.partition(".")[2]

    @property
    def ours(self) -> str:
        return self.name.partition(".")[0]

    @property
    def limit(self) -> int:
        """Seconds, with room to compile first."""
        return 2 * self.cost + 90


def _case(
    name: str, suite: str, cost: int, job: Callable[..., None], *data: Data, warm: Any = "same", **options: Any
) -> Case:
    """`name` may hold {}, for the name of the data."""
    options |= {"data": data[0]} if data else {}
    return Case(name.format(*(each.name for each in data)), suite, cost, partial(job, **options), warm)


def _beside(case: Case, task: str, peers: dict[str, tuple[str, int]], **options: Any) -> Iterator[Case]:
    """Our case, and each peer, with its suite and cost, on the same data."""
    yield case
    for peer, (suite, cost) in peers.items():
        data = case.job.keywords["data"]  # type: ignore[attr-defined]
        yield _case(f"{case.name}.{peer}", suite, cost, peering.task, data, warm=None, peer=peer, task=task, **options)


def _samplers() -> Iterator[Case]:
    def peer(name: str, data: Data, suite: str, cost: int, tune: int, draws: int, **options: Any) -> Case:
        options |= {"peer": name.partition(".")[2], "tune": tune, "draws": draws}
        return _case(name, suite, cost, sampling.theirs, data, warm=None, **options)

    yield _case("ess-verbal", TARGETS, 10, sampling.ours, VERBAL)
    yield peer("ess-verbal.pymc", VERBAL, TARGETS, 30, 300, 2000)
    yield peer("ess-verbal.stan", VERBAL, TARGETS, 35, 300, 1500)
    yield peer("ess-verbal.numpyro", VERBAL, TARGETS, 30, 300, 2000)
    yield peer("ess-verbal.gibbs", VERBAL, TARGETS, 15, 100, 6000)
    yield _case("ess-lltm", TARGETS, 10, sampling.ours, VERBAL, lltm=True)
    yield peer("ess-lltm.pymc", VERBAL, TARGETS, 25, 300, 2000, lltm=True)
    yield _case("ess-5000x40", TARGETS, 20, sampling.ours, MEDIUM)
    yield peer("ess-5000x40.pymc", MEDIUM, TARGETS, 70, 60, 80, head_start=True)
    yield peer("ess-5000x40.stan", MEDIUM, TARGETS, 65, 30, 60, head_start=True)
    yield peer("ess-5000x40.numpyro", MEDIUM, TARGETS, 55, 100, 1000, head_start=True)
    yield peer("ess-5000x40.gibbs", MEDIUM, TARGETS, 45, 10, 1000, head_start=True)
    yield _case("ess-5000x40-unaided", LONG, 20, sampling.ours, MEDIUM)
    for name, cost, tune, draws in (
        ("pymc", 1000, 300, 2000),
        ("stan", 1600, 300, 2000),
        ("numpyro", 200, 300, 4000),
        ("gibbs", 450, 500, 10_000),
    ):
        yield peer(f"ess-5000x40-unaided.{name}", MEDIUM, LONG, cost, tune, draws)


# The models of the suite, each on verbal aggression.
MODELS: dict[str, tuple[Data, dict[str, Any]]] = {
    "default": (VERBAL, {}),
    "logit": (VERBAL, {"link": "logit"}),
    "rasch": (VERBAL, {"slopes": "equal"}),
    "guessing": (VERBAL, {"guessing": True}),
    "uniform": (VERBAL, {"dif": "uniform"}),
    "impact-only": (VERBAL, {"dif": None}),
    "regression": (VERBAL, {"covariates": "anger"}),
    "graded": (VERBAL_ORDINAL, {}),
    "gpcm": (VERBAL_ORDINAL, {"ordinal": "gpcm"}),
    "lltm": (VERBAL, {"lltm": True}),
    "lltm-no-residual": (VERBAL, {"lltm": True, "item_residual": False}),
    "lltm-free-slopes": (VERBAL, {"lltm": True, "slopes": "free"}),
    "lltm-regression": (VERBAL, {"lltm": True, "covariates": "anger + gender"}),
}


def _models() -> Iterator[Case]:
    peers = {
        "default": ("dif", {"r-mirt": (FEATURES, 12), "pypi-mirt": (FEATURES, 3)}),
        "graded": ("dif", {"r-mirt": (LONG, 15), "pypi-mirt": (LONG, 5)}),
        "lltm": ("lltm", {"lme4": (FEATURES, 8)}),
    }
    for name, (data, options) in MODELS.items():
        case = _case(f"model-{name}", TARGETS, 5, library.fit, data, **options)
        yield from _beside(case, *peers.get(name, ("", {})))


def _fits() -> Iterator[Case]:
    fit = partial(_case, "fit-{}")
    yield from _beside(fit(TARGETS, 10, library.fit, GRADED), "dif", {"r-mirt": (FEATURES, 25)})
    yield from _beside(fit(TARGETS, 8, library.fit, TENTH), "dif", {"r-mirt": (LONG, 120), "pypi-mirt": (FEATURES, 8)})
    yield from _beside(fit(TARGETS, 35, library.fit, LARGE), "dif", {"r-mirt": (LONG, 900), "pypi-mirt": (LONG, 60)})
    yield fit(LONG, 350, library.fit, HUGE)
    yield from _beside(fit(TARGETS, 30, library.fit, BOOKLETS), "dif", {"pypi-mirt": (LONG, 60)})
    yield fit(LONG, 120, library.fit, replace(BOOKLETS, people=50_000))
    yield from _beside(fit(FEATURES, 6, library.fit, SHORT), "dif", {"r-mirt": (FEATURES, 10)})
    yield fit(TARGETS, 20, library.fit, WIDE, then=("report",))
    yield fit(TARGETS, 6, library.fit, MEDIUM)
    yield fit(TARGETS, 20, library.fit, replace(LARGE, guessing=0.2))
    yield from _beside(fit(TARGETS, 12, library.fit, replace(MEDIUM, passage=5)), "testlets", {"r-mirt": (TARGETS, 30)})
    yield _case("fit-{}-dif-by", TARGETS, 15, library.fit, Data(5_000, 30), dif_by="x1 + x3 + x4")
    yield fit(TARGETS, 200, library.fit, BANK)
    pooled = fit(TARGETS, 150, library.fit, COUNTRIES, pooled=True, then=("item fit by group",))
    yield from _beside(pooled, "countries", {"tam": (TARGETS, 150)})
    yield fit(LONG, 150, library.fit, replace(WIDE, people=20_000))
    for people, suite, cost in ((5_000, FEATURES, 18), (50_000, LONG, 80)):
        data = replace(MEDIUM, people=people)
        yield fit(suite, cost, library.fit, replace(data, groups=8), then=("report",))
        yield fit(suite, cost, library.fit, replace(data, categories=5))
        regression = _case("fit-{}-covariates", suite, cost, library.fit, data, covariates="x1 + x2")
        yield from _beside(regression, "regression", {"r-mirt": (LONG, 6 * cost)}, kind="covariates.csv")
        lltm = _case("fit-{}-lltm", suite, cost // 2, library.fit, data, lltm=True)
        yield from _beside(lltm, "lltm", {"lme4": (LONG, 10 * cost)})
    yield _case("laplace-{}", FEATURES, 6, library.fit, MEDIUM, method="laplace")


DESIGNS: dict[str, dict[str, str]] = {
    "weights": {"weights": "weight"},
    "schools": {"weights": "weight", "cluster": "school"},
    "replicates": {"weights": "weight", "replicates": "replicate*"},
}


def _surveys() -> Iterator[Case]:
    for schools, suite, cost in ((200, TARGETS, 8), (2_000, LONG, 30)):
        for name, design in {"none": {}, **DESIGNS}.items():
            title = f"design-{25 * schools}x40-{name}"
            yield _case(title, suite, cost, library.survey, schools=schools, pupils=25, **design)


def _workflow() -> Iterator[Case]:
    everything = tuple(library.AFTER_FIT)
    yield _case("loo-{}", TARGETS, 7, library.fit, VERBAL, warm="another", then=("LOO",))
    yield _case("loo-{}", TARGETS, 8, library.fit, TENTH, then=("LOO",))
    yield _case("report-{}", TARGETS, 10, library.fit, VERBAL, warm="another", then=("report",))
    yield _case("after-{}", FEATURES, 20, library.fit, VERBAL, then=everything)
    yield _case("after-{}", FEATURES, 30, library.fit, TENTH, then=everything)
    yield _case("after-{}", FEATURES, 60, library.fit, LARGE, method="laplace", then=everything)
    yield _case("after-{}", LONG, 200, library.fit, HUGE, method="laplace", then=everything)
    yield _case("workflow-{}", FEATURES, 12, library.workflow, VERBAL)
    yield _case("workflow-{}", LONG, 30, library.workflow, MEDIUM)
    yield _case("cross-check-{}", TARGETS, 25, library.cross_check, VERBAL)


def _reading() -> Iterator[Case]:
    for data, suite, cost in (
        (VERBAL, FEATURES, 3),
        (Data(100_000, 60), FEATURES, 5),
        (Data(1_000_000, 60), TARGETS, 12),
    ):
        yield from _beside(
            _case("read-{}-csv", suite, cost, library.read, data), "read", {"pandas": (suite, cost // 2)}
        )
    for kind in ("long.csv", "xlsx", "parquet", "sav", "dta"):
        for data, suite, cost in ((TENTH, FEATURES, 6), (LARGE, LONG, 50 if kind == "xlsx" else 12)):
            case = _case(f"read-{{}}-{kind.replace('.', '-')}", suite, cost, library.read, data, kind=kind)
            yield from _beside(case, "read", {"pandas": (suite, cost // 3)}, kind=kind)
    yield _case("frames-{}", FEATURES, 4, library.frames, LARGE)
    yield _case("frames-{}", LONG, 25, library.frames, HUGE)


def _items() -> Iterator[Case]:
    analysis = partial(_case, "items-{}")
    for data, cost in ((VERBAL, 2), (MEDIUM, 3), (LARGE, 8)):
        yield from _beside(analysis(FEATURES, cost, library.item_analysis, data), "items", {"psych": (FEATURES, cost)})
    yield analysis(FEATURES, 15, library.item_analysis, HUGE)
    yield analysis(FEATURES, 6, library.item_analysis, WIDE)
    yield analysis(LONG, 40, library.item_analysis, BANK)
    yield _case("items-command-{}", FEATURES, 6, commands.items, LARGE, warm="another")


def _classical() -> Iterator[Case]:
    tests = partial(_case, "classical-{}")
    yield from _beside(tests(FEATURES, 2, library.classical, VERBAL), "classical", {"r": (FEATURES, 1)})
    yield from _beside(
        tests(TARGETS, 4, library.classical, LARGE), "classical", {"r": (FEATURES, 8), "pypi-mirt": (FEATURES, 6)}
    )
    yield tests(FEATURES, 8, library.classical, HUGE)
    yield tests(FEATURES, 7, library.classical, replace(LARGE, missing=0.05))
    yield tests(LONG, 25, library.classical, replace(HUGE, missing=0.05))
    yield tests(LONG, 15, library.classical, replace(LARGE, categories=5, groups=8))


def _scorers() -> Iterator[Case]:
    def calibrate(data: Data, suite: str, cost: int, pypi: tuple[str, int], r: tuple[str, int]) -> Iterator[Case]:
        case = _case("calibrate-{}", suite, cost, library.calibrate, replace(data, link="logit"))
        return _beside(case, "calibrate", {"pypi-mirt": pypi, "r-mirt": r})

    yield from calibrate(VERBAL, FEATURES, 2, (FEATURES, 2), (FEATURES, 5))
    yield from calibrate(MEDIUM, TARGETS, 3, (TARGETS, 5), (FEATURES, 10))
    yield from calibrate(LARGE, TARGETS, 5, (TARGETS, 25), (LONG, 110))
    yield _case("calibrate-{}", FEATURES, 10, library.calibrate, replace(HUGE, link="logit"))
    yield from calibrate(replace(MEDIUM, categories=5), FEATURES, 4, (FEATURES, 10), (LONG, 90))
    yield from calibrate(BOOKLETS, FEATURES, 5, (LONG, 30), (LONG, 300))
    yield from calibrate(WIDE, LONG, 5, (LONG, 30), (LONG, 600))
    for data, suite, cost in ((VERBAL, TARGETS, 3), (TENTH, TARGETS, 8), (LARGE, FEATURES, 60)):
        case = _case("wald-{}", suite, 5, library.wald, replace(data, link="logit"))
        yield from _beside(case, "dif", {"pypi-mirt": (suite, cost)})
    for items, suite, cost in ((20, FEATURES, 3), (200, TARGETS, 5), (2_000, LONG, 120)):
        yield _case(f"aidif-{items}", suite, cost, library.aidif, items=items)
    yield _case("audit-{}", FEATURES, 5, library.audit, Data(2_000, 12), report=True)
    yield _case("audit-{}", TARGETS, 6, library.audit, Data(50_000, 20))
    yield _case("audit-{}", FEATURES, 10, library.audit, Data(50_000, 20, categories=5))
    yield _case("audit-{}", FEATURES, 20, library.audit, Data(500_000, 20))
    for essays, suite, cost in ((2_000, FEATURES, 4), (100_000, TARGETS, 6), (1_000_000, TARGETS, 25)):
        yield _case(f"essays-{essays}", suite, cost, essay_jobs.ours, warm="another", essays=essays)
    yield _case("essays-100000.rsmeval", TARGETS, 90, essay_jobs.rsmeval, warm=None, essays=100_000)
    yield _case("essays-100000x6", FEATURES, 15, essay_jobs.ours, warm="another", essays=100_000, traits=6)


def _commands() -> Iterator[Case]:
    command = partial(_case, warm="another")
    yield command("start-up", TARGETS, 10, commands.start_up)
    yield command("dif-{}", TARGETS, 25, commands.dif, VERBAL)
    yield command("dif-{}-cold", TARGETS, 35, commands.dif, VERBAL, warm=None, cold=True)
    yield command("dif-{}", TARGETS, 25, commands.dif, Data(100_000, 60))
    yield command("dif-{}", TARGETS, 50, commands.dif, Data(1_000_000, 60))
    yield command("dif-{}", FEATURES, 18, commands.dif, TENTH)
    yield command("dif-{}", LONG, 55, commands.dif, LARGE)
    yield command("demo", FEATURES, 14, commands.demo)
    yield command("explain-{}", FEATURES, 12, commands.explain, VERBAL)
    yield command("explain-{}", LONG, 40, commands.explain, LARGE)
    yield command("audit-command-{}", FEATURES, 12, commands.audit, Data(50_000, 20))
    yield command("audit-command-{}", LONG, 35, commands.audit, Data(500_000, 20))


def _programmes() -> Iterator[Case]:
    form = Data(2_000, 20)
    for forms, suite, cost in ((4, FEATURES, 22), (40, LONG, 100)):
        yield _case(f"batch-{forms}", suite, cost, commands.batch, form, warm="another", forms=forms)
    yield _case("power-20", TARGETS, 30, library.power, warm=None, items=20)
    yield _case("power-60", LONG, 100, library.power, warm=None, items=60)
    yield _case("batch-40-dask", LONG, 100, library.batch_on_dask, form, warm=None, forms=40)


def _gradients() -> Iterator[Case]:
    sizes = Data(316, 24), MEDIUM, LARGE, WIDE, Data(5_000, 30, groups=100), COUNTRIES
    for data in sizes:
        yield _case("gradient-{}", FEATURES, 4, gradients.gradient, data)
    yield _case("gradient-{}-floors", FEATURES, 2, gradients.gradient, MEDIUM, floors=True)
    yield _case("gradient-{}-testlets", FEATURES, 2, gradients.gradient, MEDIUM, testlet_size=5)
    yield _case("gradient-{}", LONG, 20, gradients.gradient, Data(1_000_000, 60))


_TOPICS = {
    SAMPLERS: _samplers,
    "Commands": _commands,
    "Models on verbal aggression": _models,
    "Fits": _fits,
    "Survey designs": _surveys,
    "After the fit": _workflow,
    "Reading": _reading,
    "Item analysis": _items,
    "Observed-score tests": _classical,
    "Calibration and scorer audits": _scorers,
    "Programmes": _programmes,
    "The kernel": _gradients,
}
CASES = {case.name: replace(case, topic=topic) for topic, cases in _TOPICS.items() for case in cases()}
