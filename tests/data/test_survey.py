import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.schools import GROUPS, school_sample
from itemfair import InputError, Responses, read_responses
from itemfair.cli.inputs import InputOptions
from itemfair.data.groups import split_groups
from itemfair.programme.batch.plan import read_plan
from itemfair.selection.structure import find_structure

R = json.loads((Path(__file__).parents[1] / "reference/survey/design.json").read_text())
DECLARED = {
    "weights": {},
    "strata": {"strata": "stratum"},
    "cluster": {"cluster": "school"},
    "both": {"cluster": "school", "strata": "stratum"},
    "zones": {"replicates": ["zone", "half"]},
}


def with_items(frame):
    answers = np.random.default_rng(1).integers(2, size=(len(frame), 4))
    return frame.join(pd.DataFrame(answers, columns=["Q1", "Q2", "Q3", "Q4"]))


def sample(method="Fay"):
    frame = pd.DataFrame(R["data"]).join(pd.DataFrame(R["results"][method]["replicates"]).add_prefix("rep"))
    return with_items(frame)


def read(frame, **design):
    return Responses.from_wide(frame, items="Q*", **design)


@pytest.mark.parametrize(
    ("method", "design"),
    [*DECLARED.items(), *((name, {"replicates": "rep*"}) for name in ("JK1", "JKn", "BRR", "Fay", "zones"))],
)
def test_covariance_of_totals_is_that_of_r_survey(method, design):
    everyone = read(sample(method), weights="w", **design)
    for data, name in ((everyone, "covariance"), (everyone.select(persons=everyone.covariates["kept"]), "of_kept")):
        found = data.design.covariance(data.covariates[["x", "y"]]) * data.covariates["w"].mean() ** 2
        np.testing.assert_allclose(found, R["results"][method][name], rtol=1e-9)
    # R counts one fewer than the rank of the replicate weights, which leaves out a zone that it was not told of.
    assert everyone.design.degrees_of_freedom == R["results"][method]["df"] + (method == "zones")


@pytest.mark.parametrize("declared", ["cluster", "strata", "replicates"])
def test_interval_for_a_group_in_four_of_thirty_schools_covers(declared):
    rng = np.random.default_rng(2)
    school = np.repeat(np.arange(30), rng.integers(10, 30, 30))
    frame = pd.DataFrame({"school": school, "zone": school % 15, "focal": school < 4})
    frame["w"] = rng.uniform(1, 2, len(frame))
    for zone in range(15):
        frame[f"rep{zone}"] = frame["w"] * np.where(frame["zone"] == zone, 2 * (school < 15), 1)
    options = {"cluster": {"cluster": "school"}, "strata": {"cluster": "school", "strata": "zone"}}
    data = read(with_items(frame), weights="w", **options.get(declared, {"replicates": "rep*"}))
    grouped = split_groups(data, "focal", False)
    design, group = grouped.data.design, grouped.codes
    values = rng.normal(size=(30, 4000))[school] + rng.normal(size=(len(school), 4000))
    totals = np.bincount(group, design.weights)
    means = np.stack([design.weights[group == g] @ values[group == g] for g in (0, 1)]) / totals[:, None]
    gap = means[1] - means[0]
    variance = design.variance((values - means[group]) * (np.array([-1, 1]) / totals)[group, None])

    assert variance.mean() / gap.var() == pytest.approx(1, abs=0.08)
    df = design.group_degrees_of_freedom[1]
    assert 2 < df < 5
    assert np.mean(np.abs(gap) < stats.t.ppf(0.975, df) * variance**0.5) > 0.94


@pytest.mark.parametrize("design", [*DECLARED.values(), {"replicates": "rep*"}])
def test_row_weights_make_up_the_rows(design):
    data = read(sample(), weights="w", **design)
    data = data.select(persons=data.covariates["kept"])
    values = data.covariates[["x", "y"]].to_numpy()
    n_rows, weights_of = data.design.row_weights(1000)
    np.testing.assert_allclose(
        [weights_of(row) @ values for row in range(n_rows)], data.design.rows(values), atol=1e-12
    )
    n_rows, weights_of = data.design.row_weights(3)
    sums = np.array([weights_of(row) @ values for row in range(3000)])
    np.testing.assert_allclose(np.square(sums).mean(axis=0) * n_rows, data.design.variance(values), rtol=0.08)


def test_what_schools_teach_is_not_taken_for_dependence_between_items():
    frames = [school_sample(seed, 30, pupils=200, teaching=0.4) for seed in range(6)]
    fooled, honoured = (
        sum(bool(find_structure(split_groups(read(frame, **design), **GROUPS)).sets) for frame in frames)
        for design in ({}, {"cluster": "school"})
    )
    assert honoured == 0 < fooled
    frame = frames[0].assign(Q2=frames[0]["Q2"].mask(frames[0].index % 3 == 0, frames[0]["Q1"]))
    assert find_structure(split_groups(read(frame, cluster="school"), **GROUPS)).sets[0].items == ("Q1", "Q2")


def test_a_plan_passes_the_design_to_the_reader(tmp_path):
    sample().assign(side=lambda f: f.index % 2).to_csv(tmp_path / "scores.csv", index=False)
    plan = '[[form]]\nfile = "scores.csv"\nitems = "Q*"\ngroup = "side"\nweights = "w"\nreplicates = ["zone", "half"]'
    (tmp_path / "plan.toml").write_text(plan)
    (analysis,) = read_plan(tmp_path / "plan.toml")
    data = read_responses(analysis.settings["file"], **analysis._for(read_responses))
    assert data.design.description == "weights w, 6 jackknife zones (zone, half)"


def test_scale_of_the_weights_changes_nothing():
    frame = sample()
    scaled = frame.assign(**{name: frame[name] * 1e6 for name in frame.filter(regex="^w|^rep")})
    first, second = (read(each, weights="w", replicates="rep*").design for each in (frame, scaled))
    np.testing.assert_allclose(first.weights, second.weights)
    np.testing.assert_allclose(first.replicates, second.replicates)
    assert "Fay's factor 0.30" in first.description


def test_long_files_and_flags_give_the_same_design(tmp_path):
    frame = sample()[["w", "school", "stratum", "x", "Q1", "Q2", "Q3", "Q4"]].rename_axis("id").reset_index()
    declared = {"weights": "w", "cluster": "school", "strata": "stratum"}
    long = frame.melt(["id", "w", "school", "stratum", "x"])
    long.to_csv(tmp_path / "long.csv", index=False)
    frame.to_csv(tmp_path / "wide.csv", index=False, sep=";", decimal=",")
    expected = read(frame, **declared).design.variance(frame["x"])
    for data in (
        Responses.from_long(long, person="id", item="variable", response="value", **declared),
        read_responses(tmp_path / "long.csv", person="id", item="variable", response="value", **declared),
        InputOptions(items=["Q*"], weights="w", cluster=["school"], strata=["stratum"]).read(tmp_path / "wide.csv"),
    ):
        assert data.design.variance(frame["x"]) == pytest.approx(expected)
    long["w"] += np.arange(len(long))
    with pytest.raises(InputError, match="'w' cannot be in the design: it varies within people"):
        Responses.from_long(long, person="id", item="variable", response="value", weights="w")


@pytest.mark.parametrize(
    ("value", "shown"), [(-2.5, "'-2.5'"), (np.nan, "nothing"), ("heavy", "'heavy'"), (np.inf, "'inf'")]
)
def test_a_bad_weight_is_named(value, shown):
    frame = sample().astype({"w": object})
    frame.loc[2, "w"] = value
    with pytest.raises(InputError, match=rf"'w' must be numbers.*1 person \(first: number 3, who has {shown}\)"):
        read(frame.infer_objects(), weights="w")


@pytest.mark.parametrize(
    ("change", "design", "message"),
    [
        ({"school": 1}, {"cluster": "school"}, r"only one cluster \(school\)"),
        ({}, {"cluster": "zone", "strata": "stratum"}, r"In stratum, these strata have only one cluster.*'1'"),
        ({"school": lambda f: f["school"].where(f.index > 0)}, {"cluster": "school"}, "no cluster for 1 person"),
        ({"w": 0}, {"weights": "w"}, "Every weight"),
        ({}, {"weights": "Q1"}, "read as an item"),
        ({}, {"replicates": "rep*"}, "full sample's in weights="),
        ({}, {"replicates": ["zone", "stratum"]}, "zone and its 0/1 half"),
        ({}, {"weights": "w", "replicates": "rep*", "cluster": "school"}, "already carry the clusters"),
        ({"w": lambda f: f["w"] * 3}, {"weights": "w", "replicates": "rep*"}, "not replicates of the weights in 'w'"),
    ],
)
def test_a_design_that_cannot_be_used_is_refused(change, design, message):
    with pytest.raises(InputError, match=message):
        read(sample().assign(**change), **design)


@pytest.mark.parametrize("design", [{"cluster": "school"}, {"replicates": "rep*"}])
def test_a_group_in_one_school_is_refused(design):
    data = read(sample().assign(group=lambda f: np.where(f["school"] == 3, "new", "old")), weights="w", **design)
    with pytest.raises(InputError, match="Group 'new' lies in a single cluster"):
        split_groups(data, "group", "old")


def test_people_with_no_weight_are_left_out_and_counted():
    frame = sample()
    data = read(frame.assign(w=frame["w"].where(frame.index > 1, 0)), weights="w", cluster="school")
    assert len(data.persons) == len(data.design.weights) == len(frame) - 2
    assert data.design.weights.mean() == pytest.approx(1)
    assert "Left out 2 people (a weight of 0)." in data.summary()


def test_summary_asks_about_undeclared_columns():
    frame = sample().rename(columns={"w": "TOTWGT", "school": "IDSCHOOL", "half": "school_type"})
    assert "Is 'TOTWGT' a sampling weight?" in read(frame).summary()
    assert "Were people sampled by 'IDSCHOOL'?" in read(frame, weights="TOTWGT").summary()
    assert "?" not in read(frame, weights="TOTWGT", replicates="rep*").summary()
    assert "?" not in read(frame.drop(columns=["TOTWGT", "IDSCHOOL"])).summary()
