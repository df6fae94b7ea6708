"""R-hat and effective sample sizes for thousands of parameters.

ArviZ takes a few milliseconds a parameter, which can be longer than the sampling. So its statistics (Vehtari, Gelman,
Simpson, Carpenter and Bürkner, 2021) are estimated here for all parameters at once, and the worst by each, on which
the verdict rests, are then given to ArviZ itself.
"""

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray
from scipy import fft
from scipy.special import ndtri

WORSE = {"r_hat": 1, "ess_bulk": -1, "ess_tail": -1, "mcse": 1}  # which way each statistic fails
_TAILS = (0.05, 0.95)


def by_arviz(draws: NDArray) -> NDArray:
    """From (parameter, chain, draw), a row of the statistics of `WORSE` for each. MCSE is a share of the SD."""
    r_hat = array_stats.rhat(draws) if draws.shape[1] > 1 else np.full(len(draws), np.nan)
    sizes = array_stats.ess(draws, method="bulk"), array_stats.ess(draws, method="tail", prob=_TAILS)
    return np.column_stack([r_hat, *sizes, array_stats.mcse(draws) / draws.std(axis=(1, 2))])


def at_once(draws: NDArray) -> NDArray:
    """The same: R-hat to four digits, and the rest to within a few percent."""
    n_chains, half = draws.shape[1], draws.shape[2] // 2
    if half < 4:
        return by_arviz(draws)
    flat = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1).reshape(len(draws), -1)
    flat = (flat - flat.mean(axis=1, keepdims=True)).astype(np.float32)
    n, halves = flat.shape[1], (len(draws), 2 * n_chains, half)
    ranked = _rank_normalised(flat)
    middle = np.sort(flat, axis=1)[:, n // 2 - 1 : n // 2 + 1].mean(axis=1, keepdims=True)
    folded = _rank_normalised(np.abs(flat - middle))
    r_hat = np.maximum(_r_hat(ranked.reshape(halves)), _r_hat(folded.reshape(halves)))
    below = ((ranked <= ndtri(tail)).astype(np.float32).reshape(halves) for tail in _TAILS)
    table = r_hat if n_chains > 1 else np.nan * r_hat, _ess(ranked.reshape(halves)), np.minimum(*map(_ess, below))
    found = np.column_stack([*table, _ess(flat.reshape(halves)) ** -0.5])
    return np.where(np.isfinite(found[:, 3:]), found, np.nan)


def _rank_normalised(values: NDArray) -> NDArray:
    n, out = values.shape[1], np.empty_like(values)
    scores = ndtri((np.arange(1, n + 1) - 3 / 8) / (n + 1 / 4)).astype(values.dtype)
    for row, order in zip(out, np.argsort(values, axis=1), strict=True):
        row[order] = scores
    return out


def _r_hat(halves: NDArray) -> NDArray:
    n = halves.shape[-1]
    return np.sqrt((n - 1) / n + halves.mean(axis=-1).var(axis=-1, ddof=1) / halves.var(axis=-1, ddof=1).mean(axis=-1))


def _ess(halves: NDArray) -> NDArray:
    """By Geyer's initial monotone sequence."""
    n, means = halves.shape[-1], halves.mean(axis=-1, keepdims=True)
    length = fft.next_fast_len(2 * n, real=True)
    spectrum = fft.rfft(halves - means, length)
    covariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), length)[:, : n - n % 2] / n
    within = covariance[:, :1] * n / (n - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    correlation[:, 0] = 1
    pairs = correlation[:, ::2] + correlation[:, 1::2]
    used = np.logical_and.accumulate(pairs > 0, axis=1)
    last = np.take_along_axis(correlation, 2 * np.minimum(used.sum(axis=1, keepdims=True), pairs.shape[1] - 1), 1)[:, 0]
    time = -1 + 2 * (np.minimum.accumulate(pairs, axis=1) * used).sum(axis=1) + np.maximum(last, 0)
    total = n * halves.shape[1]
    return np.where(within[:, 0] > 0, total / np.maximum(time, 1 / np.log10(total)), np.nan)
