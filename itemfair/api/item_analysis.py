"""A look at the items before any model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from itemfair.classical.distractors import option_table
from itemfair.classical.item_findings import item_faults
from itemfair.classical.item_statistics import Totals, item_table
from itemfair.data.groups import Grouped
from itemfair.data.item_groups import ItemSets, named_scales, stacked
from itemfair.data.responses import Responses
from itemfair.data.small_groups import FEWEST, without_small_groups
from itemfair.findings import Finding
from itemfair.report import items_page
from itemfair.report.layout import as_text
from itemfair.report.page import Section, fragment, write_page
from itemfair.report.privacy import SmallCells, command_blocks, data_summary
from itemfair.report.wording import Words
from itemfair.selection.direction import LEFT_BACKWARDS, READS_TURNED
from itemfair.selection.preparing import prepare
from itemfair.selection.proposals import trait_findings
from itemfair.selection.structure import find_structure


@dataclass(frozen=True, eq=False, repr=False)
class ItemAnalysis:
    """The result of `item_analysis`. Each table has rows for everyone (group "all") and for each group.

    With `scales`, each table begins with a column `scale`. Figures from fewer than 10 people are left blank. So
    are those that rest on total scores, if the test is adaptive.

    Attributes
    ----------
    items : DataFrame
        item, group, people (with a score), mean, se, sd, share_of_range (the mean, from 0 at the lowest score to 1 at
        the highest), item_rest (the correlation with the total of the other items), alpha_if_dropped, omitted and
        unreached (shares of those who were given the item, with no answer before and after their last one); and
        note, if some item reads turned or runs backwards.
    options : DataFrame
        For items read with a key: item, option, keyed, group, people, share, band_1 to band_5 (the share in each
        fifth of the total score, lowest first), rest_score (the choosers' mean on the other items, in SDs from
        everyone's); gap, se and p (the share less the reference group's at equal total score); draws_able (a wrong
        option whose choosers are above average, and like the key's) and preferred (a significant gap of 0.05 or more).
    reliability : DataFrame
        group, people, items (answered on average), sd (of the total), alpha, lower, upper (its 95% interval) and sem
        (the standard error of measurement, in points).
    findings : tuple of Finding
    """

    items: pd.DataFrame
    options: pd.DataFrame
    reliability: pd.DataFrame
    findings: tuple[Finding, ...]
    grouped: Grouped
    words: Words

    def report(self, path: str | os.PathLike[str], *, title: str | None = None, command: str | None = None) -> None:
        """Write the analysis as one self-contained HTML page. `command` is the command line that reproduces it."""
        sections = items_page.overview(self.findings, self.items, self.words, linked=bool(len(self.options)))
        sections += items_page.details(self.items, self.options, self.reliability, self.grouped, self.words)
        sections += [Section("Command", command_blocks(command))] if command else []
        write_page(path, title or "Item analysis", sections, subtitle=self.grouped.summary().splitlines()[0])

    def _repr_html_(self) -> str:
        return fragment(items_page.overview(self.findings, self.items, self.words, linked=False))

    def __repr__(self) -> str:
        return f"{data_summary(self.grouped, self.words)}\n\n{as_text(self.findings, self.words)}"


def item_analysis(
    data: Responses,
    *,
    group: str | Sequence[str] | None = None,
    reference: Any = None,
    scales: ItemSets | None = None,
    turn: bool = True,
    trait: str | None = None,
    labels: Mapping[Any, str] | None = None,
    item_text: str | None = None,
) -> ItemAnalysis:
    """Classical item analysis: means, item-rest correlations, omissions, reliability and who chooses each option.

    It fits no model. Missing answers are ignored, and a survey design weights every figure and sets its error.

    Parameters
    ----------
    data : Responses
        Read raw answers with ``key=`` to see the options.
    group : str or list of str, optional
        The covariate that holds the groups. Several are crossed. A group of fewer than 10 people is left out.
    reference : label, optional
        The group that the others' options are compared with. By default the largest.
    scales : mapping of name to items, or the name of an item feature, optional
        Each scale then has its own total, and its own direction.
    turn : bool
        Turn the items that run against most others, as `reverse` would have. False leaves them as they were scored,
        in the total and in alpha too. Either way a finding names them.
    trait, labels, item_text : optional
        The reader's words, as in `Fit.report`.

    Examples
    --------
    >>> analysis = fair.item_analysis(fair.datasets.verbal_aggression(), group="gender")
    >>> analysis.reliability["alpha"].round(2).tolist()
    [0.88, 0.88, 0.86]
    """
    if isinstance(data, Responses):
        data = without_small_groups(data, group, reference)
    named = None if scales is None else named_scales(scales, data, least=2)
    prepared = prepare(data, group, reference, describing=True, turn=turn, scales=list((named or {}).values()))
    grouped, direction = prepared.grouped, prepared.direction
    words = Words.of(grouped.data, grouped.labels, trait=trait, labels=labels, item_text=item_text)
    small, backwards = SmallCells.of(grouped), () if turn else direction.reversed
    parts, findings, adaptive = {}, [], False
    for name, items in (named or {"": data.items}).items():
        totals = Totals(grouped if scales is None else _on(grouped, items))
        (table, reliability), options = item_table(totals), option_table(totals)
        table, options = (_without_small_cells(each, small, totals.labels[0]) for each in (table, options))
        parts[name] = _with_notes(table, totals.grouped, backwards), options, reliability
        structure = find_structure(totals.grouped)
        traits = trait_findings(structure, grouped.all_items) if scales is None else []
        faults = item_faults(totals, table, options, backwards=backwards, several_traits=bool(traits))
        findings += [*traits, *_reliability(reliability, name), *faults]
        if structure.sets and not traits:
            findings.append(Finding("dependent_items", sets=[each.items for each in structure.sets]))
        adaptive |= totals.grouped.adaptive
    findings = small.findings([*_backwards(backwards), *findings])
    faulty = dict.fromkeys(item for finding in findings for item in finding.items)
    kind = "adaptive_items" if adaptive else "items_to_look_at"
    headline = Finding(kind, "headline", items=faulty, n_items=len(grouped.data.items))
    findings = [*direction.findings(turned=turn), *findings]
    table, options, reliability = (
        tables[0] if scales is None else stacked(dict(zip(parts, tables, strict=True)))
        for tables in zip(*parts.values(), strict=True)
    )
    return ItemAnalysis(table, options, reliability, (headline, *findings), grouped, words)


def _backwards(items: Sequence[str]) -> Iterator[Finding]:
    if items:
        yield Finding("backward_items", "caution", items=items)


def _with_notes(table: pd.DataFrame, grouped: Grouped, backwards: Sequence[str]) -> pd.DataFrame:
    """With a column `note`, if an item reads turned or runs backwards."""
    notes = dict.fromkeys(grouped.data.turned, READS_TURNED) | dict.fromkeys(backwards, LEFT_BACKWARDS)
    return table.assign(note=table["item"].map(notes).fillna("")) if notes else table


def _on(grouped: Grouped, items: Sequence[str]) -> Grouped:
    """The same people, on some of the items."""
    kept = np.isin(grouped.data.items, items)
    return replace(grouped, data=grouped.data.select(items=kept), testable=grouped.testable[:, kept])


def _reliability(table: pd.DataFrame, scale: str) -> Iterator[Finding]:
    figures = table.iloc[0][["alpha", "lower", "upper", "sem"]]
    if figures.notna().all():
        yield Finding("reliability", scale=scale, **figures)


def _without_small_cells(table: pd.DataFrame, small: SmallCells, everyone: str) -> pd.DataFrame:
    """Everyone's row goes too if, less the other groups', it would give a handful of people away."""
    hidden = small.answers.where(small.answers < FEWEST, 0).sum()
    cells = small.cells | {(everyone, item) for item in hidden.index[hidden.between(1, FEWEST - 1)]}
    if not cells or table.empty:
        return table
    shown = [cell not in cells for cell in zip(table["group"], table["item"], strict=True)]
    keys = table.columns.intersection(["item", "option", "keyed", "group"])
    return table.loc[shown].reindex(table.index).assign(**{key: table[key] for key in keys})
