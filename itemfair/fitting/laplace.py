"""Draws from the normal approximation, corrected by Pareto-smoothed importance resampling."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from itemfair.fitting.accuracy import grid_facts
from itemfair.fitting.draws import Advance, Draws, Whitened
from itemfair.fitting.mode import Approximation, map_points

_BATCH = 100


class Laplace:
    """Gives one "chain". Repeats of a proposal stay side by side, so ESS and MCSE show what resampling cost."""

    def __init__(self, approximation: Approximation, rng: np.random.Generator, *, cores: int = 1) -> None:
        self.rng, self.cores = rng, cores
        self.approximation = self._at_mean(approximation)
        # The approximation gets better as its evaluations get dearer.
        self.default_draws = 4000 if approximation.density.spec.data.scores.size < 5_000_000 else 1500
        self._z: list[NDArray] = []
        self._log_ratios: list[NDArray] = []

    def iterations(self, draws: int) -> int:
        return draws

    def extend(self, draws: int, advance: Advance) -> Draws:
        density = self.approximation.density
        for done in range(0, draws, _BATCH):
            z = self.rng.standard_normal((min(_BATCH, draws - done), density.size))
            self._z.append(z)
            log_density = map_points(density.log_density, self.approximation.points(z), density, self.cores)
            self._log_ratios.append(np.array(log_density) + (z**2).sum(axis=1) / 2)
            advance(len(z))
        log_ratios = np.concatenate(self._log_ratios)
        # ArviZ smooths the reciprocal of what it is given, as leave-one-out needs.
        log_weights, pareto_k = array_stats.psislw(-np.maximum(log_ratios - log_ratios.max(), -700))
        ends = np.exp(log_weights).cumsum()
        chosen = np.searchsorted(ends, (np.arange(len(ends)) + self.rng.random()) * ends[-1] / len(ends))
        whitened = Whitened(self.approximation, np.concatenate(self._z)[None, chosen], self.cores)
        values = density.values(self.approximation.points(whitened.z))
        facts = {"pareto_k": float(pareto_k), "importance_ess": float(ends[-1] ** 2 / np.exp(2 * log_weights).sum())}
        return Draws(values, {}, facts | grid_facts(density.spec, density.grid, values), whitened)

    def mend(self, failed: Collection[str]) -> bool:
        if "quadrature" not in failed:
            return False
        self.approximation, self._z, self._log_ratios = self.approximation.on_finer_grid(), [], []
        return True

    def _at_mean(self, approximation: Approximation) -> Approximation:
        """Move from the mode towards the mean, by the gradient's average over one SD each way along every axis."""
        density, axes = approximation.density, approximation.scale.stretch(np.eye(approximation.density.size))
        points = (approximation.centre + sign * axis for axis in axes for sign in (1, -1))
        here = density(approximation.centre)[1]
        bend = np.sum(map_points(lambda point: density(point)[1] - here, points, density, self.cores), axis=0) / 2
        return replace(approximation, centre=approximation.points(axes @ (here + bend)))
