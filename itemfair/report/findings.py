"""A DIF analysis in sentences for a committee."""

from collections.abc import Iterator

import pandas as pd

from itemfair.data.names import count
from itemfair.report.other_methods import METHODS
from itemfair.report.page import number
from itemfair.report.wording import decimals, flagged_rows, interval, names, verb
from itemfair.results import effect_sizes as verdicts
from itemfair.results.score_gaps import CROSSING

_SIZES = {"p_negligible": "negligible", "p_moderate": "moderate", "p_large": "large"}


def headline(effects: pd.DataFrame) -> str:
    tested, flagged = effects[effects["flagged"].notna()], flagged_rows(effects)
    n_items, n_flagged = effects["item"].nunique(), flagged["item"].nunique()
    if tested.empty:
        return "No item has a result, so this report says nothing about fairness."
    if (tested["verdict"] == verdicts.DOUBTFUL).all():
        return "The data cannot settle which items are fair."
    if n_flagged:
        n_review = flagged.loc[flagged["verdict"] != verdicts.SLIGHT, "item"].nunique()
        opening = f"{n_flagged:,} of {count(n_items, 'item')} {verb(n_flagged, 'is', 'are')} flagged"
        if n_review == n_flagged:
            return f"{opening} for review."
        if n_review:
            return f"{opening}: {n_review:,} for review, and {n_flagged - n_review:,} with a negligible effect."
        return f"{opening}, but with a negligible effect."
    n_fair = int((effects["verdict"] == verdicts.FAIR).groupby(effects["item"]).all().sum())
    if n_fair == n_items:
        return f"No item is flagged, and all {n_items:,} are shown to be fair."
    shown = f"{n_fair:,} of {n_items:,} {verb(n_fair, 'is', 'are')}" if n_fair else "none is"
    return f"No item is flagged, {'and' if 2 * n_fair > n_items else 'but'} {shown} shown to be fair."


def item_findings(effects: pd.DataFrame, reference: str) -> Iterator[str]:
    """One focal group's items, in counts that add up."""
    flagged = flagged_rows(effects).sort_values("size", ascending=False)
    review = flagged[flagged["verdict"] == verdicts.REVIEW]
    for side in (reference, effects["focal"].iloc[0], CROSSING):
        if n := len(items := review.loc[review["favours"] == side, "item"]):
            claim = (
                f"{verb(n, 'has', 'have')} a gap between the groups that changes with ability"
                if side == CROSSING
                else f"{verb(n, 'favours', 'favour')} group {side} among people of equal ability"
            )
            yield f"{count(n, 'item')} {claim}: {names(items)}."
    by_verdict = dict(list(effects.groupby("verdict")["item"]))
    phrases = {
        verdicts.SLIGHT: "{n} {are} flagged, but the effect is too small to matter: {names}.",
        verdicts.DOUBTFUL: "{n} {have} no verdict, because it is in doubt which items are the fair ones.",
        verdicts.FAIR: "{n} {are} shown to be fair: any effect is very probably negligible.",
        verdicts.UNKNOWN: "For {n} there is too little data to say: not flagged, but not shown to be fair either.",
        verdicts.ASSUMED: "{n} {were} named as the anchor, and so assumed to be fair: {names}.",
        verdicts.UNTESTED: "{n} {have} no result, which is no evidence of fairness: {names}.",
    }
    for verdict, phrase in phrases.items():
        if n := len(items := by_verdict.get(verdict, ())):
            words = {"are": verb(n, "is", "are"), "have": verb(n, "has", "have"), "were": verb(n, "was", "were")}
            yield phrase.format(n=count(n, "item"), names=names(items), **words)


def chance_finding(effects: pd.DataFrame, ci_prob: float, fdr: float | None, tests_each: int) -> str:
    if fdr:
        return f"The flags are limited so that about {100 * fdr:g}% of them, at most, are expected to be false."
    expected = effects["flagged"].count() * tests_each * (1 - ci_prob)
    if expected < 0.75:
        return f"Chance alone flags about 1 fair item in {1 / (tests_each * (1 - ci_prob)):.0f}."
    return f"Chance alone would raise about {count(round(expected), 'flag')} here even if every item were fair."


def support_finding(agreement: pd.DataFrame) -> str:
    """What the other methods make of the flags, and of the rest."""
    flagged, rest = agreement[agreement["bayesian"].fillna(False)], agreement[~agreement["bayesian"].fillna(True)]
    if not agreement["n_run"].any():
        return "No other method could be run as a check."
    n, more = int((flagged["n_agreeing"] > 0).sum()), int(rest[list(METHODS)].any(axis=1).sum())
    if flagged.empty:
        return f"Other methods raise {count(more, 'flag') if more else 'no flag either'}."
    shared = f"Other methods share {n or 'none'} of the {count(len(flagged), 'flag')}"
    return f"{shared}, and raise {more} of their own." if more else f"{shared}."


def impact_finding(row: pd.Series, reference: str, ci_prob: float) -> str:
    sign, side = (1, "above") if row["impact"] >= 0 else (-1, "below")
    low, high = sorted([sign * row["lower"], sign * row["upper"]])
    return (
        f"In the ability that the test measures, group {row['focal']} averages {abs(row['impact']):.2f} standard "
        f"deviations {side} group {reference} ({interval(low, high, ci_prob)})"
        + (", which cannot be told from no difference." if low <= 0 else ". Such a difference is not in itself unfair.")
    )


def card_lines(row: pd.Series, reference: str, ci_prob: float) -> Iterator[str]:
    """One flagged row of the effect table, joined to its shift and its agreement."""
    focal, places = row["focal"], f".{decimals(pd.Series([row['sd']]))}f"
    sign, side = (1, "more") if row["points"] >= 0 else (-1, "less")
    low, high = sorted([sign * row["lower"], sign * row["upper"]])
    opening = f"Favours group {row['favours']}."
    if row["favours"] == CROSSING:
        opening = (
            f"The gap between groups {focal} and {reference} changes with ability. Whichever way it points, it "
            f"averages {row['size'] * row['range']:{places}} points."
        )
    yield (
        f"{opening} Overall, group {focal} scores {abs(row['points']):{places}} points {side} than equally "
        f"able people in group {reference} ({interval(low, high, ci_prob, places)}), on an item worth "
        f"{count(int(row['range']), 'point')}."
    )
    chances = ", ".join(f"{size} {number(row[column], 'chance')}" for column, size in _SIZES.items())
    support = f"Also flagged by {int(row['n_agreeing'])} of {count(int(row['n_run']), 'other method')}."
    if not row["n_agreeing"]:
        support = "No other method flags it." if row["n_run"] else "No other method could test it."
    cautions = {
        " The flag is borderline: another run could change it.": row["borderline"],
        " The anchor is in doubt, so this item may be a fair one.": row["verdict"] == verdicts.DOUBTFUL,
    }
    yield f"Chance of each size of effect: {chances}. {support}{''.join(text for text, due in cautions.items() if due)}"
