import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from itemfair import InputError, aidif

REFERENCE = Path(__file__).parents[1] / "reference" / "aidif"
GROUPS = ("reference", "focal")


def load(name):
    return json.loads((REFERENCE / name).read_text())


def assert_table(table, expected):
    assert list(table.index) == expected["item"]
    for name in expected.keys() - {"item"}:
        if isinstance(expected[name][0], str | bool):
            assert list(table[name]) == expected[name]
        else:
            np.testing.assert_allclose(table[name], expected[name], atol=1e-6, rtol=0)


def assert_scale(fit, expected):
    for name in ("est", "weights", "rho_value", "n_iter", "k", "y", "vcov_est"):
        np.testing.assert_allclose(getattr(fit, name), expected[name], atol=1e-6, rtol=0)
    assert_table(fit.dif_test, expected["dif_test"])
    assert fit.dtf_test.to_dict() == pytest.approx(expected["dtf_test"], abs=1e-6)


@pytest.mark.parametrize("scale_by", ["pooled", "ref", "focal"])
@pytest.mark.parametrize("name", ["simulated_10_items", "simulated_20_items", "polytomous_dense"])
def test_fit_matches_aidif(name, scale_by):
    case = load(f"{name}.json")
    fit = aidif.fit_aidif(case["human"], case["ai"], scale_by=scale_by, metric="common")
    expected = case["results"][scale_by]
    assert_scale(fit.human_fit, expected["human"])
    assert_scale(fit.ai_fit, expected["ai"])
    assert_table(fit.ai_effect, expected["ai_effect"])
    assert_table(fit.scoring_bias, case["dasb"])


def test_a_mirt_export_gives_the_calibration_and_results_that_r_does():
    calibration = aidif.as_aidif(REFERENCE / "mirt_graded", GROUPS)
    expected = aidif.Calibration.from_dict(load("mirt_graded/expected_calibration.json"))
    for key in expected.est:
        pd.testing.assert_frame_equal(calibration.est[key], expected.est[key], atol=1e-9)
        np.testing.assert_allclose(calibration.var_cov[key], expected.var_cov[key], atol=1e-9)
    for scale_by, results in load("mirt_graded/aidif_robust.json")["results"].items():
        assert_scale(aidif.estimate_robust_scale(calibration, scale_by=scale_by), results)


def test_a_mirt_export_may_be_frames_in_any_order_or_written_by_write_csv2(tmp_path):
    expected = aidif.as_aidif(REFERENCE / "mirt_graded", GROUPS).joint_cov()
    values, vcov = (
        pd.read_csv(REFERENCE / "mirt_graded" / name, index_col=0) for name in ("mod2values.csv", "vcov.csv")
    )
    np.testing.assert_allclose(aidif.as_aidif(values[::-1], GROUPS, vcov=vcov.iloc[::-1, ::-1]).joint_cov(), expected)
    values.to_csv(tmp_path / "mod2values.csv", sep=";", decimal=",")
    vcov.to_csv(tmp_path / "vcov.csv", sep=";", decimal=",")
    np.testing.assert_allclose(aidif.as_aidif(tmp_path, GROUPS).joint_cov(), expected)


def test_equality_constraints_and_mixed_items_from_mirt():
    calibration = aidif.as_aidif(REFERENCE / "mirt_anchored", GROUPS)
    printed = [0.39407069, 0.23892216, np.nan, np.nan]  # by coef(model, printSE = TRUE), for the standard normal group
    np.testing.assert_allclose(calibration.se[calibration.key_of("focal")].loc["Work"], printed, atol=1e-7)
    assert calibration.gpcm == ("Future",)
    assert calibration.held_equal == ("Work_d1",)
    fit = aidif.fit_aidif(calibration, calibration)
    assert list(fit.dif_human.index[fit.dif_human["p_val"].isna()]) == ["Work_d1"]
    assert fit.ai_effect.loc["Work_d1", "human_flag"] is pd.NA
    assert "held equal by the model" in repr(fit)


def shifted(name, vcov=None):
    folder = REFERENCE / "mirt_shifted"
    return aidif.as_aidif(folder / f"{name}_values.csv", GROUPS, vcov=folder / f"{vcov or name}_vcov.csv")


@pytest.mark.parametrize("name", ["one_anchor", "doubled"])
def test_one_mirt_model_in_other_coordinates_is_the_same_calibration(name):
    free, other = shifted("free"), shifted(name)
    for key in free.est:
        np.testing.assert_allclose(other.est[key], free.est[key], atol=2e-3)
    np.testing.assert_allclose(other.joint_cov(), free.joint_cov(), atol=1e-4)


def test_an_anchored_mirt_model_keeps_the_groups_difference():
    scale = aidif.estimate_robust_scale(shifted("three_anchors"), scale_by="ref")
    assert abs(scale.est + 1) < 2 * scale.dtf_test["robust_se"] < 0.2
    assert list(scale.dif_test.index[scale.dif_test["p_val"].isna()]) == ["Item_1_d1", "Item_2_d1", "Item_3_d1"]


def test_uneven_category_scores_from_mirt_are_refused():
    with pytest.raises(InputError, match="'Item_5' are scored 0, 1, 3"):
        shifted("uneven", vcov="doubled")


@pytest.mark.parametrize("groups", [None, ("reference", "Focal"), ("focal", "focal")])
def test_mirt_groups_must_be_named(groups):
    with pytest.raises(InputError, match=r"groups=\(reference, focal\).*'focal', 'reference'"):
        aidif.as_aidif(REFERENCE / "mirt_graded", groups)


def test_other_mirt_models_and_mixed_up_files_are_refused():
    with pytest.raises(InputError, match="same model"):
        aidif.as_aidif(REFERENCE / "mirt_anchored", GROUPS, vcov=REFERENCE / "mirt_graded" / "vcov.csv")
    values = pd.read_csv(REFERENCE / "mirt_anchored" / "mod2values.csv")
    values.loc[values["name"] == "g", "value"] = 0.2
    with pytest.raises(InputError, match=r"'Work'.*g = 0\.2"):
        aidif.as_aidif(values, GROUPS, vcov=REFERENCE / "mirt_anchored" / "vcov.csv")
