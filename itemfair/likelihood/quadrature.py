"""The grid that ability is summed over."""

import math
from dataclasses import dataclass, replace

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
    testlet_nodes : int
        Nodes for each testlet's own factor. Without testlets it has no effect.
    """

    n_nodes: int = 64
    margin: float = 0.0
    negligible: float = 1e-7
    testlet_nodes: int = 21

    def __post_init__(self) -> None:
        if self.n_nodes < 2 * WIDTH or self.n_nodes % WIDTH:
            raise ValueError(f"A grid needs a multiple of {WIDTH} nodes, from {2 * WIDTH} up, not {self.n_nodes}.")
        if self.testlet_nodes < 2:
            raise ValueError(f"A testlet's factor needs at least 2 nodes, not {self.testlet_nodes}.")

    @property
    def reach(self) -> float:
        return 1.85 + 0.9 * math.log(self.n_nodes) + self.margin

    @property
    def nodes(self) -> NDArray[np.float64]:
        return np.linspace(-self.reach, self.reach, self.n_nodes)

    @property
    def testlet_rule(self) -> NDArray[np.float64]:
        """Two rows: values of a testlet's standard normal factor, and their weights, which sum to one."""
        even = np.linspace(-1.1, 1.1, self.testlet_nodes)
        # Few people lie in the tails, so nodes are further apart there.
        values = min(1.9 * math.log(self.testlet_nodes) - 0.43, 7) * np.sinh(even) / np.sinh(even[-1])
        weights = np.exp(-(values**2) / 2) * np.cosh(even)
        return np.array([values, weights / weights.sum()])

    def with_more_nodes(self) -> Grid:
        """About a quarter more, which cuts their error by orders of magnitude."""
        return replace(self, n_nodes=self.n_nodes + WIDTH * max(self.n_nodes // (4 * WIDTH), 1))

    def with_more_testlet_nodes(self) -> Grid:
        return replace(self, testlet_nodes=self.testlet_nodes + max(self.testlet_nodes // 4, 2))

    def finer(self) -> Grid:
        """More nodes of both kinds, and fewer skipped."""
        return replace(self.with_more_nodes().with_more_testlet_nodes(), negligible=self.negligible / 30)

    def exhaustive(self) -> Grid:
        """A grid to check this one against: twice the nodes, wider, and none skipped."""
        return Grid(2 * self.n_nodes, self.margin + 1, 0.0, 2 * self.testlet_nodes)
