"""Draws that users make from model.pymc become full fits."""

import numpy as np
import pymc as pm
import pytest

import itemfair as fair
from benchmarks.speed.cases import MODELS

BY_GENDER = {"group": "gender", "reference": "F"}
# PyTensor's Python mode compiles nothing, which suits a few draws of many models.
BRIEF = {"draws": 4, "tune": 4, "chains": 1, "progressbar": False, "compute_convergence_checks": False}


@pytest.fixture(scope="module")
def custom(verbal):
    """A model with a Potential whose weight can be switched off, and its draws with it off and on."""
    model = fair.DIFModel(verbal, **BY_GENDER)
    with model.pymc as declared:
        pm.Potential("expert", -pm.Data("precision", 0.0) * ((declared["impact_centred"] - 1) ** 2).sum() / 2)
        pm.Deterministic("mean_slope", declared["discrimination"].mean())
        options = {"draws": 1000, "tune": 400, "chains": 4, "random_seed": 1, "progressbar": False}
        off = pm.sample(**options)
        pm.set_data({"precision": 400.0})
        return model, off, pm.sample(**options | {"draws": 200, "chains": 2})


def test_it_agrees_with_fit_and_keeps_what_was_added(custom, verbal_fit, tmp_path):
    model, idata, _ = custom
    fit = model.from_draws(idata)
    assert fit.convergence().ok and "mean_slope" in fit.convergence().parameters.index
    assert fair.cross_check(fit, verbal_fit)["z"].abs().max() < 4
    fit.save(tmp_path / "fit.nc")
    loaded = fair.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(loaded.idata["posterior"]["mean_slope"], idata["posterior"]["mean_slope"])
    assert set(idata.children) <= set(loaded.idata.children)
    loaded.report(tmp_path / "report.html")
    for text in (loaded.summary(), (tmp_path / "report.html").read_text()):
        assert "expert" in text and "mean_slope" in text
    with pytest.raises(fair.InputError, match="priors that you added"):
        fit.sensitivity()


@pytest.mark.filterwarnings("ignore::itemfair.errors.ConvergenceWarning")
def test_a_potential_moves_the_result(custom):
    model, *both = custom
    off, on = (model.from_draws(idata).impact()["impact"][0] for idata in both)
    assert off < 0.3 and on > 0.75


def test_draws_of_something_else_are_refused(custom, verbal):
    model, idata, _ = custom
    for other, cause in ((verbal.select(persons=range(200)), "other answers"), (verbal.select(items="S1*"), "labels")):
        with pytest.raises(fair.InputError, match=cause):
            fair.DIFModel(other, **BY_GENDER).from_draws(idata)
    changed = idata.copy()
    changed["posterior"] = idata["posterior"].to_dataset().rename(mean_slope="impact")
    with pytest.raises(fair.InputError, match="another name"):
        model.from_draws(changed)
    changed["posterior"] = idata["posterior"].to_dataset().drop_vars("easiness")
    with pytest.raises(fair.InputError, match="lack 'easiness'"):
        model.from_draws(changed)


@pytest.mark.filterwarnings("ignore::itemfair.errors.ConvergenceWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("name", MODELS)
def test_every_model_goes_through_pm_sample(name):
    data, options = MODELS[name]
    options = dict(options)
    if options.pop("lltm", False):
        model = fair.LLTM(data.responses(), data.features, **options)
    else:
        model = fair.DIFModel(data.responses(), **data.grouping, **options)
    with model.pymc:
        step = pm.NUTS(max_treedepth=2, early_max_treedepth=2, compile_kwargs={"mode": "FAST_COMPILE"})
        idata = pm.sample(step=step, compile_kwargs={"mode": "FAST_COMPILE"}, random_seed=1, **BRIEF)
    fit = model.from_draws(idata)
    assert not fit.convergence().ok and len(fit.items()) == 24

    # PyMC's likelihood of a draw is the kernel's.
    first = {name: values[0, 0] for name, values in fit.posterior.sampled.items()}
    free = {each.name: idata["posterior"][each.name].to_numpy()[0, 0] for each in model.pymc.free_RVs}
    theirs = pm.logp(model.pymc["response"], model.spec.data.scores).eval(
        {model.pymc[name]: value for name, value in free.items()}, mode="FAST_COMPILE", on_unused_input="ignore"
    )
    assert theirs.sum() == pytest.approx(model.spec.likelihood.total(model.spec.parameters(first), fit.posterior.grid))
