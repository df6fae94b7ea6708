"""The index page of a batch: the flagged items of all its analyses, and the state of each."""

import os
from collections.abc import Sequence
from urllib.parse import quote

import pandas as pd

from itemfair.report.page import Block, Bullets, Column, Section, Table, Text, write_page
from itemfair.results.item_tests import CROSSING
from itemfair.results.verdicts import DOUBTFUL, REVIEW

_MOST_ROWS = 1000
_TONES = {"converged": "good", "not converged": "alert", "failed": "alert", "not finished": "alert"}


def write_index(
    path: str | os.PathLike[str],
    *,
    title: str,
    summary: Sequence[str],
    cautions: Sequence[str],
    analyses: pd.DataFrame,
    items: pd.DataFrame,
) -> None:
    """`analyses` and `items` are `Batch.analyses` and `Batch.pressing`. Links lead to each analysis's report."""
    findings: list[Block] = [Text(summary[0], "lead"), *(Text(line, "caution") for line in cautions)]
    sections = [
        Section("Findings", findings + ([Bullets(summary[1:])] if summary[1:] else [])),
        Section("Items to review", _items(items, (analyses["status"] == "converged").any())),
        Section("Analyses", [_analyses(analyses)]),
    ]
    write_page(path, "Item fairness across forms", sections, subtitle=f"From the plan {title}.")


def _items(items: pd.DataFrame, any_converged: bool) -> list[Block]:
    if not any_converged:
        return ["No analysis has converged, so nothing is known about any item."]
    if items.empty:
        return [
            "The converged analyses send no item to review on its own. That does not show every item to be fair: "
            "Findings name any set that leans as a whole, and each report says which items had too little data."
        ]
    shown = items.head(_MOST_ROWS)
    blocks: list[Block] = [
        "A gap is a reason to read the item, and no proof of bias. By default, chance alone sends up to one fair item "
        "in twenty to review, so a large batch always has some. Trust most those near the top, and those that recur."
    ]
    if len(shown) < len(items):
        blocks.append(f"Only in review.csv: {len(items) - len(shown):,} more. This page stops at {_MOST_ROWS:,} rows.")
    shown = shown.assign(
        favours=shown["favours"].replace(CROSSING, "each in turn"),
        link=shown["analysis"].map(_address),
        groups=shown["focal"].str.cat(shown["reference"], sep=" against ").mask(shown["favours"] == "", shown["focal"]),
        recurs=shown["flagged_in"].astype(str).str.cat(shown["tested_in"].astype(str), sep=" of "),
    )
    columns = [
        Column("rank", "Rank", "d"),
        Column("item", "Item"),
        Column("analysis", "Analysis", link="link"),
        Column("groups", "Groups"),
        Column("favours", "Higher for"),
        Column("points", "Gap in points", "+.2f", interval=("lower", "upper"), aside="interval"),
        Column("p_negligible", "Chance negligible", "chance"),
        Column("p_large", "Chance large", "chance"),
        Column("recurs", "Flagged in"),
        Column("verdict", "Verdict", tones={REVIEW: "alert", DOUBTFUL: "quiet"}),
    ]
    caption = (
        "The gap is between people level on what is measured, and is positive if the first group scores higher. "
        "Whether it is negligible or large is judged as in each report. Items are ranked by the "
        "chance of a large gap less that of a negligible one. Flagged in counts the analyses that compare the same "
        "groups on an item of the same name, which helps only if a name means one item in every form."
    )
    return blocks + ([] if shown.empty else [Table(shown, columns, caption)])


def _analyses(analyses: pd.DataFrame) -> Table:
    status = analyses["status"]
    table = analyses.assign(
        link=analyses["analysis"].map(_address).where(status.isin(["converged", "not converged"])),
        flagged=analyses["flagged"].where(status == "converged"),
        # An error about a file may quote its ids and cells, and this page is passed on.
        note=analyses["problem"].mask(status == "failed", "The reason is in analyses.csv."),
    )
    columns = [
        Column("analysis", "Analysis", link="link"),
        Column("status", "Status", tones=_TONES),
        Column("file", "File"),
        Column("group", "Grouped by"),
        Column("people", "People", ",.0f"),
        Column("tested", "Comparisons", ",.0f"),
        Column("flagged", "Flagged", ",.0f"),
        Column("note", "Note"),
    ]
    return Table(table, columns)


def _address(name: str) -> str:
    return f"{quote(name, safe='')}/report.html"
