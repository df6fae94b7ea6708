"""The normal approximation at the posterior mode."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itemfair.backend.density import Density
from itemfair.backend.optimiser import climb
from itemfair.fitting.coarsening import coarsest
from itemfair.fitting.threads import in_threads, useful_cores
from itemfair.fitting.whitening import Whitening, blocks_of, whiten
from itemfair.models.rough import steeper_grid
from itemfair.models.specification import Specification

# A posterior that is still broad holds steeper items than its mode does, and the grid must serve those too.
_SDS_STEEPER = 1.0
_NUDGE = 0.01  # in rough SDs
_PROBES = 8  # draws at which a grid is tried


@dataclass(frozen=True, eq=False)
class Approximation:
    """Points ``centre + scale.stretch(z)`` with standard normal z."""

    density: Density
    centre: NDArray[np.float64]
    scale: Whitening

    def points(self, z: NDArray) -> NDArray:
        return self.centre + self.scale.stretch(z)

    def on_finer_grid(self) -> Approximation:
        return replace(self, density=self.density.with_grid(self.density.grid.finer().finer()))


def map_points(function: Callable[[Any], Any], points: Iterable[Any], density: Density, cores: int) -> list[Any]:
    """Evaluate a function of the density at many points, on several cores if that pays."""
    return in_threads(function, points, useful_cores(int(density.spec.answers.sum()), cores))


def approximate(spec: Specification, cores: int) -> Approximation:
    """Find the mode, the curvature there, and a grid that is fine enough around it."""
    density = Density(spec, spec.likelihood.choose_grid(spec.rough_parameters(), tolerance=0.1))
    rough = _rough_sds(density)
    point = climb(density, density.join(density.start), rough, slope=0.3)
    for _ in range(5):
        density, point = _settle(density, point)
        scale = whiten(curvature_at(density, point, cores), rough, blocks_of(spec, density.start))
        before, point = point, climb(density, point, scale, slope=0.01)
        if np.abs((point - before) / scale.sds()).max() < 0.5:
            break
    found = Approximation(density, point, scale)
    return _on_coarsest_grid(found) if spec.testlets else found


def _on_coarsest_grid(near: Approximation) -> Approximation:
    density, z = near.density, np.random.default_rng(0).standard_normal((_PROBES // 2, near.density.size))
    draws = [density.spec.parameters(density.values(point)) for point in near.points(np.concatenate([z, -z]))]
    return replace(near, density=density.with_grid(coarsest(density.likelihood, density.grid, draws)))


def _rough_sds(density: Density) -> NDArray:
    """Posterior SDs to within a small factor: a variable is pinned by the people, or the answers, that it touches."""
    spec, sds = density.spec, {}
    people, share = spec.grouped.sizes.mean(), spec.answers.mean() / len(spec.data.persons)
    for name, value in density.start.items():
        by_group = "focal" in spec.variables.get(name, ())
        answers = share * (people if by_group else len(spec.data.persons))
        sds[name] = (answers if value.size >= len(spec.data.items) - 1 else 4 * people) ** -0.5
    return density.join(sds | {name: sd for term in spec.terms for name, sd in term.rough_sds(spec).items()})


def _settle(density: Density, point: NDArray) -> tuple[Density, NDArray]:
    """Choose the grid, and let terms tune their constants, for a point near the mode."""
    spec, constants = density.spec, dict(density.constants)
    free, values = density.split(point.copy()), density.values(point)
    for term in spec.terms:
        term.settle(values, free, constants)
    fewest = spec.grouped.effective_sizes[int(spec.grouped.pooled) :].min()
    steeper = 1 + _SDS_STEEPER / np.sqrt(fewest)
    # Only the change in the grid's error between draws matters, and in large groups the draws lie close together.
    tolerance = 1e-3 * np.clip(np.sqrt(fewest / 150), 1, 4)
    grid = steeper_grid(spec.likelihood, spec.parameters(values), steeper, tolerance)
    same = all(constants[name] is value for name, value in density.constants.items())
    return density.with_grid(grid) if same else Density(spec, grid, constants), density.join(free)


def curvature_at(density: Density, point: NDArray, cores: int) -> Callable[[Iterable[NDArray]], NDArray]:
    """Minus the Hessian times each of some directions, which are about one SD long, from differences of gradients."""
    here = density(point)[1]

    def times(direction: NDArray) -> NDArray:
        return (here - density(point + _NUDGE * direction)[1]) / _NUDGE

    return lambda directions: np.reshape(map_points(times, directions, density, cores), (-1, len(point)))
