from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr

import itemfair as fair
from itemfair.results.curves import Curves
from tests.report.handmade import handmade

SLOPE, EASINESS = np.linspace(0.7, 1.3, 8), 0.6 * np.cos(np.arange(8))
FAIR = [f"item{j}" for j in range(4, 9)]


def mean_score(slope, intercept, mean=0.0, sd=1.0):
    """The closed form of a probit curve averaged over normal abilities."""
    return ndtr((slope * mean + intercept) / np.hypot(1, slope * sd))


def test_points_match_the_closed_form_at_every_draw():
    sd, model = [0.03, 0.008, 0.3, *[0.01] * 5], {"dif": "uniform"}
    fit = handmade(dif={0: 0.6, 1: -0.06}, impact=-0.5, sd=sd, simulate={"focal_sd": 1.3}, model=model, draws=500)
    posterior = fit.posterior
    a, d, shift = posterior.sampled["discrimination"], posterior.sampled["easiness"], posterior.anchored().values["dif"]
    focal = [each[..., 1:] for each in posterior.ability_distribution()]
    exact, in_reference = (mean_score(a, d - shift[:, :, 0], *who) - mean_score(a, d, *who) for who in (focal, ()))
    size, table = np.maximum(abs(exact), abs(in_reference)), fit.effect_sizes()
    np.testing.assert_allclose(table["points"], exact.mean(axis=(0, 1)), atol=1e-4)
    np.testing.assert_allclose(table["lower"], np.quantile(exact, 0.025, axis=(0, 1)), atol=5e-4)
    np.testing.assert_allclose(table["p_negligible"], (size < 0.05).mean(axis=(0, 1)), atol=3e-3)
    large = (size > 0.1) | (abs(shift[:, :, 0]) > 0.375)
    np.testing.assert_allclose(table["p_large"], large.mean(axis=(0, 1)), atol=3e-3)
    np.testing.assert_allclose(table[["p_negligible", "p_moderate", "p_large"]].sum(axis=1), 1)


def test_points_agree_with_observed_p_dif():
    # Matching on a total that includes the item shrinks P-DIF, unless the test is long.
    fit = handmade(people=4000, items=40, dif={0: 0.6}, impact=-0.5)
    observed = fair.standardised_p_dif(fit.spec.data, group="group", reference="reference").iloc[0]
    assert abs(fit.effect_sizes()["points"][0] - observed["p_dif"]) < 3 * observed["se"]


def test_verdicts_tell_fair_from_unknown(biased):
    table = biased.effect_sizes()
    assert list(table["verdict"][:3]) == ["review", "flagged but negligible", "too little data to say"]
    assert set(table["verdict"][3:]) == {"shown to be fair"}
    assert list(table["favours"][:3]) == ["reference", "focal", "neither"]


def test_options_change_the_verdicts(biased):
    assert set(biased.effect_sizes(anchor=FAIR)["verdict"][3:]) == {"assumed fair"}
    assert biased.effect_sizes(anchor=["item8"])["verdict"][7] == "not tested"
    assert (biased.effect_sizes(anchor="mean")["points"] - biased.effect_sizes()["points"] > 0.01).all()
    assert biased.effect_sizes(ci_prob=0.2)["verdict"][2] == "shown to be fair"
    assert biased.effect_sizes(fdr=1e-30)["flagged"].sum() < 2


def test_flags_and_intervals_agree_on_verbal_aggression(verbal_fit):
    table, shifts = verbal_fit.effect_sizes(), verbal_fit.dif()
    assert table["flagged"].equals(shifts["flagged"])
    firm = ~(shifts["borderline"] | table["borderline"])
    assert ((table["lower"] * table["upper"] > 0) == table["flagged"])[firm].all()
    assert list(table["favours"]) == list(shifts["favours"])
    assert set(table["verdict"]) == {"review", "too little data to say"}


def test_crossing_curves_do_not_cancel_into_fairness():
    logs = np.where(np.arange(8) == 5, -0.9, 0.0)
    fit = handmade(simulate={"slope_dif": logs}, model={"dif": "nonuniform"}, dif={5: 0.1})
    row = fit.effect_sizes().iloc[5]
    assert abs(row["points"]) < 0.03 < 0.1 < row["size"]
    assert (row["verdict"], row["favours"]) == ("review", "depends on ability")


def test_ordinal_and_guessing_items_are_in_their_own_points():
    simulate = {"n_categories": [4, 2] * 4, "guessing": [0, 0.25] * 4}
    fit = handmade(dif={0: 0.5, 1: 0.5}, sd=0.003, simulate=simulate, model={"guessing": 0.25}, anchor=FAIR)
    table = fit.effect_sizes()
    steps = EASINESS[0] + np.array([0.75, 0, -0.75])
    graded = (mean_score(SLOPE[0], steps - 0.5) - mean_score(SLOPE[0], steps)).sum()
    guessed = 0.75 * (mean_score(SLOPE[1], EASINESS[1] - 0.5) - mean_score(SLOPE[1], EASINESS[1]))
    np.testing.assert_allclose(table["points"][:2], [graded, guessed], atol=1e-3)
    np.testing.assert_allclose(table["size"][:2], [-graded / 3, -guessed], atol=1e-3)


def test_covariates_widen_the_abilities_that_are_averaged_over():
    def add(data):
        return replace(data, covariates=data.covariates.assign(x=np.resize([-1.0, 1.0], len(data.persons))))

    fit = handmade(dif={0: 0.6}, sd=0.003, edit=add, model={"covariates": "x"}, regression=1.5, anchor=FAIR)
    exact = [mean_score(SLOPE[0], EASINESS[0] - 0.6, x) - mean_score(SLOPE[0], EASINESS[0], x) for x in (-1.5, 1.5)]
    assert fit.effect_sizes()["points"][0] == pytest.approx(np.mean(exact), abs=1e-3)


def test_whole_test_adds_up_the_items(biased):
    test, points = biased.whole_test(), biased.effect_sizes()["points"]
    assert test.dropped == ("item1", "item2")
    np.testing.assert_allclose(test.overall["gap"], [points.sum(), points[2:].sum()], atol=1e-12)
    assert list(test.overall["n_items"]) == [8, 6]
    assert test.at_cut is None
    assert "points less than group reference" in repr(biased.whole_test(ci_prob=0.5))


@pytest.mark.parametrize("lowest", [0, 1])
def test_gap_at_the_cut_and_along_the_scale(lowest):
    def relabel(data):
        return replace(data, categories=((lowest, lowest + 1),) * 8)

    test = handmade(dif={0: 0.6}, sd=0.003, edit=relabel, anchor=FAIR).whole_test(cut=6 + 8 * lowest)
    ability = brentq(lambda x: ndtr(SLOPE * x + EASINESS).sum() - 6, -4, 4)

    def gap(x):
        return ndtr(SLOPE[0] * x + EASINESS[0] - 0.6) - ndtr(SLOPE[0] * x + EASINESS[0])

    assert test.at_cut["ability"][0] == pytest.approx(ability, abs=0.01)
    np.testing.assert_allclose(test.at_cut["gap"], [gap(ability), 0], atol=2e-3)
    curve = test.curve[test.curve["test"] == "all items"]
    np.testing.assert_allclose(curve["gap"], gap(curve["ability"]), atol=2e-3)


@pytest.mark.parametrize("cut", [0, 8, 60, float("nan"), "5"])
def test_impossible_cuts_are_refused(biased, cut):
    with pytest.raises(fair.InputError, match="above 0 and below 8"):
        biased.whole_test(cut=cut)


def test_a_cut_below_the_guessing_floor_has_no_gap():
    test = handmade(simulate={"guessing": 0.25}, model={"guessing": True}).whole_test(cut=1)
    assert test.at_cut["gap"].isna().all()
    assert "cannot be estimated" in repr(test)


def test_the_mean_anchor_says_that_its_gap_is_empty(biased):
    test = biased.whole_test(anchor="mean")
    assert abs(test.overall["gap"][0]) < abs(biased.whole_test().overall["gap"][0]) / 4
    assert "near zero by construction. It is no evidence" in repr(test)


def test_observed_points_lie_on_the_true_curves(biased):
    points = Curves(biased.posterior, FAIR).observed([0, 7])
    shift = 0.6 * ((points["item"] == 0) & (points["group"] == 1))
    truth = ndtr(SLOPE[points["item"]] * points["ability"] + EASINESS[points["item"]] - shift)
    assert len(points) == 32
    assert (abs(points["score"] - truth) < 3 * np.sqrt(0.25 / points["answers"])).all()
    assert abs(points["score"] - truth).mean() < 0.02


def test_no_observed_point_rests_on_few_answers():
    points = Curves(handmade(people=[45, 19]).posterior, None).observed([0])
    assert list(points["group"]) == [0, 0]
    assert points["answers"].min() >= 20
