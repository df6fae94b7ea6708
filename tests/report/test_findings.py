import re
from html import unescape
from pathlib import Path

import itemfair as fair
from itemfair.report import sentences
from itemfair.report.wording import Words
from itemfair.results import score_gaps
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


def test_gaps_are_computed_once_for_each_reading(monkeypatch, report):
    fit, made, original = handmade(), [], score_gaps.ScoreGaps
    monkeypatch.setattr(score_gaps, "ScoreGaps", lambda *parts: made.append(1) or original(*parts))
    fit.summary(), report(fit), fit.effect_sizes(anchor="robust"), fit.whole_test()
    assert len(made) == 1
    fit.summary(fdr=0.05)
    assert len(made) == 2
