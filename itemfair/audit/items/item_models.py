"""What item response models add to an audit of three or more items with whole or half scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemfair.audit.influence import Estimate, Pair
from itemfair.audit.items.linked import ScoreDIF, change_in_dif, score_dif
from itemfair.audit.items.paired import paired_bias
from itemfair.audit.items.score_curves import Curves
from itemfair.audit.panel import MIN_PEOPLE, Panel
from itemfair.data.groups import MIN_LINK
from itemfair.data.responses import MISSING
from itemfair.fitting.maximum_likelihood import category_counts, maximise, recode
from itemfair.fitting.threads import available_cores, in_threads, single_blas, useful_cores

_NO_ANCHOR = "too few items to find an anchor"


@dataclass(frozen=True, eq=False)
class Scaled:
    """One group under one scorer: its curves, and for each item why it has none ("" if it has)."""

    curves: Curves | None
    faults: np.ndarray

    @property
    def faults_of_slopes(self) -> np.ndarray:
        """The same, counting runaway slopes, which leave an item's DIF without a standard error."""
        faults = self.faults.copy()
        if self.curves is not None:
            faults[self.curves.items[self.curves.fit.runaway]] = "its slope ran away"
        return faults


@dataclass(frozen=True, eq=False)
class ItemFigures:
    """An estimate for each item with its variance, or NaN and the reason in `notes`."""

    estimate: np.ndarray
    variance: np.ndarray
    notes: np.ndarray

    @classmethod
    def of(cls, notes: np.ndarray, items: np.ndarray | None = None, *figures: np.ndarray) -> ItemFigures:
        values = np.full((2, len(notes)), np.nan)
        if items is not None:
            values[:, items] = figures
        return cls(values[0], values[1], notes)


@dataclass(frozen=True, eq=False)
class DIFByScorer:
    """DIF under each scorer, the covariance (item, item) between the two, and the linked test of their difference."""

    human: ItemFigures
    ai: ItemFigures
    cross_cov: np.ndarray
    linked: ItemFigures


class ItemModels:
    """Each group calibrated under each scorer. `steps` is the distance between neighbouring scores on each item."""

    def __init__(self, panel: Panel, steps: np.ndarray, ordinal: str) -> None:
        self._panel, self._steps, self._ordinal = panel, steps, ordinal
        lowest = np.fmin(np.fmin.reduce(panel.human), np.fmin.reduce(panel.ai))
        self._human, self._ai = (
            np.nan_to_num((scores - lowest) / steps, copy=False, nan=MISSING).astype(np.int8, order="C")
            for scores in (panel.human, panel.ai)
        )

    @cached_property
    def _human_fits(self) -> list[Scaled]:
        return self._fits(self._human, self._human, "human")

    @cached_property
    def _ai_fits(self) -> list[Scaled]:
        """The test as the AI scores it, with the human scores of the items that it leaves alone."""
        return self._fits(np.where(self._panel.ai_scored, self._ai, self._human), self._ai, "AI")

    def _fits(self, scores: np.ndarray, own: np.ndarray, scorer: str) -> list[Scaled]:
        groups, scored = self._panel.variable, (own != MISSING).any(axis=1)

        def fit(g: int) -> Scaled:
            return self._fit(scores, np.flatnonzero((groups.codes == g) & scored), scorer, groups.labels[g])

        with single_blas():
            return in_threads(fit, range(len(groups.labels)), useful_cores(scores.size, available_cores()))

    def _fit(self, scores: np.ndarray, people: np.ndarray, scorer: str, group: str) -> Scaled:
        counts = category_counts(scores[people], max(int(scores.max()) + 1, 2))
        used, faults = counts > 0, np.full(len(counts), "", dtype=object)
        faults[used.sum(axis=1) < 2] = f"everyone in group {group} has the same {scorer} score"
        faults[counts.sum(axis=1) < MIN_PEOPLE] = (
            f"fewer than {MIN_PEOPLE} people in group {group} have {scorer} scores"
        )
        items = np.flatnonzero(faults == "")
        if len(items) < MIN_LINK:
            faults[items] = f"too few items have {scorer} scores in group {group} to measure ability"
            return Scaled(None, faults)
        weights = self._panel.weights[people]
        fit = maximise(recode(scores[people][:, items], used[items]), self._ordinal, weights=weights / weights.mean())
        if not fit.at_maximum:
            faults[items] = f"the calibration of group {group}'s {scorer} scores did not converge"
            return Scaled(None, faults)
        points = np.argsort(~used[items], axis=1, kind="stable")[:, : fit.surface.present.shape[1]]
        return Scaled(Curves(fit, people, items, points * self._steps[items, None], weights), faults)

    def paired(self, pair: Pair, wanted: np.ndarray) -> dict[int, tuple[Estimate, float]]:
        """The bias of those `wanted` items that can be tested, with the variance that its influence values miss."""
        reference, focal = self._human_fits[0], self._human_fits[pair.focal]
        items = np.flatnonzero(wanted & (_first(reference.faults, focal.faults) == ""))
        if not len(items) or reference.curves is None or focal.curves is None:
            return {}
        bias, influence, extra = paired_bias(reference.curves, focal.curves, self._human, self._ai, items)
        influence = pair.placed(np.r_[reference.curves.people, focal.curves.people], influence)
        return {
            int(j): (Estimate(bias[k], influence[:, k]) * self._steps[j], extra[k] * self._steps[j] ** 2)
            for k, j in enumerate(items)
            if np.isfinite(bias[k])
        }

    def dif(self, pair: Pair) -> DIFByScorer:
        (human, by_human), (ai, by_ai) = (_dif(fits, pair) for fits in (self._human_fits, self._ai_fits))
        notes = _first(by_human.notes, by_ai.notes)
        linked, cross_cov = ItemFigures.of(notes), np.full((len(notes), len(notes)), np.nan)
        if human is not None and ai is not None:
            cross_cov[np.ix_(human.items, ai.items)] = cross = human.rows.T @ ai.rows
            if len(np.intersect1d(human.items, ai.items)) >= MIN_LINK:
                linked = ItemFigures.of(notes, *change_in_dif(human, ai, cross))
            else:
                notes[notes == ""] = _NO_ANCHOR
        return DIFByScorer(by_human, by_ai, cross_cov, linked)


def _first(*faults: np.ndarray) -> np.ndarray:
    reasons = np.array(faults, dtype=object)
    return reasons[(reasons != "").argmax(axis=0), np.arange(reasons.shape[1])]


def _dif(fits: list[Scaled], pair: Pair) -> tuple[ScoreDIF | None, ItemFigures]:
    reference, focal = fits[0], fits[pair.focal]
    notes = _first(reference.faults_of_slopes, focal.faults_of_slopes)
    items = np.flatnonzero(notes == "")
    if len(items) < MIN_LINK or reference.curves is None or focal.curves is None:
        notes[items] = _NO_ANCHOR
        return None, ItemFigures.of(notes)
    found = score_dif(reference.curves, focal.curves, items, pair)
    return found, ItemFigures.of(notes, items, found.dif, np.diag(found.covariance))
