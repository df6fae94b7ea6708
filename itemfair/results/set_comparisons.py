"""A set of items in one focal group: the items that speak for it, and their shifts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.findings import REVIEW, UNTESTED
from itemfair.results.item_sets import NamedSet, item_sets
from itemfair.results.item_tests import n_comparisons
from itemfair.results.keying import miskeyed
from itemfair.results.posterior import pooled
from itemfair.results.score_gaps import ScoreGaps
from itemfair.results.set_gaps import compared_items, compared_with
from itemfair.results.set_shifts import Departure, departures


@dataclass(frozen=True, eq=False)
class SetComparison:
    """`members` are positions among the items analysed, and `rows` are the group's verdicts in that order, by item."""

    gaps: ScoreGaps
    level: int
    item_set: NamedSet
    members: NDArray[np.intp]
    rows: pd.DataFrame

    @property
    def focal(self) -> str:
        return self.gaps.posterior.spec.grouped.focal[self.level]

    @property
    def against(self) -> str:
        return compared_with(self.gaps.posterior.spec.grouped, self.level, self.members)

    def shifts(self, positions: NDArray) -> tuple[NDArray, NDArray]:
        """Draws (draw, item) of some items' shifts, and their slopes, in probits."""
        posterior, unit = self.gaps.posterior, self.gaps.posterior.spec.settings.unit
        draws = posterior.anchored(self.gaps.anchor, self.gaps.camp).values["dif"][:, :, self.level, positions]
        return pooled(draws) / unit, self.gaps.slopes[self.level, positions] / unit

    def departing(self, share: float = 1.0) -> dict[str, Departure]:
        """The members that clearly depart from the rest, at a `share` of the error rate that this comparison gets."""
        posterior, grouped = self.gaps.posterior, self.gaps.posterior.spec.grouped
        rates = (1 - self.gaps.ci_prob) / n_comparisons(posterior)[np.isin(grouped.all_items, grouped.data.items)]
        found = departures(*self.shifts(self.members), share * rates[self.members])
        return {grouped.data.items[self.members[place]]: each for place, each in found.items()}


def set_comparisons(gaps: ScoreGaps, table: pd.DataFrame) -> Iterator[SetComparison]:
    """From the table of verdicts on single items. With several traits there are none: those need scales first."""
    spec = gaps.posterior.spec
    if spec.selection.structure.scales or not (sets := item_sets(spec)):
        return
    # A slope that differs, or a wrong key, is the item's own fault and says nothing about its set.
    for_shape = (table["verdict"] == REVIEW) & (gaps.flags["curve_margin"] > 0)
    table = table.assign(usable=(table["verdict"] != UNTESTED) & ~for_shape).set_index("item")
    for level, focal in enumerate(spec.grouped.focal):
        rows = table[table["focal"] == focal].loc[list(spec.data.items)]
        usable = rows["usable"].to_numpy() & ~miskeyed(gaps.posterior)[level]
        for each in sets:
            members = compared_items(spec.grouped, level, each)
            if usable[members].sum() > 1:
                yield SetComparison(gaps, level, each, members[usable[members]], rows)
