"""Which items are fair? A mixture over the origin that the ordinary items share, evaluated on a grid.

An ordinary item's shift is ``loading * origin`` plus noise, plus a small departure of its own, since no real item is
exactly fair. A biased item has bias as well. Most items are ordinary. The bias is of unknown kind: scattered, or
leaning one way by a little or a lot. Allowing for a lean keeps many small shifts from dragging the origin along.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_ndtr, softmax

# Kinds of bias, in probits: mean, SD and prior weight. More weight on the middle leans would lower false flags in
# samples of a few hundred with many unfair items, but costs such samples most of their power when bias is scattered.
_SCATTERED = [(0.0, 0.5, 1.0), (0.0, 0.3, 1.0)]
_LEANING = [(0.15, 0.05, 0.8), (0.3, 0.08, 0.06), (0.45, 0.1, 0.02), (0.7, 0.3, 0.03)]
_BIAS = np.array(_SCATTERED + [(sign * mean, sd, weight) for mean, sd, weight in _LEANING for sign in (1, -1)])
_UNFAIR_SHARES = np.arange(0.5, 8) / 16
# The SD of the ordinary items' own departures, in probits, and its prior weight. A wide spread shows
# plainly where it is real, and more weight on it would explain away many items that lean one way.
SPREADS = {0.0: 0.7, 0.03: 0.14, 0.06: 0.1, 0.1: 0.047, 0.15: 0.012, 0.22: 0.001, 0.32: 0.0002}
_EFFECTIVE_SHARE = 0.4  # of NUTS's draws, for estimating a variance
_AGREES = 2.5  # SDs within which an item counts as agreeing with an origin
_RIVAL, _TIE = 0.75, 0.9  # size of a second cluster, against the anchor's, at which it is named and at which it shares


@dataclass(frozen=True, eq=False)
class FairItems:
    """Draws from the mixture, and what they show.

    Attributes
    ----------
    sets : bool (draw, item)
        A plausible set of ordinary items.
    spread, origin : (draw,)
    agreeing : bool (item,)
        The items in line with the likeliest origin.
    rival : bool (item,)
        Other items in line with each other, if they are nearly as many.
    error : float
        Monte Carlo error of the origin that all draws share, and which their MCSE therefore misses.
    chance, variance : (item,), float
        Each item's chance of being ordinary, and the origin's variance. They are exact, whatever the draws.
    """

    sets: NDArray[np.bool_]
    spread: NDArray
    origin: NDArray
    agreeing: NDArray[np.bool_]
    rival: NDArray[np.bool_]
    error: float
    chance: NDArray
    variance: float


def fair_items(
    mean: NDArray,
    sd: NDArray,
    loading: NDArray,
    unit: float,
    n_draws: int,
    rng: np.random.Generator,
    spreads: Mapping[float, float] = SPREADS,
) -> FairItems:
    """From each item's shift and its SD. `unit` is one probit on their scale."""
    grids = [_origins(mean, np.hypot(sd, unit * each), loading) for each in spreads]
    origins, spread = np.concatenate(grids), np.repeat(unit * np.array(list(spreads)), [len(each) for each in grids])
    prior = np.concatenate([np.gradient(grid) * weight for grid, weight in zip(grids, spreads.values(), strict=True)])

    total = np.hypot(sd, spread[:, None]).astype(np.float32)  # (origin, item)
    distance = (mean - origins[:, None] * loading).astype(np.float32) / total
    lean, scatter = (unit * _BIAS[:, column, None, None].astype(np.float32) / total for column in (0, 1))
    wider = 1 + scatter**2
    unfair_squares = (distance - lean) ** 2 / wider  # (bias, origin, item)
    log_unfair = -(unfair_squares + np.log(wider)) / 2
    evidence = np.clip(-(distance**2) / 2 - log_unfair, -60, 60)

    base = (log_unfair - np.log(total)).sum(axis=-1, dtype=float) + np.log(_BIAS[:, 2:] * prior)
    log_posterior, odds = np.empty((len(_UNFAIR_SHARES), *base.shape)), np.exp(evidence)
    for row, share in zip(log_posterior, _UNFAIR_SHARES.tolist(), strict=True):
        either = share + (1 - share) * odds
        unfair = share / either
        count = unfair.sum(axis=-1)
        # The probability that the ordinary items really are a majority, by a normal approximation to their count.
        margin = (len(mean) / 2 - 0.25 - count) / np.sqrt(np.abs(count - np.vecdot(unfair, unfair)) + 0.02)
        row[:] = base + np.log(either).sum(axis=-1, dtype=float) + log_ndtr(margin)
    posterior = softmax(log_posterior)
    share, bias, at = np.unravel_index(rng.choice(posterior.size, n_draws, p=posterior.ravel()), posterior.shape)
    prior_odds = np.log(1 / _UNFAIR_SHARES - 1).astype(np.float32)
    sets = rng.random((n_draws, len(mean)), np.float32) < expit(evidence[bias, at] + prior_odds[share, None])
    # Each SD was estimated from the draws. Its pull on the origin is the origin's covariance with its score function.
    score = np.where(sets, distance[at] ** 2 - 1, (unfair_squares[bias, at] - 1) / wider[bias, at])
    pull = (origins[at] - origins[at].mean()) @ (score * (sd / total[at]) ** 2) / n_draws
    error = float(np.linalg.norm(pull) / np.sqrt(2 * _EFFECTIVE_SHARE * n_draws))

    by_origin = posterior.sum(axis=(0, 1))
    likeliest = spread == max(set(spread), key=lambda each: by_origin[spread == each].sum())
    agrees = np.abs(distance[likeliest]) < _AGREES
    agreeing = agrees[by_origin[likeliest].argmax()]
    others = agrees & ~agreeing
    rival = others[others.sum(axis=1).argmax()]
    if rival.sum() >= max(_TIE * agreeing.sum(), 2):
        # Which of two equal camps fits better is mere noise, and is no ground for calling the other unfair.
        sets = np.where(rng.random((n_draws, 1)) < 0.5, agreeing, rival)
    sets[~sets.any(axis=1)] = True
    rival &= rival.sum() >= max(_RIVAL * agreeing.sum(), 2)
    likely = np.nonzero(posterior > 1e-9)
    chance = posterior[likely] @ expit(evidence[likely[1:]] + prior_odds[likely[0], None])
    variance = float(by_origin @ (origins - by_origin @ origins) ** 2)
    return FairItems(sets, spread[at], origins[at], agreeing, rival, error, chance, variance)


def _origins(mean: NDArray, sd: NDArray, loading: NDArray) -> NDArray:
    """Candidates that span the informative items, about one standard error of the origin apart."""
    information = (loading / sd) ** 2
    ratios = mean / np.where(loading == 0, np.inf, loading)
    low, high = np.quantile(ratios, [0.1, 0.9], weights=information, method="inverted_cdf")
    error = information.sum() ** -0.5
    count = min((high - low) / error + 11, max(100_000 // len(mean), 100))
    return np.linspace(low - 5 * error, high + 5 * error, int(count))
