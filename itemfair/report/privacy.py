"""Keeping people and their machines out of a page."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from itemfair.data.formula import Design
from itemfair.data.groups import Grouped
from itemfair.data.names import count
from itemfair.data.responses import Responses
from itemfair.data.small_groups import FEWEST
from itemfair.findings import Finding
from itemfair.report.page import Block, Text
from itemfair.report.vocabulary import Words

WITHHELD = f"not shown: fewer than {FEWEST} people in a group answered, and they could be recognised"


@dataclass(frozen=True, eq=False)
class SmallCells:
    """The one rule: nothing is shown about a group of under `FEWEST` people, or an item that fewer of a group answered.

    Attributes
    ----------
    answers : pandas.DataFrame
        How many answered, with a row per group and a column per item.
    sizes : pandas.Series
        The people in each group.
    reference : str, optional
        The group that every row with a `focal` group also describes.
    thin : frozenset of str
        The items that are compared among focal groups, where every comparison describes a group's handful of answers.
    """

    answers: pd.DataFrame
    sizes: pd.Series
    reference: str | None = None
    thin: frozenset[str] = frozenset()

    @classmethod
    def of(cls, grouped: Grouped) -> SmallCells:
        thin = ~grouped.reference_saw & ((grouped.answers >= FEWEST).sum(axis=0) < 2)
        # A pool has no people of its own.
        sizes = grouped.sizes.iloc[int(grouped.pooled) :]
        return cls(
            pd.DataFrame(grouped.answers, grouped.labels, grouped.data.items),
            sizes,
            grouped.reference,
            frozenset(np.array(grouped.data.items)[thin].tolist()),
        )

    @cached_property
    def groups(self) -> set[str]:
        """The groups that are too small."""
        return set(self.sizes.index[self.sizes < FEWEST])

    @cached_property
    def cells(self) -> set[tuple[str, str]]:
        """The (group, item) pairs with some answers, but too few."""
        rows, columns = np.nonzero((self.answers.to_numpy() > 0) & (self.answers.to_numpy() < FEWEST))
        return set(zip(self.answers.index[rows], self.answers.columns[columns], strict=True))

    @cached_property
    def totals(self) -> pd.Series:
        """The answers to each item in the cells that are shown, so that subtraction yields nothing."""
        return self.answers.where(self.answers >= FEWEST, 0).sum()

    def shows(self, *groups: str | None, item: str | None = None) -> bool:
        if item in self.thin and sum(group is not None for group in groups) > 1:
            return False
        return not any(group in self.groups or (group, item) in self.cells for group in groups)

    def table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Drop the rows of small groups, and blank those of small cells, with the reason in `note`.

        A row's group is its `focal` (with the reference) or its `group`. The columns `item` and `note` are optional.
        """
        if not (self.groups or self.cells):
            return table
        key, other = ("focal", self.reference) if "focal" in table else ("group", None)
        table = table.loc[[self.shows(group, other) for group in table[key]]].reset_index(drop=True)
        if "item" not in table:
            return table
        shown = [self.shows(group, other, item=item) for group, item in zip(table[key], table["item"], strict=True)]
        kept = table.loc[shown].reindex(table.index).assign(item=table["item"], **{key: table[key]})
        return kept.assign(note=kept.get("note", pd.Series("", table.index)).where(shown, WITHHELD))

    def findings(self, findings: Iterable[Finding]) -> list[Finding]:
        """Without those about a small group, and without the items on which one of their groups is a small cell."""
        kept = []
        for each in findings:
            items = [item for item in each.items if self.shows(*each.groups, item=item)]
            if self.shows(*each.groups) and (items or not each.items):
                kept.append(each.but(items=items))
        return kept


def term_cells(design: Design, data: Responses) -> SmallCells:
    """The rule for the terms of a formula. A term describes the people whom it sets apart from its commonest value."""
    answered, answers, sizes = data.scores >= 0, [], []
    for column in design.matrix.T:
        values, counts = np.unique(column, return_counts=True)
        apart = column != values[counts.argmax()]
        answers.append(answered[apart].sum(axis=0))
        answers[-1] = np.minimum(answers[-1], answered[~apart].sum(axis=0)) if len(values) == 2 else answers[-1]
        sizes.append(apart.sum())
    return SmallCells(pd.DataFrame(answers, design.terms, data.items), pd.Series(sizes, design.terms))


def data_summary(grouped: Grouped, words: Words) -> str:
    """What was read, under the groups' labels. No count includes the people of a small group."""
    shown = (grouped.sizes >= FEWEST).to_numpy(copy=True)
    shown[0] |= grouped.pooled
    if not shown[0]:
        return f"The {'reference group has' if grouped.focal else 'data have'} fewer than {FEWEST} people."
    labels = tuple(map(words.group, np.array(grouped.labels)[shown].tolist()))
    if not shown.all():
        kept = shown[grouped.codes]
        codes, data = (shown.cumsum() - 1)[grouped.codes[kept]], grouped.data.select(persons=kept)
        grouped = replace(grouped, data=data, codes=codes, testable=grouped.testable[shown[1:]])
    hidden = f"\nNot shown: {count(int((~shown).sum()), 'group')} of fewer than {FEWEST} people." * (not shown.all())
    return replace(grouped, labels=labels).summary() + hidden


def without_folders(command: str | Sequence[str]) -> str:
    """A command line with each absolute path cut to its last part, as folders name people and machines."""
    words = []
    for word in shlex.split(command) if isinstance(command, str) else command:
        option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
        # A Windows path reads both kinds of separator.
        path = PureWindowsPath(value)
        words.append(option + equals + (path.name if path.name and (path.root or value.startswith("~")) else value))
    return shlex.join(words)


def command_blocks(command: str | Sequence[str] | None) -> list[Block]:
    return [Text(without_folders(command), "code")] if command else []
