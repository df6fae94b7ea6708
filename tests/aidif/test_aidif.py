import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from itemfair import InputError, aidif
from itemfair.multiplicity import p_adjust

KEYS = ("group.1", "group.2")
EXAMPLE = aidif.make_aidif_eg()


def exact(slope, intercepts, impact, sd=1.0, variance=1e-3, **extra):
    """Fair items' true parameters on each group's own scale. `intercepts` is (item, threshold)."""
    slope, intercepts = np.asarray(slope), np.asarray(intercepts)
    multiple = np.arange(1, intercepts.shape[1] + 1) if extra.get("gpcm") else 1
    tables = [(slope, intercepts), (slope * sd, intercepts + multiple * slope[:, None] * impact)]
    items = [f"i{j}" for j in range(len(slope))]
    est = [{"item": items, "a1": a, **{f"d{k + 1}": d[:, k] for k in range(d.shape[1])}} for a, d in tables]
    size = len(slope) + np.isfinite(intercepts).sum()
    return {"est": dict(zip(KEYS, est, strict=True)), "var.cov": dict.fromkeys(KEYS, variance * np.eye(size)), **extra}


SLOPES, INTERCEPTS = np.linspace(0.7, 2, 8), np.linspace(-1, 1, 8)[:, None]


def test_the_example_shows_what_was_planted():
    fit = aidif.fit_aidif(EXAMPLE)
    assert fit.human_fit.est == pytest.approx(0.5)
    assert list(fit.ai_effect["status"]) == ["stable_dif", "stable_clean", "introduced", *["stable_clean"] * 3]
    assert list(fit.scoring_bias.query("p_val < 0.05").index) == ["item3"]
    assert fit.scoring_bias.loc["item3", "DASB"] == pytest.approx(0.4, abs=0.01)
    assert aidif.anchor_weights(fit).loc["item3_d1"].to_dict() == {"human_weight": pytest.approx(1), "ai_weight": 0}
    assert "positive DASB: AI scoring favours the focal group" in repr(fit.summary())
    assert "robust scale 0.50 " in fit.to_string(digits=2)


def test_without_ai_scores_only_human_dif_is_fitted():
    fit = aidif.fit_aidif(EXAMPLE.human)
    assert fit.scoring_bias is None
    assert list(aidif.anchor_weights(fit)) == ["human_weight"]
    assert "Scoring bias" not in repr(fit.summary(adjust="BH"))


def test_simulated_fair_items_are_flagged_at_about_the_level():
    sets = [aidif.simulate_aidif_data(20, impact=1, dif_items=None, dasb_items=[], seed=seed) for seed in range(60)]
    assert 0.03 < np.mean([aidif.scoring_bias_test(*data.values())["p_val"] < 0.05 for data in sets]) < 0.07


def test_the_simulator_plants_each_effect():
    data = aidif.simulate_aidif_data(
        8, 10**7, impact=-0.7, dif_items=[1, 2], dif_mag=0.8, dasb_items=5, dasb_mag=-0.6, ai_drift=0.3
    )
    fit = aidif.fit_aidif(data, scale_by="ref")
    assert fit.human_fit.est == pytest.approx(-0.7, abs=0.01)
    dif = fit.dif_human["delta"].to_numpy() * data.human.est["group.1"]["a1"].to_numpy()
    np.testing.assert_allclose(dif, [0.8, 0.8, *[0] * 6], atol=0.02)
    np.testing.assert_allclose(fit.scoring_bias["DASB"], -0.6 * np.eye(8)[4], atol=0.02)
    np.testing.assert_allclose(fit.scoring_bias["shift_g1"], 0.3, atol=0.02)


@pytest.mark.parametrize("impact", [-3.5, 2.5])
def test_large_impact_in_a_huge_sample(impact):
    mle = exact(SLOPES, INTERCEPTS, impact, variance=1e-9)
    mle["est"]["group.2"]["d1"][:4] += [0.3033, 0.5051, 0.7077, 0.9099]
    fit = aidif.estimate_robust_scale(mle)
    assert fit.est == pytest.approx(impact)


def test_tiny_p_values_are_not_rounded_to_zero():
    assert (
        0 < aidif.estimate_robust_scale(aidif.simulate_aidif_data(n_obs=20_000).human).dif_test["p_val"].min() < 1e-20
    )


def test_only_the_trait_metric_clears_a_scorer_who_flattens_slopes():
    human, ai = exact(SLOPES, INTERCEPTS, 1, 1.3), exact(SLOPES * np.tile([0.6, 0.9], 4), INTERCEPTS + 0.2, 1, 1.3)
    np.testing.assert_allclose(aidif.scoring_bias_test(human, ai)["DASB"], 0, atol=1e-9)
    for metric in ("common", "linked"):
        assert (aidif.scoring_bias_test(human, ai, metric=metric)["p_val"] < 0.001).sum() >= 3


def test_the_linked_metric_removes_a_constant():
    ai = EXAMPLE.ai.to_dict()
    ai["est"]["group.2"]["d1"] = np.add(ai["est"]["group.2"]["d1"], 0.7)
    table = aidif.scoring_bias_test(EXAMPLE.human, ai, metric="linked")
    assert table.attrs["offset"] == pytest.approx(0.7)
    assert table.attrs["offset_weights"]["item3"] == 0
    np.testing.assert_allclose(table["DASB"], 0.4 * np.eye(6)[2], atol=1e-6)
    assert aidif.scoring_bias_test(EXAMPLE.human, ai, metric="linked", tune=20).attrs["offset"] > 0.72


def test_the_paired_design_subtracts_the_cross_covariance():
    mle = exact(SLOPES, INTERCEPTS, 0.5)
    cross = {key: 0.75 * matrix for key, matrix in mle["var.cov"].items()}
    for metric in ("common", "linked", "trait"):
        apart = aidif.scoring_bias_test(mle, mle, metric=metric)
        paired = aidif.fit_aidif(mle, mle, metric=metric, design="paired", cross_cov=cross).scoring_bias
        # Doubt about the anchor is part of the trait metric's variance, and does not shrink in proportion.
        np.testing.assert_allclose(paired["se"], apart["se"] / 2, rtol=0.05 if metric == "trait" else 1e-9)


def test_alpha_adjustment_and_iteration_options():
    table = aidif.scoring_bias_test(*EXAMPLE.values(), alpha=0.1, adjust="holm")
    np.testing.assert_allclose(table["upper"] - table["DASB"], 1.6448536 * table["se"], rtol=1e-6)
    np.testing.assert_allclose(table["p_adj"], p_adjust(table["p_val"], "holm"))
    data = aidif.simulate_aidif_data()
    fit = aidif.fit_aidif(data, adjust="holm")
    np.testing.assert_allclose(fit.summary(adjust="BY").dasb["p_adj"], p_adjust(fit.scoring_bias["p_val"], "BY"))
    assert "p_adj" not in fit.summary(adjust="none").dasb
    assert fit.scoring_bias.attrs["adjust"] == "holm"
    assert aidif.fit_aidif(data, alpha=0.01).human_fit.k == pytest.approx(2.5758293)
    assert aidif.fit_aidif(data, tol=1e-2).human_fit.n_iter < fit.human_fit.n_iter
    assert "not converged" in repr(aidif.fit_aidif(data, maxit=1))


def test_all_five_labels():
    human = pd.DataFrame({"delta": [1, 1, 1, 1, 1], "p_val": [0.5, 0.01, 0.5, 0.01, 0.01]}, list("abcde"))
    ai = pd.DataFrame({"delta": [1, 1, 1, 1, -1], "p_val": [0.5, 0.01, 0.01, 0.5, 0.01]}, list("abcde"))
    labels = ["stable_clean", "stable_dif", "introduced", "masked", "new_direction"]
    assert list(aidif.ai_effect_summary(human, ai[::-1])["status"]) == labels
    assert set(aidif.ai_effect_summary(human, ai, alpha=0.001)["status"]) == {"stable_clean"}


@pytest.mark.parametrize("gpcm", [[], ["i0", "i1", "i2", "i3"]])
def test_items_with_differing_numbers_of_thresholds(gpcm):
    intercepts = [[1, 0, -1], [0.5, np.nan, np.nan], [1, -1, np.nan], [2, 0, -2]]
    calibration = aidif.Calibration.from_dict(exact(SLOPES[:4], intercepts, 0.8, gpcm=gpcm))
    fit = aidif.fit_aidif(calibration, json.loads(json.dumps(calibration.to_dict(), allow_nan=False)))
    assert list(fit.scoring_bias.index[2:6]) == ["i0_d3", "i1_d1", "i2_d1", "i2_d2"]
    np.testing.assert_allclose(fit.ai_fit.y, 0.8)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(seed=st.integers(0, 1000), order=st.permutations(range(8)))
def test_items_match_by_name_and_swapping_groups_flips_signs(seed, order):
    data = aidif.simulate_aidif_data(8, seed=seed)
    fit = aidif.fit_aidif(data)
    shuffled = data.ai.select([data.ai.items[j] for j in order]).to_dict()
    mixed = {
        part: {"group.1": data.ai.to_dict()[part]["group.1"], "group.2": shuffled[part]["group.2"]} for part in shuffled
    }
    for ai in (shuffled, mixed):
        pd.testing.assert_frame_equal(aidif.fit_aidif(data.human, ai).scoring_bias, fit.scoring_bias)
    swapped = aidif.fit_aidif(*(aidif.as_aidif(each, KEYS[::-1]) for each in data.values()))
    np.testing.assert_allclose(swapped.scoring_bias["z"], -fit.scoring_bias["z"], atol=1e-6)
    np.testing.assert_allclose(swapped.dif_human["z"], -fit.dif_human["z"], atol=1e-3)


def test_named_groups_are_matched_by_name():
    human, ai = (each.to_dict() | {"groups": dict(zip(KEYS, "FM", strict=True))} for each in EXAMPLE.values())
    table = aidif.scoring_bias_test(human, aidif.as_aidif(ai, ("M", "F")))
    pd.testing.assert_frame_equal(table, aidif.scoring_bias_test(human, ai))
    with pytest.raises(InputError, match=r"groups do not match.*'M'.*'X'"):
        aidif.fit_aidif(human, ai | {"groups": {"group.1": "F", "group.2": "X"}})


def _set(mle, part, name, at, value):
    mle[part]["group.2"][name][at] = value


FAULTS = {
    r"items do not match.*'item1'.*'other'": lambda mle: _set(mle, "est", "item", 0, "other"),
    "'item2' appears twice": lambda mle: _set(mle, "est", "item", 0, "item2"),
    "a1 of item 'item2' in group.2 is NaN": lambda mle: _set(mle, "est", "a1", 1, None),
    "d1 of item 'item2' in group.2 is inf": lambda mle: _set(mle, "est", "d1", 1, np.inf),
    r"shape \(11, 12\), but must have shape \(12, 12\)": lambda mle: mle["var.cov"]["group.2"].pop(),
    "not positive semi-definite": lambda mle: _set(mle, "var.cov", 0, 0, -1.0),
    "not symmetric": lambda mle: _set(mle, "var.cov", 0, 5, 0.001),
    "covariance is NaN for 'item2'": lambda mle: _set(mle, "var.cov", 2, 2, None),
    "needs 'est' and 'var.cov'": lambda mle: mle.pop("var.cov"),
    "matched by name": lambda mle: mle["est"]["group.1"].pop("item"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_calibration_is_refused(message):
    ai = EXAMPLE.ai.to_dict()
    FAULTS[message](ai)
    with pytest.raises(InputError, match=message):
        aidif.fit_aidif(EXAMPLE.human, ai)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "paired"}, "needs cross_cov"),
        ({"design": "paired", "cross_cov": dict.fromkeys(KEYS, np.eye(3))}, r"must have shape \(12, 12\)"),
        ({"design": "paired", "cross_cov": dict.fromkeys(KEYS, np.eye(12))}, "not positive semi-definite"),
        ({"design": "paired", "cross_cov": dict.fromkeys(KEYS, np.eye(12)), "metric": "common"}, "item1_a1"),
        ({"metric": "raw"}, "'trait', 'common', 'linked'"),
        ({"scale_by": "both"}, "'pooled', 'ref', 'focal'"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"ai_mle": EXAMPLE.ai}, "already holds"),
    ],
)
def test_faulty_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        aidif.fit_aidif(EXAMPLE, **options)


def test_too_few_items_and_different_score_ranges_are_refused():
    with pytest.raises(InputError, match="Too few items to find an anchor"):
        aidif.estimate_robust_scale(EXAMPLE.human.select(["item1", "item2"]))
    with pytest.raises(InputError, match=r"'i0' has 1 threshold in the human calibration and 2.*score ranges"):
        aidif.fit_aidif(exact(SLOPES, INTERCEPTS, 0), exact(SLOPES, INTERCEPTS + np.array([1, 0]), 0))


@pytest.mark.parametrize("kind", ["dif_forest", "dasb", "weights", "rho"])
def test_plots_show_the_estimates_and_keep_names_as_text(kind):
    mles = [each.to_dict() for each in EXAMPLE.values()]
    for table in (table for mle in mles for table in mle["est"].values()):
        table["item"][0] = r"$\nosuch$"
    fit, figure = aidif.fit_aidif(*mles), Figure()
    ax = fit.plot(kind, ax=figure.add_subplot())
    figure.draw_without_rendering()
    if kind == "rho":
        x, y = ax.lines[0].get_data()
        assert x[y.argmin()] == pytest.approx(0.5, abs=0.02)
        return
    assert ax.get_yticklabels()[0].get_text().startswith(r"$\nosuch$")
    drawn = [*(line.get_xdata() for line in ax.lines), [bar.get_width() for bar in ax.patches]]
    wanted = {"dif_forest": fit.dif_ai["delta"], "dasb": fit.scoring_bias["DASB"], "weights": fit.ai_fit.weights}[kind]
    assert any(len(each) == 6 and np.allclose(sorted(each), sorted(wanted)) for each in drawn)


def test_importing_loads_nothing_heavy():
    code = "import sys, itemfair.aidif; print(*{'numba', 'pymc', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
