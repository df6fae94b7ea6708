import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from benchmarks.scorers import Scenario
from itemfair import aidif

MIRT = json.loads((Path(__file__).parents[1] / "reference" / "aidif" / "mirt_calibrations.json").read_text())
GROUPS = {"group": "group", "reference": "reference"}


def assert_matches(calibration, key, expected):
    assert calibration.converged
    assert calibration.fit.loc[calibration.groups[key], "log_likelihood"] == pytest.approx(expected["logLik"], abs=1e-3)
    estimates = pd.DataFrame(expected["est"]).set_index("item")
    pd.testing.assert_frame_equal(calibration.est[key], estimates, atol=1e-3, rtol=0)
    np.testing.assert_allclose(calibration.se[key].to_numpy().ravel(), expected["se"], rtol=0.01)


@pytest.mark.parametrize("model", ["2pl", "graded", "gpcm"])
def test_matches_mirt(model):
    data = fair.datasets.verbal_aggression(ordinal=model != "2pl")
    assert_matches(fair.calibrate(data, ordinal="gpcm" if model == "gpcm" else "graded"), "group.1", MIRT[model])


def test_matches_mirt_by_gender():
    calibration = fair.calibrate(fair.datasets.verbal_aggression(), group="gender", reference="F")
    for key, expected in MIRT["by_gender"].items():
        assert_matches(calibration, key, expected)
        np.testing.assert_allclose(calibration.var_cov[key][0], expected["first_row_of_cov"], atol=1e-4)


@pytest.mark.parametrize("ordinal", ["graded", "gpcm"])
def test_recovers_mixed_items_with_missing_answers_and_a_negative_slope(ordinal):
    slopes = np.array([1.5, 1, -0.8, 1.2, 0.7, 1.8])
    data = fair.simulate_dif(
        6000, 6, link="logit", n_categories=[2, 3, 2, 5, 4, 2], ordinal=ordinal, discrimination=slopes, missing=0.2,
        impact=0.8, seed=1,
    )  # fmt: skip
    calibration = fair.calibrate(data, **GROUPS, ordinal=ordinal, turn=False)
    for key in calibration.est:
        assert (abs(calibration.est[key]["a1"] - slopes) < 4 * calibration.se[key]["a1"]).all()
    fit = aidif.estimate_robust_scale(calibration, scale_by="ref")
    assert fit.est == pytest.approx(0.8, abs=0.12)
    assert fit.dif_test["z"].abs().max() < 4


@pytest.mark.parametrize("ordinal", ["graded", "gpcm"])
def test_influence_predicts_the_effect_of_leaving_a_person_out(ordinal):
    data = fair.simulate_dif(1500, 5, link="logit", n_categories=3, missing=0.1, seed=2)
    whole = pickle.loads(pickle.dumps(fair.calibrate(data, ordinal=ordinal)))
    rest = fair.calibrate(data.select(persons=np.arange(1, 1500)), ordinal=ordinal)
    change = (whole.est["group.1"] - rest.est["group.1"]).to_numpy().ravel()
    np.testing.assert_allclose(whole.influence("all").iloc[0], change, atol=0.05 * np.abs(change).max())


def test_a_runaway_slope_is_reported_and_refused_by_the_tests():
    data = fair.simulate_dif(800, 6, link="logit", seed=3)
    scores = data.scores.copy()
    scores[:400, 1] = scores[:400, 0]
    with pytest.warns(fair.ConvergenceWarning, match=f"reference: the slope of '{data.items[0]}'.* ran away"):
        calibration = fair.calibrate(replace(data, scores=scores), **GROUPS)
    assert list(calibration.fit["converged"]) == [False, True]
    with pytest.raises(fair.InputError, match=f"NaN for '{data.items[0]}', '{data.items[1]}', as"):
        aidif.fit_aidif(calibration)
    assert len(aidif.fit_aidif(calibration.select(data.items[2:])).dif_human) == 4


def test_a_design_that_cannot_identify_the_slopes_has_not_converged():
    data = fair.simulate_dif(900, 3, link="logit", seed=4)
    scores = np.where(np.arange(900)[:, None] % 3 == np.arange(3), data.scores, np.int8(-1))
    with pytest.warns(fair.ConvergenceWarning, match="no single maximum"):
        calibration = fair.calibrate(replace(data, scores=scores))
    assert calibration.converged is False
    assert np.isnan(calibration.var_cov["group.1"]).all()


def test_unused_categories_merge_and_constant_items_are_left_out():
    data = fair.simulate_dif(1200, 5, link="logit", n_categories=4, seed=5)
    scores = data.scores.copy()
    scores[600:, 0] = np.minimum(scores[600:, 0], 2)
    scores[600:, 1] = 0
    calibration = fair.calibrate(replace(data, scores=scores), **GROUPS)
    assert list(calibration.est["group.1"].count(axis=1)) == [3, 4, 4, 4]
    assert f"'{data.items[1]}'" in calibration.notes[0]
    assert "score 3 was not used" in calibration.notes[1]


def test_two_of_several_groups_must_be_chosen():
    calibration = fair.calibrate(fair.simulate_dif(3000, 8, link="logit", n_groups=3, impact=[0, 1], seed=6), **GROUPS)
    with pytest.raises(fair.InputError, match="Choose two"):
        aidif.fit_aidif(calibration)
    pair = aidif.as_aidif(calibration, ("focal2", "focal1"))
    assert aidif.estimate_robust_scale(pair).est == pytest.approx(-1, abs=0.2)


def test_cross_covariance_gives_the_paired_test_its_level():
    rng, z = np.random.default_rng(7), []
    for _ in range(20):
        human, ai = (fair.calibrate(scores, **GROUPS) for scores in Scenario(impact=-1).draw(rng))
        z.append(aidif.scoring_bias_test(human, ai, design="paired", cross_cov=aidif.cross_covariance(human, ai))["z"])
    assert np.std(z) == pytest.approx(1, abs=0.15)


def test_cross_covariance_of_identical_scores_is_their_covariance():
    data = fair.datasets.verbal_aggression()
    first = fair.calibrate(data, group="gender", reference="F")
    second = fair.calibrate(
        data.select(persons=np.arange(316)[::-1], items=data.items[::-1]), group="gender", reference="M"
    )
    for key, cross in aidif.cross_covariance(first, second).items():
        np.testing.assert_allclose(cross, first.var_cov[key], atol=1e-3)
    same = aidif.scoring_bias_test(first, first, design="paired", cross_cov=aidif.cross_covariance(first, first))
    np.testing.assert_allclose(same["p_val"], 1)
