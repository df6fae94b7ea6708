"""Tests scored by a human and by a simulated AI scorer whose bias, if any, is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from itemfair.data.responses import Responses


@dataclass(frozen=True)
class Scenario:
    """One kind of data set. Every `scorer` is blind to group, until credit is `removed` from the focal group.

    Scorers: "flips" moves 2% to 12% of the human scores, by item, one point at random. "follows" makes errors upward
    for able people and downward for weak ones. "rater" sees the answer afresh, with its own noise and leniency, so the
    human is as fallible as it is.
    """

    scorer: str = "flips"
    categories: int = 2
    impact: float = 0.0
    focal_sd: float = 1.0
    sizes: tuple[int, int] = (1000, 1000)
    n_items: int = 12
    slopes: tuple[float, float] = (0.8, 2.0)
    double_scored: float = 1.0  # the other people are split between the scorers
    real_dif: float = 0.0  # logits, in the answers themselves, on the last two items
    removed: float = 0.0
    biased_items: int = 0  # the first ones

    def draw(self, rng: np.random.Generator) -> tuple[Responses, Responses]:
        """Human and AI scores, with new items each time. `sizes` people per group are scored by each."""
        sizes = [round(size * (2 - self.double_scored)) for size in self.sizes]
        focal = np.repeat([False, True], sizes)
        shape, top = (len(focal), self.n_items), self.categories - 1
        ability = np.where(focal, self.impact, 0) + np.where(focal, self.focal_sd, 1) * rng.normal(size=len(focal))
        trend = np.outer(ability, rng.uniform(*self.slopes, self.n_items)) + rng.normal(0, 0.7, self.n_items)
        trend[focal, -2:] -= self.real_dif
        cuts = 1.3 * (np.arange(top) - (top - 1) / 2)
        noise = rng.logistic(size=shape)
        human = np.searchsorted(cuts, trend + noise)

        if self.scorer == "rater":
            noise = np.where(rng.random(shape) < 0.5, noise, rng.logistic(size=shape))
            ai = np.searchsorted(cuts, 0.9 * trend + noise + 0.3)
        else:
            erring = rng.random(shape) < rng.permutation(np.linspace(0.02, 0.12, self.n_items))
            if self.scorer == "follows":
                erring |= rng.random(shape) < 0.1
                upward = rng.random(shape) < expit(2 * ability)[:, None]
            else:
                upward = np.where(human == 0, True, (rng.random(shape) < 0.5) & (human < top))
            ai = np.clip(human + erring * np.where(upward, 1, -1), 0, top)
        hit = np.outer(focal, np.arange(self.n_items) < self.biased_items) & (rng.random(shape) < self.removed)
        ai = np.maximum(ai - hit, 0)

        place = np.concatenate([np.arange(size) for size in sizes])
        each, total = np.repeat(self.sizes, sizes), np.repeat(sizes, sizes)
        return self._responses(human, focal, place < each), self._responses(ai, focal, place >= total - each)

    def _responses(self, scores: np.ndarray, focal: np.ndarray, scored: np.ndarray) -> Responses:
        items, persons = tuple(f"item{j + 1}" for j in range(self.n_items)), pd.Index(np.flatnonzero(scored), name="id")
        groups = pd.DataFrame({"group": np.where(focal[scored], "focal", "reference")}, persons)
        categories = (tuple(range(self.categories)),) * self.n_items
        return Responses(scores[scored].astype(np.int8), items, persons, categories, groups, pd.DataFrame(index=items))
