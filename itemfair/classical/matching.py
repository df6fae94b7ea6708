"""Counting people by form, group, matching score and item score. Every test works from these counts.

A form is a set of people whose totals can be compared. People who answered the same items are one, and are matched on
their plain total. The rest, with scattered gaps, are banded by how much they answered, and their totals are equated
for the difficulty of the items they happened to answer. In an adaptive test all totals are equated, which makes each
an estimate of ability.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from itemfair.classical.design_effects import Sample
from itemfair.data.adaptive import fit_rasch
from itemfair.data.responses import MISSING
from itemfair.data.survey import SurveyDesign

_MIN_FORM = 50
_MAX_FORMS = 100
_BAND_PEOPLE = 200
_MAX_BANDS = 4
# Matching scores for each point of the total. With one, a short adaptive test leaves impact within each score.
_ADAPTIVE_STEPS = 3
_BATCH_CELLS = 500_000
_GRID = np.linspace(-7, 7, 29, dtype=np.float32)


class Matching:
    """One focal group and the reference group, on the items that both saw.

    Items that are `turned` run against the others. They count in the matching score the other way round.
    """

    def __init__(
        self,
        scores: NDArray,
        is_focal: NDArray,
        n_categories: NDArray,
        turned: NDArray,
        booklets: NDArray | None,
        design: SurveyDesign | None,
        *,
        adaptive: bool = False,
    ) -> None:
        self.turned, self.design = turned, design
        scores = turn(scores, n_categories, turned)
        answered = scores != MISSING
        if adaptive:
            # People who got the same items gave much the same answers, and would leave nothing to compare.
            self.form = np.zeros(len(scores), dtype=np.int64) if booklets is None else pd.factorize(booklets)[0]
            self.pooled = np.arange(len(scores))
        else:
            self.form, self.pooled = _forms(answered, is_focal, booklets)
        # Only when all are pooled do people meet whose totals rest on very different numbers of answers.
        shares = [answered[side].mean() for side in (is_focal, ~is_focal)] if len(self.pooled) == len(scores) else [1]
        self.uneven = min(shares) < 0.9 * max(shares)
        self.n_forms = int(self.form.max()) + 1
        self.columns = np.ascontiguousarray(scores.T)
        self.is_focal, self.top = is_focal, n_categories - 1
        self.equating = None
        if len(self.pooled):
            easiness = fit_rasch(scores, n_categories).easiness if adaptive else _easiness(scores, self.top)
            steps = _ADAPTIVE_STEPS if adaptive else 1
            self.equating = _Equating(scores, self.top, easiness, self.pooled, self.form, steps)

    def tables(self, anchors: NDArray) -> Iterator[tuple[list[int], NDArray, Sample | None]]:
        """Batches of items with their weighted counts (item, form, group, matching score, category).

        The matching score is the total on the anchors and the studied item. Group 0 is the reference.
        """
        total = np.zeros(len(self.form), dtype=np.int64)
        for anchor in np.flatnonzero(anchors):
            total += np.maximum(self.columns[anchor], 0)
        equated = None if self.equating is None else self.equating.on(anchors, total[self.pooled])
        n_scores = int(max(total.max(), 0 if equated is None else equated.length.max()) + self.top.max()) + 1
        cell = (self.form * 2 + self.is_focal) * n_scores
        weights = None if self.design is None else self.design.weights
        batches: dict[tuple[int, ...], dict[int, tuple[NDArray, NDArray | None]]] = {}
        for j, column in enumerate(self.columns):
            score = total.copy() if anchors[j] else total + np.maximum(column, 0)
            if equated is not None:
                score[self.pooled] = equated.anchor_score if anchors[j] else equated.score(j, score[self.pooled])
            if self.turned[j]:
                column = np.where(column == MISSING, MISSING, self.top[j] - column)
            slots = int(self.top[j]) + 2  # the first takes the missing answers
            slot = (cell + score) * slots + column + 1
            counts: NDArray = np.bincount(slot, weights, self.n_forms * 2 * n_scores * slots)
            counts = counts.reshape(self.n_forms, 2, n_scores, slots)
            forms = counts[..., 1:].any(axis=(1, 2, 3))
            cells = None if weights is None else _positions(counts.shape, forms)[slot]
            counts = counts[forms, ..., 1:]
            batch = batches.setdefault(counts.shape, {})
            batch[j] = counts, cells
            if len(batch) * (counts.size + (0 if cells is None else cells.size)) >= _BATCH_CELLS:
                yield self._stacked(batches.pop(counts.shape))
        yield from map(self._stacked, batches.values())

    def _stacked(self, batch: dict[int, tuple[NDArray, Any]]) -> tuple[list[int], NDArray, Sample | None]:
        tables, cells = zip(*batch.values(), strict=True)
        counts = np.stack(tables, dtype=float)
        return list(batch), counts, None if self.design is None else Sample(self.design, counts, np.stack(cells))


def turn(scores: NDArray, n_categories: NDArray, turned: NDArray) -> NDArray:
    """The scores, with those of the `turned` items running from highest to lowest."""
    if not turned.any():
        return scores
    return np.where(turned & (scores != MISSING), (n_categories - 1).astype(np.int8) - scores, scores)


def _positions(shape: tuple[int, ...], forms: NDArray) -> NDArray:
    """Where each slot goes once missing answers and the forms without the item are dropped, and -1 for those."""
    kept = np.zeros(shape, dtype=bool)
    kept[forms, ..., 1:] = True
    return np.where(kept.ravel(), kept.cumsum() - 1, -1)


def _forms(answered: NDArray, is_focal: NDArray, booklets: NDArray | None) -> tuple[NDArray, NDArray]:
    """Each person's form, and the positions of the people whose totals need equating."""
    booklet = np.zeros(len(answered), dtype=np.int64) if booklets is None else booklets.astype(np.int64)
    pattern = booklet
    if not answered.all():
        packed = np.packbits(answered, axis=1)
        words = np.ascontiguousarray(np.pad(packed, ((0, 0), (0, -packed.shape[1] % 4)))).view(np.uint32)
        for word in words.T:
            pattern = pd.factorize((pattern << 32) + word)[0]
    size, focal = np.bincount(pattern), np.bincount(pattern, weights=is_focal)
    common = (size[pattern] >= max(_MIN_FORM, len(pattern) / _MAX_FORMS)) & ((focal > 0) & (focal < size))[pattern]
    exact = common | (size[pattern] == np.bincount(booklet)[booklet])
    form, pooled = pattern.copy(), np.flatnonzero(~exact)
    n_answered = answered[pooled].sum(axis=1)
    for each in np.unique(booklet[pooled]):
        members = booklet[pooled] == each
        n_bands = np.clip(members.sum() // _BAND_PEOPLE, 1, _MAX_BANDS)
        edges = np.quantile(n_answered[members], np.arange(1, n_bands) / n_bands)
        form[pooled[members]] = -1 - each * _MAX_BANDS - np.searchsorted(edges, n_answered[members])
    form = pd.factorize(form)[0]
    # If one group skips far more, forms would keep the groups apart and leave nobody to compare.
    scattered = max((~exact[is_focal]).mean(), (~exact[~is_focal]).mean()) > 0.5
    if scattered and _overlap(form, is_focal) < _overlap(booklet, is_focal) / 2:
        return pd.factorize(booklet)[0], np.arange(len(form))
    return form, pooled


def _overlap(form: NDArray, is_focal: NDArray) -> float:
    """The effective sample size of a comparison of the groups within forms."""
    size, focal = np.bincount(form), np.bincount(form, weights=is_focal)
    return float((focal * (size - focal) / np.maximum(size, 1)).sum())


class _Equating:
    """Rasch curves for each item, under which a total carries all that the answers say about ability."""

    def __init__(
        self, scores: NDArray, top: NDArray, easiness: NDArray, pooled: NDArray, form: NDArray, steps: int
    ) -> None:
        self.steps = steps
        self.curves = (top[:, None] * expit(_GRID + easiness[:, None])).astype(np.float32)
        self.answered, self.top, self.form = scores[pooled] != MISSING, top, form[pooled]

    def on(self, anchors: NDArray, totals: NDArray) -> _Equated:
        return _Equated(self, anchors, totals)


class _Equated:
    """Totals on one set of anchors, restated as scores on a test of the form's usual length."""

    def __init__(self, equating: _Equating, anchors: NDArray, totals: NDArray) -> None:
        self.curves = equating.curves
        weights = np.column_stack([self.curves, equating.top]).astype(np.float32) * anchors[:, None]
        blocks = np.array_split(equating.answered, equating.answered.size // _BATCH_CELLS + 1)
        sums = np.concatenate([block.astype(np.float32) @ weights for block in blocks])
        self.expected = sums[:, :-1]
        usual = pd.Series(sums[:, -1]).groupby(equating.form).transform("mean").round().to_numpy()
        self.length = (usual + 1) * equating.steps
        self.share = weights[:, :-1].sum(axis=0) / weights[:, -1].sum()
        self.anchor_score = self._restate(self.expected, totals)

    def score(self, item: int, totals: NDArray) -> NDArray:
        return self._restate(self.expected + self.curves[item], totals)

    def _restate(self, expected: NDArray, totals: NDArray) -> NDArray:
        above = np.clip((expected < totals[:, None].astype(np.float32)).sum(axis=1), 1, len(_GRID) - 1)
        low, high = (expected[np.arange(len(totals)), node] for node in (above - 1, above))
        node = above - 1 + (totals - low) / np.maximum(high - low, 1e-9)
        return np.rint(np.interp(node, np.arange(len(_GRID)), self.share) * self.length).astype(np.int64)


def _easiness(scores: NDArray, top: NDArray) -> NDArray:
    """Rough joint maximum likelihood estimates, with a weak ridge that keeps perfect scores finite."""
    easiness = np.zeros(len(top))
    for_items = np.zeros((2, len(top)))
    blocks = np.array_split(scores, scores.size // _BATCH_CELLS + 1)
    abilities = [np.zeros(len(block), dtype=np.float32) for block in blocks]
    for _ in range(6):
        for_items[:] = 0
        for block, ability in zip(blocks, abilities, strict=True):
            trials = (block != MISSING) * top.astype(np.float32)
            chance = 1 / (1 + np.exp(-ability[:, None] - easiness.astype(np.float32)))
            expected = trials * chance
            residual, weight = np.maximum(block, 0) - expected, expected * (1 - chance)
            for_items += residual.sum(axis=0), weight.sum(axis=0)
            ability += np.clip((residual.sum(axis=1) - 0.3 * ability) / (weight.sum(axis=1) + 0.3), -1, 1)
        easiness += np.clip(for_items[0] / (for_items[1] + 0.3), -1, 1)
    return easiness
