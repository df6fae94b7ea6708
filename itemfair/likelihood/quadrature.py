"""The grid that ability is summed over."""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from itemfair.backend.lanes import WIDTH

MOST_NODES, MOST_TESTLET_NODES = 1024, 200


@dataclass(frozen=True)
class Grid:
    """Evenly spaced nodes around zero, in SDs of ability.

    Attributes
    ----------
    n_nodes : int
        A multiple of eight, from 16 up. More nodes make the grid both finer and wider.
    margin : float
        Extra reach, for people whose covariates move their mean ability, and for a skewed group's long tail.
    negligible : float
        A person's sum stops at nodes that hold less than this share of it. With 0 every node is visited.
    testlet_nodes : tuple of int
        Nodes for each testlet's own factor, or one number for all. Without testlets it has no effect.
    """

    n_nodes: int = 64
    margin: float = 0.0
    negligible: float = 1e-7
    testlet_nodes: tuple[int, ...] = (21,)

    def __post_init__(self) -> None:
        if self.n_nodes < 2 * WIDTH or self.n_nodes % WIDTH:
            raise ValueError(f"A grid needs a multiple of {WIDTH} nodes, from {2 * WIDTH} up, not {self.n_nodes}.")
        if min(self.testlet_nodes) < 2:
            raise ValueError(f"A testlet's factor needs at least 2 nodes, not {min(self.testlet_nodes)}.")

    @property
    def reach(self) -> float:
        return 1.85 + 0.9 * math.log(self.n_nodes) + self.margin

    @property
    def nodes(self) -> NDArray[np.float64]:
        return np.linspace(-self.reach, self.reach, self.n_nodes)

    def testlet_rules(self, n_testlets: int) -> list[NDArray[np.float64]]:
        """Each testlet's `factor_rule`."""
        return [factor_rule(n_nodes) for n_nodes in np.broadcast_to(self.testlet_nodes, n_testlets).tolist()]

    def wider(self) -> Grid:
        """The same nodes, and about a quarter more beyond their ends."""
        more = self.with_more_nodes()
        reach = self.reach * (more.n_nodes - 1) / (self.n_nodes - 1)
        return replace(more, margin=more.margin + reach - more.reach)

    def with_more_nodes(self) -> Grid:
        """About a quarter more, which cuts their error by orders of magnitude."""
        return replace(self, n_nodes=self.n_nodes + WIDTH * max(self.n_nodes // (4 * WIDTH), 1))

    def with_more_testlet_nodes(self) -> Grid:
        return replace(self, testlet_nodes=tuple(n + max(n // 5, 1) for n in self.testlet_nodes))

    def finer(self) -> Grid:
        """More nodes of both kinds, and fewer skipped."""
        return replace(self.with_more_nodes().with_more_testlet_nodes(), negligible=self.negligible / 30)

    def exhaustive(self) -> Grid:
        """A grid to check this one against: twice the nodes, wider, and none skipped."""
        return Grid(2 * self.n_nodes, self.margin + 1, 0.0, tuple(2 * n for n in self.testlet_nodes))


@cache
def factor_rule(n_nodes: int) -> NDArray[np.float64]:
    """Two rows: values of a testlet's standard normal factor, and their weights, which sum to one."""
    even = np.linspace(-1.1, 1.1, n_nodes)
    # Few people lie in the tails, so nodes are further apart there.
    values = min(1.9 * math.log(n_nodes) - 0.43, 7) * np.sinh(even) / np.sinh(even[-1])
    weights = np.exp(-(values**2) / 2) * np.cosh(even)
    return np.array([values, weights / weights.sum()])
