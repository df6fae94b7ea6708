import re
from dataclasses import replace
from io import BytesIO
from itertools import chain

import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.text import Text

import itemfair as fair
from itemfair.errors import FontWarning
from itemfair.report import fonts
from itemfair.report.forest import forest
from itemfair.report.style import literal
from tests.report.handmade import handmade

TEST_WORDS = re.compile(r"\b(abilit(y|ies)|able|hard(er)?|easier|favour\w*|difficulty)\b", re.I)
LABELS = {"reference": "Under 65", "focal": "65 and over"}


def with_text(data):
    return replace(data, features=data.features.assign(text=[f"I felt uneasy, {j}" for j in range(8)], other="x"))


def everything_read(fit, report, **options):
    page = report(fit, **options)
    figures = fit.plot_forest(**options), fit.plot_items(**options)
    drawn = [each.get_text() for figure in figures for each in figure.findobj(Text)]
    return page.text, fit.summary(**options), " ".join(filter(None, chain(*page.plots))), " ".join(drawn)


def test_the_readers_words_are_used_everywhere(report):
    fit = handmade(dif={0: 0.6}, edit=with_text)
    for text in everything_read(fit, report, trait="anxiety", labels=LABELS):
        assert all(word in text for word in ("anxiety", "Under 65", "65 and over", "I felt uneasy, 0"))
        assert not TEST_WORDS.search(text)
    assert "item1 (“x”)" in fit.summary(item_text="other")
    assert "favours group reference among people of equal reading ability" in fit.summary(trait="reading ability")


def test_a_rating_scale_gets_neutral_words_by_default(report):
    simulate = {"n_categories": 4, "slope_dif": [0, -0.9, 0, 0, 0, 0, 0, 0]}
    fit = handmade(dif={0: 0.6}, simulate=simulate, model={"dif": "nonuniform"})
    for text in (*everything_read(fit, report), repr(fit.whole_test())):
        assert not TEST_WORDS.search(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {0: "Under 65"}}, "but the groups are 'reference', 'focal'"),
        ({"labels": {"focal": "reference"}}, "would share a label"),
        ({"item_text": "prompt"}, "no item feature 'prompt'"),
    ],
)
def test_words_that_do_not_fit_are_refused(biased, options, message):
    with pytest.raises(fair.InputError, match=message):
        biased.summary(**options)


def test_easiness_zero_is_no_even_chance_with_a_floor(report):
    text = report(handmade(simulate={"guessing": 0.25}, model={"dif": None, "guessing": 0.25})).text
    assert "halfway between the guessing floor and certainty" in text
    assert "even chance" not in text


@pytest.fixture
def install_font(tmp_path, monkeypatch):
    """The machine has no fonts but the one that a test makes."""
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: list(map(str, tmp_path.glob("*.ttf"))))
    monkeypatch.setattr(fonts, "_search", fonts._search.__wrapped__)

    def install(letters):
        pen, builder = TTGlyphPen(None), FontBuilder(1000)
        pen.moveTo((0, 0)), pen.lineTo((900, 0)), pen.lineTo((450, 800)), pen.closePath()
        builder.setupGlyphOrder([".notdef", "mark"])
        builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "mark"))
        builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "mark": pen.glyph()})
        builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "mark"], (1000, 0)))
        builder.setupHorizontalHeader(ascent=800, descent=-200)
        builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
        builder.setupOS2(sTypoAscender=800, sTypoDescender=-200), builder.setupPost()
        builder.save(tmp_path / "triangles.ttf")

    return install


def test_a_png_finds_a_font_for_each_script_or_says_that_it_cannot(install_font):
    names = ["問題", "प्रश्न", "سؤال"]
    table = pd.DataFrame({"item": names, "focal": "b", "dif": 0.0, "lower": -1.0, "upper": 1.0, "flagged": False})
    with pytest.warns(FontWarning, match="Install Noto Sans") as caught:
        (figure := forest(table, "a")).savefig(BytesIO())
    assert len(caught) == 1
    assert "drawn as boxes" in figure.texts[0].get_text()
    install_font("".join(names[:2]))
    (figure := forest(table, "a")).savefig(BytesIO())
    assert figure.axes[0].texts[0].get_fontfamily() == ["DejaVu Sans", "Triangles"]


def test_right_to_left_names_keep_their_spelling_and_their_place(biased):
    assert literal("می\N{ZERO WIDTH NON-JOINER}شود") == "می\N{ZERO WIDTH NON-JOINER}شود"
    assert "group \N{FIRST STRONG ISOLATE}نساء\N{POP DIRECTIONAL ISOLATE} " in biased.summary(labels={"focal": "نساء"})
