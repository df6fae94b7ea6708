"""The declared model: against mirt, against plain PyMC, and against the compiled density that the samplers use."""

import json
from pathlib import Path

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import itemfair as fair
from itemfair.backend.density import Density
from itemfair.likelihood import Grid

MIRT = json.loads((Path(__file__).parents[1] / "reference" / "mirt_multiple_group.json").read_text())["models"]
BY_GENDER = {"group": "gender", "reference": "F"}


@pytest.mark.parametrize("name", MIRT)
def test_logit_likelihood_matches_mirt(verbal, name):
    mirt = MIRT[name]
    spec = fair.DIFModel(verbal.select(items=mirt["item"]), **BY_GENDER, link="logit", equal_variance=True).spec
    values = {
        "discrimination": np.array(mirt["a1"]),
        "discrimination_scale": np.array(1.0),
        "easiness": np.array(mirt["d_reference"]),
        "dif_centred": np.subtract([mirt["d_reference"]], [mirt["d_focal"]]),
        "impact_centred": np.ravel(mirt["focal_mean"]),
    }
    parameters = spec.parameters(values)
    assert spec.likelihood.total(parameters, spec.likelihood.choose_grid(parameters)) == pytest.approx(
        mirt["logLik"], abs=1e-3
    )


def test_compiled_density_is_the_stated_priors_times_the_likelihood(verbal):
    priors = fair.Priors(discrimination=1.5, easiness=2, dif=0.4, impact=0.7, ability_sd=0.3)
    spec = fair.DIFModel(verbal, **BY_GENDER, dif="uniform", priors=priors).spec
    density = Density(spec, Grid())

    def by_hand(point):
        value = density.values(point)
        learnt = value["discrimination_scale"]
        scales = {
            "discrimination_scale": 1.5,
            "discrimination": learnt,
            "easiness": 2,
            "dif_centred": 0.4,
            "impact_centred": 0.7,
        }
        prior = sum(stats.norm.logpdf(value[name], 0, scale).sum() for name, scale in scales.items())
        prior += stats.norm.logpdf(np.log(value["ability_sd"]), 0, 0.3).sum() + np.log(learnt)
        assert value["dif_centred"].sum() == pytest.approx(0, abs=1e-12)
        # Slopes and easiness are both stretched by this much from the sampler's coordinates.
        prior += 2 * np.log(np.hypot(1, value["discrimination"])).sum()
        return prior + spec.likelihood.total(spec.parameters(value), density.grid)

    one, other = density.join(density.start) + np.random.default_rng(0).normal(0, 0.2, (2, density.size))
    assert density(one)[0] - density(other)[0] == pytest.approx(by_hand(one) - by_hand(other), abs=1e-4)


@pytest.mark.parametrize(
    "declare",
    [
        lambda data, _: fair.DIFModel(data, **BY_GENDER),
        lambda data, _: fair.DIFModel(data, **BY_GENDER, dif="uniform"),
        lambda data, _: fair.DIFModel(data, **BY_GENDER, guessing=True),
        lambda data, _: fair.DIFModel(data, **BY_GENDER, slopes="equal", covariates="anger"),
        lambda _, ordinal: fair.DIFModel(ordinal, **BY_GENDER),
        lambda _, ordinal: fair.DIFModel(ordinal, **BY_GENDER, ordinal="gpcm"),
        lambda data, _: fair.LLTM(data, "mode + btype"),
        lambda data, _: fair.DIFModel(data, group="gender", pooled=True, random_responders=0.3),
        lambda data, _: fair.DIFModel(data, **BY_GENDER, dif_by="anger", testlets={"S1": "S1*"}),
    ],
    ids=["default", "uniform", "guessing", "rasch", "graded", "gpcm", "lltm", "pooled", "dif_by"],
)
def test_compiled_gradient_matches_finite_differences(verbal, declare):
    spec = declare(verbal, fair.datasets.verbal_aggression(ordinal=True)).spec
    density = Density(spec, Grid(96, negligible=0))
    point = density.join(density.start) + np.random.default_rng(0).normal(0, 0.05, density.size)
    differences = [(density(point + step)[0] - density(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(density.size)]
    np.testing.assert_allclose(density(point)[1], differences, rtol=1e-5, atol=1e-4)


def test_plain_pymc_samples_predicts_and_scores_the_model(verbal, verbal_fit):
    with fair.DIFModel(verbal, **BY_GENDER).pymc:
        idata = pm.sample(draws=700, tune=300, chains=2, cores=1, random_seed=2, progressbar=False)
        pm.compute_log_likelihood(idata, progressbar=False)
        few = idata.isel(draw=slice(20))
        replicates = pm.sample_posterior_predictive(few, random_seed=1, progressbar=False)["posterior_predictive"]
        prior = pm.sample_prior_predictive(20, random_seed=1)["prior_predictive"]

    ours, theirs = (each["posterior"]["dif_centred"] for each in (verbal_fit.idata, idata))
    gap = ours.mean(("chain", "draw")) - theirs.mean(("chain", "draw"))
    assert (abs(gap) < 4 * np.hypot(ours.azstats.mcse(), theirs.azstats.mcse())).all()

    assert idata["log_likelihood"]["response"].dims == ("chain", "draw", "person")
    first = {name: idata["posterior"][name].to_numpy()[0, 0] for name in verbal_fit.spec.variables}
    expected = verbal_fit.spec.likelihood.per_person(verbal_fit.spec.parameters(first), Grid(128))
    np.testing.assert_allclose(idata["log_likelihood"]["response"][0, 0], expected, atol=1e-5)
    assert az.loo(idata).n_data_points == 316

    endorsed = replicates["response"].mean(("chain", "draw", "person"))
    np.testing.assert_allclose(endorsed, verbal.scores.mean(axis=0), atol=0.03)
    assert prior["response"].shape == (1, 20, 316, 24)
    assert set(np.unique(prior["response"])) == {0, 1}


def test_fit_refuses_a_model_that_was_changed_by_hand(verbal):
    model = fair.DIFModel(verbal, **BY_GENDER)
    with model.pymc as declared:
        pm.Potential("extra", -(declared["impact_centred"] ** 2).sum())
    with pytest.raises(fair.InputError, match=r"pm\.sample"):
        model.fit()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"link": "probt"}, "link='probt'.*'probit'"),
        ({"ordinal": "gpcm", "link": "probit"}, "logit model"),
        ({"dif": "nonuniform", "equal_variance": True}, "equal_variance"),
        ({"guessing": 25}, "guessing=25"),
        ({"covariates": "gender"}, r"gender\[M\].*repeat the groups"),
        ({"priors": {"dif": 1}}, "Priors"),
        ({"group": None}, "group="),
    ],
)
def test_bad_settings_are_named(verbal, options, message):
    with pytest.raises(fair.InputError, match=message):
        fair.DIFModel(verbal, **BY_GENDER | options)


def test_too_many_parameters_are_refused():
    with pytest.raises(fair.InputError, match="limit is 40,000"):
        fair.DIFModel(fair.simulate_dif(600, 900, n_groups=25, seed=0), group="group", reference="reference")
