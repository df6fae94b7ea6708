"""Verdicts on tests with crossing curves, reversed keys, passages, covariates and many groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itemfair as fair
from benchmarks import hard_tests
from benchmarks.studies import short_fit

CLEARED = ["shown to be fair", "flagged but negligible"]


def made(seed=1, **test):
    return hard_tests.simulate(hard_tests.Test(**{"people": 3000, "items": 12} | test), np.random.default_rng(seed))[0]


def fitted(data, **model):
    return short_fit(fair.DIFModel(data, **{"group": "group", "reference": 0} | model), 1)


def reviewed(table):
    return set(table.loc[table["verdict"] == "review", "item"])


def found(fit, kind):
    return [finding for finding in fit.findings() if finding.kind == kind]


def test_crossing_curves_go_to_review_and_a_model_of_shifts_clears_nothing():
    data = made(people=8000, biased=2, slope_ratio=0.3, impact=0.0)
    table = fitted(data).effect_sizes()
    assert reviewed(table) == {"q0", "q1"} and table["slope"][:2].all()
    assert table["verdict"][2:].isin(CLEARED).sum() >= 8
    assert "shown to be fair" not in set(fitted(data, dif="uniform").effect_sizes()["verdict"])


def test_thresholds_that_move_opposite_ways_go_to_review():
    fit = fitted(made(items=8, categories=5, biased=1, squeeze=0.4, impact=0.0))
    assert reviewed(fit.effect_sizes()) == {"q0"} and abs(fit.dif()["dif"][0]) < 0.15
    own = fit.threshold_dif().query("item == 'q0'")
    assert own["score"].tolist() == [1, 2, 3, 4] and own["flagged"].all()
    np.testing.assert_allclose(own["shift"], [0.81, 0.27, -0.27, -0.81], atol=0.2)


def test_guessing_on_some_items_alone_is_not_taken_for_crossing_curves():
    fit = fitted(made(2, people=5000, items=20, impact=-1.0, guessing=(6, 0.3)))
    floors = fit.spec.floors
    assert abs(np.median(floors[14:]) - 0.3) < 0.07 and floors[:14].mean() < 0.04
    assert len(reviewed(fit.effect_sizes())) <= 2


def test_strong_declared_passages_do_not_pass_for_guessing_or_skew():
    data = made(items=24, impact=-1.0, passages=((5, 1.5), (5, 1.5)))
    fit = fitted(data, testlets={"A": "q14:q18", "B": "q19:q23"})
    assert fit.spec.selection.added == ()
    assert fit.impact()["ability_sd"][0] == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("shape", [(100, 8), (400, 12), (3000, 20), (500, 100)])
def test_items_with_no_common_trait_get_no_curves_to_compare(shape):
    noise = np.random.default_rng(0).integers(2, size=shape)
    frame = pd.DataFrame(noise).add_prefix("q").assign(group=np.arange(len(noise)) % 2)
    model = fair.DIFModel(fair.Responses.from_wide(frame, items="q*"), group="group", reference=0)
    assert model.spec.settings.dif == "uniform"


def test_a_large_shift_in_a_rare_symptom_is_not_negligible():
    data = made(people=6000, easiness=-3.0, biased=1, shift=1.2, impact=0.0, seed=3)
    row = fitted(data).effect_sizes().iloc[0]
    assert row["size"] < 0.05 and row["latent"] > 0.5 and row["verdict"] == "review"


def test_a_group_with_full_marks_clears_nothing():
    data = made(people=300, items=8)
    top = np.arange(300) < 12
    data = replace(
        data, scores=np.where(top[:, None], np.int8(1), data.scores), covariates=data.covariates.assign(group=1 * top)
    )
    assert set(fitted(data).effect_sizes()["verdict"]) == {"too little data to say"}


def test_the_scale_follows_most_items_and_odd_keys_are_told_apart():
    slopes = [0.6] * 6 + [-1.8] * 3 + [0.02]
    data = fair.simulate_dif(3000, 10, discrimination=slopes, impact=-0.7, seed=1)
    scores, focal = data.scores.copy(), (data.covariates["group"] == "focal").to_numpy()
    scores[focal, 0] = 1 - scores[focal, 0]
    fit = fitted(replace(data, scores=scores), reference="reference")
    assert fit.impact()["impact"][0] == pytest.approx(-0.7, abs=0.15)
    verdicts = fit.effect_sizes()["verdict"]
    assert verdicts[0] == "review"
    as_scored = fitted(replace(data, scores=scores), reference="reference", turn=False)
    assert found(as_scored, "reversed_items")[0].items == data.items[6:9]
    assert not as_scored.effect_sizes()["verdict"][6:9].isin(CLEARED).any()
    kinds = {"turned_items": data.items[6:9], "miskeyed_in_group": data.items[:1], "weak_slopes": data.items[9:]}
    assert {kind: found(fit, kind)[0].items for kind in kinds} == kinds


def test_where_no_item_is_exactly_fair_the_link_has_an_error_and_items_have_verdicts():
    fit = fitted(made(people=20_000, items=16, biased=1, shift=0.7, ordinary_sd=0.08))
    table, impact = fit.effect_sizes(), fit.impact().iloc[0]
    assert "q0" in reviewed(table) and table["verdict"].isin(CLEARED).sum() >= 9
    assert impact["link_error"] > 0.01 and impact["lower"] < -0.5 < impact["upper"] and found(fit, "link_doubt")


def test_under_rival_anchors_only_the_items_they_dispute_are_in_doubt():
    shifts = [0.0] * 6 + [0.7] * 6 + [-1.0]
    data = fair.simulate_dif(8000, 13, dif=shifts, discrimination=1.0, easiness=0.0, seed=2)
    fit = fitted(data, reference="reference")
    assert fit.effect_sizes()["verdict"].tolist() == ["anchor in doubt"] * 12 + ["review"]
    assert np.ptp(found(fit, "anchors_disagree")[0]["impacts"]) == pytest.approx(0.7, abs=0.1)


def test_a_thin_link_is_named():
    assert len(found(fitted(made(people=600, items=5)), "thin_link")[0].items) == 5


def test_many_groups_share_one_error_rate():
    table = fitted(made(people=4800, groups=12)).effect_sizes()
    assert table["flagged"].sum() >= 3 and len(reviewed(table)) <= 1


def test_random_responders_are_found_and_flag_nothing():
    fit = fitted(made(people=5000, items=20, easiness=0.5, random=(0.02, 0.15, 0.25)))
    assert fit.spec.settings.random_responders == pytest.approx(0.25, abs=0.04)
    np.testing.assert_allclose(fit.idata["posterior"]["random_share"].mean(("chain", "draw")), [0.02, 0.15], atol=0.04)
    assert len(reviewed(fit.effect_sizes())) <= 1


def test_speed_is_named_unless_unreached_items_are_left_unscored():
    frame, rng = made(items=16).to_frame(), np.random.default_rng(0)
    slow = rng.random(len(frame)) < np.where(frame["group"] == 1, 0.35, 0.05)
    frame.loc[slow, ["q13", "q14", "q15"]] = pd.NA
    scored, skipped = (
        fitted(fair.Responses.from_wide(frame, items="q*", wrong=["blank"], skip_unreached=skip), testlets=False)
        for skip in (False, True)
    )
    assert found(scored, "speed")[0].items == ("q13", "q14", "q15")
    assert not found(skipped, "speed") and skipped.dif()["dif"][13:].abs().max() < 0.2 < scored.dif()["dif"][13:].min()


def test_a_very_hard_item_with_guessing_converges():
    easiness = np.r_[-4.5, np.linspace(-1, 0.5, 15)]
    data = fair.simulate_dif(2500, 16, guessing=np.r_[0.06, [0.25] * 15], easiness=easiness, discrimination=1.5, seed=1)
    fit = fair.DIFModel(data, group="group", reference="reference").fit(seed=1)
    assert "guessing" in fit.spec.selection.added and fit.convergence().ok


def test_passages_are_found_and_one_can_be_unfair_as_a_whole(tmp_path):
    data = made(items=16, impact=-1.0, passages=((4, 1.4), (4, 0.9)))
    fit = fitted(data)
    assert set(fit.spec.testlets.values()) == {data.items[8:12], data.items[12:]}
    np.testing.assert_allclose(fit.testlets()["testlet_sd"], [0.9, 1.4], atol=0.2)
    assert found(fit, "all_testlets_added") and not found(fit, "bundle_gap")
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(fair.load(tmp_path / "fit.nc").abilities(), fit.abilities())
    assert np.isfinite(fit.loo(subsample=50).elpd)

    leaning = fitted(made(items=24, biased=6, shift=0.15, seed=2), testlets={"P": "q0:q5"}, dif="uniform")
    row = leaning.bundle_dif(anchor="q6:q23").iloc[0]
    assert row["flagged"] and row["favours"] == "0" and row["dif"] == pytest.approx(0.15, abs=0.07)


def test_the_lltm_takes_testlets():
    data = made(people=1500, passages=((4, 1.2),))
    features = pd.DataFrame({"words": np.arange(12.0), "passage": [None] * 8 + ["P"] * 4}, index=data.features.index)
    fit = short_fit(fair.LLTM(replace(data, features=features), "words", slopes="free", testlets="passage"), 1)
    assert fit.testlets()["testlet_sd"][0] == pytest.approx(1.2, abs=0.25)


@pytest.mark.parametrize("group", ["group", None])
def test_dif_goes_to_the_covariate_that_has_it(group, tmp_path):
    data = made(people=4000, items=20, covariates={"learner": 0.5, "age": -0.5}, impact=0.0)
    fit = fitted(data, group=group, reference=0 if group else None, dif_by="learner + age")
    table = fit.dif_by()
    for term, planted, size in (("learner", data.items[:4], 0.5), ("age", data.items[4:8], -0.5 / 24)):
        own = table[table["term"] == term]
        assert set(planted) <= reviewed(own) and len(reviewed(own)) <= 5
        assert own.loc[own["item"].isin(planted), "dif"].mean() == pytest.approx(size, rel=0.2)
    np.testing.assert_allclose(fit.impact_by()["estimate"], [-0.3, -0.3 / 24], rtol=0.4)
    assert not group or not reviewed(fit.effect_sizes()) & set(data.items[:4])
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(fair.load(tmp_path / "fit.nc").dif_by(), table)


@pytest.mark.parametrize("items", [12, 60], ids=["whole", "in blocks"])
def test_against_the_pool_only_the_group_with_dif_is_named(items):
    data = made(people=4000, items=items, groups=4, biased=1, shift=0.9, impact=-0.9)
    fit = fitted(data, reference=None, pooled=True)
    assert fit.effect_sizes().query("item == 'q0' and verdict == 'review'")["focal"].tolist() == ["3"]
    np.testing.assert_allclose(fit.impact()["impact"], [0.45, 0.15, -0.15, -0.45], atol=0.1)
    assert fit.idata["sample_stats"]["n_steps"].mean() < 10


def test_a_long_test_keeps_its_scale():
    data = fair.simulate_dif(600, 200, impact=-1.0, seed=1)
    fit = fitted(data, reference="reference")
    truth = data.covariates.groupby("group", observed=True)["true_ability"].std()
    assert fit.impact()["ability_sd"][0] == pytest.approx(truth["focal"] / truth["reference"], rel=0.06)
    assert fit.idata["sample_stats"]["n_steps"].mean() < 20


@settings(max_examples=2, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000))
def test_swapping_the_groups_changes_only_borderline_verdicts(seed):
    data = made(seed, biased=2, shift=0.4, slope_ratio=0.6, ordinary_sd=0.08)
    one, other = (fair.DIFModel(data, group="group", reference=name).fit(seed=1).effect_sizes() for name in (0, 1))
    assert ((one["verdict"] == other["verdict"]) | one["borderline"] | other["borderline"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pooled": True}, "Leave reference= out"),
        ({"dif_by": "age", "covariates": "age"}, "already allows"),
        ({"dif_by": "group"}, "repeat the groups"),
        ({"testlets": {"P": "q*"}}, "every item"),
        ({"random_responders": 25}, "random_responders=25"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fair.InputError, match=message):
        fair.DIFModel(made(people=200), group="group", reference=0, **options)
