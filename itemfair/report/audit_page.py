"""The page of an audit of AI scorers, for a committee. It opens with whether they can be used."""

import os
import platform
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from itemfair.data.names import count
from itemfair.findings import FAIR, REVIEW, SLIGHT
from itemfair.report.audit_tables import AuditTables
from itemfair.report.layout import arrange
from itemfair.report.page import Block, Bullets, Column, Facts, Section, Table, Text, fragment, write_page
from itemfair.report.privacy import command_blocks
from itemfair.report.vocabulary import Words
from itemfair.report.wording import estimate, names, sentence

_CAVEAT = (
    "A flag is grounds for review, not proof of bias. The audit compares the AI with human scorers, so it cannot see a "
    "bias that both share. An item without a flag is not thereby shown to be fair: its verdict says whether it is."
)
_VERDICTS = {REVIEW: "alert", SLIGHT: "good", FAIR: "good"}
_DECISIONS = {"do not use before review": "alert", "agrees too little": "alert", "can be used": "good"}


# `result` is a ScoringAudit or ScoringAudits, whose module sits above this one.
def write_audit_report(
    result: Any, path: str | os.PathLike[str], *, title: str | None = None, command: str | Sequence[str] | None = None
) -> None:
    """Write an audit as one self-contained HTML page. `command` is the command line that reproduces it."""
    audits, tables = _audits(result), _tables(result)
    sections = [*_opening(result), *_forest(audits, tables), *tables.sections()]
    sections += [_data(result, tables), _settings(audits, command)]
    by_variable = {audit.settings["group"]: audit for audit in audits}
    subtitle = f"{count(result.items['item'].nunique(), 'AI-scored item')}. " + " ".join(
        f"By {name}: {names(audit.overall['focal'])} compared with the reference group, {audit.reference}."
        for name, audit in by_variable.items()
    )
    default = "Audit of an AI scorer" if len(audits) == len(by_variable) else "Audit of AI scorers"
    write_page(path, title or default, sections, subtitle=subtitle)


def audit_html(result: Any) -> str:
    """The findings and the item table, for a notebook."""
    return fragment([*_opening(result), _tables(result).items()])


def _audits(result: Any) -> list[Any]:
    return list(result.audits.values()) if hasattr(result, "audits") else [result]


def _tables(result: Any) -> AuditTables:
    return AuditTables(result, 1 - _audits(result)[0].settings["alpha"], _VERDICTS)


def _opening(result: Any) -> list[Section]:
    blocks = arrange(result.found, Words())
    if not hasattr(result, "audits"):
        return [Section("Can the scorer be used?", [*blocks, Text(_CAVEAT, "aside")], "Findings")]
    decisions = result.decisions.pivot(index="scorer", columns="variable", values="decision")
    order = result.decisions["variable"].unique()
    table = decisions.loc[result.decisions["scorer"].unique(), order].set_axis(map(str, range(len(order))), axis=1)
    columns = [Column(str(k), f"By {name}", tones=_DECISIONS) for k, name in enumerate(order)]
    caption = "Each variable is audited on its own, so the chance of a false flag grows with their number."
    blocks += [Table(table.reset_index(), [Column("scorer", "Scorer"), *columns], caption), Text(_CAVEAT, "aside")]
    details: list[Block] = []
    for (scorer, variable), audit in result.audits.items():
        details.append(Text(f"Scorer {scorer}, by {variable}", "heading"))
        for block in arrange(audit.found[1:], Words()):
            details.append(replace(block, style="small") if isinstance(block, Text) else block)
    opening = Section("Can the scorers be used?" if len(table) > 1 else "Can the scorer be used?", blocks, "Decision")
    return [opening, *_comparison(result), Section("What was found", details, "Findings")]


def _comparison(result: Any) -> list[Section]:
    if result.comparison.empty:
        return []
    tables = _tables(result)
    columns = [
        Column("first", "First"),
        Column("second", "Second"),
        estimate("difference", "First's bias less second's", tables.ci_prob, "+.3f"),
        Column("less_biased", "Less biased", tones={"neither": "quiet"}),
        Column("p_adj", "Adjusted p", "p"),
    ]
    caption = (
        "The scorers are compared on the same answers. Two biases can differ and yet be as large as each other, if "
        "they favour different groups, so the last two columns test their sizes. Noise and shrinkage are not "
        "compared."
    )
    return [Section("Which scorer is less biased?", [tables.table(result.comparison, columns, caption)], "Comparison")]


def _forest(audits: list[Any], tables: AuditTables) -> list[Section]:
    """A plot of one audit's items, if it has several. The tables show a single item as well as a plot would."""
    audit = audits[0]
    if len(audits) > 1 or audit.items["item"].nunique() < 2 or audit.items["flagged"].isna().all():
        return []
    from itemfair.report.forest import forest_plots

    text = f"Each line is a {100 * tables.ci_prob:g}% interval for the bias: what the data allow."
    if audit.settings["adjust"] != "none":
        text += " Flags allow for the number of items tested, so a line can miss zero without raising one."
    return [Section("Every item at a glance", [text, *forest_plots(audit.items, audit.reference)], "Forest plot")]


def _data(result: Any, tables: AuditTables) -> Section:
    titles = {"human": "Scored by humans", "ai": "Scored by the AI", "both": "Scored by both", "second": "Scored twice"}
    columns = [Column(name, title, ",d") for name, title in titles.items() if name in result.sizes]
    sizes = result.sizes.astype({each.name: "Int64" for each in columns})
    sizes.loc[(sizes["human"] + sizes["ai"] == 0).to_numpy(bool), [each.name for each in columns]] = pd.NA
    gaps = [
        sentence(f"{test} for group {focal}, on {names(rows['item'].unique())}: {note}")
        for (test, focal, note), rows in result.untested.groupby(["test", "focal", "note"], sort=False)
    ]
    blocks: list[Block] = [Bullets(result.read), tables.table(sizes, columns)]
    blocks += [Text("What could not be tested", "heading"), Bullets(gaps) if gaps else "Every test could be made."]
    return Section("The data, and what could not be tested", blocks, "Data")


def _settings(audits: list[Any], command: str | Sequence[str] | None) -> Section:
    settings = {name: names(dict.fromkeys(each.settings[name] for each in audits)) for name in audits[0].settings}
    versions = {"numpy": np.__version__, "pandas": pd.__version__, "Python": platform.python_version()}
    blocks: list[Block] = [Facts(settings | versions), "The audit draws no random numbers, so it has no seed."]
    return Section("Settings to reproduce this report", [*blocks, *command_blocks(command)], "Settings")
