import re
import sys
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.api.result_folder import Reading, write_dif_results
from itemfair.report import sentences
from itemfair.report.wording import Words
from itemfair.results import score_gaps
from itemfair.results.verdicts import FAIR, REVIEW, SLIGHT, UNKNOWN, VERDICTS
from tests.report.conftest import Page
from tests.report.handmade import handmade


def test_findings_are_data(biased):
    found = {each.kind: each for each in biased.findings(ci_prob=0.9)}
    assert (found["review"].items, found["review"].groups) == (("item1",), ("focal", "reference"))
    assert found["impact"]["lower"] == biased.impact(ci_prob=0.9)["lower"][0]


def test_console_notebook_and_page_say_the_same(biased, report):
    page, notebook = report(biased).text, unescape(biased._repr_html_())
    for finding in biased.findings():
        text = sentences.say(finding, Words())
        assert text in page
        assert text in notebook
        assert text.replace("\N{MINUS SIGN}", "-") in biased.summary()


def test_every_kind_of_finding_has_words():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(fair.__file__).parent.rglob("*.py"))
    kinds = set(re.findall(r'\bFinding\(\s*"(\w+)"', source))
    assert len(kinds) > 10
    assert kinds <= set(sentences.wordings())
    topics = [module for name, module in sys.modules.items() if name.startswith("itemfair.report.sentences.")]
    assert sum(len(topic.SENTENCES) for topic in topics) == len(sentences.wordings()), "a kind is worded twice"


def test_gaps_are_computed_once_for_each_reading(monkeypatch, report):
    fit, made, original = handmade(), [], score_gaps.ScoreGaps
    monkeypatch.setattr(score_gaps, "ScoreGaps", lambda *parts: made.append(1) or original(*parts))
    fit.summary(), report(fit), fit.effect_sizes(anchor="robust"), fit.whole_test()
    assert len(made) == 1
    fit.summary(fdr=0.05)
    assert len(made) == 2


@pytest.mark.parametrize("options", [{}, {"ci_prob": 0.2}, {"fdr": 1e-30}])
def test_console_page_plot_and_csv_give_the_same_verdicts(biased, tmp_path, options):
    write_dif_results(biased, tmp_path, Reading(**options), "itemfair dif")
    table, expected = pd.read_csv(tmp_path / "dif.csv"), biased.effect_sizes(**options)
    verdicts = dict(zip(table["item"], table["verdict"], strict=True))
    assert list(table["verdict"]) == list(expected["verdict"])
    assert table["verdict"].equals(biased.effect_sizes()["verdict"]) == (not options)
    np.testing.assert_allclose(table["points"], expected["points"])

    page = Page(tmp_path / "report.html")
    assert all(f"{item} {verdict} " in page.text for item, verdict in verdicts.items())
    lines = [line for line in biased.plot_forest(**options).axes[0].lines if line.get_label() in VERDICTS]
    assert {table["item"][y]: line.get_label() for line in lines for y in line.get_ydata()} == verdicts
    kinds = {"review": REVIEW, "negligible": SLIGHT, "shown_fair": FAIR, "too_little_data": UNKNOWN}
    found = [each for each in biased.findings(**options) if each.kind in kinds]
    assert {item: kinds[each.kind] for each in found for item in each.items} == verdicts
    assert all(sentences.say(each, Words()) in biased.summary(**options) for each in found)


def test_many_groups_are_shown_together(report):
    shifts = np.zeros((8, 8))
    shifts[:5, 0] = shifts[0, 1] = 0.7
    fit = handmade(people=900, dif=shifts, sd=0.01, draws=400, simulate={"n_groups": 9})
    page = report(fit)
    assert "goes to review: item1 in 5 and item2 in 1." in page.text
    assert "It also needs a look in" in page.text
    assert {"focal8", "item8"} <= set(page.plots[0])
    assert len(fit.plot_forest().axes[0].lines[0].get_xdata()) == 6


def test_an_error_on_the_second_core_keeps_the_old_results(biased, tmp_path, monkeypatch):
    (tmp_path / "report.html").write_text("old")
    monkeypatch.setattr(type(biased), "save", lambda *_: Path(tmp_path, "absent", "fit.nc").read_text())
    with pytest.raises(FileNotFoundError):
        write_dif_results(biased, tmp_path, Reading(), "itemfair dif")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.html": "old"}
