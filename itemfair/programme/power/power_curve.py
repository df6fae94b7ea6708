"""Power as a function of sample size: a shape from normal theory, stretched to fit simulations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from itemfair.data.responses import MISSING
from itemfair.programme.power.trials import Study

_PILOT_PEOPLE, _PILOT_ITEMS, _BANDS = 3000, 200, 20
_LEAST_PILOT_SHIFT = 0.3  # a smaller one changes too few answers to measure
_Z = ndtri(0.975)
_LOG_RANGE = (-30.0, 30.0)


@dataclass(frozen=True, eq=False)
class PowerCurve:
    """The mean over items of ``Phi(signal * sqrt(efficiency * people) - critical)``.

    With an efficiency of 1, this is the power of a z test that knows every ability and needs no anchor.
    """

    signal: NDArray
    critical: float

    def power(self, people: ArrayLike, efficiency: float) -> NDArray:
        return ndtr(np.sqrt(efficiency * np.asarray(people))[..., None] * self.signal - self.critical).mean(axis=-1)

    def people(self, target: float, efficiency: float) -> float:
        """The size at which the curve reaches `target`."""
        return self.efficiency(np.ones(1), target) / efficiency

    def efficiency(self, people: NDArray, power: float) -> float:
        """The efficiency at which the curve's mean over the sizes `people` is `power`."""

        def excess(log_efficiency: float) -> float:
            return float(self.power(people, np.exp(log_efficiency)).mean() - power)

        low, high = _LOG_RANGE
        return float(np.exp(low if excess(low) >= 0 else high if excess(high) <= 0 else brentq(excess, low, high)))


def theoretical_curve(study: Study, target: float, seed: int) -> PowerCurve:
    """Each item's change in mean score over its standard error at equal ability, from answers drawn with and without
    the shift. No model is fitted, and any item family or pattern of missing answers will do.
    """
    population, sizes = study.population, (_PILOT_PEOPLE, _PILOT_PEOPLE)
    shift, signals = np.copysign(max(abs(study.shift), _LEAST_PILOT_SHIFT), study.shift), []
    for pilot in range(min(-(-_PILOT_ITEMS // len(study.candidates)), 10)):
        (fair, ability), (unfair, _) = (
            population.draw(sizes, np.full(len(population.items), size), np.random.default_rng([seed, 0, pilot]))
            for size in (0.0, shift)
        )
        before, after = (data.scores[_PILOT_PEOPLE:, study.candidates] for data in (fair, unfair))
        answers = np.maximum((before != MISSING).sum(axis=0), 1)
        change = np.abs((before - after).sum(axis=0)) / answers
        noise = sum(_squares_within_bands(each, ability[_PILOT_PEOPLE:]) for each in (before, after)) / (2 * answers)
        variance = np.maximum(noise, 1e-6) * _PILOT_PEOPLE / answers * (1 + 1 / study.ratio)
        signals.append(change / np.sqrt(variance) * study.shift / shift)
    alpha = 1 - study.ci_prob
    if study.fdr is not None:
        # Benjamini-Hochberg's threshold, when about the expected number of items is flagged.
        alpha = min(alpha, study.fdr * max(target * study.n_shifted, 1) / population.testable.sum())
    return PowerCurve(np.maximum(np.concatenate(signals), 1e-4 * abs(study.shift)), ndtri(1 - alpha / 2))


def share_interval(shares: NDArray, n_items: int) -> tuple[float, float]:
    """Wilson's 95% interval for the mean of `shares`, each of `n_items` items whose flags may go together."""
    mean, n = float(shares.mean()), float(len(shares))
    if shares.var() > 0:
        n *= np.clip(mean * (1 - mean) / shares.var(ddof=1), 1, n_items)
    reach = _Z * np.sqrt(n * mean * (1 - mean) + _Z**2 / 4)
    lower, upper = (n * mean + _Z**2 / 2 + np.array([-reach, reach])) / (n + _Z**2)
    return min(max(lower, 0.0), mean), max(min(upper, 1.0), mean)


def _squares_within_bands(scores: NDArray, ability: NDArray) -> NDArray:
    total = np.zeros(scores.shape[1])
    for band in np.array_split(np.argsort(ability), _BANDS):
        seen = scores[band] != MISSING
        mean = (scores[band] * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        total += ((scores[band] - mean) ** 2 * seen).sum(axis=0)
    return total
