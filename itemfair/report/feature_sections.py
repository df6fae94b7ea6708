"""The sections on what item features explain: an LLTM's effects, and the two-step regression of any fit."""

import pandas as pd

from itemfair.report.layout import arrange
from itemfair.report.page import Column, Section, Table
from itemfair.report.view import View
from itemfair.report.wording import decimals, estimate
from itemfair.results.explanation import Regressions, lltm_effects

_INTERCEPT = "The intercept is for an item with every term at zero."


def lltm_section(view: View) -> Section:
    words = view.words
    text = (
        f"Each item's {words.easiness} is predicted from {view.settings.features} within the model (a linear logistic "
        f"test model). A positive effect means {words.easier}. {_INTERCEPT}"
    )
    table = _table(lltm_effects(view.posterior, view.ci_prob), view.ci_prob)
    return Section(f"What makes an item {words.harder}", [text, table], "Features")


def explanation_section(view: View, explanation: Regressions) -> Section:
    words, effects = view.words, explanation.effects(ci_prob=view.ci_prob)
    subject, positive = words.easiness, words.easier
    if explanation.of == "dif":
        subject, positive, effects = "DIF", f"{words.harder} for the focal group", view.small.table(effects)
    text = (
        f"Each item's estimated {subject} is regressed on {explanation.formula}, as a second step after the fit. "
        f"A positive effect means {positive}. {_INTERCEPT}"
    )
    found = arrange(view.small.findings(explanation.findings(ci_prob=view.ci_prob)), words)
    return Section(
        f"Which features explain {subject}", [text, *found, _table(view.labelled(effects), view.ci_prob)], "Explanation"
    )


def _table(effects: pd.DataFrame, ci_prob: float) -> Table:
    places = decimals(effects["sd"].nsmallest(1))
    columns = [Column("term", "Feature"), estimate("estimate", "Effect", ci_prob, f"+.{places}f")]
    return Table(effects, [Column("focal", "Group")] * ("focal" in effects) + columns)
