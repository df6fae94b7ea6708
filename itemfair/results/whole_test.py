"""What the items' DIF adds up to in the total score."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.names import count
from itemfair.errors import InputError
from itemfair.findings import Finding
from itemfair.models.specification import Specification
from itemfair.results.intervals import summarise
from itemfair.results.score_gaps import ScoreGaps, counted_items

WHOLE, CLEANED = "all items", "without flagged items"
_REACHED = 0.95  # the share of draws in which somebody must be expected to score the cut


@dataclass(frozen=True, eq=False, repr=False)
class TotalGap:
    """The focal group's expected total score less that of equally able reference members.

    Gaps are in score points, and positive ones favour the focal group. Each table has rows for the `test` with
    "all items" and "without flagged items", and the columns focal, test, gap, sd, lower, upper and converged.

    Attributes
    ----------
    overall : pandas.DataFrame
        Averaged over the focal group's abilities. `n_items` counts the items that both groups saw.
    curve : pandas.DataFrame
        At each `ability`, where the reference group's expected score on all items is `total`.
    at_cut : pandas.DataFrame or None
        At the `ability` at which the reference group is expected to score `cut` on all items.
    dropped : tuple of str
        The items flagged for any focal group.
    findings : tuple of Finding
        Each focal group's gaps, and what limits them.
    """

    overall: pd.DataFrame
    curve: pd.DataFrame
    at_cut: pd.DataFrame | None
    dropped: tuple[str, ...]
    findings: tuple[Finding, ...]
    reference: str
    ci_prob: float


def check_cut(cut: float | None, spec: Specification) -> None:
    lowest, highest = (sum(scale[end] for scale in spec.data.categories) for end in (0, -1))
    if cut is not None and not (isinstance(cut, Real) and lowest < cut < highest):
        raise InputError(
            f"cut={cut!r} must be a total score above {lowest} and below {highest}, the lowest and highest totals "
            f"on the {count(len(spec.data.items), 'item')} analysed."
        )


def total_effect(gaps: ScoreGaps, cut: float | None, converged: bool) -> TotalGap:
    spec = gaps.posterior.spec
    n_items = spec.grouped.testable @ counted_items(spec.grouped, gaps.dropped).T

    def table(draws: NDArray, **levels: NDArray) -> pd.DataFrame:
        keys = {"focal": spec.grouped.focal, "test": (WHOLE, CLEANED), **levels}
        labels = pd.MultiIndex.from_product(list(keys.values()), names=list(keys)).to_frame(index=False)
        return pd.concat([labels, summarise(draws[None], "gap", gaps.ci_prob)], axis=1)

    overall = table(gaps.totals).assign(n_items=n_items.ravel().astype(int))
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
    dropped = tuple(item for item, flagged in zip(spec.data.items, gaps.dropped, strict=True) if flagged)
    return TotalGap(
        overall=overall.assign(converged=converged),
        curve=curve.assign(converged=converged),
        at_cut=at_cut,
        dropped=dropped,
        findings=(*_gaps(gaps, overall, at_cut, dropped), *_limits(gaps)),
        reference=spec.grouped.reference,
        ci_prob=gaps.ci_prob,
    )


def _weights_at(cut: float, totals: NDArray) -> tuple[NDArray, float]:
    """Weights (draw, ability) that interpolate to where a draw's total first reaches the cut, and how often it does."""
    rising, nodes = np.maximum.accumulate(totals, axis=1), np.arange(totals.shape[1])
    position = np.array([np.interp(cut, each, nodes) for each in rising])
    reached = (rising[:, 0] <= cut) & (cut <= rising[:, -1])
    return np.maximum(1 - np.abs(position[:, None] - nodes), 0), float(reached.mean())


def _gaps(gaps: ScoreGaps, overall: pd.DataFrame, at_cut: pd.DataFrame | None, dropped: tuple) -> Iterator[Finding]:
    def found(kind: str, row: pd.Series, **more: Any) -> Finding:
        groups = row["focal"], gaps.posterior.spec.grouped.reference
        return Finding(kind, groups=groups, ci_prob=gaps.ci_prob, **row[["gap", "lower", "upper"]].to_dict(), **more)

    for whole in range(0, len(overall), 2):
        yield found("total_gap", overall.iloc[whole])
        if at_cut is not None:
            row = at_cut.iloc[whole]
            yield found("gap_at_cut", row, cut=row["cut"], reached=pd.notna(row["gap"]))
        if dropped and overall["n_items"].iloc[whole + 1]:
            yield found("gap_without_flagged", overall.iloc[whole + 1], items=dropped)


def _limits(gaps: ScoreGaps) -> Iterator[Finding]:
    grouped = gaps.posterior.spec.grouped
    yield Finding("mean_anchor", "caution") if gaps.anchor == "mean" else Finding("shared_bias_unseen", "note")
    if len(grouped.all_items) > len(grouped.data.items):
        yield Finding("total_of_analysed", "note", n_items=len(grouped.data.items))
    items = np.array(grouped.data.items)
    if not grouped.reference_saw.all():
        yield Finding("total_of_reference", "note", items=items[~grouped.reference_saw], groups=[grouped.reference])
    for focal, unseen in zip(grouped.focal, grouped.reference_saw & ~grouped.testable, strict=True):
        if unseen.any():
            yield Finding("total_of_seen", "note", items=items[unseen], groups=[focal])
    if np.count_nonzero(grouped.data.scores < 0) > 0.2 * grouped.data.scores.size:
        yield Finding("total_of_complete", "note")
    yield from gaps.posterior.anchored(gaps.anchor).doubts.values()
