"""The sections on what item features explain: an LLTM's effects, and the two-step regression of any fit."""

from collections.abc import Iterator

import pandas as pd

from itemfair.report.page import Block, Bullets, Column, Section, Table, Text
from itemfair.report.privacy import shown_groups
from itemfair.report.wording import decimals, estimate, interval, names
from itemfair.results.explanation import INTERCEPT, Explanation, lltm_effects, lltm_r2
from itemfair.results.posterior import Posterior

_INTERCEPT = "The intercept is for an item with every term at zero."
_ONE_UNIT = {"probit": "84%", "logit": "73%"}
_MOST_SENTENCES = 8


def lltm_findings(posterior: Posterior, ci_prob: float) -> list[Block]:
    r2, effects = lltm_r2(posterior, ci_prob).iloc[0], lltm_effects(posterior, ci_prob)
    lead = (
        f"The item features explain {r2['r2']:.0%} of the differences in easiness between items "
        f"({interval(r2['lower'], r2['upper'], ci_prob, '.0%')})."
        if pd.notna(r2["r2"])
        else "This model assumes that the features explain everything: it has no R², and intervals may be too narrow."
    )
    return [Text(lead, "lead"), Bullets(list(_directions(effects, "easier", "harder"))), Text(_key(posterior), "aside")]


def lltm_section(posterior: Posterior, ci_prob: float) -> Section:
    settings = posterior.spec.settings
    text = (
        f"Each item's easiness is predicted from {settings.features} within the model (a linear logistic test model). "
        f"A positive effect means easier. {_INTERCEPT}"
    )
    return Section("What makes an item hard", [text, _table(lltm_effects(posterior, ci_prob), ci_prob)], "Features")


def explanation_findings(explanation: Explanation, posterior: Posterior, ci_prob: float) -> list[str]:
    effects, lines = explanation.effects(ci_prob=ci_prob), []
    if explanation.of != "dif":
        lines.append(
            f"The features {explanation.formula} explain {explanation.r2:.0%} of the differences in easiness (R²)."
        )
        return [*lines, *_directions(effects, "easier", "harder")]
    shares = pd.Series(explanation.r2, list(posterior.spec.grouped.focal))
    for focal in shown_groups(posterior.spec.grouped):
        lines.append(
            f"For group {focal}, {explanation.formula} explains {shares[focal]:.0%} of the differences in DIF (R²)."
        )
        sides = (f"{side} for group {focal} at equal ability" for side in ("harder", "easier"))
        lines += _directions(effects[effects["focal"] == focal], *sides)
    return lines


def explanation_section(explanation: Explanation, posterior: Posterior, ci_prob: float) -> Section:
    effects, subject = explanation.effects(ci_prob=ci_prob), "DIF" if explanation.of == "dif" else "easiness"
    if explanation.of == "dif":
        effects = effects[effects["focal"].isin(shown_groups(posterior.spec.grouped))]
    text = (
        f"Each item's estimated {subject} is regressed on {explanation.formula}, as a second step after the fit. "
        f"A positive effect means {'harder for the focal group' if explanation.of == 'dif' else 'easier'}. {_INTERCEPT}"
    )
    cautions = [
        Text(line.removeprefix("CAUTION. "), "caution")
        for line in repr(explanation).split("\n")
        if line.startswith("CAUTION. ")
    ]
    blocks: list[Block] = [text, Bullets(explanation_findings(explanation, posterior, ci_prob)), *cautions]
    return Section(
        f"Which features explain {subject}", [*blocks, _table(effects, ci_prob, _key(posterior))], "Explanation"
    )


def _directions(effects: pd.DataFrame, positive: str, negative: str) -> Iterator[str]:
    """A sentence for each of the clearest effects, and one for those that are not clear."""
    effects = effects[effects["term"] != INTERCEPT]
    clear = effects["lower"] * effects["upper"] > 0
    ranked = effects[clear].loc[(effects["estimate"] / effects["sd"])[clear].abs().sort_values(ascending=False).index]
    for _, row in ranked.head(_MOST_SENTENCES).iterrows():
        side = positive if row["estimate"] > 0 else negative
        places = decimals(pd.Series([row["sd"]]))
        yield f"{row['term']} goes with items that are {side}, by {abs(row['estimate']):.{places}f}."
    if len(ranked) > _MOST_SENTENCES:
        yield f"The table has {len(ranked) - _MOST_SENTENCES} more clear effects."
    if not clear.all():
        yield f"No clear effect: {names(effects['term'][~clear])}."


def _key(posterior: Posterior) -> str:
    link = posterior.spec.settings.link
    return (
        f"Effects are in {link}s: adding one turns an even chance of the higher score into {_ONE_UNIT[link]}. A term "
        "such as format[essay] compares that category of a feature with its first category, and a number's effect is "
        "for one unit of it. They describe these items, and do not prove a cause."
    )


def _table(effects: pd.DataFrame, ci_prob: float, caption: str = "") -> Table:
    places = decimals(effects["sd"].nsmallest(1))
    columns = [Column("term", "Feature"), estimate("estimate", "Effect", ci_prob, f"+.{places}f")]
    return Table(effects, [Column("focal", "Group")] * ("focal" in effects) + columns, caption)
