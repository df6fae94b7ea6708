"""Stretching draws of a weighted posterior to the covariance that a survey design gives the estimates.

With H the curvature of the log posterior, the draws have a covariance near 1/H. The estimates have (J + P)/H², where
J is the design's covariance of the log-likelihood's gradient. The prior's curvature P is there so that a direction
about which the data say nothing keeps its width. The sampler moves where H is the identity, so there the draws need
only be multiplied by the symmetric root of J + P, which keeps their shape as far as any linear map can.
"""

from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from itemfair.backend.density import Density
from itemfair.data.survey import SurveyDesign
from itemfair.fitting.draws import Whitened
from itemfair.fitting.mode import Approximation, curvature_at, map_points

# Each row of the design costs one gradient. Past this many, random sums of rows estimate each SD to within 2% or 4%.
_MOST_ROWS, _MOST_DEAR_ROWS, _DEAR = 1_000, 400, 3_000_000
_MOST_WHOLE = 2_000  # parameters. A larger model is stretched block by block.
# A joint test of several parameters is led by the direction whose variance happens to be most underestimated.
_RIDGE = 2.0
_DRAWS_FOR_PRIOR = 200
_RETREAT, _MOST_RETREATS = 0.7, 12  # what is left of a draw's stretch after each step back, and how many there are

_KNOWN: WeakKeyDictionary[Approximation, Callable[[NDArray], NDArray]] = WeakKeyDictionary()


def stretched(draws: Whitened) -> dict[str, NDArray]:
    """The model's variables (chain, draw, ...) under the design of its data. Their mean stays where it was."""
    near, z = draws.approximation, draws.z.reshape(-1, draws.z.shape[-1])
    if near not in _KNOWN:  # a run that is extended comes back with the same approximation
        _KNOWN[near] = _stretch(draws)
    mean = z.mean(axis=0)
    moved = _within_prior(near, z, mean + _KNOWN[near](z - mean))
    return near.density.values(near.points(moved.reshape(draws.z.shape)))


def _within_prior(near: Approximation, before: NDArray, after: NDArray) -> NDArray:
    """The points `after`, with those that the prior rules out drawn back towards where they were `before`.

    A broad posterior is far from normal, so a long stretch can reach values that are absurd, or not the model's at all.
    """
    prior = _prior(near.density)

    def log_prior(z: NDArray) -> NDArray:
        return np.array([prior.log_density(point) for point in near.points(z)])

    # Draws from a prior itself lie this far below its peak, on average.
    lowest = log_prior(before[:: len(before) // _DRAWS_FOR_PRIOR + 1]).min() - before.shape[1] / 2
    astray = np.arange(len(after))
    for _ in range(_MOST_RETREATS):
        astray = astray[log_prior(after[astray]) < lowest]
        if not len(astray):
            break
        after[astray] = before[astray] + _RETREAT * (after[astray] - before[astray])
    after[astray] = before[astray]
    return after


def _prior(density: Density) -> Density:
    return density.with_likelihood(density.likelihood.select(slice(1)).with_weights(np.zeros(1)))


def _stretch(draws: Whitened) -> Callable[[NDArray], NDArray]:
    """The linear map, for rows of whitened points."""
    near, sandwich, size = draws.approximation, _Sandwich(draws), draws.z.shape[-1]
    parts = [np.arange(size)] if size <= _MOST_WHOLE else [near.scale.blocks.common, *near.scale.blocks.members]
    blocks = [part[part < size] for part in parts]
    roots = [_power(sandwich.along(_axes(block, size)), 0.5) for block in blocks]

    def by_blocks(z: NDArray) -> NDArray:
        out = np.empty_like(z)
        for block, root in zip(blocks, roots, strict=True):
            out[:, block] = z[:, block] @ root
        return out

    spec = near.density.spec
    of_groups = near.density.join({name: spec.variables.get(name) == ("focal",) for name in near.density.start})
    if len(blocks) == 1 or not of_groups.any():
        return by_blocks
    # Groups' means and SDs reach across blocks when they share schools, or sum to zero. They are put right together,
    # and with the parameters that all blocks share, which that would otherwise disturb.
    together = np.union1d(np.flatnonzero(of_groups), near.scale.blocks.common)
    basis = np.linalg.qr(near.scale.pull(_axes(together, size)).T)[0].T
    reached = by_blocks(basis)
    change = _power(reached @ reached.T, -0.5) @ _power(sandwich.along(basis), 0.5) - np.eye(len(basis))
    return lambda z: by_blocks(z) + z @ reached.T @ change @ basis


class _Sandwich:
    """J + P, in the whitened space."""

    def __init__(self, draws: Whitened) -> None:
        near, centre, density = draws.approximation, draws.approximation.centre, draws.approximation.density
        assert density.spec.data.design is not None
        design, likelihood = density.spec.data.design.balanced, density.likelihood
        prior = _prior(density)
        self.scale, self.of_prior, pull = near.scale, curvature_at(prior, centre, 1), prior(centre)[1]
        self.of_model = curvature_at(density, centre, draws.cores) if draws.other_priors else None
        n_rows, weights_of = design.row_weights(_MOST_ROWS if density.spec.work < _DEAR else _MOST_DEAR_ROWS)

        def score(row: int) -> NDArray:
            return density.with_likelihood(likelihood.with_weights(weights_of(row)))(centre)[1] - pull

        self.rows = near.scale.pull(np.array(map_points(score, range(n_rows), density, draws.cores)))
        self.widening, freedom = _allowance(density, density.spec.data.design)
        self.ridge = _RIDGE * np.median(np.square(self.rows).sum(axis=0)) / freedom

    def along(self, basis: NDArray) -> NDArray:
        """The covariance along orthonormal directions (direction, parameter)."""
        axes = self.scale.stretch(basis)
        prior = self.of_prior(axes) @ axes.T
        if self.of_model:  # a user's own priors are whatever curvature the draws show beyond the declared model's
            prior += np.eye(len(basis)) - self.of_model(axes) @ axes.T
        # Where a group gave only one answer, scores vanish and the prior has a large share. So along each of the
        # prior's own axes, the result is made at least as wide as the draws.
        shares, directions = np.linalg.eigh((prior + prior.T) / 2)
        used = basis.any(axis=0)
        basis, rows = basis[:, used], self.rows[:, used]
        shortfall = 1 - shares - np.square(rows @ basis.T @ directions).sum(axis=0)
        own = shares + np.maximum(shortfall, basis**2 @ self.ridge[used] @ directions**2)
        widened = rows * self.widening[used] @ basis.T
        return (directions * own) @ directions.T + widened.T @ widened


def _axes(positions: NDArray, size: int) -> NDArray:
    return 1.0 * (positions[:, None] == np.arange(size))


def _power(matrix: NDArray, power: float) -> NDArray:
    sizes, directions = np.linalg.eigh(matrix)
    return (directions * np.maximum(sizes, 1e-12) ** power) @ directions.T


def _allowance(density: Density, design: SurveyDesign) -> tuple[NDArray, NDArray]:
    """For each parameter, the factor that turns a normal interval into t's, and the degrees of freedom of that t."""
    if not design.is_clustered:
        # Draws under uneven weights already have the width of the effective sample, which is known and not estimated.
        uneven = design.discount[design.groups] > 1
        design = replace(design, weights=np.where(uneven, 1.0, design.in_full.weights))
    design = design.in_full
    spec, freedom = density.spec, design.group_degrees_of_freedom
    shared = int(freedom[1:].argmax()) + 1 if spec.grouped.focal else 0
    owners = {}
    for name, value in density.start.items():
        dims = spec.variables.get(name, ())
        owners[name] = np.indices(value.shape)[dims.index("focal")] + 1 if "focal" in dims else shared
    groups = density.join(owners)
    return design.widening[groups], freedom[groups]
