"""One sweep of the Albert-Chib Gibbs sampler, compiled. It shares no likelihood code with NUTS.

Every answer gets a latent normal variable ``y = (a + steeper) * ability + d - dif + noise`` that is positive for a
right answer. Given those, abilities, item parameters, DIF and impact all have normal conditionals.

Albert, J. H. (1992). Bayesian estimation of normal ogive item response curves using Gibbs sampling.
Albert, J. H. and Chib, S. (1993). Bayesian analysis of binary and polychotomous response data.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from itemfair.backend.compiled import cached_njit

# For each group and item, sums over its answers of 1, ability, ability squared, y, and y times ability.
_N, _X, _XX, _Y, _XY = range(5)


class Problem(NamedTuple):
    scores: NDArray  # (person, item)
    group: NDArray
    free: NDArray  # (group, item): the item's direction where it may have DIF, and 0 elsewhere
    direction: NDArray
    # Prior SDs. Those of slope DIF and of the groups' log SD are 0 if the model lacks them. That of slope DIF
    # is in mean slopes, and that of the slopes is the scale of a half-normal prior on `State.scale`.
    slope_sd: float
    easiness_sd: float
    dif_sd: float
    steeper_sd: float
    impact_sd: float
    log_sd_sd: float
    learns_scale: bool  # if not, `State.scale` stays at `slope_sd`


class State(NamedTuple):
    slope: NDArray
    easiness: NDArray
    steeper: NDArray  # (group, item)
    dif: NDArray  # (group, item)
    impact: NDArray
    sd: NDArray
    ability: NDArray
    scale: NDArray  # one number


@njit
def positive_normal(mean: float, rng: Any) -> float:
    """A draw from N(mean, 1) given that it is positive, by rejection: from an exponential if the mean is negative."""
    rate = 0.0 if mean > 0 else (math.sqrt(mean * mean + 4) - mean) / 2
    while True:
        if mean > 0:
            value = mean + rng.standard_normal()
            if value > 0:
                return value
        else:
            value = rng.standard_exponential() / rate
            if (value - mean - rate) ** 2 < 2 * rng.standard_exponential():
                return value


@cached_njit(nogil=True)
def sweep(problem: Problem, state: State, rng: Any, times: int) -> None:
    for _ in range(times):
        sums = _people(problem, state, rng)
        _items(problem, state, sums, rng)
        if problem.learns_scale:
            # Proposed from the conditional under a flat prior.
            proposal = math.sqrt(_dot(state.slope, state.slope) / (2 * rng.standard_gamma((len(state.slope) - 1) / 2)))
            if -rng.standard_exponential() < (state.scale[0] ** 2 - proposal**2) / (2 * problem.slope_sd**2):
                state.scale[0] = proposal
        for group in range(1, len(state.impact)):
            _dif(problem, state, sums[group], group, rng)
            _distribution(problem, state, group, rng)


@njit
def _people(problem: Problem, state: State, rng: Any) -> NDArray:
    """Draw each person's latent variables, then their ability."""
    n_people, n_items = problem.scores.shape
    sums, latent = np.zeros((len(state.impact), n_items, 5)), np.empty(n_items)
    for person in range(n_people):
        group, scores, ability = problem.group[person], problem.scores[person], state.ability[person]
        precision = state.sd[group] ** -2
        evidence = state.impact[group] * precision
        for item in range(n_items):
            if scores[item] >= 0:
                slope = state.slope[item] + state.steeper[group, item]
                intercept, sign = state.easiness[item] - state.dif[group, item], 2.0 * scores[item] - 1
                latent[item] = sign * positive_normal(sign * (slope * ability + intercept), rng)
                precision += slope * slope
                evidence += slope * (latent[item] - intercept)
        ability = state.ability[person] = evidence / precision + rng.standard_normal() / math.sqrt(precision)
        for item in range(n_items):
            if scores[item] >= 0:
                sums[group, item, _N] += 1
                sums[group, item, _X] += ability
                sums[group, item, _XX] += ability * ability
                sums[group, item, _Y] += latent[item]
                sums[group, item, _XY] += latent[item] * ability
    return sums


@njit
def _line(n: float, x: float, xx: float, y: float, xy: float, rng: Any) -> tuple[float, float]:
    """A regression's slope with its intercept integrated out, then its intercept. `n` and `xx` include the priors."""
    precision = xx - x * x / n
    slope = (xy - x * y / n) / precision + rng.standard_normal() / math.sqrt(precision)
    return slope, (y - x * slope) / n + rng.standard_normal() / math.sqrt(n)


@njit
def _items(problem: Problem, state: State, sums: NDArray, rng: Any) -> None:
    """The mean slope sets the prior of slope DIF, so each item's draw is a proposal that this prior may refuse."""
    total, squares, count = _dot(state.slope, problem.direction), 0.0, 0.0
    for group in range(1, len(sums) if problem.steeper_sd else 0):
        squares += _dot(state.steeper[group], state.steeper[group]) * (len(state.slope) / problem.steeper_sd) ** 2
        count += _dot(problem.free[group], problem.free[group]) - 1
    for item in range(len(state.slope)):
        n, x, xx, y, xy = problem.easiness_sd**-2, 0.0, state.scale[0] ** -2, 0.0, 0.0
        for group in range(len(sums)):
            own, steeper, dif = sums[group, item], state.steeper[group, item], state.dif[group, item]
            n, x, xx = n + own[_N], x + own[_X], xx + own[_XX]
            y += own[_Y] - steeper * own[_X] + dif * own[_N]
            xy += own[_XY] - steeper * own[_XX] + dif * own[_X]
        slope, easiness = _line(n, x, xx, y, xy, rng)
        after = total + problem.direction[item] * (slope - state.slope[item])
        if -rng.standard_exponential() < count * math.log(abs(total / after)) + squares * (total**-2 - after**-2) / 2:
            state.slope[item], state.easiness[item], total = slope, easiness, after


@njit
def _dot(one: NDArray, other: NDArray) -> float:
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@njit
def _dif(problem: Problem, state: State, sums: NDArray, group: int, rng: Any) -> None:
    """Independent draws, conditioned on their sums being zero. Subtracting their mean would not be exact."""
    sign, n_items = problem.free[group], len(state.slope)
    steeper_sd = max(problem.steeper_sd * abs(_dot(state.slope, problem.direction)) / n_items, 1e-15)
    covariance = np.zeros((n_items, 3))  # of each item's slope, of both, and of its intercept
    steeper_sum = easier_sum = of_slopes = of_both = of_intercepts = 0.0
    for item in range(n_items):
        if sign[item]:
            own, slope, easiness = sums[item], state.slope[item], state.easiness[item]
            n, x, xx = own[_N] + problem.dif_sd**-2, own[_X], own[_XX] + steeper_sd**-2
            y, xy = own[_Y] - slope * x - easiness * own[_N], own[_XY] - slope * own[_XX] - easiness * x
            steeper, easier = _line(n, x, xx, y, xy, rng)
            state.steeper[group, item], state.dif[group, item] = steeper, -easier
            scale = 1 / (n * xx - x * x)
            covariance[item, 0], covariance[item, 1], covariance[item, 2] = n * scale, -x * scale, xx * scale
            steeper_sum, easier_sum = steeper_sum + sign[item] * steeper, easier_sum + sign[item] * easier
            of_slopes, of_both, of_intercepts = of_slopes + n * scale, of_both - x * scale, of_intercepts + xx * scale
    if of_intercepts:
        scale = 1 / (of_slopes * of_intercepts - of_both * of_both)
        first = (of_intercepts * steeper_sum - of_both * easier_sum) * scale
        second = (of_slopes * easier_sum - of_both * steeper_sum) * scale
        for item in range(n_items):
            state.steeper[group, item] -= sign[item] * (covariance[item, 0] * first + covariance[item, 1] * second)
            state.dif[group, item] += sign[item] * (covariance[item, 1] * first + covariance[item, 2] * second)


@njit
def _distribution(problem: Problem, state: State, group: int, rng: Any) -> None:
    n = total = squares = 0.0
    for person in range(len(state.ability)):
        if problem.group[person] == group:
            n, total, squares = n + 1, total + state.ability[person], squares + state.ability[person] ** 2
    sd = state.sd[group]
    precision = n / sd**2 + problem.impact_sd**-2
    mean = state.impact[group] = total / sd**2 / precision + rng.standard_normal() / math.sqrt(precision)
    if problem.log_sd_sd:
        # The log-normal prior is not conjugate: propose from the conditional under a flat prior on log SD.
        proposal = math.sqrt((squares - 2 * mean * total + n * mean**2) / (2 * rng.standard_gamma(n / 2)))
        if -rng.standard_exponential() < (math.log(sd) ** 2 - math.log(proposal) ** 2) / (2 * problem.log_sd_sd**2):
            state.sd[group] = proposal
