"""The models' own likelihoods and posteriors against mirt and lme4, on verbal aggression."""

import json
from pathlib import Path

import numpy as np
import pytest

import itemfair as fair
from itemfair.likelihood import Grid

REFERENCE = Path(__file__).parents[1] / "reference"
MIRT, LME4 = (json.loads((REFERENCE / f"{name}.json").read_text()) for name in ("mirt_single_group", "lme4"))
FORMULA = "btype + mode + situ"
TERMS = ["Intercept", "btype[scold]", "btype[shout]", "mode[do]", "situ[self]"]


def log_likelihood(model, **values):
    """Variables that are not given reach the likelihood only through those that are."""
    spec = model.spec
    values = {name: np.broadcast_to(values.get(name, np.nan), spec.shape(name)) for name in spec.variables}
    return spec.likelihood.total(spec.parameters(values), Grid(128))


@pytest.mark.parametrize("family", ["2pl", "graded", "gpcm"])
def test_log_likelihood_matches_mirt(family):
    fitted, data = MIRT[family], fair.datasets.verbal_aggression(ordinal=family != "2pl")
    assert list(data.items) == MIRT["items"]
    thresholds = np.column_stack([fitted[name] for name in ("d1", "d2") if name in fitted])
    if family == "gpcm":
        thresholds = np.diff(thresholds, prepend=0)
    model = fair.DIFModel(data, group=None, dif=None, link="logit", ordinal="gpcm" if family == "gpcm" else "graded")
    easiness = thresholds.mean(axis=1)
    ours = log_likelihood(model, discrimination=fitted["a1"], easiness=easiness, step=thresholds - easiness[:, None])
    assert ours == pytest.approx(fitted["logLik"], abs=1e-3)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_lltm_log_likelihood_matches_lme4(verbal, link):
    fitted, model = LME4[f"lltm_{link}_agq15"], fair.LLTM(verbal, FORMULA, item_residual=False, link=link)
    intercept, *effects = fitted["estimate"]
    easiness = intercept + model.spec.feature_design.matrix @ effects
    ours = log_likelihood(model, discrimination=fitted["sd"], easiness=easiness)
    assert ours == pytest.approx(fitted["logLik"], abs=1e-3)


def test_rasch_log_likelihood_matches_lme4(verbal):
    fitted = LME4["rasch_logit_agq15"]
    model = fair.DIFModel(verbal, group=None, dif=None, slopes="equal", link="logit")
    ours = log_likelihood(model, discrimination=fitted["sd"], easiness=fitted["estimate"])
    assert ours == pytest.approx(fitted["logLik"], abs=1e-3)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("gender_as", ["covariate", "group"])
def test_latent_regression_log_likelihood_matches_lme4(verbal, link, gender_as):
    fitted = LME4[f"latent_regression_{link}_agq15"]
    (intercept, anger, male, *items), sd = fitted["estimate"], fitted["sd"]
    easiness = intercept + np.array([0, *items]) + anger * verbal.covariates["anger"].mean()
    options = {"dif": None, "slopes": "equal", "link": link, "equal_variance": True}
    if gender_as == "group":
        model = fair.DIFModel(verbal, group="gender", reference="F", covariates="anger", **options)
        values = {"easiness": easiness, "regression": anger / sd, "impact_centred": male / sd}
    else:
        model = fair.DIFModel(verbal, group=None, covariates="anger + gender", **options)
        easiness += male * (verbal.covariates["gender"] == "M").mean()
        values = {"easiness": easiness, "regression": [anger / sd, male / sd]}
    assert log_likelihood(model, discrimination=sd, **values) == pytest.approx(fitted["logLik"], abs=1e-3)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("item_residual", [True, False])
def test_lltm_effects_lie_within_a_third_of_lme4s_standard_errors(verbal, link, item_residual):
    fitted = LME4[f"lltm_item_residual_{link}_laplace" if item_residual else f"lltm_{link}_agq15"]
    # A covariate whose effect is held at zero changes nothing, and reuses a model that other tests compile.
    idle = {} if item_residual else {"covariates": "anger", "priors": fair.Priors(regression=1e-4)}
    effects = fair.LLTM(verbal, FORMULA, item_residual=item_residual, link=link, **idle).fit(seed=1).effects()
    assert effects["term"].tolist() == TERMS
    assert ((effects["estimate"] - fitted["estimate"]).abs() / fitted["se"]).max() < 0.3
    # Maximum likelihood takes the residual SD as known, and estimates it low from 24 items.
    assert (effects["sd"] / fitted["se"]).between(0.9, 1.3 if item_residual else 1.1).all()
