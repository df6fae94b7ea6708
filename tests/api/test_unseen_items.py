"""Items that the reference group never saw, which are compared among the groups that did."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from benchmarks.studies import short_fit
from itemfair.api.result_folder import Reading
from itemfair.data.groups import OTHERS
from itemfair.programme.batch.review import Outcome, fit_findings, gather
from itemfair.report.cards import card_section
from itemfair.report.privacy import WITHHELD

GROUPS = {"group": "group", "reference": "reference"}
PLAIN = dict.fromkeys(["guessing", "skew", "random_responders", "testlets"], False)
ALONE, PAIR, FAIR, BIASED = "item11", "item12", "item13", "item14"
SHIFT = 0.6


def made(people=1500, **options):
    """The reference group saw ten items. focal1 saw four more, focal2 three of those and focal3 the last two."""
    dif = np.zeros((3, 14))
    dif[0, -1] = SHIFT
    truth = {
        "impact": [-0.6, 0.4, 0],
        "focal_sd": [1.25, 0.8, 1],
        "discrimination": 1.0,
        "easiness": np.tile([0.3, -0.3], 7),
    }
    data = fair.simulate_dif([people] * 4, 14, seed=3, **truth | {"dif": dif} | options)
    scores = data.scores.copy()
    scores[:people, 10:] = scores[2 * people :, 10] = scores[3 * people :, 11] = -1
    return replace(data, scores=scores)


def fitted(data, **model):
    return short_fit(fair.DIFModel(data, **GROUPS, **PLAIN | model), 1)


def rows(table, item):
    return table[table["item"] == item].set_index("focal")


@pytest.fixture(scope="module")
def fit():
    return fitted(made())


@pytest.mark.parametrize(("categories", "dif"), [(2, "nonuniform"), (2, "uniform"), (4, "nonuniform")])
def test_the_biased_item_is_found_in_its_group_alone(categories, dif):
    fit = fair.DIFModel(made(n_categories=categories), **GROUPS, **PLAIN, dif=dif).fit(seed=1)
    assert fit.convergence().ok
    effects, shifts = fit.effect_sizes(), rows(fit.dif(), BIASED)
    assert effects.query("verdict == 'review' and item > @ALONE")[["item", "focal"]].to_numpy().tolist() == [
        [BIASED, "focal1"]
    ]
    assert (abs(shifts["dif"] - [SHIFT, 0, 0]) < 3 * shifts["sd"]).all()
    assert rows(effects, BIASED).loc["focal1", "upper"] < 0
    assert shifts.loc["focal1", "favours"] == OTHERS


def test_each_row_says_whom_it_is_against(fit):
    for table in (fit.dif(), fit.slope_dif(), fit.effect_sizes()):
        assert rows(table, PAIR)["against"][:2].tolist() == ["focal2", "focal1"]
        assert set(rows(table, FAIR)["against"]) == {OTHERS}
        assert set(rows(table, "item01")["against"]) == {"reference"}
    pair = rows(fit.dif(), PAIR)
    assert pair.loc["focal1", "dif"] == pytest.approx(-pair.loc["focal2", "dif"])
    assert rows(fit.effect_sizes(), PAIR)["verdict"][:2].nunique() == 1
    assert pair.loc["focal3", "note"] == "not estimable: nobody in group focal3 answered it"


def test_an_item_that_one_group_saw_is_left_out(fit):
    assert ALONE not in fit.spec.data.items
    assert rows(fit.dif(), ALONE)["note"].str.contains("only one group answered it").all()


def test_such_items_are_in_no_anchor(fit):
    assert (fit.dif().query("against != 'reference'")["anchor_share"] == 0).all()
    np.testing.assert_array_equal(
        fit.impact(anchor=["item01", "item02", BIASED])["impact"], fit.impact(anchor=["item01", "item02"])["impact"]
    )
    assert "assumed fair" not in set(rows(fit.effect_sizes(anchor=["item01", "item02", FAIR]), FAIR)["verdict"])
    with pytest.raises(fair.InputError, match="No anchor item"):
        fit.dif(anchor=[FAIR, BIASED])


def test_they_are_no_link_to_the_reference_group():
    with pytest.raises(fair.InputError, match="2 usable items in common"):
        fair.DIFModel(made(100).select(items=np.arange(8, 14)), **GROUPS)


def test_the_total_gap_counts_what_the_reference_group_saw(fit):
    test = fit.whole_test(cut=6)
    whole = test.overall.query("test == 'all items'")
    assert whole["n_items"].tolist() == [10] * 3 and BIASED not in test.dropped
    linked = fit.effect_sizes().query("against == 'reference'").groupby("focal")["points"].sum()
    np.testing.assert_allclose(whole["gap"], linked)
    assert (test.at_cut["gap"].abs() < 3 * test.at_cut["sd"]).all()


def test_their_parameters_are_those_of_the_groups_that_saw_them(fit):
    row = fit.items().set_index("item").loc[BIASED]
    assert row["easiness"] == pytest.approx(-0.3, abs=0.15) and row["easiness_sd"] < 0.08
    assert row["discrimination"] == pytest.approx(1, abs=0.2) and "never saw" in row["note"]


def test_no_words_compare_them_with_the_reference_group(fit, tmp_path):
    (review,) = [each for each in fit.findings() if each.kind == "review" and BIASED in each.items]
    assert review.groups == ("focal1", OTHERS)
    assert f"1 item favours the other groups among people of equal ability: {BIASED}." in fit.summary()
    (card,) = [each for each in card_section(fit._view()).blocks if getattr(each, "title", "") == BIASED]
    assert "less than the other groups" in card.blocks[0]
    assert set(card.blocks[-1].frame["group"]) == {"focal1", "focal2", "focal3"}
    assert "Never seen by reference" in fit.plot_forest().legends[0].get_title().get_text()
    fit.report(tmp_path / "report.html")
    assert "Compared with" in (tmp_path / "report.html").read_text(encoding="utf-8")
    found = fit_findings(fit, fit.spec.grouped, Reading())
    assert set(rows(gather([Outcome("form", "", found)], tmp_path, []).review, BIASED)["reference"]) == {OTHERS}


def test_the_gibbs_sampler_refuses_them():
    with pytest.raises(fair.InputError, match="to have seen every item"):
        fair.DIFModel(made(100), **GROUPS, **PLAIN).fit(method="gibbs", seed=1)


def test_a_saved_fit_keeps_them(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(fair.load(tmp_path / "fit.nc").effect_sizes(), fit.effect_sizes())


def test_methods_for_two_groups_say_why_they_have_no_result(fit):
    reason = "nobody in the reference group reference answered it"
    data = made(300)
    for method in (fair.mantel_haenszel, fair.logistic_dif):
        own = rows(method(data, **GROUPS), BIASED)
        assert own["flagged"].isna().all() and (own["note"] == reason).all()
    assert any(reason in note and BIASED in note for note in fair.calibrate(data, **GROUPS).notes)
    own = rows(fit.agreement(), BIASED)
    assert (own["n_run"] == 0).all() and own["note"].str.contains(reason).all()


def test_a_comparison_with_a_handful_of_people_is_withheld():
    data = made(300)
    scores = data.scores.copy()
    scores[605:900, 11:13] = -1  # five people of focal2 are left
    view = fitted(replace(data, scores=scores), dif="uniform", testlets={"P": [PAIR, FAIR]})._view()
    effects = view.effects
    assert view.bundles.empty
    assert rows(effects, PAIR).loc[["focal1", "focal2"], "note"].tolist() == [WITHHELD] * 2
    assert rows(effects, FAIR)["points"].notna().tolist() == [True, False, True]


def test_a_set_of_such_items_leans_against_the_other_groups():
    dif = np.zeros((3, 14))
    dif[0, -2:] = SHIFT
    fit = fitted(made(dif=dif), dif="uniform", testlets={"P": [FAIR, BIASED]})
    (finding,) = [each for each in fit.findings() if each.kind == "bundle_gap"]
    assert finding.groups == ("focal1", OTHERS) and finding["upper"] < 0
    assert fit.bundle_dif()["favours"][0] == OTHERS
