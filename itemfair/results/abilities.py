"""Each person's ability, from their answers and draws of the model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itemfair.likelihood import Grid, Likelihood, Parameters

_PEOPLE_AT_ONCE = 50_000


def ability_moments(
    likelihood: Likelihood, grid: Grid, draws: Sequence[Parameters], means: NDArray, sds: NDArray
) -> tuple[NDArray, NDArray]:
    """Posterior mean and SD of ``means[group] + sds[group] * z``, over draws with `means` and `sds` (draw, group)."""
    first, second = np.zeros((2, len(likelihood.scores)))
    powers = np.column_stack([grid.nodes, grid.nodes**2])
    for people, batch in likelihood.batches(_PEOPLE_AT_ONCE):
        for parameters, mean, sd in zip(draws, means, sds, strict=True):
            z, z_squared = (batch.posterior(parameters, grid) @ powers).T
            ability = mean[batch.groups] + sd[batch.groups] * z
            first[people] += ability / len(draws)
            second[people] += (ability**2 + sd[batch.groups] ** 2 * (z_squared - z**2)) / len(draws)
    return first, np.sqrt(second - first**2)
