"""The page of an audit of an AI scorer."""

import os
import platform
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from itemfair.data.names import count
from itemfair.report.page import Block, Bullets, Column, Facts, Section, Table, Text, fragment, write_page
from itemfair.report.privacy import FEWEST, command_blocks
from itemfair.report.wording import estimate, flag_column, flagged_rows, keys, names, sentence, true_minus, verb

_CAVEAT = (
    "A flag is grounds for review, not proof of bias. The audit compares the AI with human scorers, so it cannot see a "
    "bias that both share. An item without a flag is not thereby shown to be fair: its interval says how large a bias "
    "could have gone unseen."
)
_DESIGNS = {
    "paired": "Every person's answers were scored by both.",
    "partial": "Some people's answers were scored by both.",
    "independent": "The two scored different people.",
}
_STATUS = {
    "introduced": "under the AI only",
    "new_direction": "under both, in opposite directions",
    "masked": "under humans only",
    "stable_dif": "under both",
    "stable_clean": "under neither",
}


# `audit` is a ScoringAudit, whose module sits above this one.
def write_audit_report(
    audit: Any, path: str | os.PathLike[str], *, title: str | None = None, command: str | Sequence[str] | None = None
) -> None:
    """Write an audit as one self-contained HTML page. `command` is the command line that reproduces it."""
    sections = [_findings(audit), *_forest(audit), _items(audit), _overall(audit), _dif(audit), *_agreement(audit)]
    sections += [_data(audit), _settings(audit, command)]
    subtitle = (
        f"{count(audit.items['item'].nunique(), 'AI-scored item')}. By {audit.settings['group']}: "
        f"{names(audit.overall['focal'])} compared with the reference group, {audit.reference}. "
        f"{_DESIGNS[audit.design]}"
    )
    write_page(path, title or "Audit of an AI scorer", sections, subtitle=subtitle)


def audit_html(audit: Any) -> str:
    """The findings and the item table, for a notebook."""
    return fragment([_findings(audit), _items(audit)])


def _findings(audit: Any) -> Section:
    n, n_tested = flagged_rows(audit.items)["item"].nunique(), audit.items.dropna(subset="flagged")["item"].nunique()
    lead = f"Scoring bias is flagged on {n or 'none'} of {count(n_tested, 'item')} tested"
    if len(flagged_rows(audit.overall)):
        lead += ", and in the total score" if n else ", but it is in the total score"
    lead = lead + "." if n_tested else "No item could be tested, so this audit says nothing about fairness."
    return Section(
        "Findings", [Text(lead, "lead"), Bullets([*map(true_minus, audit.findings())]), Text(_CAVEAT, "aside")]
    )


def _forest(audit: Any) -> list[Section]:
    from itemfair.report.forest import forest_plots

    if audit.items["flagged"].isna().all():
        return []
    text = (
        "Scoring bias is how many more points the AI gives the focal group than the reference group, for work that "
        f"humans score alike. Each line is a {100 * _ci_prob(audit):g}% interval, the range that the data allow."
    )
    if audit.settings["adjust"] != "none":
        text += " Flags allow for the number of items tested, so a line can miss zero without raising one."
    return [Section("Every item at a glance", [text, *forest_plots(audit.items, audit.reference)], "Forest plot")]


def _test_columns(audit: Any) -> list[Column]:
    return [
        flag_column("flagged", "Result"),
        Column("favours", "AI favours"),
        estimate("bias", "Bias in points", _ci_prob(audit), "+.3f"),
        Column("p", "p", "p"),
        Column("p_adj", "Adjusted p", "p"),
    ]


def _items(audit: Any) -> Section:
    table = audit.items.assign(size=audit.items["bias"].abs()).sort_values(["flagged", "size"], ascending=False)
    columns = [*keys(audit.overall["focal"]), *_test_columns(audit), Column("method", "Method"), Column("note", "Note")]
    caption = (
        "Positive bias favours the focal group. p is how often an even-handed scorer would show so large a difference "
        "by chance, and the adjusted p allows for the number of tests. The paired method compares two scores of the "
        "same answers. The linked method measures the change in an item's DIF against the other items."
    )
    return Section("Scoring bias on each item", [Table(table, columns, caption)], "Item table")


def _overall(audit: Any) -> Section:
    columns = [Column("focal", "Focal group"), Column("n_items", "Items", ",d"), *_test_columns(audit)]
    text = "A small bias on every item can pass each item's test and still add up. This is the bias in the total score."
    return Section("The total score", [text, Table(audit.overall, [*columns, Column("note", "Note")])], "Total score")


def _dif(audit: Any) -> Section:
    table, columns = audit.ai_effect[["item", "focal", "status"]], keys(audit.overall["focal"])
    for prefix, scorer, own in (("human_", "Human", audit.dif_human), ("ai_", "AI", audit.dif_ai)):
        table = table.join(own.set_index(["item", "focal"]).add_prefix(prefix), on=["item", "focal"])
        columns.append(estimate(f"{prefix}dif", f"{scorer} scoring", _ci_prob(audit), "+.3f", prefix))
    tones = dict.fromkeys(list(_STATUS)[:-1], "alert") | {"stable_clean": "quiet"}
    columns.append(Column("status", "DIF is flagged", words=_STATUS, tones=tones, absent="not tested"))
    text = (
        "Differential item functioning (DIF) is a gap in points between people of equal ability, whoever scores them. "
        "Positive favours the focal group. The last column only describes: two flags can differ by chance, and the "
        "test of the AI is the scoring bias above."
    )
    return Section("DIF under each scorer", [text, Table(table, columns)], "DIF")


def _agreement(audit: Any) -> list[Section]:
    table = audit.agreement[audit.agreement["n"] > 0]
    if table.empty:
        return []
    # A small group's figures also follow from everyone's less the other groups', so everyone's row goes with it.
    small, everyone = table["n"] < FEWEST, table["group"] == audit.agreement["group"].iloc[0]
    hidden = small | (everyone & small.groupby(table["item"]).transform("any"))
    checks = {"kappa_ok": "kappa", "r_ok": "correlation", "smd_ok": "difference"}
    missed = ~table[list(checks)].fillna(True).to_numpy(bool)
    verdicts = [f"misses {names(np.array(list(checks.values()))[row])}" if row.any() else "meets all" for row in missed]
    table = table.assign(verdict=pd.Series(verdicts, table.index).where(table["ok"].notna()))[~hidden]
    columns = [
        Column("item", "Item"),
        Column("group", "Group"),
        Column("n", "Answers", ",d"),
        Column("human_mean", "Human mean", ".2f"),
        Column("ai_mean", "AI mean", ".2f"),
        Column("exact", "Same score", ".1%"),
        Column("adjacent", "Within one point", ".1%"),
        Column("kappa", "Kappa", ".2f"),
        Column("r", "Correlation", ".2f"),
        Column("smd", "Difference", "+.2f"),
        Column("verdict", "Thresholds", tones={each: "quiet" if each == "meets all" else "alert" for each in verdicts}),
        Column("note", "Note"),
    ]
    caption = (
        "Kappa (quadratic weighted) is agreement beyond chance, from 0 to 1. The difference is the AI's mean less the "
        "humans', in standard deviations. The customary thresholds are 0.70 for kappa and the correlation, and a "
        "difference within 0.15 overall and 0.10 in a group."
    )
    if n := int(hidden.sum()):
        caption += f" {count(n, 'row')} {verb(n, 'is', 'are')} left out, to protect groups of under {FEWEST} people."
    text = "Poor agreement is a fault of its own, but it is not bias unless it falls unevenly on the groups."
    return [Section("How well the scorers agree", [text, Table(table, columns, caption)], "Agreement")]


def _data(audit: Any) -> Section:
    titles = {"human": "Scored by humans", "ai": "Scored by the AI", "both": "Scored by both"}
    sizes = Table(
        audit.sizes, [Column("group", "Group"), *(Column(name, title, ",d") for name, title in titles.items())]
    )
    gaps = [
        sentence(f"{test} for group {focal}, on {names(rows['item'])}: {note}")
        for (test, focal, note), rows in audit.untested.groupby(["test", "focal", "note"], sort=False)
    ]
    blocks: list[Block] = [Bullets(audit.read), sizes, Text("What could not be tested", "heading")]
    blocks.append(Bullets(gaps) if gaps else "Every test could be made.")
    return Section("The data, and what could not be tested", blocks, "Data")


def _settings(audit: Any, command: str | Sequence[str] | None) -> Section:
    versions = {"numpy": np.__version__, "pandas": pd.__version__, "Python": platform.python_version()}
    blocks: list[Block] = [Facts(audit.settings | versions), "The audit draws no random numbers, so it has no seed."]
    blocks += command_blocks(command)
    return Section("Settings to reproduce this report", blocks, "Settings")


def _ci_prob(audit: Any) -> float:
    return 1 - audit.settings["alpha"]
