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
        self.points = np.arange(counts.shape[-1])
        self.sizes = self.reference, self.focal = self.cells.sum(axis=-1)
        self.n = np.maximum(self.reference + self.focal, 1)
        self.means = self.cells @ self.points / np.maximum(self.sizes, 1)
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

    @staticmethod
    def average(values: NDArray, weights: NDArray) -> NDArray:
        return (values * weights).sum(axis=-1) / weights.sum(axis=-1)


def pooled_sd(counts: NDArray) -> NDArray:
    """Each item's SD within the groups, whatever the matching score."""
    by_group, points = counts.sum(axis=(1, 3)), np.arange(counts.shape[-1])
    sizes = by_group.sum(axis=-1)
    return np.sqrt((by_group @ points**2 - (by_group @ points) ** 2 / sizes).sum(axis=1) / (sizes.sum(axis=1) - 2))
