"""Anchors and flags, on hand-made draws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itemfair as fair
from itemfair.results.anchors import apply_anchor
from itemfair.results.flags import Levels, flag_table

SPEC = fair.DIFModel(fair.simulate_dif(60, 20, seed=0), group="group", reference="reference", dif="uniform").spec
SPEC.directions[:] = 1
LEVELS = Levels.of(SPEC.grouped)
ITEMS = np.array(SPEC.data.items)


def made_draws(truth, sd=0.05, seed=0, noise=0.0, n_draws=1000):
    """Draws as a sampler would give them, centred, when the true impact is 0.5."""
    rng = np.random.default_rng(seed)
    slopes = np.broadcast_to(rng.uniform(0.6, 1.4, 20), (2, n_draws, 20))
    shifts = (truth + noise * sd * rng.normal(size=20) + sd * rng.normal(size=slopes.shape))[:, :, None]
    origin = shifts.sum(axis=-1) / slopes.sum(axis=-1, keepdims=True)
    centred = shifts - origin[..., None] * slopes[:, :, None]
    others = {"easiness": 0 * slopes, "ability_sd": 1 + 0 * origin, "discrimination_scale": np.ones((2, n_draws))}
    return {"discrimination": slopes, "dif_centred": centred, "impact_centred": 0.5 - origin, **others}


def flags(draws, anchor="robust", ci_prob=0.95, fdr=None):
    return flag_table(apply_anchor(draws, SPEC, anchor, 0).values["dif"], "dif", LEVELS, ci_prob, fdr)


def test_one_sided_bias_fools_the_mean_anchor_but_not_the_others():
    truth = np.repeat([0.4, 0], [8, 12])
    draws = made_draws(truth)
    assert flags(draws, "mean")["flagged"][8:].sum() > 6
    for anchor in ("robust", ITEMS[10:15].tolist()):
        assert flags(draws, anchor)["flagged"].tolist() == list(truth > 0)
        anchored = apply_anchor(draws, SPEC, anchor, 0)
        assert anchored.values["impact"].mean() == pytest.approx(0.5, abs=0.02)
        assert not anchored.doubts


def test_many_small_shifts_leave_few_false_flags():
    tables = [flags(made_draws(np.repeat([0.15, 0], [6, 14]), seed=seed, noise=1, n_draws=300)) for seed in range(60)]
    assert np.mean([table["flagged"][6:].mean() for table in tables]) < 0.07
    assert np.mean([table["flagged"][:6].mean() for table in tables]) > 0.5


def test_two_equal_camps_are_named_and_neither_is_flagged():
    draws = made_draws(np.repeat([0.8, 0], 10) * made_draws(0)["discrimination"][0, 0], noise=0.5)
    assert apply_anchor(draws, SPEC, "robust", 0).doubts["focal"].kind == "rival_anchors"
    assert not flags(draws)["flagged"].any()


def test_no_fair_majority_is_said():
    draws = made_draws(np.r_[np.zeros(7), (np.arange(13) // 2 + 1) * (-1.0) ** np.arange(13)], 0.01)
    assert apply_anchor(draws, SPEC, "robust", 0).doubts["focal"].kind == "no_fair_majority"


def test_a_lone_anchor_item_is_untested_not_fair():
    table = flags(made_draws(0), [ITEMS[0]])
    assert table["flagged"].isna().tolist() == [True] + [False] * 19
    assert "only anchor" in table["note"][0]


def test_borderline_ci_prob_and_fdr():
    draws = np.random.default_rng(0).normal(size=(4, 1000, 1, 20))
    draws += np.r_[5, 2.4, 1.96, np.zeros(17)]
    table = flag_table(draws, "dif", LEVELS, 0.95, None)
    assert table["flagged"][:2].all()
    assert np.flatnonzero(table["borderline"]).tolist() == [2]
    for ci_prob, fdr in ((0.999, None), (0.95, 0.05)):
        assert np.flatnonzero(flag_table(draws, "dif", LEVELS, ci_prob, fdr)["flagged"]).tolist() == [0]


def test_an_unknown_anchor_item_suggests_the_nearest():
    with pytest.raises(fair.InputError, match=ITEMS[0]):
        flags(made_draws(0), [ITEMS[0] + "x"])


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from(["uniform", "nonuniform"]))
def test_anchoring_leaves_the_curves_unchanged(seed, kind):
    data = fair.simulate_dif(90, 6, n_groups=3, seed=0)
    spec = fair.DIFModel(data, group="group", reference="reference", dif=kind, covariates="true_ability").spec
    rng = np.random.default_rng(seed)
    sampled = {name: rng.uniform(0.7, 1, (1, 50, *spec.shape(name))) for name in spec.variables}
    for name in {"dif_centred", "slope_dif_centred"} & set(sampled):
        sampled[name] -= sampled[name].mean(axis=-1, keepdims=True)
    anchored = {name: each[0] for name, each in apply_anchor(sampled, spec, list(data.items[:2]), 0).values.items()}
    assert not np.allclose(anchored["impact"], sampled["impact_centred"])

    # Each focal group's curves against its own standardised ability, rebuilt from the anchored values.
    before, draws = spec.parameters(sampled), {name: each[0] for name, each in sampled.items()}
    reference = draws["discrimination"][:, None]
    slope = 0.05 * np.sinh(np.arcsinh(reference / 0.05) + anchored.get("slope_dif", 0) * spec.directions)
    np.testing.assert_allclose(slope * (draws | anchored)["ability_sd"][..., None], before.slope[0, :, 1:])
    gap = draws["easiness"][:, None] + slope * anchored["impact"][..., None] - before.intercept[0, :, 1:, :, 0]
    # With slope DIF, the shift is the gap at one ability for each item.
    steeper = slope - reference
    at = ((gap - anchored["dif"]) * steeper).sum(axis=0) / np.maximum((steeper**2).sum(axis=0), 1e-12)
    np.testing.assert_allclose(gap - at * steeper, anchored["dif"], atol=1e-9)
