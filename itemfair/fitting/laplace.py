"""Draws from the normal approximation, corrected by Pareto-smoothed importance resampling."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from itemfair.fitting.accuracy import grid_facts
from itemfair.fitting.draws import Advance, Draws, Whitened
from itemfair.fitting.mode import Approximation, map_points

_BATCH = 100
_DEAR = 5_000_000  # answers
# Where the first weights keep this share of their draws, correcting would move nothing by a Monte Carlo error.
_TRIAL, _AS_GOOD_AS_NORMAL = 200, 0.9
_TAIL_FREEDOM = 7


class Laplace:
    """Gives one "chain". Repeats of a proposal stay side by side, so ESS and MCSE show what resampling cost."""

    def __init__(self, approximation: Approximation, rng: np.random.Generator, *, cores: int = 1) -> None:
        self.approximation, self.rng, self.cores = approximation, rng, cores
        self._z: list[NDArray] = []
        self._log_ratios: list[NDArray] = []
        dear, self._normal = approximation.density.spec.answers.sum() >= _DEAR, False
        if dear:
            self._propose(_TRIAL, lambda steps: None)
            self._normal = self._weights()[1]["importance_ess"] >= _AS_GOOD_AS_NORMAL * _TRIAL
        if not self._normal:
            self.approximation, self._z, self._log_ratios = self._at_mean(approximation), [], []
        # The approximation gets better as its evaluations get dearer.
        self.default_draws = 1500 if dear and not self._normal else 4000

    def iterations(self, draws: int) -> int:
        return draws

    def extend(self, draws: int, advance: Advance) -> Draws:
        density = self.approximation.density
        if self._normal:
            self._z.append(self.rng.standard_normal((draws, density.size)))
            z, facts = np.concatenate(self._z[_TRIAL // _BATCH :]), self._weights()[1]
        else:
            self._propose(draws, advance)
            weights, facts = self._weights()
            ends = weights.cumsum()
            chosen = np.searchsorted(ends, (np.arange(len(ends)) + self.rng.random()) * ends[-1] / len(ends))
            z = np.concatenate(self._z)[chosen]
        values = density.values(self.approximation.points(z[None]))
        facts = {"method": "laplace", **facts, **grid_facts(density.spec, density.grid, values, self.cores)}
        return Draws(values, {}, facts, Whitened(self.approximation, z[None], self.cores))

    def _propose(self, draws: int, advance: Advance) -> None:
        density, axis = self.approximation.density, self._long_tail()
        for done in range(0, draws, _BATCH):
            z = self.rng.standard_normal((min(_BATCH, draws - done), density.size))
            log_proposal = -(z**2).sum(axis=1) / 2
            if axis is not None:
                normal, wide = z @ axis, self.rng.standard_t(_TAIL_FREEDOM, len(z))
                z += np.outer(wide - normal, axis)
                log_proposal += (normal**2 - (_TAIL_FREEDOM + 1) * np.log1p(wide**2 / _TAIL_FREEDOM)) / 2
            self._z.append(z)
            log_density = map_points(density.log_density, self.approximation.points(z), density, self.cores)
            self._log_ratios.append(np.array(log_density) - log_proposal)
            advance(len(z))

    def _long_tail(self) -> NDArray | None:
        """The direction of the slopes' scale. More people do not make it normal, so it is proposed from a t."""
        density = self.approximation.density
        if "discrimination_scale" not in density.spec.variables:
            return None
        unit = density.join({name: float(name == "discrimination_scale") for name in density.spec.variables})
        axis = self.approximation.scale.pull(unit)
        return axis / np.linalg.norm(axis)

    def _weights(self) -> tuple[NDArray, dict[str, Any]]:
        log_ratios = np.concatenate(self._log_ratios)
        # ArviZ smooths the reciprocal of what it is given, as leave-one-out needs.
        log_weights, pareto_k = array_stats.psislw(-np.maximum(log_ratios - log_ratios.max(), -700))
        weights = np.exp(log_weights)
        return weights, {"pareto_k": float(pareto_k), "importance_ess": float(weights.sum() ** 2 / (weights @ weights))}

    def mend(self, failed: Collection[str]) -> bool:
        if "quadrature" not in failed:
            return False
        self.approximation, self._z, self._log_ratios = self.approximation.on_finer_grid(), [], []
        if self._normal:
            self._propose(_TRIAL, lambda steps: None)
        return True

    def _at_mean(self, approximation: Approximation) -> Approximation:
        """Move from the mode towards the mean, by the gradient's average over one SD each way along every axis."""
        density, axes = approximation.density, approximation.scale.stretch(np.eye(approximation.density.size))
        points = (approximation.centre + sign * axis for axis in axes for sign in (1, -1))
        here = density(approximation.centre)[1]
        bend = np.sum(map_points(lambda point: density(point)[1] - here, points, density, self.cores), axis=0) / 2
        return replace(approximation, centre=approximation.points(axes @ (here + bend)))
