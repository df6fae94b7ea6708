"""Every number that difR gives for verbal aggression."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemfair as fair

DIFR = json.loads((Path(__file__).parents[1] / "reference" / "difr.json").read_text())
KINDS = {"udif": "uniform", "nudif": "nonuniform", "both": "both"}


def cases(method):
    return pytest.mark.parametrize("case", [name for name in DIFR if name.startswith(method)])


def run(test, case, **options):
    settings = DIFR[case]["settings"]
    options |= {"purify": settings.get("purify", False), "anchor": settings.get("anchor")}
    table = test(fair.datasets.verbal_aggression(), group="gender", reference="F", **options)
    assert list(table["item"]) == DIFR["items"]
    if steps := DIFR[case].get("purification"):
        assert set(table.attrs["matched_on"]["M"]) == set(DIFR["items"]) - set(steps["flagged_by_step"][-1])
    return table


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, np.array(theirs, dtype=float), rtol=0, atol=1e-6)


def assert_same_test(table, expected):
    for ours, theirs in (("statistic", "statistic"), ("p", "p"), ("p_adj", "p_bh")):
        assert_close(table[ours], expected[theirs])
    assert list(table["item"][table["p"] < 0.05]) == expected["flagged"]
    assert list(table["item"][table["flagged"]]) == expected["flagged_bh"]


@cases("mh")
def test_mantel_haenszel(case):
    expected = DIFR[case]
    table = run(fair.mantel_haenszel, case, correct=expected["settings"].get("correct", True))
    assert_same_test(table, expected)
    assert_close(table["alpha_mh"], expected["alpha_mh"])
    assert_close(table["delta_mh"], expected["delta_mh"])
    assert_close((table["se_delta"] / 2.35) ** 2, expected["var_log_or"])


@cases("logistic")
def test_logistic(case):
    expected, settings = DIFR[case], DIFR[case]["settings"]
    options = {"kind": KINDS[settings.get("type", "both")], "criterion": settings.get("criterion", "lrt").lower()}
    table = run(fair.logistic_dif, case, **options)
    assert_same_test(table, expected)
    assert_close(table["delta_r2"], expected["delta_r2"])
    assert_close(table.filter(regex="^b_"), expected["coef"])
    assert_close(table.filter(regex="^se_"), expected["coef_se"])
    # difR classes by size alone.
    for scale, level in (("jodoin_gierl", 0.05), ("zumbo_thomas", 0.01)):
        classes = pd.Series(expected[f"class_{scale}"]).mask(table["p"] > level, "A")
        assert list(table[scale].fillna("")) == list(classes.fillna(""))


@cases("std")
def test_standardisation(case):
    expected = DIFR[case]
    table = run(fair.standardised_p_dif, case, weights=expected["settings"].get("stdWeight", "focal"))
    for column in ("p_dif", "alpha_std", "delta_std"):
        assert_close(table[column], expected[column])
    assert list(table["item"][table["large"]]) == expected["flagged"]


def test_the_uniform_logistic_test_flags_four_items():
    table = fair.logistic_dif(fair.datasets.verbal_aggression(), group="gender", reference="F", purify=False)
    favours = table[table["flagged"]].set_index("item")["favours"].to_dict()
    assert favours == {"S2WantShout": "F", "S2DoCurse": "M", "S2DoScold": "M", "S3DoCurse": "M"}
