"""The fewest nodes that serve a posterior. With testlets, every node of ability costs those of all their factors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from itemfair.backend.lanes import WIDTH
from itemfair.likelihood import Grid, Likelihood, Parameters

# How much the grid's error may vary between draws: a third of what the check of convergence allows.
_TOLERANCE = 0.007
_FEWEST_TESTLET_NODES = 5


def coarsest(likelihood: Likelihood, grid: Grid, draws: list[Parameters]) -> Grid:
    """Take nodes away from `grid`, for as long as its error stays nearly the same at all of these draws."""
    exact = np.array([likelihood.total(each, grid.exhaustive()) for each in draws])

    def serves(trial: Grid) -> bool:
        return bool(np.ptp([likelihood.total(each, trial) for each in draws] - exact) < _TOLERANCE)

    for part in range(1 + len(grid.testlet_nodes)):
        while fewer := next(filter(serves, _with_fewer(grid, part)), None):
            grid = fewer
    return grid


def _with_fewer(grid: Grid, part: int) -> Iterator[Grid]:
    """Part 0 is ability, and the others are the testlets."""
    if part == 0 and grid.n_nodes > 2 * WIDTH:
        for margin in (0.0, grid.margin / 2, grid.margin) if grid.margin else (0.0,):
            yield replace(grid, n_nodes=grid.n_nodes - WIDTH, margin=margin)
    elif part > 0 and (n_nodes := grid.testlet_nodes[part - 1]) > _FEWEST_TESTLET_NODES:
        nodes = list(grid.testlet_nodes)
        nodes[part - 1] -= max(n_nodes // 8, 1)
        yield replace(grid, testlet_nodes=tuple(nodes))
