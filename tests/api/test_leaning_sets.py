"""A set whose items all lean one way is one finding about the set."""

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from benchmarks.studies import short_fit
from itemfair.api.result_folder import Reading
from itemfair.programme.batch.review import Outcome, fit_findings, gather
from itemfair.report.dif_sections import verdict_section
from itemfair.results.set_shifts import chance_of_whole, departures
from itemfair.results.verdicts import WHOLE_SET

PLAIN = dict.fromkeys(["guessing", "skew", "random_responders", "testlets"], False)


def made(sizes, gaps, *, loose=0, people=2000, sd=0.7, dif=None, seed=1):
    """Sets of fair items, then `loose` ones. `gaps` (focal, set) are the groups' leads in each set's own factor.

    `dif` maps an item's position to its shift in group 1.
    """
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(gaps) + 1), people)
    factors = sd * rng.normal(size=(len(group), len(sizes))) + np.array([[0] * len(sizes), *gaps])[group]
    own = np.column_stack([np.repeat(factors, sizes, axis=1), np.zeros((len(group), loose))])
    n_items = own.shape[1]
    predictor = rng.uniform(0.8, 1.2, n_items) * (rng.normal(size=(len(group), 1)) + own) + rng.normal(0, 0.5, n_items)
    for item, shift in (dif or {}).items():
        predictor[group == 1, item] -= shift
    scores = (predictor + rng.normal(size=predictor.shape) > 0).astype(int)
    return fair.Responses.from_wide(pd.DataFrame(scores).add_prefix("q").assign(group=group), items="q*")


def fitted(data, **model):
    options = {"group": "group", "reference": 0, "dif": "uniform"} | PLAIN | model
    return fair.DIFModel(data, **options).fit(method="laplace", seed=1)


def named(start, stop):
    return {f"q{item}" for item in range(start, stop)}


def having(table, verdict):
    return set(table.loc[table["verdict"] == verdict, "item"])


def found(fit, kind, **options):
    return [finding for finding in fit.findings(**options) if finding.kind == kind]


@pytest.fixture(scope="module")
def subtests():
    return fitted(made((8, 8, 8), [(0.5, 0, -0.5)]))


def test_subtests_of_fair_items_are_findings_and_their_items_are_not(subtests):
    effects = subtests.effect_sizes()
    assert not subtests.spec.testlets
    assert having(effects, WHOLE_SET) == named(0, 8) | named(16, 24) and not having(effects, "review")
    first, last = found(subtests, "bundle_gap")
    assert set(first.items) == named(0, 8) and first["points"] > 0 > last["points"]
    assert subtests.bundle_dif()["leans"].tolist() == [True, False, True]
    headline = "2 sets of items lean one way and need review as a whole (16 of 24 items). No item goes to review on its"
    assert headline in subtests.summary()


def test_the_page_the_plots_and_a_batch_show_them(subtests, tmp_path):
    subtests.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Leans as a whole" in page and "No item goes to review for" not in page
    assert "Review the whole set" in [text.get_text() for text in subtests.plot_forest().legends[0].get_texts()]
    found = fit_findings(subtests, subtests.spec.grouped, Reading())
    batch = gather([Outcome("form", "", found)], tmp_path, [])
    assert batch.pressing.empty and batch.sets["set"].tolist() == ["set 1", "set 3"]
    assert "need review as a whole: 'set 1 in form', 'set 3 in form'." in batch.summary()


def test_an_item_that_departs_from_its_set_goes_to_review():
    # The first item's bias cancels its set's lean, and the second is in the set that does not lean.
    fit = fitted(made((8, 8, 8), [(0.6, 0, -0.6)], dif={0: 0.55, 9: -0.5}, people=4000))
    effects = fit.effect_sizes().set_index("item", drop=False)
    assert having(effects, "review") == {"q0", "q9"} and having(effects, WHOLE_SET) >= named(1, 8)
    assert effects.loc[["q0", "q9"], "favours"].tolist() == ["0", "1"]
    assert effects.loc["q0", "departure"] == pytest.approx(0.5, abs=0.15)
    assert "1 item departs from the rest of set 1, and next to them favours group 0" in fit.summary()
    (table,) = verdict_section(fit._view(), linked=True).blocks
    assert table.frame.set_index("item").loc["q0", "note"] == "departs from set 1"


def test_an_item_whose_slope_differs_goes_to_review_within_a_leaning_set():
    data = fair.simulate_dif(8000, 20, dif=dict.fromkeys(range(5), 0.4), slope_dif={0: -0.8}, seed=1)
    model = {"reference": "reference", "dif": "nonuniform", "testlets": {"P": "item01:item05"}}
    effects = short_fit(fair.DIFModel(data, group="group", **PLAIN | model), 1).effect_sizes()
    assert effects["verdict"][:5].tolist() == ["review", *[WHOLE_SET] * 4] and effects["slope"][0]


@pytest.mark.parametrize("declared", [False, True])
def test_short_sets_lean_only_if_every_item_does(declared):
    sets = {"pair": "q0:q1", "three": "q2:q4", "one of two": "q5:q6", "two of three": "q7:q9"}
    data = made((2, 3, 2, 3), [(0.6, -0.6, 0, 0)], loose=12, sd=0.9, dif={5: 0.6, 7: -0.6, 8: -0.6})
    effects = fitted(data, testlets=declared and sets).effect_sizes()
    assert having(effects, WHOLE_SET) == named(0, 5)
    assert having(effects, "review") & named(0, 10) == {"q5", "q7", "q8"}


def test_two_biased_items_do_not_make_their_passage_lean():
    fit = fitted(made((8,), [(0,)], loose=12, dif={0: 0.7, 1: 0.7}), testlets={"P": "q0:q7"})
    assert fit.bundle_dif()[["flagged", "leans"]].to_numpy().tolist() == [[True, False]]
    assert having(fit.effect_sizes(), "review") & named(0, 8) == {"q0", "q1"} and not found(fit, "bundle_gap")


def test_with_rival_anchors_each_set_is_a_finding_with_both_gaps():
    data = made((7, 7), [(0.5, -0.5)], loose=2, sd=0.5, people=4000)
    fit = fitted(data, testlets={"A": "q0:q6", "B": "q7:q13"})
    assert found(fit, "rival_anchors") and having(fit.effect_sizes(), WHOLE_SET) == named(0, 14)
    leans = {each["testlet"]: each for each in found(fit, "bundle_gap")}
    assert leans["A"]["points"] > 1 > -1 > leans["B"]["points"]
    assert all(abs(each["rival_points"]) < 0.1 for each in leans.values())
    assert "under one defensible anchor" in fit.summary()
    assert [each["testlet"] for each in found(fit, "bundle_gap", anchor="q7:q13")] == ["A"]


def test_a_gap_that_rival_anchors_point_opposite_ways_is_said_to():
    fit = fitted(made((7, 7), [(0.5, -0.5)], loose=2, sd=0, people=4000))
    (review,) = found(fit, "review")
    assert set(review.items) == {"q14", "q15"} and review["favours"] == "either"


@pytest.mark.parametrize("groups", [{}, {"pooled": True, "reference": None}])
def test_among_many_groups_a_set_leans_in_its_own(groups):
    fit = fitted(made((5,), [(0,), (-0.7,), (0,), (0,), (0.7,), (0,), (0,)], loose=12, people=500), **groups)
    table = fit.bundle_dif().query("leans")
    assert table["focal"].tolist() == ["2", "5"] and np.sign(table["points"]).tolist() == [-1, 1]
    (finding,) = found(fit, "all_bundle_gap")
    assert finding["parts"]["set 1"]["groups"] == ("2", "5") and found(fit, "verdicts")[0]["n_sets"] == 1
    assert "a square" in fit.plot_forest().axes[1].get_xlabel()


def test_the_headline_of_several_scales_counts_their_sets():
    data = made((3, 3), [(0.7, -0.7)], loose=16)
    scales = {"first": ["q0:q2", "q6:q13"], "second": ["q3:q5", "q14:q21"]}
    fit = fitted(data, scales=scales, testlets={"A": "q0:q2", "B": "q3:q5"})
    assert "ALL SCALES\n2 sets of items lean one way and need review as a whole (6 of 22 items)." in fit.summary()


def test_proposed_scales_come_before_sets():
    fit = fitted(made((14, 14), [(0.5, -0.5)], sd=1.2))
    assert fit.spec.selection.structure.scales
    assert set(fit.effect_sizes()["verdict"]) >= {"needs its own scale"} and not found(fit, "bundle_gap")


def draws_around(shifts):
    return np.array(shifts) + np.random.default_rng(1).normal(0, 0.04, (2000, len(shifts)))


@pytest.mark.parametrize(
    ("shifts", "whole"),
    [([0.5] * 8, True), ([0.5] * 7 + [0], True), ([0.5] * 4 + [0] * 4, False), ([0.5, -0.5] * 4, False)],
)
def test_nearly_all_items_must_carry_the_lean(shifts, whole):
    assert chance_of_whole(draws_around(shifts), np.ones(8)) == pytest.approx(float(whole), abs=0.1)


def test_neither_equal_shifts_nor_shifts_in_step_with_the_slopes_depart():
    slopes, rates = np.linspace(0.5, 1.5, 6), np.full(6, 0.05)
    assert not departures(draws_around([0.8] * 6), slopes, rates)
    assert not departures(draws_around(0.8 * slopes), slopes, rates)
    assert list(departures(draws_around(0.8 * slopes + [0, 0, 0.6, 0, 0, 0]), slopes, rates)) == [2]
