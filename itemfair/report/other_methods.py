"""The section that sets the flags beside other methods and other anchors."""

import pandas as pd

from itemfair.data.names import count
from itemfair.diagnostics.second_opinion import METHODS
from itemfair.report.page import Block, Column, Facts, Section, Table, Text
from itemfair.report.view import MOST_CHECKED, View
from itemfair.report.wording import flag_column, keys, names

_ANCHORS = {"robust_anchor": "Robust anchor", "mean_anchor": "Mean anchor"}


def agreement_section(view: View) -> Section:
    """Only the rows that some method or anchor flags are listed."""
    table, grouped, ci_prob = view.agreement, view.grouped, view.ci_prob
    if table is None:
        text = "They compare two groups at a time, and were not run. For a second opinion, analyse one pair of groups."
        text = (
            text if view.many else f"Past {MOST_CHECKED} items they are not run. In Python, fit.agreement() runs them."
        )
        return Section("Do other methods agree?", [text], "Other methods")
    others = {name: title for name, title in _ANCHORS.items() if not table[name].equals(table["bayesian"])}
    listed = table[["bayesian", *others, *METHODS]].fillna(False).any(axis=1)
    tested = table[table["bayesian"].notna()]
    unit = "item" if len(view.focal) == 1 else "comparison"
    blocks: list[Block] = [
        "Three other methods looked at the same answers, each with its own assumptions. A flag that several methods "
        "share is less likely to be chance. One that a single method raises deserves more doubt.",
        _support(table),
        " ".join(_anchor_sentence(tested, name, unit) for name in _ANCHORS if name in others)
        or "The flags are the same under the robust anchor and the mean anchor.",
    ]
    if listed.any():
        columns = [
            *keys(view.focal),
            flag_column("bayesian", "This analysis"),
            *(flag_column(name, title, "not run") for name, title in METHODS.items()),
            Column("ets_class", "ETS class"),
            *(flag_column(name, f"With the {title.lower()}") for name, title in others.items()),
            Column("note", "Note"),
        ]
        rows = table[listed].sort_values(["bayesian", "n_agreeing"], ascending=False, kind="stable")
        rest = int((~listed & table["bayesian"].notna()).sum())
        blocks.append(
            Table(
                view.labelled(rows), columns, f"No method that ran flags the other {count(rest, unit)}." if rest else ""
            )
        )
    else:
        blocks.append("No method that ran flags any item.")
    for name, title in METHODS.items():
        missed = tested[tested[name].isna()]
        for (focal, reason), rows in missed.groupby(["focal", f"{name}_note"], sort=False):
            which = "any item" if len(rows) == (tested["focal"] == focal).sum() else names(rows["item"])
            text = f"{title} has no result for group {view.words.group(str(focal))} on {which}: {reason}."
            blocks.append(Text(f"{text} That is no evidence of fairness.", "caution"))
    seen = tested.groupby("focal")["n_people"].first()
    if (seen < grouped.sizes[seen.index] + grouped.sizes.iloc[0]).any():
        blocks.append(f"The other methods saw a random sample of at most {seen.max():,.0f} people per comparison.")
    rule = f"a p-value under {1 - ci_prob:.3g} after allowing for the number of items (Benjamini-Hochberg)"
    matched = "estimated ability" if grouped.adaptive else "total score"
    gloss = {
        "Mantel-Haenszel": f"Compares people with the same {matched}. A flag needs {rule}, and an effect that is "
        "not negligible.",
        "Logistic regression": f"Predicts each answer from the {matched} and the group, and flags by that rule both a "
        "steady gap and one that changes with the score.",
        "Robust scaling": "Fits each group separately and looks for items out of line with the rest. A flag needs the "
        "same p-value, at any size.",
        "ETS class": "The customary grade of the Mantel-Haenszel effect: A is negligible or uncertain, B moderate and "
        "C large, doubled for rating scales. Plus means higher scores in the focal group.",
    }
    return Section("Do other methods agree?", [*blocks, Facts(gloss)], "Other methods")


def _support(agreement: pd.DataFrame) -> str:
    flagged, rest = agreement[agreement["bayesian"].fillna(False)], agreement[~agreement["bayesian"].fillna(True)]
    if not agreement["n_run"].any():
        return "No other method could be run as a check."
    n, more = int((flagged["n_agreeing"] > 0).sum()), int(rest[list(METHODS)].any(axis=1).sum())
    if flagged.empty:
        return f"Other methods raise {count(more, 'flag') if more else 'no flag either'}."
    shared = f"Other methods share {n or 'none'} of the {count(len(flagged), 'flag')}"
    return f"{shared}, and raise {more} of their own." if more else f"{shared}."


def _anchor_sentence(table: pd.DataFrame, name: str, unit: str) -> str:
    gained, lost = (table[name] & ~table["bayesian"]).sum(), (table["bayesian"] & ~table[name]).sum()
    gloss = "takes the average item to be fair" if name == "mean_anchor" else "takes most items to be fair"
    gaining = count(int(gained), unit) if gained else f"no {unit}"
    return (
        f"With the {_ANCHORS[name].lower()}, which {gloss}, {gaining} would gain a flag "
        f"and {lost or 'none'} would lose one."
    )
