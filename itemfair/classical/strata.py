"""Comparing the two groups within each matching score."""

import numpy as np
from numpy.typing import NDArray

DELTA_PER_LOGIT = 2.35
# The edge of a negligible difference on an ordinal item, in item SDs, as one delta is on a binary item.
ORDINAL_NEGLIGIBLE = 0.17


class Strata:
    """Sizes, mean scores and null variances (item, stratum), for the strata that hold both groups."""

    def __init__(self, counts: NDArray) -> None:
        self.cells = counts.swapaxes(0, 2).swapaxes(1, 2).reshape(2, len(counts), -1, counts.shape[-1])
        self.cells = self.cells * (self.cells.sum(axis=-1) > 0).all(axis=0)[..., None]
        self.shape, self.points = counts.shape, np.arange(counts.shape[-1])
        self.sizes = self.reference, self.focal = self.cells.sum(axis=-1)
        self.n = np.where(self.focal > 0, self.reference + self.focal, 1)
        self.means = self.cells @ self.points / np.where(self.sizes > 0, self.sizes, 1)
        self.gap = self.means[1] - self.means[0]
        both = self.cells.sum(axis=0)
        self.spread = (both @ self.points**2 - (both @ self.points) ** 2 / self.n) / np.maximum(self.n - 1, 1)
        self.precision = self.reference * self.focal / self.n
        self.gap_variance = self.spread / np.where(self.precision > 0, self.precision, 1)
        # The focal group's total less what no DIF would give it, and the variance of that, for each item.
        self.excess = (self.precision * self.gap).sum(axis=-1)
        self.variance = (self.precision * self.spread).sum(axis=-1)

    def shift(self) -> NDArray:
        """A first-order estimate of each item's log odds ratio per score point, in favour of the focal group."""
        return self.excess / np.where(self.variance > 0, self.variance, np.nan)

    def influence(self, contrast: NDArray, gap: NDArray) -> NDArray:
        """What a person in each cell of the counts adds to ``sum(contrast * self.gap)``, about a fitted `gap`.

        Both are (item, stratum). The result has a last axis of one term.
        """
        side = np.stack([-self.focal, self.reference]) / self.n
        fitted = (self.sizes * self.means).sum(axis=0) / self.n + side * gap
        leverage = side * contrast / np.where(self.precision > 0, self.precision, np.inf)
        values = leverage[..., None] * (self.points - fitted[..., None])
        return np.moveaxis(values.reshape(2, *self.shape[:2], *self.shape[3:], 1), 0, 2)

    @staticmethod
    def average(values: NDArray, weights: NDArray) -> NDArray:
        return (values * weights).sum(axis=-1) / weights.sum(axis=-1)


def item_sd(counts: NDArray) -> NDArray:
    """Each item's SD in the two groups taken together, whatever the matching score."""
    people, points = counts.sum(axis=(1, 2, 3)), np.arange(counts.shape[-1])
    n = people.sum(axis=-1)
    return np.sqrt((people @ points**2 - (people @ points) ** 2 / n) / (n - 1))
