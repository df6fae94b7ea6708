"""Rough item parameters, straight from the answers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from itemfair.data.adaptive import fit_rasch
from itemfair.data.direction import ItemRest
from itemfair.likelihood import Grid, Likelihood, Parameters
from itemfair.models.settings import Settings

_ENOUGH_PEOPLE = 50_000
_LOGITS_PER_PROBIT = 1.702


@dataclass(frozen=True, eq=False)
class Rough:
    slope: NDArray  # (item,)
    thresholds: NDArray  # (item, threshold), NaN where an item has no such threshold

    @classmethod
    def of(cls, scores: NDArray, n_categories: NDArray, settings: Settings, *, adaptive: bool = False) -> Rough:
        """Slopes from item-rest correlations, and thresholds from proportions.

        In an adaptive test a Rasch fit gives the slope, and the ability of the people behind each proportion.
        """
        n_items = len(n_categories)
        if adaptive:
            fit = fit_rasch(scores, n_categories)
            slope = np.full(n_items, fit.ability_sd / _LOGITS_PER_PROBIT)
            takers_mean, takers_sd = fit.takers_mean / fit.ability_sd, fit.takers_sd / fit.ability_sd
        else:
            slope = np.tan(np.arcsin(np.clip(1.4 * ItemRest(scores).correlation, -0.8, 0.8)))
            takers_mean, takers_sd = np.zeros(n_items), np.ones(n_items)
        if settings.slopes == "equal":
            slope = np.full(len(slope), max(np.abs(slope).mean(), 0.3))
        slope = np.copysign(np.abs(slope) + max(0.3 - np.abs(slope).mean(), 0), slope)
        some, codes = scores[:: -(-len(scores) // _ENOUGH_PEOPLE)], np.arange(n_categories.max())
        exists = codes < n_categories[:, None]
        counts = np.column_stack([np.count_nonzero(some == code, axis=0) for code in codes]) + 0.5 * exists
        deviates = np.where(
            exists[:, 1:], ndtri(1 - counts.cumsum(axis=1)[:, :-1] / counts.sum(axis=1)[:, None]), np.nan
        )
        thresholds = deviates * np.hypot(1, slope * takers_sd)[:, None] - (slope * takers_mean)[:, None]
        return cls(slope * settings.unit, thresholds * settings.unit)

    @property
    def easiness(self) -> NDArray:
        return np.nanmean(self.thresholds, axis=1)


def steeper_grid(likelihood: Likelihood, parameters: Parameters, factor: float, tolerance: float) -> Grid:
    """A grid that would serve if every item were `factor` times as steep."""
    steeper = {name: factor * getattr(parameters, name) for name in ("slope", "intercept", "testlet_slope")}
    return likelihood.choose_grid(replace(parameters, **steeper), tolerance)
