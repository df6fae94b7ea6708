"""Stretching draws of a weighted posterior to the covariance that a survey design gives the estimates.

With H the curvature of the log posterior, the draws have a covariance near 1/H. The estimates have (J + P)/H², where
J is the design's covariance of the log-likelihood's gradient. The prior's curvature P is there so that a direction
about which the data say nothing keeps its width. The sampler moves where H is the identity, so there the draws need
only be multiplied by the symmetric root of J + P, which keeps their shape as far as any linear map can.
"""

from collections.abc import Iterator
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

_ROOTS: WeakKeyDictionary[Approximation, list[tuple[NDArray, NDArray]]] = WeakKeyDictionary()


def stretched(draws: Whitened) -> dict[str, NDArray]:
    """The model's variables (chain, draw, ...) under the design of its data. Their mean stays where it was."""
    near, z = draws.approximation, draws.z.reshape(-1, draws.z.shape[-1])
    if near not in _ROOTS:  # a run that is extended comes back with the same approximation
        _ROOTS[near] = list(_roots(draws))
    out = np.empty_like(z)
    for block, root in _ROOTS[near]:
        mean = z[:, block].mean(axis=0)
        out[:, block] = mean + (z[:, block] - mean) @ root
    return near.density.values(near.points(out.reshape(draws.z.shape)))


def _roots(draws: Whitened) -> Iterator[tuple[NDArray, NDArray]]:
    """Positions in the whitened point, and the root of their covariance."""
    near, centre, density = draws.approximation, draws.approximation.centre, draws.approximation.density
    assert density.spec.data.design is not None
    design, likelihood = density.spec.data.design.balanced, density.likelihood
    prior = density.with_likelihood(likelihood.select(slice(1)).with_weights(np.zeros(1)))
    of_prior, pull = curvature_at(prior, centre, 1), prior(centre)[1]

    def score(weights: NDArray) -> NDArray:
        return density.with_likelihood(likelihood.with_weights(weights))(centre)[1] - pull

    n_rows, weights_of = design.row_weights(_MOST_ROWS if density.spec.answers.sum() < _DEAR else _MOST_DEAR_ROWS)
    rows = near.scale.pull(
        np.array(map_points(lambda row: score(weights_of(row)), range(n_rows), density, draws.cores))
    )
    widening, freedom = _allowance(density, design)
    ridge = _RIDGE * np.median(np.square(rows).sum(axis=0)) / freedom

    blocks = near.scale.blocks
    parts = [np.arange(len(centre))] if len(centre) <= _MOST_WHOLE else [blocks.common, *blocks.members]
    for block in (part[part < len(centre)] for part in parts):
        axes = near.scale.stretch(1.0 * (block[:, None] == np.arange(len(centre))))
        covariance = of_prior(axes) @ axes.T
        if draws.other_priors:  # which are whatever curvature the draws show beyond the declared model's
            covariance += np.eye(len(block)) - curvature_at(density, centre, draws.cores)(axes) @ axes.T
        # Where a group gave only one answer, scores vanish and the prior has a large share. So along each of the
        # prior's own axes, the result is made at least as wide as the draws.
        shares, directions = np.linalg.eigh((covariance + covariance.T) / 2)
        shortfall = 1 - shares - np.square(rows[:, block] @ directions).sum(axis=0)
        own = shares + np.maximum(shortfall, ridge[block] @ directions**2)
        widened = rows[:, block] * widening[block]
        sizes, directions = np.linalg.eigh((directions * own) @ directions.T + widened.T @ widened)
        yield block, (directions * np.sqrt(np.maximum(sizes, 0))) @ directions.T


def _allowance(density: Density, design: SurveyDesign) -> tuple[NDArray, NDArray]:
    """For each parameter, the factor that turns a normal interval into t's, and the degrees of freedom of that t."""
    spec, freedom = density.spec, design.group_degrees_of_freedom
    shared = int(freedom[1:].argmax()) + 1 if spec.grouped.focal else 0
    owners = {}
    for name, value in density.start.items():
        dims = spec.variables.get(name, ())
        owners[name] = np.indices(value.shape)[dims.index("focal")] + 1 if "focal" in dims else shared
    groups = density.join(owners)
    return design.widening[groups], freedom[groups]
