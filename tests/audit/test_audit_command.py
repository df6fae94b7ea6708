import numpy as np
import pandas as pd
import pytest
from cyclopts import App

import itemfair as fair
from benchmarks.essays import Essays
from benchmarks.scorers import Scenario
from itemfair.cli.audit import audit

HUMAN, AI = Scenario(sizes=(400, 400), n_items=6, removed=0.3, biased_items=1).draw(np.random.default_rng(0))
COMMON = "--person id --group group --reference reference"
LONG = f"long.csv --item item --human-score rater --ai-score engine {COMMON}"


def run(line):
    App(default_command=audit, result_action="return_value")(line, exit_on_error=False)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HUMAN.to_frame().to_csv("human.csv")
    AI.to_frame()[::-1].to_csv("ai.csv")
    human, ai = (each.to_frame().reset_index().melt(["id", "group"], var_name="item") for each in (HUMAN, AI))
    human.rename(columns={"value": "rater"}).assign(engine=ai["value"]).to_csv("long.csv", index=False)


@pytest.mark.parametrize("line", [f"human.csv ai.csv --items 'item*' {COMMON}", LONG])
def test_wide_and_long_files_give_the_python_result(line, capsys, tmp_path):
    run(f"{line} --out results")
    expected = fair.audit_scoring(HUMAN, AI, group="group", reference="reference")
    for name, column in (("items", "bias"), ("overall", "p"), ("dif_ai", "points"), ("agreement", "kappa")):
        np.testing.assert_allclose(
            pd.read_csv(f"results/{name}.csv")[column], getattr(expected, name)[column], atol=1e-6
        )
    assert repr(expected) in capsys.readouterr().out
    assert "item1" in (tmp_path / "results" / "report.html").read_text(encoding="utf-8")


def test_items_that_the_ai_did_not_score():
    long = pd.read_csv("long.csv")
    long.assign(engine=long["engine"].where(long["item"] <= "item2")).to_csv("long.csv", index=False)
    run(f"{LONG} --out long")
    run(f"human.csv ai.csv --items item1:item6 --ai-items item1 item2 {COMMON} --out wide")
    assert list(pd.read_csv("long/items.csv")["item"]) == ["item1", "item2"]
    pd.testing.assert_frame_equal(pd.read_csv("long/items.csv"), pd.read_csv("wide/items.csv"))


def test_essays_with_a_second_rater_controls_and_several_scorers_and_variables(capsys, tmp_path):
    frame = Essays(impact=-0.5, scorer="continuous").frame(np.random.default_rng(0))
    frame = frame.assign(old=frame["ai"] - 0.4 * (frame["group"] == "focal"), prompt=frame["id"] % 3)
    frame.assign(sex=np.where(frame["id"] % 2, "F", "<b>M")).to_csv("essays.csv", index=False)
    run(
        "essays.csv --human-score human --ai-score ai old --second-score second --control prompt "
        "--group group sex --reference reference F --separately"
    )
    items, page = pd.read_csv("audit/items.csv"), (tmp_path / "audit" / "report.html").read_text(encoding="utf-8")
    assert (len(items), set(items["method"])) == (4, {"second rater"})
    assert list(pd.read_csv("audit/comparison.csv")["less_biased"]) == ["ai", "neither"]
    for text in (capsys.readouterr().out, page):
        assert "Scorer old should not be used until it is reviewed: it shows bias by group." in text
        assert "compared within each prompt" in text
    assert "<b>" not in page


def test_options_reach_the_audit():
    run(f"{LONG} --design independent --adjust none --alpha 0.5")
    items = pd.read_csv("audit/items.csv")
    assert set(items["method"]) == {"linked"}
    assert (items["flagged"] == (items["p"] < 0.5)).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"human.csv {COMMON}", "Give two files"),
        (f"human.csv human.csv {COMMON}", "given for both"),
        (f"human.csv absent.csv {COMMON}", "Reading the AI scores.*absent.csv"),
        (LONG.replace("engine", "rater"), "'rater' is named for two roles"),
        (f"human.csv ai.csv --second-score h2 {COMMON}", "need one file"),
        (f"{LONG} --wrong blank", "only one scorer"),
        (f"{LONG} --out ai.csv", "not a writable folder"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(line, message, tmp_path):
    with pytest.raises(fair.InputError, match=message):
        run(line)
    assert len(list(tmp_path.iterdir())) == 3


def test_results_never_replace_the_scores(tmp_path):
    before = (tmp_path / "human.csv").rename("items.csv").read_bytes()
    with pytest.raises(fair.InputError, match="would overwrite"):
        run(f"items.csv ai.csv {COMMON} --out .")
    assert (tmp_path / "items.csv").read_bytes() == before
