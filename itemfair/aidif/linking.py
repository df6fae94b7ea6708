"""Removing from items' group gaps what a difference in ability explains, when most items are fair."""

from dataclasses import dataclass

import numpy as np

from itemfair.fair_items import fair_items

_ABILITY_PER_PROBIT = 1.25  # in SDs, on a typical item


@dataclass(frozen=True, eq=False)
class Link:
    """An estimate of `shift` in ``gap = shift * loading + noise``, which holds for the fair items.

    `weights` gives it as a linear function of the gaps; `doubt` is the variance added by not knowing which are fair.
    """

    shift: float
    weights: np.ndarray
    loading: np.ndarray
    doubt: float

    def remove(self, values: np.ndarray) -> np.ndarray:
        """The residual of gaps, or of anything linear in them whose first axis runs over the gaps."""
        return values - np.multiply.outer(self.loading, self.weights @ values)

    def remove_from_covariance(self, covariance: np.ndarray) -> np.ndarray:
        """The covariance of the residuals, given that of the gaps."""
        return self.remove(self.remove(covariance).T) + self.doubt * np.outer(self.loading, self.loading)


def median_shift(gap: np.ndarray, loading: np.ndarray) -> float:
    """A first guess that needs no covariance: the median of gap / loading, weighted by the loadings' size."""
    used = loading != 0
    ratio = gap[used] / loading[used]
    order = np.argsort(ratio)
    size = np.abs(loading[used])[order]
    return float(np.interp(size.sum() / 2, np.cumsum(size) - size / 2, ratio[order]))


def link(gap: np.ndarray, loading: np.ndarray, covariance: np.ndarray, item: np.ndarray | None = None) -> Link:
    """Estimate the shift from a mixture of fair items and unfair ones with a wider spread.

    Each item is weighted by its precision and its posterior chance of being fair. That is nearly as efficient as
    least squares when all are fair, which the bi-square with k = 1.96 is not, so tests on the residuals hold their
    level.

    Parameters
    ----------
    gap, loading : (value,)
    covariance : (value, value)
        Of ``gap - shift * loading``, at a first guess of the shift.
    item : (value,), optional
        Numbers the items from 0. An item's thresholds are fair or unfair together.
    """
    item = np.arange(len(gap)) if item is None else item
    least = 1e-12 * np.mean(loading**2)
    precision = 1 / np.maximum(np.diag(covariance), least)
    pool = (item == np.arange(item.max() + 1)[:, None]) * precision
    pool /= pool.sum(axis=1, keepdims=True)
    gaps, loadings, pooled = pool @ gap, pool @ loading, pool @ covariance @ pool.T

    # Sampling error in the groups' mean ability moves all gaps alike, so it says nothing about any one item.
    flat = Link(0.0, _least_squares(loadings, 1 / np.maximum(np.diag(pooled), least)), loadings, 0.0)
    own = np.maximum(np.diag(flat.remove_from_covariance(pooled)) * len(gaps) / (len(gaps) - 1), least)
    probit = _ABILITY_PER_PROBIT * float(np.median(np.abs(loadings)))
    fair = fair_items(gaps, np.sqrt(own), loadings, probit, 1, np.random.default_rng(0), spreads={0.0: 1.0})
    weights = _least_squares(loadings, np.maximum(fair.chance, 1e-12) / own)
    doubt = max(fair.variance - weights**2 @ own, 0.0)
    return Link(float(weights @ gaps), weights @ pool, loading, float(doubt))


def _least_squares(loading: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return precision * loading / (precision @ loading**2)
