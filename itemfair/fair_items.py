"""Which items are fair? A mixture over the origin that the fair items share, evaluated on a grid.

An item's centred shift is ``loading * origin`` plus noise if it is fair, and plus bias as well if it is not. Most items
are fair. The bias is of unknown kind: scattered, or leaning one way by a little or a lot. Allowing for a lean is what
keeps many small shifts from dragging the origin towards themselves.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_ndtr, softmax

# Kinds of bias, in probits: mean, SD and prior weight. More weight on the middle leans would lower false flags in
# samples of a few hundred with many unfair items, but costs such samples most of their power when bias is scattered.
_SCATTERED = [(0.0, 0.5, 1.0), (0.0, 0.3, 1.0)]
_LEANING = [(0.15, 0.07, 0.5), (0.4, 0.2, 0.025), (0.6, 0.3, 0.1)]
_BIAS = np.array(_SCATTERED + [(sign * mean, sd, weight) for mean, sd, weight in _LEANING for sign in (1, -1)])
_UNFAIR_SHARES = np.arange(0.5, 8) / 16
_EFFECTIVE_SHARE = 0.4  # of NUTS's draws, for estimating a variance
_AGREES = 2.5  # SDs within which an item counts as agreeing with an origin
_RIVAL, _TIE = (
    0.75,
    0.9,
)  # size of a second cluster, relative to the anchor, at which it is named and at which it shares


@dataclass(frozen=True, eq=False)
class FairItems:
    sets: NDArray[np.bool_]  # (draw, item): one plausible set of fair items for each draw
    agreeing: NDArray[np.bool_]  # items in line with the likeliest origin
    rival: NDArray[np.bool_]  # other items in line with each other, if they are nearly as many
    error: float  # Monte Carlo error of the origin that all draws share, and which their MCSE therefore misses


def fair_items(
    mean: NDArray, sd: NDArray, loading: NDArray, unit: float, n_draws: int, rng: np.random.Generator
) -> FairItems:
    """Sample sets of fair items, from each item's shift and its SD. `unit` is one probit on their scale."""
    origins = _origins(mean, sd, loading)
    distance = (mean - origins[:, None] * loading) / sd
    log_fair = -(distance**2) / 2
    spread = np.hypot(1, unit * _BIAS[:, 1, None, None] / sd)
    unfair_distance = (distance - unit * _BIAS[:, 0, None, None] / sd) / spread
    log_unfair = -(unfair_distance**2) / 2 - np.log(spread)
    evidence = log_fair - log_unfair  # (bias, origin, item)

    log_posterior = np.empty((len(_UNFAIR_SHARES), len(_BIAS), len(origins)))
    prior_odds = np.log((1 - _UNFAIR_SHARES) / _UNFAIR_SHARES)
    for row, share, odds in zip(log_posterior, _UNFAIR_SHARES, prior_odds, strict=True):
        chance = expit(evidence + odds)
        row[:] = (np.log(share) + log_unfair + np.logaddexp(0, evidence + odds)).sum(axis=-1) + np.log(_BIAS[:, 2:])
        # The probability that the fair items really are a majority, by a normal approximation to their count.
        row += log_ndtr(
            (chance.sum(axis=-1) - len(mean) / 2 - 0.25) / np.sqrt((chance * (1 - chance)).sum(axis=-1) + 0.02)
        )
    posterior = softmax(log_posterior)
    share, bias, origin = np.unravel_index(rng.choice(posterior.size, n_draws, p=posterior.ravel()), posterior.shape)
    sets = rng.random((n_draws, len(mean))) < expit(evidence[bias, origin] + prior_odds[share, None])
    # Each SD was estimated from the draws. Its pull on the origin is the origin's covariance with its score function.
    score = np.where(sets, distance[origin] ** 2 - 1, (unfair_distance[bias, origin] ** 2 - 1) / spread[bias, 0] ** 2)
    pull = (origins[origin] - origins[origin].mean()) @ score / n_draws
    error = float(np.linalg.norm(pull) / np.sqrt(2 * _EFFECTIVE_SHARE * n_draws))

    agrees = np.abs(distance) < _AGREES
    agreeing = agrees[posterior.sum(axis=(0, 1)).argmax()]
    others = agrees & ~agreeing
    rival = others[others.sum(axis=1).argmax()]
    if rival.sum() >= max(_TIE * agreeing.sum(), 2):
        # Which of two equal camps fits better is mere noise, and is no ground for calling the other unfair.
        sets = np.where(rng.random((n_draws, 1)) < 0.5, agreeing, rival)
    sets[~sets.any(axis=1)] = True
    return FairItems(sets, agreeing, rival & (rival.sum() >= max(_RIVAL * agreeing.sum(), 2)), error)


def _origins(mean: NDArray, sd: NDArray, loading: NDArray) -> NDArray:
    """Candidates that span the informative items, about one standard error of the origin apart."""
    information = (loading / sd) ** 2
    low, high = np.quantile(mean / loading, [0.1, 0.9], weights=information, method="inverted_cdf")
    error = information.sum() ** -0.5
    count = np.clip((high - low) / error + 10, 50, max(200_000 // len(mean), 200))
    return np.linspace(low - 5 * error, high + 5 * error, int(count))
