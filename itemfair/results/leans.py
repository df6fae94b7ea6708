"""Which sets of items lean one way as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from itemfair.findings import REVIEW
from itemfair.results.intervals import summarise
from itemfair.results.score_gaps import ScoreGaps
from itemfair.results.set_comparisons import SetComparison, set_comparisons
from itemfair.results.set_gaps import chance_in_factor, set_gap
from itemfair.results.set_shifts import Departure, chance_of_whole
from itemfair.results.verdicts import LEAST_LEAN

_LEAST_CHANCE = 0.75  # that nearly all of a set's items carry its gap
# Where the anchor is too vague to show a lean, a set must pass these multiples of the usual bars, in size and in SDs.
_PLAINLY = 2.0


@dataclass(frozen=True)
class Lean:
    """A set that leans as a whole, in one focal group.

    Attributes
    ----------
    items : tuple of str
        Those that share the lean. `points`, `lower` and `upper` are the sum of their gaps.
    departing : dict
        The items that clearly depart from them.
    rival_points : float, optional
        The gap under the other defensible anchor, if the set does not lean the same way under that one.
    """

    name: str
    focal: str
    against: str
    items: tuple[str, ...]
    departing: dict[str, Departure]
    points: float
    lower: float
    upper: float
    rival_points: float | None = None

    def rows(self, table: pd.DataFrame) -> pd.Series:
        """Which rows of a table of verdicts share this lean."""
        return (table["focal"] == self.focal) & table["item"].isin(self.items)


def find_leans(gaps: ScoreGaps, table: pd.DataFrame) -> list[Lean]:
    """Under one anchor, from its table of the verdicts on single items."""
    return [lean for each in set_comparisons(gaps, table) if (lean := _lean(each))]


def under_either(one: Sequence[Lean], other: Sequence[Lean], tables: Sequence[pd.DataFrame]) -> list[Lean]:
    """The sets that lean under either of two anchors, whose `tables` these are. Each has the smaller of its leans."""
    by_anchor = [{(lean.focal, lean.name): lean for lean in leans} for leans in (one, other)]
    leans = []
    for key in by_anchor[0] | by_anchor[1]:
        found = {anchor: own[key] for anchor, own in enumerate(by_anchor) if key in own}
        anchor, lean = min(found.items(), key=lambda pair: abs(pair[1].points))
        if len(found) == 1 or found[0].points * found[1].points < 0:
            rival = tables[1 - anchor]
            lean = replace(lean, rival_points=float(rival.loc[lean.rows(rival), "points"].sum()))
        leans.append(lean)
    return leans


def _lean(comparison: SetComparison) -> Lean | None:
    if chance_of_whole(*comparison.shifts(comparison.members)) < _LEAST_CHANCE:
        return None
    departing, members = comparison.departing(), comparison.members
    sharing = members[~comparison.rows.index[members].isin(list(departing))]
    if len(sharing) < 2:
        return None
    gaps, rows = comparison.gaps, comparison.rows.iloc[sharing]
    draws = set_gap(gaps, comparison.level, sharing, comparison.item_set.unmodelled_sd)
    gap, least = abs(draws.mean()), max(rows["cutoff"].mean(), LEAST_LEAN * rows["cutoff"].sum())
    needed = -ndtri((1 - gaps.ci_prob) / len(gaps.posterior.spec.grouped.focal) / 2)
    clear = gap > max(least, needed * draws.std())
    plainly_apart = gap > _PLAINLY * least and _apart_from_the_rest(comparison, sharing) > _PLAINLY * needed
    # A shared gap that is enough to send one of the items to review is enough for the set.
    if not (clear or plainly_apart or (rows["verdict"] == REVIEW).any()):
        return None
    figures = summarise(draws[None], "points", gaps.ci_prob).iloc[0]
    return Lean(
        name=comparison.item_set.name,
        focal=comparison.focal,
        against=comparison.against,
        items=tuple(rows.index),
        departing=departing,
        points=figures["points"],
        lower=figures["lower"],
        upper=figures["upper"],
    )


def _apart_from_the_rest(comparison: SetComparison, sharing: NDArray) -> float:
    """By how many SDs the set's lean passes that of the anchor's other items, each counted as often as it is in it.

    Sets that differ from each other leave the anchor vague, as any might be the fair one. This contrast is still sharp.
    """
    gaps, level, grouped = comparison.gaps, comparison.level, comparison.gaps.posterior.spec.grouped
    shares = gaps.posterior.anchored(gaps.anchor, gaps.camp).share["dif"][level]
    others = np.setdiff1d(np.flatnonzero((shares > 0) & (gaps.slopes[level] > 0)), comparison.members)
    if not len(others):
        return 0.0
    (shifts, slopes), (their_shifts, their_slopes) = comparison.shifts(sharing), comparison.shifts(others)
    lean = shifts.sum(axis=1) / slopes.sum()
    contrast = lean - their_shifts @ shares[others] / (their_slopes @ shares[others])
    chance = chance_in_factor(grouped, level, sharing, comparison.item_set.unmodelled_sd)
    return float(np.sign(lean.mean()) * contrast.mean() / np.hypot(contrast.std(), chance))
