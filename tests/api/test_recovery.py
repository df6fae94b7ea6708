"""Each kind of model finds what was planted in simulated data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import itemfair as fair

BY_GROUP = {"group": "group", "reference": "reference"}


def assert_near(table, column, truth, sd="sd"):
    assert (abs(table[column] - truth) < 4 * table[sd]).all()


def test_impact_is_not_bias_and_abilities_are_calibrated():
    data = fair.simulate_dif(3000, 12, dif=dict.fromkeys(range(4), 0.5), impact=-0.6, focal_sd=1.4, missing=0.1, seed=1)
    fit = fair.DIFModel(data, **BY_GROUP).fit(seed=1)
    assert_near(fit.dif(), "dif", data.features["true_dif"].to_numpy())
    assert_near(fit.impact(), "impact", -0.6)
    assert_near(fit.items(), "discrimination", data.features["true_discrimination"].to_numpy(), "discrimination_sd")
    assert (fit.dif()["favours"][:4] == "reference").all()
    assert fit.impact()["ability_sd"][0] == pytest.approx(1.4, abs=0.15)
    abilities = fit.abilities()
    errors = (abilities["ability"] - data.covariates["true_ability"].to_numpy()) / abilities["sd"]
    assert errors.std() == pytest.approx(1, abs=0.06)
    assert errors.groupby(abilities["group"]).mean().abs().max() < 0.2


@pytest.mark.parametrize(("ordinal", "link"), [("graded", "probit"), ("gpcm", "logit")])
def test_mixed_ordinal_items_in_three_groups(ordinal, link):
    truth = np.zeros((2, 8))
    truth[0, 1], truth[1, 6] = 0.7, -0.7
    shape = {"n_groups": 3, "n_categories": [2, 4, 3, 2, 5, 2, 3, 4], "link": link, "ordinal": ordinal}
    data = fair.simulate_dif(2400, 8, dif=truth, impact=[0.5, -0.3], seed=2, **shape)
    fit = fair.DIFModel(data, **BY_GROUP, ordinal=ordinal).fit(seed=1)
    assert_near(fit.dif(), "dif", truth.ravel())
    assert_near(fit.impact(), "impact", [0.5, -0.3])
    assert fit.dif()["favours"][[1, 14]].tolist() == ["reference", "focal2"]
    assert len(fit.thresholds()) == 17


def test_an_empty_category_keeps_its_place_and_its_label():
    wide = fair.simulate_dif(1500, 6, n_categories=4, seed=3).to_frame()
    items = [name for name in wide if name not in ("group", "true_ability")]
    wide[items] += 1
    gappy = wide.copy()
    gappy[items[0]] = gappy[items[0]].replace(2, 1)
    gappy.loc[gappy["group"] == "focal", items[1]] = gappy[items[1]].replace(3, 2)
    whole, fit = (
        fair.DIFModel(fair.Responses.from_wide(frame, items=items, score_range=(1, 4)), **BY_GROUP).fit(seed=1)
        for frame in (wide, gappy)
    )
    before, after = whole.thresholds()[:3], fit.thresholds()[:3]
    assert after["score"].tolist() == [2, 3, 4]
    assert (abs(before["easiness"] - after["easiness"])[1:] < 2 * before["sd"][1:]).all()
    assert after["easiness"][0] - after["easiness"][1] < 0.03
    assert f"nobody has, which keep their place on the scale: {items[0]} = 2" in fit.summary()
    assert f"nobody in group focal has, which keep their place on the scale: {items[1]} = 3" in fit.summary()


def test_slope_dif_is_told_from_variance_and_from_shifts():
    data = fair.simulate_dif(6000, 10, dif={0: 0.5}, slope_dif={1: -0.7, 2: -0.7}, impact=0.3, focal_sd=1.3, seed=4)
    fit = fair.DIFModel(data, **BY_GROUP, dif="nonuniform").fit(seed=1)
    assert_near(fit.slope_dif(), "slope_dif", np.r_[0, -0.7, -0.7, np.zeros(7)])
    # Curves that cross have no one shift.
    assert_near(fit.dif().drop([1, 2]), "dif", np.r_[0.5, np.zeros(7)])
    assert (fit.slope_dif()["steeper_for"][1:3] == "reference").all()
    assert fit.impact()["ability_sd"][0] == pytest.approx(1.3, abs=0.12)
    assert (fit.effect_sizes()["favours"][1:3] == "depends on ability").all()


def test_latent_regression_and_equal_slopes():
    rng = np.random.default_rng(5)
    group, age = np.repeat(["reference", "focal"], 1000), rng.normal(40, 10, 2000)
    age[1000:] += 5
    ability = 0.05 * (age - 40) + np.where(group == "focal", -0.4 + 1.3 * rng.normal(size=2000), rng.normal(size=2000))
    frame = pd.DataFrame(0.9 * ability[:, None] + np.linspace(-1, 1, 10) + rng.normal(size=(2000, 10)) > 0).add_prefix(
        "q"
    )
    data = fair.Responses.from_wide(frame.assign(group=group, age=age), items="q*")
    fit = fair.DIFModel(data, **BY_GROUP, slopes="equal", covariates="age").fit(seed=1)
    assert_near(fit.regression(), "estimate", 0.05)
    assert_near(fit.impact(), "impact", -0.4)
    assert_near(fit.items(), "discrimination", 0.9, "discrimination_sd")
    assert fit.items()["discrimination"].nunique() == 1


def test_guessing_floors_move_from_their_prior_to_the_truth():
    data = fair.simulate_dif(
        12_000, 8, guessing=0.35, discrimination=np.full(8, 1.6), easiness=np.linspace(-1.5, 0, 8), seed=6
    )
    items = fair.DIFModel(data, **BY_GROUP, guessing=True).fit(seed=1).items()
    assert_near(items, "guessing", 0.35, "guessing_sd")
    assert items["guessing"].mean() > 0.28


def test_what_cannot_be_estimated_says_so():
    data = fair.simulate_dif(1500, 8, dif={4: 0.6}, seed=7)
    scores, focal = data.scores.copy(), (data.covariates["group"] == "focal").to_numpy()
    scores[:, 0], scores[focal, 1], scores[~focal, 2] = 1, -1, -1
    fit = fair.DIFModel(replace(data, scores=scores), **BY_GROUP).fit(seed=1)
    table = fit.dif()
    assert table["item"].tolist() == list(data.items)
    assert table[["dif", "flagged", "borderline"]][:3].isna().all(axis=None)
    assert (table["favours"][:3] == "not tested").all()
    assert table["note"][:3].str.startswith("not estimable").all()
    assert_near(table[3:], "dif", [0, 0.6, 0, 0, 0])
    assert "3 items have no result" in fit.summary()
    assert fit.items()["note"][0] == "not estimable: everyone has the same score"


def test_an_impact_only_model_says_nothing_about_dif(verbal):
    fit = fair.DIFModel(verbal, group="gender", reference="F", dif=None).fit(seed=1)
    assert fit.impact()["impact"][0] == pytest.approx(0.255, abs=0.03)  # mirt's estimate
    with pytest.raises(fair.InputError, match="says nothing about that"):
        fit.dif()
