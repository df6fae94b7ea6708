from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.api.result_folder import Reading, write_dif_results
from itemfair.cli import main
from itemfair.data.small_groups import without_small_groups
from tests.report.handmade import handmade


def with_one_more(answers, **columns):
    """Sixty people on a scale of 1 to 3, and one who is alone in group X."""
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 4, (60, 4)), columns=["Q1", "Q2", "Q3", "Q4"])
    frame = frame.assign(gender=["F", "M"] * 30, **dict.fromkeys(columns, "English"))
    frame.loc[60] = [*answers, "X", *columns.values()]
    return fair.Responses.from_wide(frame, items="Q*")


def test_what_a_command_analyses_does_not_depend_on_a_lone_person():
    answers = ([1, 1, 1, 1], [4, 0, None, 3], [None] * 4)
    first, *others = (without_small_groups(with_one_more(each), "gender", "F") for each in answers)
    for other in others:
        assert (other.summary(), other.categories) == (first.summary(), first.categories)
        np.testing.assert_array_equal(other.scores, first.scores)
    assert first.summary().startswith("60 people")
    assert "Left out 1 group (fewer than 10 people, who could be recognised): 'X'." in first.summary()


def test_a_crossed_group_of_one_is_not_named():
    data = without_small_groups(with_one_more([1] * 4, language="Welsh"), ["gender", "language"], ["F", "English"])
    assert "Left out 1 group" in data.summary()
    assert "Welsh" not in data.summary()


def test_too_few_people_to_compare_are_refused():
    data = with_one_more([1] * 4)
    with pytest.raises(fair.InputError, match="reference group 'x' has fewer than 10"):
        without_small_groups(data, "gender", "x")
    with pytest.raises(fair.InputError, match="Nothing is left to compare"):
        without_small_groups(data.select(persons=data.covariates["gender"] != "M"), "gender", "F")
    with pytest.raises(fair.InputError, match="answers of fewer than 10 people"):
        without_small_groups(data.select(persons=range(9)), None)


def test_a_fit_that_holds_a_lone_person_shows_nothing_of_them(tmp_path):
    def outputs(answers, ability):
        def edit(data):
            scores = data.scores.copy()
            scores[-1] = answers
            return replace(data, scores=scores)

        fit = handmade(people=[300, 300, 1], impact=[0, ability], dif={0: 0.6}, edit=edit, anchor=["item7", "item8"])
        write_dif_results(fit, tmp_path, Reading(), "itemfair dif", cores=1)
        assert [each.get_text() for each in fit.plot_items().legends[0].texts] == [" reference", " focal1"]
        return fit.summary(), {path.name: pd.read_csv(path) for path in tmp_path.glob("*.csv")}

    text, tables = outputs([1] * 8, 1.0)
    other_text, other_tables = outputs([0] * 8, -1.0)
    assert other_text == text
    for name, table in tables.items():
        pd.testing.assert_frame_equal(other_tables[name], table, atol=1e-5)
    assert "600 people" in text
    assert "focal2" not in text + "".join(table.to_csv() for table in tables.values()) + (
        tmp_path / "report.html"
    ).read_text("utf-8")
    assert set(pd.read_csv(tmp_path / "items.csv")["answers"]) == {600}


def test_an_item_that_few_answered_is_blank_in_every_table(tmp_path):
    def edit(data):
        scores = data.scores.copy()
        scores[303:, 7] = -1
        return replace(data, scores=scores)

    write_dif_results(handmade(people=600, edit=edit), tmp_path, Reading(), "itemfair dif")
    shifts, counts, items = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("dif", "counts", "items"))
    assert shifts.loc[7, ["dif", "points", "flagged"]].isna().all()
    assert counts.query("item == 'item8' and group == 'focal'")["people"].isna().all()
    assert list(items["answers"][-2:]) == [600, 300]


def test_a_tiny_reference_group_leaves_nothing_to_show(report):
    fit = handmade(people=[1, 300])
    page = report(fit)
    assert "says nothing about fairness" in page.text
    assert not page.plots
    assert "<table" not in page.html + fit._repr_html_()
    assert [each.kind for each in fit.findings()] == ["too_few_people"]
    with pytest.raises(fair.InputError, match="nothing to plot"):
        fit.plot_items()


def test_a_command_and_a_batch_write_the_same_whatever_a_lone_person_answered(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = (
        fair.simulate_dif(400, 6, dif={0: 0.8}, seed=1)
        .to_frame()
        .filter(regex="^(group|item)")
        .astype({"group": "str"})
    )
    words = ["--trait", "anxiety", "--labels", "focal=65 and over", "X=other", "--seed", "1"]

    def run(answers):
        frame.loc[frame.index[-1]] = ["X", *answers]
        frame.to_csv("scores.csv", index=False)
        assert (
            main(["dif", "scores.csv", "--items", "item*", "--group", "group", "--reference", "reference", *words]) == 0
        )
        shared = {path.name: path.read_bytes() for path in Path("results").iterdir() if path.name != "fit.nc"}
        return capsys.readouterr().out, shared

    printed, files = run([1] * 6)
    assert run([0, pd.NA, 0, 0, 1, 0]) == (printed, files)
    assert printed.startswith("399 people")
    assert "In anxiety, group 65 and over" in printed

    plan = 'file = "scores.csv"\nitems = "item*"\ngroup = "group"\nreference = "reference"\nseed = 1\ntrait = "anxiety"'
    Path("plan.toml").write_text(f'[[analysis]]\nname = "a"\n{plan}\nlabels = {{ focal = "65 and over" }}')
    batch = fair.batch("plan.toml", out="out", executor=ThreadPoolExecutor(1))
    assert (batch.analyses["people"][0], set(batch.review["focal"])) == (399, {"focal"})
    assert Path("out/a/forest.png").read_bytes() == files["forest.png"]
