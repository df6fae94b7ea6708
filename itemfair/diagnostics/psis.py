"""Leave-one-out by Pareto-smoothed importance sampling, for many people at once.

It gives ArviZ's numbers, which a test checks. ArviZ takes one person at a time, and most of its time goes in calls.
The tail's shape is Zhang and Stephens's empirical Bayes estimate.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel, softmax

_PRIOR_SHAPE, _PRIOR_DRAWS = 0.5, 10


def pointwise_loo(log_likelihood: NDArray, efficiency: float) -> NDArray:
    """From (person, draw), three rows: each person's elpd, Pareto k and share of the effective number of parameters.

    `efficiency` is the effective number of draws as a share of all.
    """
    n_draws = log_likelihood.shape[1]
    n_tail = int(3 * np.sqrt(n_draws / efficiency) if n_draws * efficiency > 225 else n_draws / 5)
    n_tail = min(n_tail, n_draws - 1)
    # The largest importance ratios belong to the lowest likelihoods.
    ordered = np.partition(log_likelihood, n_tail, axis=1)
    ordered[:, :n_tail].sort(axis=1)
    lowest, highest = ordered[:, :1], ordered.max(axis=1, keepdims=True)
    log_ratios = lowest - ordered
    ratios = np.exp(log_ratios)
    log_tail, cutoff = log_ratios[:, n_tail - 1 :: -1], ratios[:, n_tail, None]

    shape, scale = _pareto_fit(np.exp(log_tail) - cutoff)
    depth = -np.log1p(-np.arange(0.5, n_tail) / n_tail)
    smoothed = np.minimum(cutoff + scale * depth * exprel(shape * depth), 1)
    log_smoothed = np.where(np.isfinite(shape), np.log(smoothed), log_tail)

    # Outside the tail, a ratio times its likelihood is the same at every draw.
    weighted = n_draws - n_tail + np.exp(log_smoothed - log_tail).sum(axis=1)
    elpd = lowest[:, 0] + np.log(weighted / (ratios[:, n_tail:].sum(axis=1) + np.exp(log_smoothed).sum(axis=1)))
    in_sample = highest[:, 0] + np.log(np.exp(ordered - highest).mean(axis=1))
    return np.array([elpd, shape[:, 0], in_sample - elpd])


def _pareto_fit(excess: NDArray) -> tuple[NDArray, NDArray]:
    """The shape and scale (person, 1) of a generalised Pareto law for each ascending row; NaN if it has many ties."""
    n = excess.shape[1]
    quartile = excess[:, int(n / 4 - 0.5), None]
    quartile = np.where(quartile > excess[:, :1], quartile, np.nan)
    n_candidates = 30 + int(np.sqrt(n))
    with np.errstate(divide="ignore", invalid="ignore"):
        # Candidates for shape / scale, weighed by their profile likelihood.
        rates = (np.sqrt(n_candidates / np.arange(0.5, n_candidates)) - 1) / (3 * quartile) - 1 / excess[:, -1:]
        shapes = np.log1p(rates[:, :, None] * excess[:, None]).mean(axis=2)
        rate = (rates * softmax(n * (np.log(rates / shapes) - shapes), axis=1)).sum(axis=1, keepdims=True)
        shape = np.log1p(rate * excess).mean(axis=1, keepdims=True)
        return (n * shape + _PRIOR_DRAWS * _PRIOR_SHAPE) / (n + _PRIOR_DRAWS), shape / rate
