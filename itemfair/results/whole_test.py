"""What the items' DIF adds up to in the total score."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.names import count
from itemfair.results.anchors import Anchor
from itemfair.results.intervals import summarise
from itemfair.results.posterior import Posterior
from itemfair.results.score_gaps import ScoreGaps, score_gaps
from itemfair.errors import InputError
from itemfair.models.specification import Specification

WHOLE, CLEANED = "all items", "without flagged items"
_REACHED = 0.95  # the share of draws in which somebody must be expected to score the cut


@dataclass(frozen=True, eq=False, repr=False)
class WholeTest:
    """The focal group's expected total score less that of equally able reference members.

    Gaps are in score points, and positive ones favour the focal group. Each table has rows for the `test` with
    "all items" and "without flagged items", and the columns focal, test, gap, sd, lower, upper and converged.

    Attributes
    ----------
    overall : pandas.DataFrame
        Averaged over the focal group's abilities. `n_items` counts the items compared.
    curve : pandas.DataFrame
        At each `ability`, where the reference group's expected score on all items is `total`.
    at_cut : pandas.DataFrame or None
        At the `ability` at which the reference group is expected to score `cut` on all items.
    dropped : tuple of str
        The items flagged for any focal group.
    notes : tuple of str
        What limits these figures.
    """

    overall: pd.DataFrame
    curve: pd.DataFrame
    at_cut: pd.DataFrame | None
    dropped: tuple[str, ...]
    notes: tuple[str, ...]
    reference: str
    ci_prob: float

    def sentences(self, focal: str) -> list[str]:
        """One focal group's gap on average, at the cut, and without the flagged items."""
        whole, cleaned = (row for _, row in self.overall[self.overall["focal"] == focal].iterrows())
        lines = [f"On the total score, at equal ability, {self._gap(whole)}."]
        if self.at_cut is not None:
            row = self.at_cut[self.at_cut["focal"] == focal].iloc[0]
            lines.append(f"At the cut score of {row['cut']:g}, {row['note'] or self._gap(row)}.")
        if self.dropped and cleaned["n_items"]:
            lines.append(f"Without the {count(len(self.dropped), 'flagged item')}, {self._gap(cleaned)}.")
        return lines

    def _gap(self, row: pd.Series) -> str:
        if row["lower"] <= 0 <= row["upper"]:
            return (
                f"there is no clear gap: {row['gap']:+z.2f} points for group {row['focal']} "
                f"({100 * self.ci_prob:g}% interval {row['lower']:+z.2f} to {row['upper']:+z.2f})"
            )
        low, high = sorted([abs(row["lower"]), abs(row["upper"])])
        return (
            f"group {row['focal']} gets {abs(row['gap']):.2f} points {'more' if row['gap'] > 0 else 'less'} "
            f"than group {self.reference} ({100 * self.ci_prob:g}% interval {low:.2f} to {high:.2f})"
        )

    def __repr__(self) -> str:
        warning = [] if self.overall["converged"].all() else ["NOT CONVERGED: do not rely on these results."]
        lines = [line for focal in self.overall["focal"].unique() for line in self.sentences(focal)]
        return "\n".join([*warning, *lines, *self.notes])


def whole_test(
    posterior: Posterior,
    *,
    cut: float | None = None,
    anchor: Anchor | None = None,
    ci_prob: float = 0.95,
    fdr: float | None = None,
    converged: bool = True,
) -> WholeTest:
    """The gap in expected total score at equal ability. `cut` is a total score on the items that were analysed."""
    check_cut(cut, posterior.spec)
    return total_effect(score_gaps(posterior, anchor, ci_prob, fdr), cut, converged)


def check_cut(cut: float | None, spec: Specification) -> None:
    lowest, highest = (sum(scale[end] for scale in spec.data.categories) for end in (0, -1))
    if cut is not None and not (isinstance(cut, Real) and lowest < cut < highest):
        raise InputError(
            f"cut={cut!r} must be a total score above {lowest} and below {highest}, the lowest and highest totals "
            f"on the {count(len(spec.data.items), 'item')} analysed."
        )


def total_effect(gaps: ScoreGaps, cut: float | None, converged: bool) -> WholeTest:
    spec = gaps.posterior.spec
    kept = np.array([np.ones_like(gaps.dropped), ~gaps.dropped]).T.astype(float)

    def table(draws: NDArray, **levels: NDArray) -> pd.DataFrame:
        keys = {"focal": spec.grouped.focal, "test": (WHOLE, CLEANED), **levels}
        labels = pd.MultiIndex.from_product(list(keys.values()), names=list(keys)).to_frame(index=False)
        return pd.concat([labels, summarise(draws[None], "gap", gaps.ci_prob)], axis=1)

    overall = table(gaps.signed @ kept).assign(n_items=(spec.grouped.testable @ kept).ravel().astype(int))
    curve = table(gaps.along, ability=gaps.abilities)
    curve.insert(3, "total", np.resize(gaps.reference_total.mean(axis=0), len(curve)))
    at_cut = None
    if cut is not None:
        weights, reached = _weights_at(cut, gaps.reference_total)
        at_cut = table(np.einsum("dgta,da->dgt", gaps.along, weights)).assign(ability=(weights @ gaps.abilities).mean())
        if reached < _REACHED:
            at_cut[["gap", "sd", "lower", "upper", "ability"]] = np.nan
        note = "" if reached >= _REACHED else "the gap cannot be estimated: hardly anybody has that expected total"
        at_cut = at_cut.assign(cut=cut, note=note, converged=converged)
    return WholeTest(
        overall=overall.assign(converged=converged),
        curve=curve.assign(converged=converged),
        at_cut=at_cut,
        dropped=tuple(item for item, dropped in zip(spec.data.items, gaps.dropped, strict=True) if dropped),
        notes=tuple(_notes(gaps)),
        reference=spec.grouped.reference,
        ci_prob=gaps.ci_prob,
    )


def _weights_at(cut: float, totals: NDArray) -> tuple[NDArray, float]:
    """Weights (draw, ability) that interpolate to where a draw's total first reaches the cut, and how often it does."""
    rising, nodes = np.maximum.accumulate(totals, axis=1), np.arange(totals.shape[1])
    position = np.array([np.interp(cut, each, nodes) for each in rising])
    reached = (rising[:, 0] <= cut) & (cut <= rising[:, -1])
    return np.maximum(1 - np.abs(position[:, None] - nodes), 0), float(reached.mean())


def _notes(gaps: ScoreGaps) -> list[str]:
    grouped = gaps.posterior.spec.grouped
    notes = [
        "With the mean anchor the items' shifts sum to zero, so the whole-test gap is near zero by construction. "
        "It is no evidence that the test is fair."
        if gaps.anchor == "mean"
        else "The gap is measured against the items taken to be fair. A bias shared by every item cannot be seen, and "
        "the gap among those items alone is near zero by construction."
    ]
    if len(grouped.all_items) > len(grouped.data.items):
        notes.append(f"Totals and the cut score count only the {count(len(grouped.data.items), 'item')} analysed.")
    for focal, seen in zip(grouped.focal, grouped.testable, strict=True):
        if not seen.all():
            notes.append(f"The gap for {focal} leaves out {count(int((~seen).sum()), 'item')} that they never saw.")
    if np.count_nonzero(grouped.data.scores < 0) > 0.2 * grouped.data.scores.size:
        notes.append("Totals are for a person who answers every item, and many people here answered fewer.")
    return [*notes, *gaps.posterior.anchored(gaps.anchor).doubts.values()]
