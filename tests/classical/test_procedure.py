from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax

import itemfair as fair
from itemfair.classical.contingency import ets_class, ordinal_class
from itemfair.classical.procedure import MAX_ROUNDS, purified

TESTS = [fair.mantel_haenszel, fair.logistic_dif, fair.standardised_p_dif]
GROUPS = {"group": "group", "reference": "reference"}
each_test = pytest.mark.parametrize("test", TESTS)


def is_focal(data):
    return (data.covariates["group"] != "reference").to_numpy()


def test_ets_classes_need_significance_as_well_as_size():
    delta, se, p = np.array(
        [[0.9, 0.1, 0], [-2, 1.5, 0.2], [1.2, 0.01, 0], [-1.6, 0.4, 0], [-1.6, 0.3, 0], [3, 1, 0]]
    ).T
    assert list(ets_class(delta, 1.645 * se, p)) == ["A", "A", "B+", "B-", "C-", "C+"]
    assert list(ordinal_class(np.array([0.1, -0.2, 0.3, 0.3]), np.array([0, 0, 0, 0.1]))) == ["AA", "BB-", "CC+", "AA"]


def test_an_infinite_odds_ratio_is_class_c():
    data = fair.simulate_dif(600, 10, seed=1)
    scores = data.scores.copy()
    scores[is_focal(data), 0] = 0
    row = fair.mantel_haenszel(replace(data, scores=scores), **GROUPS).iloc[0]
    assert (row["delta_mh"], row["ets_class"], row["flagged"]) == (-np.inf, "C-", True)


@each_test
@pytest.mark.parametrize("missing", [0, 0.1])
def test_reversed_items_change_no_p_value(test, missing):
    data = fair.simulate_dif(
        2000, 10, n_categories=[2, 4] * 5, dif={0: 0.6, 9: 1.0}, impact=-0.8, missing=missing, seed=1
    )
    scores = data.scores.copy()
    scores[:, 6:] = np.where(scores < 0, -1, data.n_categories - 1 - scores)[:, 6:]
    plain, reversed_ = test(data, **GROUPS), test(replace(data, scores=scores), **GROUPS)
    np.testing.assert_allclose(reversed_["p"], plain["p"], atol=1e-4)
    assert list(reversed_["note"].str.contains("reversed: a high")) == [False] * 6 + [True] * 4
    assert plain["favours"][9] == reversed_["favours"][9] == "reference"


def test_an_item_keyed_wrongly_in_one_group_is_found_and_spoils_no_other():
    data = fair.simulate_dif(4000, 12, easiness=0, dif={1: 0.4}, seed=2)
    scores = data.scores.copy()
    scores[is_focal(data), 0] ^= 1
    table = fair.logistic_dif(replace(data, scores=scores), **GROUPS, kind="either")
    assert table.loc[table["flagged"], "kind"].to_dict() == {0: "nonuniform", 1: "uniform"}


@pytest.mark.parametrize("skipped", [0, 0.3])
def test_a_real_difference_between_groups_does_not_pass_for_crossing_curves(skipped):
    data = fair.simulate_dif(10_000, impact=-1, slope_dif={0: -1.0}, discrimination=np.linspace(1.4, 0.6, 20), seed=3)
    gaps = is_focal(data)[:, None] & (np.random.default_rng(0).random((10_000, 20)) < skipped)
    table = fair.logistic_dif(replace(data, scores=np.where(gaps, np.int8(-1), data.scores)), **GROUPS, kind="either")
    assert list(table["flagged"]) == [True] + [False] * 19


def booklet_frame():
    data = fair.simulate_dif(1200, 8, n_categories=3, booklet_items=4, dif={2: 0.5}, impact=-0.5, seed=4)
    frame = pd.DataFrame({"x": data.scores[:, 2], "total": data.scores.clip(0).sum(axis=1), "focal": is_focal(data)})
    return data, frame.assign(booklet=data.covariates["booklet"].to_numpy()).query("x >= 0")


def test_mantels_test_within_booklets_matches_a_plain_loop():
    data, frame = booklet_frame()
    excess = variance = gap = people = 0
    for _, stratum in frame.groupby(["booklet", "total"]):
        focal, reference = stratum["x"][stratum["focal"]], stratum["x"][~stratum["focal"]]
        if len(focal) and len(reference):
            excess += focal.sum() - len(focal) * stratum["x"].mean()
            variance += len(focal) * len(reference) / len(stratum) * stratum["x"].var()
            gap, people = gap + len(focal) * (focal.mean() - reference.mean()), people + len(focal)
    row = fair.mantel_haenszel(data, **GROUPS, purify=False).iloc[2]
    assert (row["statistic"], row["smd"]) == pytest.approx((excess**2 / variance, gap / people))
    assert row["smd_sd"] == pytest.approx(row["smd"] / frame["x"].std())
    assert (row["ets_class"], row["favours"]) == ("BB-", "reference")


def test_ordinal_regression_within_booklets_matches_a_general_optimiser():
    data, frame = booklet_frame()
    form = pd.factorize(frame["booklet"])[0]
    x, total, focal = frame[["x", "total", "focal"]].to_numpy(dtype=int).T

    def deviance(b):
        own = b[:6].reshape(2, 3)[form]
        steps = own[:, :2] + (own[:, 2] * (total - 4) + b[6:].sum() * focal)[:, None]
        return -2 * log_softmax(np.pad(steps, ((0, 0), (1, 0))).cumsum(axis=1), axis=1)[np.arange(len(x)), x].sum()

    small, large = minimize(deviance, np.zeros(6)), minimize(deviance, np.zeros(7))
    row = fair.logistic_dif(data, **GROUPS, purify=False).iloc[2]
    assert (row["statistic"], row["b_group"]) == pytest.approx((small.fun - large.fun, large.x[6]), abs=1e-4)


def test_a_named_booklet_separates_people_who_took_the_same_items():
    data = fair.simulate_dif(600, 10, seed=1)
    data = replace(data, covariates=data.covariates.assign(form=np.r_[np.zeros(100), np.ones(500)]))
    named = fair.mantel_haenszel(data, **GROUPS, purify=False, booklet="form")
    alone = fair.mantel_haenszel(data.select(persons=range(100, 600)), **GROUPS, purify=False)
    np.testing.assert_allclose(named["statistic"], alone["statistic"])


@each_test
def test_p_values_hold_when_one_group_is_weaker_and_skips_more(test):
    p = []
    for seed in range(10):
        data = fair.simulate_dif(2000, impact=-1, link="logit", discrimination=1.5, seed=seed)
        skipped = np.random.default_rng(seed + 99).random((2000, 20)) < np.where(is_focal(data), 0.3, 0.02)[:, None]
        p += list(test(replace(data, scores=np.where(skipped, np.int8(-1), data.scores)), **GROUPS)["p"])
    assert 0.01 <= np.mean(np.array(p) < 0.05) <= 0.1


@pytest.mark.parametrize("test", TESTS[:2])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_large_sample_with_many_biased_items_flags_just_those(test, missing):
    data = fair.simulate_dif(20_000, dif=dict.fromkeys(range(8), 0.5), impact=-0.5, missing=missing, seed=5)
    assert list(test(data, **GROUPS)["flagged"]) == [True] * 8 + [False] * 12
    unguarded = test(data, **GROUPS, purify=False, min_delta=0)
    assert unguarded["flagged"][8:].sum() > 8


@pytest.mark.parametrize("test", TESTS[:2])
def test_groups_are_compared_even_if_only_one_has_gaps(test):
    data = fair.simulate_dif(4000, dif={0: 0.5}, impact=-0.5, seed=6)
    skipped = is_focal(data)[:, None] & (np.random.default_rng(0).random((4000, 20)) < 0.3)
    table = test(replace(data, scores=np.where(skipped, np.int8(-1), data.scores)), **GROUPS)
    assert list(table["flagged"]) == [True] + [False] * 19


def test_a_significant_trifle_is_noted_and_not_flagged():
    row = fair.mantel_haenszel(fair.simulate_dif(50_000, dif={0: 0.1}, seed=1), **GROUPS).iloc[0]
    assert row["p_adj"] < 0.05
    assert (row["flagged"], row["note"]) == (False, "significant, but too small to flag")


def test_crossing_curves_favour_neither_group_throughout():
    data = fair.simulate_dif(6000, slope_dif={0: -1.0}, easiness=0, seed=1)
    assert fair.logistic_dif(data, **GROUPS, kind="nonuniform")["favours"][0] == "depends on ability"
    assert not fair.logistic_dif(data, **GROUPS)["flagged"][0]


@each_test
def test_each_focal_group_is_compared_on_its_own(test):
    data = fair.simulate_dif(900, 8, n_groups=3, n_categories=[2, 4] * 4, seed=2)
    pair = data.select(persons=(data.covariates["group"] != "focal1").to_numpy())
    pd.testing.assert_frame_equal(test(data, **GROUPS)[8:].reset_index(drop=True), test(pair, **GROUPS))


@each_test
def test_what_cannot_be_tested_never_reads_as_fair(test):
    data = fair.simulate_dif(400, 10, seed=3)
    scores = data.scores.copy()
    scores[:, 0], scores[is_focal(data), 1] = 1, -1
    table = test(replace(data, scores=scores), **GROUPS, anchor=["item03", "item04", "item05"])
    assert list(table["flagged"].isna()) == [True] * 5 + [False] * 5
    assert [note.split()[0] for note in table["note"][:3]] == ["everyone", "nobody", "an"]
    apart = test(fair.simulate_dif(40, 10, impact=-30, easiness=2, seed=1), **GROUPS)
    assert apart["flagged"].isna().all()
    assert apart["note"].str.contains("no matching score").all()


@each_test
@settings(derandomize=True, max_examples=8, deadline=None)
@given(seed=st.integers(0, 1000), n_people=st.sampled_from([12, 60, 500]), missing=st.sampled_from([0, 0.2]))
def test_order_and_choice_of_reference_leave_p_alone(test, seed, n_people, missing):
    data = fair.simulate_dif(n_people, 8, n_categories=[2, 2, 2, 4] * 2, missing=missing, seed=seed)
    shuffled = data.select(persons=np.random.default_rng(seed).permutation(n_people), items=range(7, -1, -1))
    options = {"purify": False} | ({"weights": "total"} if test is fair.standardised_p_dif else {})
    swapped = test(shuffled, group="group", reference="focal", **options)
    np.testing.assert_allclose(swapped["p"][::-1], test(data, **GROUPS, **options)["p"], atol=1e-3)


@each_test
def test_options_change_the_flags(test):
    data = fair.datasets.verbal_aggression()
    counts = [
        test(data, group="gender", reference="F", purify=False, **options)["flagged"].sum()
        for options in ({"alpha": 1e-6}, {"adjust": "BH"}, {"adjust": "none"})
    ]
    assert counts[0] <= counts[1] < counts[2]
    assert counts[0] == 0


def test_the_threshold_sets_what_is_large():
    table = fair.standardised_p_dif(fair.simulate_dif(seed=1), **GROUPS, threshold=0.02, purify=False)
    assert 0 < table["large"].sum() == (table["p_dif"].abs() > 0.02).sum()


@pytest.mark.parametrize(
    ("suspects", "matched", "caveat"),
    [
        (lambda out: [], 30, ""),
        (lambda out: [1] if 0 in out else [0], 28, "cycle"),
        (lambda out: range(len(out) + 1), 30 - MAX_ROUNDS, "not settled"),
        (lambda out: range(30), 16, "ran out of anchors"),
    ],
)
def test_purification_always_ends_and_says_how(suspects, matched, caveat):
    def run(anchors):
        suspect = np.isin(range(30), suspects(np.flatnonzero(~anchors)))
        return {"suspect": suspect, "p": np.full(30, 0.5), "shift": np.arange(30.0) ** 2}

    _, anchors, said = purified(run, run(everything := np.ones(30, dtype=bool)), everything)
    assert anchors.sum() == matched
    assert caveat in said if caveat else said == ""


@pytest.mark.parametrize("options", [{"anchor": "item*"}, {"anchor": ["itme01"]}, {"alpha": 5}, {"kind": "udif"}])
def test_a_bad_option_is_an_error(options):
    with pytest.raises(fair.InputError):
        fair.logistic_dif(fair.simulate_dif(100, seed=1), **GROUPS, **options)
