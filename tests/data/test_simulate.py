import numpy as np
import pytest
from scipy.special import expit, ndtr, softmax

import itemfair as fair


@pytest.mark.parametrize(("link", "cdf", "unit"), [("probit", ndtr, 1.0), ("logit", expit, 1.7)])
@pytest.mark.parametrize(("n_categories", "ordinal"), [(2, "graded"), (4, "graded"), (4, "gpcm")])
def test_answers_follow_the_stated_model(link, cdf, unit, n_categories, ordinal):
    options = {"link": link, "n_categories": n_categories, "ordinal": ordinal, "guessing": 0.1}
    data = fair.simulate_dif(40_000, 2, dif={0: 0.5}, slope_dif={0: 0.4}, seed=1, **options)
    focal, ability = (data.covariates["group"] == "focal").to_numpy(), data.covariates["true_ability"].to_numpy()
    slope, easiness, dif = data.features.iloc[0]
    steps = np.array([0.0] if n_categories == 2 else [0.75, 0, -0.75]) * unit
    predictor = (slope * np.exp(0.4 * focal) * ability + easiness - dif * focal)[:, None] + steps
    if ordinal == "gpcm":
        chances = softmax(np.pad(predictor, ((0, 0), (1, 0))).cumsum(axis=1), axis=1)
    else:
        chances = -np.diff(cdf(predictor), prepend=1, append=0)
    chances = 0.9 * chances + 0.1 * (np.arange(n_categories) == n_categories - 1)
    residual = (data.scores[:, :1] == np.arange(n_categories)) - chances
    for people in (focal & (ability > 0), focal & (ability < 0), ~focal):
        assert (abs(residual[people].sum(axis=0)) < 4 * np.sqrt((chances * (1 - chances))[people].sum(axis=0))).all()


def test_groups_have_the_asked_sizes_and_abilities():
    data = fair.simulate_dif([30_000, 20_000, 10_000], 2, impact=[-1, 0.5], focal_sd=[2, 0.5], skew=-1, seed=2)
    found = data.covariates.groupby("group")["true_ability"].agg(["size", "mean", "std", "skew"])
    assert list(found.index) == ["reference", "focal1", "focal2"]
    np.testing.assert_allclose(found, [[30_000, 0, 1, -1], [20_000, -1, 2, -1], [10_000, 0.5, 0.5, -1]], atol=0.1)


def test_booklets_gaps_and_seeds():
    assert ((fair.simulate_dif(booklet_items=8, seed=1).scores >= 0).sum(axis=1) == 8).all()
    assert (fair.simulate_dif(missing=0.2, seed=1).scores < 0).mean() == pytest.approx(0.2, abs=0.01)
    assert np.array_equal(fair.simulate_dif(seed=1).scores, fair.simulate_dif(seed=1).scores)
    assert (fair.simulate_dif(n_groups=1, discrimination=0, easiness=9).scores == 1).all()


@pytest.mark.parametrize("options", [{"dif": {20: 1}}, {"impact": [1, 2]}, {"link": "cloglog"}, {"missing": 1}])
def test_a_bad_setting_is_named(options):
    with pytest.raises(fair.InputError, match=next(iter(options))):
        fair.simulate_dif(**options)
