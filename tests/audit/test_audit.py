import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itemfair as fair
from benchmarks.scorers import Scenario
from itemfair.audit.bias_tables import ai_effect
from itemfair.multiplicity import p_adjust

BIASED = Scenario(impact=-0.5, removed=0.25, biased_items=1, n_items=8)


def draw(scenario=BIASED, seed=0, **changes):
    return replace(scenario, **changes).draw(np.random.default_rng(seed))


def audit(human, ai, **options):
    return fair.audit_scoring(human, ai, **{"group": "group", "reference": "reference"} | options)


def flagged(table):
    return list(table.loc[table["flagged"].fillna(False), "item"])


def with_scores(data, rows, columns, values):
    scores = data.scores.copy()
    scores[rows, columns] = values
    return replace(data, scores=scores)


HUMAN, AI = draw()
FOCAL = slice(1000, None)


@pytest.fixture(scope="module")
def result():
    return audit(HUMAN, AI)


def test_finds_the_biased_item_its_size_and_whom_it_favours(result):
    assert (result.design, flagged(result.items)) == ("paired", ["item1"])
    row, lost = result.items.iloc[0], (draw(removed=0)[1].scores - AI.scores)[FOCAL, 0].mean()
    assert row["lower"] < -lost < row["upper"]
    assert list(result.items["favours"][:2]) == ["reference", "neither"]
    assert list(result.ai_effect["status"]) == ["introduced", *["stable_clean"] * 7]
    assert result.overall["bias"].item() == pytest.approx(result.items["bias"].sum())
    assert f"On item1 the AI favours reference by {-row['bias']:.3f} points" in repr(result)
    assert result.untested.empty
    assert (np.diag(result.cross_cov["focal"]) > 0.5 * result.dif_human["se"] * result.dif_ai["se"]).all()


def test_a_bias_shared_by_all_items_is_found_overall_though_dif_cannot_see_it():
    found = audit(*draw(removed=0.08, biased_items=8, impact=0))
    assert found.overall[["flagged", "favours"]].iloc[0].tolist() == [True, "reference"]
    assert flagged(found.dif_ai) == []


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario("flips", 2, -1, 1.3, real_dif=0.6),
        Scenario("follows", 4, 1, 0.7),
        Scenario("rater", 2, -1, 1.3, real_dif=0.6),
        Scenario("flips", 2, -1, double_scored=0),
    ],
    ids=["flips", "follows", "rater", "independent"],
)
def test_group_blind_scorers_stay_unflagged_in_large_samples(scenario):
    found = audit(*draw(scenario, sizes=(15_000, 15_000), n_items=8))
    overall = found.overall["p"].item()
    assert overall > 0.002 if scenario.double_scored else np.isnan(overall)
    assert (found.items["p"] > 0.001).all()
    for table in (found.dif_human, found.dif_ai):
        assert table["p"].notna().all()
        assert list(table["item"][table["p"] < 0.001]) == (["item7", "item8"] if scenario.real_dif else [])


def test_standard_errors_match_the_spread_over_data_sets():
    found = [audit(*draw(Scenario("rater", impact=-1, sizes=(500, 500)), seed)) for seed in range(15)]
    for name, effect in (("items", "bias"), ("dif_human", "points"), ("dif_ai", "points")):
        table = pd.concat(getattr(each, name) for each in found)
        assert np.sqrt(np.mean((table[effect] / table["se"]) ** 2)) == pytest.approx(1, abs=0.16)


@pytest.mark.parametrize(
    ("share", "design", "method"),
    [(0, "independent", "linked"), (0.03, "partial", "linked"), (0.6, "partial", "paired")],
)
def test_designs_are_worked_out(share, design, method):
    found = audit(*draw(double_scored=share, sizes=(2000, 2000), removed=0.35))
    assert (found.design, set(found.items["method"]), flagged(found.items)) == (design, {method}, ["item1"])
    assert found.sizes["both"].tolist() == [2000 * share] * 2
    assert found.overall["flagged"].isna().item() == (share == 0)


def test_design_independent_ignores_the_ids(result):
    found = audit(HUMAN, AI, design="independent")
    assert (found.items["se"] > result.items["se"]).all()
    assert found.agreement["ok"].isna().all()
    assert "No test of overall bias" in repr(found)


def test_three_groups_with_the_group_column_in_one_file_only():
    labels = HUMAN.covariates["group"].where((np.arange(2000) % 2 == 0) | (np.arange(2000) >= 1000), "other")
    found = audit(replace(HUMAN, covariates=labels.to_frame()), replace(AI, covariates=AI.covariates[[]]))
    assert found.items.loc[found.items["flagged"], ["item", "focal"]].to_numpy().tolist() == [["item1", "focal"]]
    np.testing.assert_allclose(found.overall["p_adj"], np.minimum(5 * p_adjust(found.overall["p"], "holm"), 1))
    assert list(found.agreement["group"][:4]) == ["all", "reference", "focal", "other"]


def test_only_one_item_is_ai_scored():
    found = audit(HUMAN, AI.select(items=["item1"]), separate_raters=True)
    pd.testing.assert_series_equal(found.items["bias"], audit(HUMAN, AI, separate_raters=True).items["bias"][:1])
    assert audit(HUMAN, AI.select(items=["item1"])).items["upper"].item() > found.items["upper"].item() + 0.02
    assert found.overall["se"].item() == pytest.approx(found.items["se"].item())
    assert len(found.dif_ai) == 8
    assert "The AI scored 1 of 8 items" in repr(found)


def test_exact_agreement_is_no_bias_and_no_test():
    found = audit(HUMAN, with_scores(AI, slice(None), slice(2, None), HUMAN.scores[:, 2:]))
    assert found.items.loc[2, ["bias", "se", "p", "flagged"]].tolist() == [0, 0, 1, False]
    assert found.items.loc[2, "note"] == "the scorers agree exactly"
    np.testing.assert_allclose(found.items["p_adj"][:2], p_adjust(found.items["p"][:2], "BH"))
    assert audit(HUMAN, HUMAN).overall[["bias", "p", "flagged"]].iloc[0].tolist() == [0, 1, False]


def test_few_disagreements_in_a_small_group_are_not_flagged():
    human, _ = draw(sizes=(4000, 60), impact=0)
    ai = with_scores(human, np.flatnonzero(human.scores[:4000, 0] == 0)[:80], 0, 1)
    ai = with_scores(ai, 4010, 1, 1 - human.scores[4010, 1])
    assert (audit(human, ai).items["p"] > 0.05).all()


def test_a_scorer_who_gives_a_group_nothing_is_flagged():
    found = audit(HUMAN, with_scores(AI, FOCAL, 0, 0))
    assert flagged(found.items) == ["item1"]
    assert found.untested.iloc[0].tolist() == [
        "DIF under AI scoring", "item1", "focal", "everyone in group focal has the same AI score",
    ]  # fmt: skip
    assert pd.isna(found.ai_effect["status"][0])


def test_what_cannot_be_tested_never_reads_as_fair():
    found = audit(*draw(sizes=(500, 12)))
    for table in (found.items, found.overall, found.dif_human, found.dif_ai):
        assert table["flagged"].isna().all()
        assert table["note"].str.contains("fewer than 30").all()
    assert "No item could be tested" in repr(found)


def test_missing_answers_and_a_top_score_that_the_ai_never_gives():
    human, ai = draw(categories=4, removed=0.4)
    rng = np.random.default_rng(1)
    human, ai = (with_scores(each, *np.nonzero(rng.random(each.scores.shape) < 0.1), -1) for each in (human, ai))
    human = replace(
        with_scores(human, np.flatnonzero(human.scores[:, 1] == 3)[:20], 1, 4), categories=((0, 1, 2, 3, 4),) * 8
    )
    assert flagged(audit(human, ai).items) == ["item1"]


def test_options_change_the_result():
    found = audit(HUMAN, AI, adjust="bonferroni", alpha=0.2, separate_raters=True).items
    np.testing.assert_allclose(found["p_adj"], np.minimum(8 * found["p"], 1))
    np.testing.assert_allclose(found["upper"] - found["bias"], 1.2815516 * found["se"], rtol=1e-6)
    graded, gpcm = (audit(*draw(categories=3), ordinal=name).dif_ai["points"] for name in ("graded", "gpcm"))
    assert 1e-4 < (graded - gpcm).abs().max() < 0.02


def test_a_declared_range_lifts_the_refusal_that_recommends_it():
    frames = [each.to_frame() for each in draw(categories=4)]
    frames[0][["item1"]] = frames[0][["item1"]].clip(upper=2)
    with pytest.raises(fair.InputError, match=r"ranges differ for item 'item1'.*score_range="):
        audit(*(fair.Responses.from_wide(each, items="item*") for each in frames))
    found = audit(*(fair.Responses.from_wide(each, items="item*", score_range=(0, 3)) for each in frames))
    assert found.items["flagged"].notna().all()


def test_dif_is_said_to_change_only_where_the_bias_is_flagged_and_agrees():
    def table(name, values, flagged):
        return pd.DataFrame(
            {"item": list("abcde"), "focal": "f", name: values, "flagged": pd.array(flagged, "boolean")}
        )

    human = table("points", [-0.10, 0.0, -0.2, -0.2, -0.01], [0, 0, 1, 1, 0])
    ai = table("points", [-0.08, -0.2, 0.0, 0.2, -0.05], [1, 1, 0, 1, 1])
    bias = table("bias", [0.02, -0.2, 0.2, 0.4, -0.04], [1, 1, 1, 1, 0])
    assert list(ai_effect(bias, human, ai)["status"]) == [
        "stable_dif",
        "introduced",
        "masked",
        "new_direction",
        "stable_dif",
    ]


def test_half_points_halve_every_effect(result):
    found = audit(*(replace(each, categories=((0.0, 0.5),) * 8) for each in (HUMAN, AI)))
    np.testing.assert_allclose(2 * found.items[["bias", "se"]], result.items[["bias", "se"]], atol=1e-6)
    np.testing.assert_allclose(2 * found.dif_ai["points"], result.dif_ai["points"], atol=1e-6)


@settings(derandomize=True, max_examples=3, deadline=None)
@given(seed=st.integers(0, 1000))
def test_order_does_not_matter_and_swapping_groups_flips_signs(seed):
    rng = np.random.default_rng(seed)
    pair = draw(seed=seed, sizes=(400, 300), double_scored=0.8)
    shuffled = [each.select(persons=rng.permutation(len(each.persons)), items=rng.permutation(8)) for each in pair]
    first, second = audit(*pair), audit(*shuffled, reference="focal")
    for name, effect in (("items", "bias"), ("dif_human", "points"), ("dif_ai", "points")):
        one, other = (getattr(each, name).sort_values("item") for each in (first, second))
        np.testing.assert_allclose(one[[effect, "se"]], other[[effect, "se"]] * [-1, 1], atol=1e-4)


def _renumbered(data, ids):
    return replace(data, persons=pd.Index(ids, name="id"))


def test_ids_match_as_text():
    assert audit(HUMAN, _renumbered(AI, map(str, AI.persons))).design == "paired"


@pytest.mark.parametrize(
    ("ai", "options", "message"),
    [
        (replace(AI, items=("other", *AI.items[1:])), {}, r"items do not match.*'other'.*'item1'"),
        (_renumbered(AI, [f"{i:04}" for i in AI.persons]), {}, "ids do not match.*written differently.*'0000'"),
        (_renumbered(AI, AI.persons[::-1]), {}, "'group' differs between the human and the AI scores for 2,000"),
        (draw(seed=1)[1], {}, "do not match the same people.*design='independent'"),
        (AI.select(persons=np.arange(3, 2000)), {"design": "paired"}, "Only in the human scores: '0', '1', '2'"),
        (replace(AI, categories=((1, 2),) * 8), {}, "ranges differ for item 'item1'.*from 0 to 1.*1 to 2"),
        (draw(categories=3)[1], {}, "ranges differ"),
        (AI.select(items=[0, 1]), {"design": "independent"}, "Too few items to find an anchor"),
        (AI.to_frame(), {}, "must be Responses, not DataFrame"),
        (AI, {"reference": None}, "Name the reference group"),
        (AI, {"group": "grop"}, "Did you mean 'group'"),
        (AI, {"adjust": "sidak"}, "holm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(ai, options, message):
    with pytest.raises(fair.InputError, match=message):
        audit(HUMAN, ai, **options)


def test_rows_without_ids_are_matched_only_if_equally_many():
    human, ai = (replace(each, persons=pd.RangeIndex(2000)) for each in (HUMAN, AI))
    assert "matched by row" in repr(audit(human, ai))
    with pytest.raises(fair.InputError, match="no ids to match them by"):
        audit(human, ai.select(persons=np.arange(1999)))


def test_no_pymc_is_loaded():
    code = "import sys, itemfair; itemfair.audit_scoring, itemfair.calibrate; print('pymc' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
