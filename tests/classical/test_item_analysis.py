import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli import main

REFERENCE = Path(__file__).parents[1] / "reference" / "item_analysis"
R = json.loads((REFERENCE / "expected.json").read_text())


def read(**options):
    return fair.read_responses(REFERENCE / "answers.csv", items="Q*", key=R["key"], **options)


def kinds(analysis):
    return {finding.kind: finding for finding in analysis.findings}


@pytest.mark.parametrize("group", ["all", "F", "M"])
def test_statistics_match_psych(group):
    analysis, expected = fair.item_analysis(read(), group="gender"), R["groups"][group]
    items = analysis.items[analysis.items["group"] == group]
    for name in ("mean", "sd", "item_rest", "alpha_if_dropped"):
        np.testing.assert_allclose(items[name], expected[name], atol=1e-9)
    assert analysis.reliability.set_index("group")["alpha"][group] == pytest.approx(expected["alpha"], abs=1e-9)


def test_a_design_matches_survey():
    analysis = fair.item_analysis(read(weights="weight", cluster="school"))
    np.testing.assert_allclose(analysis.items["mean"], R["design"]["mean"], atol=1e-9)
    assert analysis.reliability["alpha"][0] == pytest.approx(R["design"]["alpha"], abs=1e-9)
    # Ours also allows for the few clusters' unequal weights.
    np.testing.assert_allclose(analysis.items["se"], R["design"]["se"], rtol=0.01)
    keyed = analysis.options[analysis.options["keyed"]]
    np.testing.assert_allclose(keyed["share"], R["design"]["mean"], atol=1e-9)


@pytest.fixture(scope="module")
def raw():
    """The key is A. On Q1 B is right too, on Q2 group f is drawn to C, and Q3's right answer is really D."""
    rng = np.random.default_rng(0)
    focal = rng.random(4000) < 0.4
    ability = rng.normal(size=4000) - 0.7 * focal
    right = ability[:, None] + rng.normal(size=(4000, 16)) > 0
    answers = np.where(right, "A", rng.choice(list("BCD"), right.shape))
    answers[:, 0] = np.where(right[:, 0], rng.choice(list("AB"), 4000), rng.choice(list("CD"), 4000))
    answers[~right[:, 1] & focal & (rng.random(4000) < 0.5), 1] = "C"
    answers[:, 2] = np.where(right[:, 2], "D", rng.choice(list("ABC"), 4000))
    frame = pd.DataFrame(answers, columns=[f"Q{j}" for j in range(1, 17)])
    frame.loc[:399, "Q5"], frame.loc[400:599, ["Q15", "Q16"]] = None, None
    return frame.assign(g=np.where(focal, "f", "r"), school=np.arange(4000) // 20)


@pytest.mark.parametrize("design", [{}, {"cluster": "school"}])
def test_options_show_a_second_right_answer_a_wrong_key_and_a_groups_lure(raw, design):
    data = fair.Responses.from_wide(raw, items="Q*", key=["A"] * 16, wrong=["blank"], **design)
    analysis = fair.item_analysis(data, group="g")
    assert kinds(analysis)["draws_able"]["options"] == {"Q1": ["B"], "Q3": ["D"]}
    assert kinds(analysis)["wrong_key"].items == ("Q3",)
    preferred = analysis.options.query("preferred and gap > 0")
    assert preferred[["item", "option", "group"]].to_numpy().tolist() == [["Q2", "C", "f"]]
    sums = analysis.options.groupby(["item", "group"])[["share", "band_1", "band_5"]].sum()
    np.testing.assert_allclose(sums, 1)
    blanks = analysis.items.query("group == 'all'").set_index("item")[["omitted", "unreached"]]
    np.testing.assert_allclose(blanks.loc[["Q4", "Q5", "Q15"]], [[0, 0], [0.1, 0], [0, 0.05]])


def test_booklets_are_not_omissions_and_give_the_full_tests_figures():
    settings = {"discrimination": 1.0, "easiness": np.linspace(-1, 1, 24), "seed": 1}
    short = fair.item_analysis(fair.simulate_dif(12_000, 24, booklet_items=12, **settings))
    whole = fair.item_analysis(fair.simulate_dif(12_000, 24, **settings).select(items=np.arange(0, 24, 2)))
    assert short.items[["omitted", "unreached"]].to_numpy().max() == 0
    assert short.reliability["alpha"][0] == pytest.approx(whole.reliability["alpha"][0], abs=0.02)
    np.testing.assert_allclose(short.items["item_rest"][::2], whole.items["item_rest"], atol=0.04)


def test_the_interval_of_alpha_has_the_width_of_its_sampling_error():
    tables = pd.concat(
        fair.item_analysis(fair.simulate_dif(300, 4, discrimination=1.0, easiness=0.0, seed=seed)).reliability
        for seed in range(60)
    )
    assert (tables["upper"] - tables["lower"]).mean() / 3.92 == pytest.approx(tables["alpha"].std(), rel=0.25)


def test_reversed_items_are_turned_and_a_constant_item_is_shown():
    data = fair.simulate_dif(600, 8, n_categories=4, seed=2)
    frame = data.to_frame()[list(data.items)].set_axis(list("abcdefgh"), axis=1)
    plain, odd = (
        fair.item_analysis(fair.Responses.from_wide(each, items="?", score_range=(0, 3)))
        for each in (frame.assign(z=3), frame.assign(a=3 - frame["a"], z=3))
    )
    pd.testing.assert_frame_equal(plain.reliability, odd.reliability)
    np.testing.assert_allclose(odd.items["item_rest"], plain.items["item_rest"])
    assert kinds(odd)["turned_items"].items == ("a",)
    assert kinds(odd)["extreme_items"].items == ("z",)


def test_a_handful_of_people_cannot_be_recovered_from_the_tables(raw):
    frame = raw.assign(g=raw["g"].mask(raw.index == 0, "lone"))
    frame.loc[frame.index[frame["g"] == "f"][3:], "Q4"] = None
    analysis = fair.item_analysis(fair.Responses.from_wide(frame, items="Q*", key=["A"] * 16), group="g")
    assert analysis.reliability["people"][0] == 3999
    for table, figure in ((analysis.items, "mean"), (analysis.options, "share")):
        assert set(table.query("item == 'Q4'").dropna(subset=figure)["group"]) == {"r"}


def test_the_command_writes_a_page_and_tables_with_names_as_text(raw, tmp_path):
    raw.rename(columns={"Q9": "Q<b>9"}).to_csv(tmp_path / "raw.csv", index=False)
    arguments = [str(tmp_path / "raw.csv"), "--items", "Q*", "--key", "A" * 16, "--group", "g", "--out", str(tmp_path)]
    assert main(["items", *arguments]) == 0
    page = (tmp_path / "item_analysis.html").read_text(encoding="utf-8")
    assert "Q&lt;b&gt;9" in page and "draws high scorers" in page and "more in f" in page
    assert len(pd.read_csv(tmp_path / "item_statistics.csv")) == 16 * 3
    assert len(pd.read_csv(tmp_path / "options.csv")) == 16 * 4 * 3


def test_proposed_scales_can_be_pasted(tmp_path, capsys):
    parts = [fair.simulate_dif(800, 6, n_categories=5, seed=seed) for seed in (1, 2)]
    names = [f"{name} {j}" for name in ("worry", "mood") for j in range(6)]
    frame = pd.DataFrame(np.hstack([part.scores for part in parts]), columns=names)
    frame.assign(**{"mood 6": frame["mood 0"]}).to_csv(tmp_path / "survey.csv", index=False)
    arguments = ["items", str(tmp_path / "survey.csv"), "--items", "worry*", "mood*", "--out", str(tmp_path)]
    assert main(arguments) == 0
    advice = capsys.readouterr().out.split("run again with ")[1].split(" or, in Python")[0]
    assert main([*arguments, *shlex.split(advice)]) == 0
    reliability = pd.read_csv(tmp_path / "reliability.csv")
    assert len(reliability) == 2 and reliability["alpha"].min() > 0.75
