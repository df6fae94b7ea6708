from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.diagnostics import second_opinion as agreement
from itemfair.multiplicity import p_adjust
from tests.report.handmade import handmade

METHODS = ["mantel_haenszel", "logistic", "robust_scaling"]


def test_columns_are_the_methods_own_flags(verbal, verbal_fit):
    table, groups = verbal_fit.agreement(), {"group": "gender", "reference": "F"}
    scale = fair.aidif.estimate_robust_scale(fair.calibrate(verbal, **groups))
    expected = {
        "bayesian": verbal_fit.dif()["flagged"],
        "mean_anchor": verbal_fit.dif(anchor="mean")["flagged"],
        "mantel_haenszel": fair.mantel_haenszel(verbal, **groups)["flagged"],
        "ets_class": fair.mantel_haenszel(verbal, **groups)["ets_class"],
        "logistic": fair.logistic_dif(verbal, **groups, kind="either")["flagged"],
        "robust_scaling": p_adjust(scale.dif_test["p_val"].to_numpy(), "BH") < 0.05,
    }
    assert table[list(expected)].to_dict("list") == {name: list(flags) for name, flags in expected.items()}
    assert list(table["n_agreeing"]) == list(table[METHODS].sum(axis=1) * table["bayesian"])
    assert set(table["n_people"]) == {316}


def test_options_change_the_table(verbal_fit):
    table = verbal_fit.agreement(anchor="mean", ci_prob=0.6)
    assert table["bayesian"].equals(table["mean_anchor"])
    assert (table[METHODS].sum() > verbal_fit.agreement()[METHODS].sum()).all()


def test_a_flag_in_the_other_direction_is_no_agreement():
    fit = handmade(people=4000, dif={0: 0.5, 1: 1.0})
    row = fit.agreement(anchor=["item2"]).iloc[0]
    assert row[["bayesian", *METHODS]].all()
    assert row["n_agreeing"] == 0
    assert "opposite direction" in row["note"]


def test_a_method_that_cannot_run_never_reads_as_no_dif(report):
    def flatten(data):
        scores = data.scores.copy()
        scores[data.covariates["group"] == "focal2", 2:] = 1
        return replace(data, scores=scores)

    fit = handmade(simulate={"n_groups": 3}, edit=flatten)
    table = fit.agreement().set_index("focal")
    assert table.loc["focal1", "robust_scaling"].notna().all()
    assert table.loc["focal2", "robust_scaling"].isna().all()
    assert table.loc["focal2", "note"].str.contains("Robust scaling: could not be run").all()
    assert "Robust scaling has no result for group focal2 on any item" in report(fit).text


def test_large_groups_are_sampled_and_the_page_says_so(monkeypatch, biased, report):
    monkeypatch.setattr(agreement, "_MOST_CELLS", 1)
    monkeypatch.setattr(agreement, "_FEWEST_SAMPLED", 700)
    assert biased.agreement().loc[0, ["n_people", "n_agreeing"]].tolist() == [1400, 3]
    assert "random sample of at most 1,400 people" in report(biased).text


@pytest.mark.parametrize("categories", [2, 3])
def test_a_test_calibrated_in_parts_gives_the_same_flags(monkeypatch, categories):
    fit = handmade(people=3000, items=16, dif={1: 0.5, 12: -0.5}, impact=-0.7, simulate={"n_categories": categories})
    whole = fit.agreement()["robust_scaling"]
    monkeypatch.setattr(agreement, "_PART_PARAMETERS", 8 * categories)
    pd.testing.assert_series_equal(fit.agreement()["robust_scaling"], whole)
    assert list(np.flatnonzero(whole)) == [1, 12]


def test_reversed_items_mislead_no_method():
    def reverse(data):
        return replace(data, scores=data.scores ^ (np.arange(12) > 7).astype(np.int8))

    table = handmade(people=4000, items=12, dif={0: 0.6, 11: 0.6}, impact=-0.8, edit=reverse).agreement()
    assert [list(np.flatnonzero(table[name])) for name in METHODS] == [[0, 11]] * 3


def test_crossing_curves_are_found_by_default():
    table = handmade(people=4000, simulate={"slope_dif": [-1.0] + [0] * 11}, items=12).agreement()
    assert list(np.flatnonzero(table["logistic"])) == [0]


def test_a_turned_item_reads_as_in_the_fit_and_says_so_once():
    def reverse(data):
        return replace(data, scores=data.scores ^ (np.arange(12) > 7).astype(np.int8))

    table = handmade(people=4000, items=12, dif={0: 0.6, 11: 0.6}, impact=-0.8, edit=reverse).agreement()
    assert table["n_agreeing"][11] == 3
    assert table["note"].str.count("reversed: a high").tolist() == [0] * 8 + [1] * 4


def test_a_wrong_key_counts_as_scored_without_turning():
    def miskey(data):
        return replace(data, scores=data.scores ^ (np.arange(12) == 5).astype(np.int8), key={data.items[5]: ("1",)})

    fit = handmade(people=4000, items=12, impact=-1.0, edit=miskey)
    assert [bool(fit.agreement(turn=turn)["mantel_haenszel"][5]) for turn in (True, False)] == [False, True]
