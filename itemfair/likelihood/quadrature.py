"""The grid that ability is summed over."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemfair.backend.lanes import WIDTH

MOST_NODES = 1024


@dataclass(frozen=True)
class Grid:
    """Evenly spaced nodes around zero, in SDs of ability.

    Attributes
    ----------
    n_nodes : int
        A multiple of eight. More nodes make the grid both finer and wider.
    margin : float
        Extra reach, for people whose covariates move their mean ability.
    negligible : float
        A person's sum stops at nodes that hold less than this share of it. With 0 every node is visited.
    """

    n_nodes: int = 64
    margin: float = 0.0
    negligible: float = 1e-7

    def __post_init__(self) -> None:
        if self.n_nodes <= 0 or self.n_nodes % WIDTH:
            raise ValueError(f"A grid needs a positive multiple of {WIDTH} nodes, not {self.n_nodes}.")

    @property
    def reach(self) -> float:
        return 5.5 + self.n_nodes**0.5 / 10 + self.margin

    @property
    def nodes(self) -> NDArray[np.float64]:
        return np.linspace(-self.reach, self.reach, self.n_nodes)

    def finer(self) -> "Grid":
        """About a quarter more nodes, which cuts the error by orders of magnitude."""
        return Grid(self.n_nodes + WIDTH * max(self.n_nodes // (4 * WIDTH), 1), self.margin, self.negligible)

    def exhaustive(self) -> "Grid":
        """A grid to check this one against: twice the nodes, wider, and none skipped."""
        return Grid(2 * self.n_nodes, self.margin + 1, 0.0)
