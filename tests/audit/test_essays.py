import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itemfair as fair
from benchmarks.essays import Essays

RSMTOOL = Path(__file__).parents[1] / "reference" / "rsmtool"
CANNOT_TELL = "these data cannot tell"


def essays(seed=0, **options):
    return Essays(**{"impact": -0.8} | options).frame(np.random.default_rng(seed))


def audit(frame, *, second="second", options=None, **roles):
    roles = {"human": "human", "ai": "ai"} | roles
    if "trait" in frame and frame["trait"].nunique() > 1:
        roles |= {"person": "id", "item": "trait"}
    ratings = fair.Ratings.from_frame(frame, second=second, **roles)
    return fair.audit_scoring(ratings, **{"group": "group", "reference": "reference"} | (options or {}))


def flags(found):
    return int(sum(table["flagged"].sum() for table in (found.items, found.overall, found.spread)))


def test_with_one_rater_the_range_runs_between_the_two_regressions():
    frame = essays()
    found = audit(frame, second=None)
    row, scores = found.items.iloc[0], frame.groupby("group")[["human", "ai"]]
    gap, within = scores.mean().diff().iloc[1], (frame[["human", "ai"]] - scores.transform("mean")).cov().to_numpy()
    ends = gap["ai"] - gap["human"] * np.array([within[0, 1] / within[0, 0], within[1, 1] / within[0, 1]])
    np.testing.assert_allclose(row[["range_low", "range_high"]].to_numpy(float), ends)
    assert row["lower"] < ends[0] < 0 < ends[1] < row["upper"]
    assert (flags(found), row["verdict"], found.overall["verdict"].item()) == (0, CANNOT_TELL, CANNOT_TELL)
    assert f"second rater score about {row['score_twice']} people's answers" in repr(found)
    assert found.fairness["p"].iloc[2] < 1e-3  # taking the human score as exact would have blamed this blind scorer


def test_a_penalty_beyond_the_range_is_flagged_with_one_rater():
    assert audit(essays(penalty=0.7), second=None).items.loc[0, ["verdict", "favours"]].tolist() == [
        "review",
        "reference",
    ]


@pytest.mark.parametrize("scorer", ["shrinks", "rater", "continuous"])
def test_one_rater_of_all_traits_does_not_make_a_blind_scorer_look_biased(scorer):
    found = audit(essays(traits=4, halo=0.7, scorer=scorer, people=4000), second=None)
    assert (flags(found), set(found.items["verdict"])) == (0, {CANNOT_TELL})


def test_two_files_get_the_same_protection_unless_the_raters_are_promised_to_be_separate():
    frame = essays(traits=4, halo=0.7, people=4000)
    pair = [fair.Responses.from_long(frame, person="id", item="trait", response=name) for name in ("human", "ai")]
    found = fair.audit_scoring(*pair, group="group", reference="reference")
    pd.testing.assert_frame_equal(found.items, audit(frame, second=None).items, atol=1e-5)
    assert (
        fair.audit_scoring(*pair, group="group", reference="reference", separate_raters=True).overall["flagged"].item()
    )


@pytest.mark.parametrize("options", [{}, {"second_noise": 0.3}, {"adjudicated": True}, {"impact": 0.8}], ids=str)
def test_a_second_rater_recovers_the_penalty(options):
    row = audit(essays(people=20_000, penalty=0.2, scorer="continuous", **options)).items.iloc[0]
    assert row["bias"] == pytest.approx(-0.2 * 0.8, abs=0.03)
    assert row[["flagged", "verdict", "method"]].tolist() == [True, "review", "second rater"]


def test_a_blind_scorer_is_cleared_though_it_moves_the_means():
    frame = essays(people=20_000, scorer="continuous")
    frame["ai"] += (frame["human"] - frame["ai"]).mean()
    found = audit(frame)
    assert (found.items["verdict"].item(), found.decision) == ("shown to be fair", "can be used")
    moved = (frame["ai"] - frame["human"]).groupby(frame["group"]).mean()
    np.testing.assert_allclose(found.means[["reference_moved", "focal_moved"]].iloc[0], moved)
    assert found.means["lower"].item() > 0.1
    assert "can be used" in found.findings()[0]
    assert "scorer_moves_means" in [each.kind for each in found.found]


@pytest.mark.parametrize(("fault", "kind"), [({"noise": 3}, "noise"), ({"slope": 0.5}, "shrinkage")])
def test_more_than_a_shift_is_found(fault, kind):
    found = audit(essays(people=4000, impact=0, **fault))
    assert found.spread.loc[found.spread["flagged"], ["kind", "worse_for"]].to_numpy().tolist() == [[kind, "focal"]]
    assert found.items.loc[0, ["flagged", "verdict"]].tolist() == [False, "review"]
    assert found.decision == "do not use before review"


@pytest.mark.parametrize("second", [None, "second"])
def test_raters_who_are_noisier_for_a_group_are_not_charged_to_the_scorer(second):
    found = audit(essays(people=20_000, impact=0, rater_noise=2), second=second)
    assert not found.spread["flagged"].any()


def test_controls_remove_a_prompt_that_the_scorer_dislikes():
    frame, rng = essays(people=6000, impact=0, scorer="continuous"), np.random.default_rng(1)
    frame["prompt"] = np.where(rng.random(6000) < np.where(frame["group"] == "focal", 0.8, 0.2), "hard", "easy")
    frame["ai"] -= 0.4 * (frame["prompt"] == "hard")
    assert audit(frame).items["flagged"].item()
    assert abs(audit(frame, controls="prompt").items["bias"].item()) < 0.05
    confounded = audit(frame.assign(prompt=frame["group"]), controls="prompt")
    assert (confounded.decision, confounded.items["verdict"].item()) == ("not tested", "not tested")
    assert "cannot be told from the controls" in repr(confounded)


def test_standard_errors_match_the_spread_with_many_small_controls():
    prompts = np.arange(1000) % 50
    rows = pd.concat(audit(essays(k, people=1000, second=0.5).assign(p=prompts), controls="p").items for k in range(60))
    assert np.sqrt(np.mean((rows["bias"] / rows["se"]) ** 2)) == pytest.approx(1, abs=0.22)


def test_the_fields_measures_match_rsmtool():
    expected = json.loads((RSMTOOL / "measures.json").read_text())
    ratings = fair.Ratings.from_file(RSMTOOL / "essays.csv", human="sc1", ai="ai", second="sc2")
    found = fair.audit_scoring(ratings, group="group", reference="a")
    table = pd.DataFrame(expected["agreement"]).T
    np.testing.assert_allclose(found.agreement.set_index("group").loc[table.index, table.columns], table, atol=1e-9)
    assert list(found.fairness["measure"]) == [name.lower() for name in expected["fairness"]]
    np.testing.assert_allclose(found.fairness[["r2", "p"]], pd.DataFrame(expected["fairness"]).T, atol=1e-9)


def several():
    frame = essays(people=6000, scorer="continuous")
    frame["sex"] = np.where(np.arange(6000) % 2, "F", "M")
    return frame.assign(
        old=frame["ai"] - 0.3 * (frame["group"] == "focal"), kind=frame["ai"] + 0.3 * (frame["group"] == "focal")
    )


def test_several_scorers_and_variables_are_each_audited_on_their_own_and_compared():
    options = {"group": ["group", "sex"], "reference": ["reference", "F"], "separately": True}
    found = audit(several(), ai=["ai", "old", "kind"], options=options)
    pd.testing.assert_frame_equal(found["old", "group"].items, audit(several(), ai="old").items)
    assert found.items.loc[found.items["flagged"], ["scorer", "variable"]].to_numpy().tolist() == [
        ["old", "group"], ["kind", "group"],
    ]  # fmt: skip
    by_group = found.comparison.query("variable == 'group'")
    assert list(by_group["less_biased"]) == ["ai", "ai", "neither"]  # the last two are as biased, in opposite ways
    np.testing.assert_allclose(by_group["difference"], [0.3, -0.3, -0.6], atol=1e-9)
    assert "By group, ai is less biased than old for focal." in found.findings()
    assert len(audit(several(), options=options | {"separately": False}).overall) == 3


@settings(derandomize=True, max_examples=4, deadline=None)
@given(seed=st.integers(0, 1000), second=st.sampled_from([None, "second"]))
def test_order_and_units_do_not_matter_and_swapping_groups_flips_signs(seed, second):
    frame = essays(seed, people=800, traits=2, halo=0.5, scorer="continuous", focal_share=0.4)
    other = frame.sample(frac=1, random_state=seed)
    other[["human", "second", "ai"]] = 10 + other[["human", "second", "ai"]] / 2
    found = audit(frame, second=second), audit(other, second=second, options={"reference": "focal"})
    for name in ("items", "spread"):
        one, two = (getattr(each, name).sort_values("item", kind="stable") for each in found)
        np.testing.assert_allclose(one[["size", "p"]], two[["size", "p"]] * [-1, 1], atol=1e-8)


@pytest.mark.parametrize("traits", [1, 4])
def test_whole_weights_give_the_estimates_of_repeated_rows(traits):
    frame = essays(people=1500, traits=traits, second=0)
    frame["w"] = 1 + 2 * (frame.groupby("id")["ai"].transform("mean") > frame.groupby("id")["human"].transform("mean"))
    repeated = frame.loc[frame.index.repeat(frame["w"])]
    repeated = repeated.assign(id=3 * repeated["id"] + repeated.groupby(level=0).cumcount())
    weighted, scaled, copied, plain = (
        audit(table, second=None, weights=weights)
        for table, weights in ((frame, "w"), (frame.assign(w=7 * frame["w"]), "w"), (repeated, None), (frame, None))
    )
    pd.testing.assert_frame_equal(weighted.items, scaled.items, atol=1e-6)
    for name, columns in (
        ("items", ["range_low", "range_high"]),
        ("agreement", ["kappa", "smd"]),
        ("dif_ai", ["points"]),
    ):
        np.testing.assert_allclose(getattr(weighted, name)[columns], getattr(copied, name)[columns], atol=3e-3)
    assert not np.allclose(weighted.agreement["smd"], plain.agreement["smd"], atol=0.1)
    assert weighted.fairness["p"].isna().all()


@pytest.mark.parametrize("traits", [1, 4])
def test_copies_in_a_cluster_add_no_precision(traits):
    frame = essays(people=600, traits=traits, impact=0, second=0)
    copies = pd.concat(frame.assign(id=frame["id"] + 600 * k, writer=frame["id"]) for k in range(4))
    alone, clustered = audit(frame, second=None), audit(copies, second=None, cluster="writer")
    for name in ("items", "overall", "dif_human"):
        np.testing.assert_allclose(getattr(clustered, name)["se"], getattr(alone, name)["se"], rtol=0.12)
    if traits == 1:
        pd.testing.assert_frame_equal(audit(copies, second=None, person="writer").items, clustered.items)
    else:
        read = {"person": "id", "item": "trait", "cluster": "writer"}
        human, ai = (fair.Responses.from_long(copies, response=name, **read) for name in ("human", "ai"))
        found = fair.audit_scoring(replace(human, design=None), ai, group="group", reference="reference")
        pd.testing.assert_frame_equal(found.items, clustered.items, atol=1e-5)
        with pytest.raises(fair.InputError, match="must cover everyone"):
            fair.audit_scoring(human, ai, group="group", reference="reference", design="independent")


def test_nothing_depends_on_the_scores_of_a_group_of_one():
    frame = several().assign(sex=lambda table: table["sex"].mask(table["id"] == 7, "X"))
    changed = frame.copy()
    changed.loc[7, ["human", "ai"]] = 1, 4.4
    options = {"group": ["group", "sex"], "reference": ["reference", "F"], "separately": True}
    first, second = (audit(each, options=options) for each in (frame, changed))
    for name in ("items", "overall", "spread", "means", "agreement", "fairness", "sizes"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    assert repr(first) == repr(second)
    assert "X" not in set(first.agreement["group"])


def test_one_person_with_many_essays_is_still_a_group_of_one():
    frame = essays().assign(group=lambda table: table["group"].astype(str).mask(table["id"] < 40, "alone"))
    found = audit(frame.assign(id=frame["id"].clip(lower=39)), person="id")
    assert list(found.agreement["group"]) == ["all", "reference", "focal"]
    assert found.agreement["n"].iloc[0] == 1960


def test_essays_load_no_numba():
    code = (
        "import sys, numpy; from benchmarks.essays import *; ratings = Essays().draw(numpy.random.default_rng(0));"
        "print(fair.audit_scoring(ratings, group='group', reference='reference')); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, cwd=Path(__file__).parents[2])
