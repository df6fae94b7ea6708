"""What uneven sampling weights leave of one group's sample."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Kish's design effect of the weights, past which they are uneven. Those of most surveys stay below 2.
UNEVEN = 3.0
# Estimates from an effective sample smaller than this would describe its few heaviest people, and little else.
FEWEST_EFFECTIVE = 10
# A weight is heavy from this multiple of the median, if it also holds this share of the total.
_HEAVY_RATIO, _HEAVY_SHARE = 10.0, 0.05
_MOST_GROUPS_NAMED = 4


def effective_size(weights: NDArray) -> float:
    """Kish's number of equally weighted people who would tell as much."""
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0


def are_uneven(weights: NDArray) -> bool:
    return len(weights) > UNEVEN * effective_size(weights)


def cap(weights: NDArray) -> float:
    """The largest weight that leaves an effective sample of `FEWEST_EFFECTIVE`. Infinite if all do."""
    wanted = min(FEWEST_EFFECTIVE, len(weights) / UNEVEN)
    if effective_size(weights) >= wanted - 1e-6:  # weights that were cut once pass, whatever the rounding
        return np.inf
    from scipy.optimize import brentq  # reading a file does not need SciPy

    def surplus(log_cap: float) -> float:
        return effective_size(np.minimum(weights, np.exp(log_cap))) - wanted

    return float(np.exp(brentq(surplus, np.log(weights.min()), np.log(weights.max()))))


class Unevenness(NamedTuple):
    """A group's uneven weights in figures, which tell nobody's identity. Weights are in multiples of the median."""

    people: int
    effective: float
    n_heavy: int
    heavy_share: float
    largest: float
    cap: float | None

    @classmethod
    def of(cls, weights: NDArray) -> Unevenness:
        weights = weights / np.median(weights)
        shares, limit = weights / weights.sum(), cap(weights)
        heavy = shares[(weights >= _HEAVY_RATIO) & (shares >= _HEAVY_SHARE)]
        sizes = len(weights), effective_size(weights), len(heavy)
        return cls(*sizes, float(heavy.sum()), float(weights.max()), limit if np.isfinite(limit) else None)

    def __str__(self) -> str:
        text = f"{self.people:,} people are an effective sample of {self.effective:,.0f}"
        size, share = f"{self.largest:,.0f} times the median", f"{self.heavy_share:.0%} of the total"
        if self.n_heavy == 1:
            text += f", and one weight, {size}, is {share}"
        elif self.n_heavy:
            text += f", and {self.n_heavy} weights, up to {size}, are {share}"
        if self.cap is not None:
            text += f" (weights are cut to {self.cap:,.0f} times the median, so that a few people do not decide alone)"
        return text


def describe(groups: Mapping[str, Unevenness]) -> str:
    """A sentence for each of the groups that are worst off. The label of a sample with no groups is empty."""
    worst = sorted(groups, key=lambda label: groups[label].effective)[:_MOST_GROUPS_NAMED]
    parts = [f"In group {label}, {each}." if label else f"{each}." for label, each in groups.items() if label in worst]
    if len(groups) > len(worst):
        parts.append(f"So it is in {len(groups) - len(worst)} more.")
    return " ".join(["The weights are very uneven.", *parts])
