"""Expected item scores of one group under one scorer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from itemfair.fitting.maximum_likelihood import GroupFit

# For means over a standard normal ability.
NODES = np.linspace(-5, 5, 41)
WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()


@dataclass(frozen=True, eq=False)
class Curves:
    """A converged fit and where it belongs in the audit.

    Attributes
    ----------
    people, items : int array
        The rows and columns of the audit's scores that were fitted, ascending.
    points : (fitted item, category)
        The score that each of the fit's categories stands for.
    weights : (person,)
        The sampling weights of `people`.
    """

    fit: GroupFit
    people: np.ndarray
    items: np.ndarray
    points: np.ndarray
    weights: np.ndarray

    def position(self, items: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.items, items)

    def expected(self, items: np.ndarray, abilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Expected scores (item, ability) and their derivatives (item, slope then each step, ability)."""
        own = self.position(items)
        chance, change = (values[own] for values in self.fit.curves(abilities))
        return np.einsum("jk,jkq->jq", self.points[own], chance), np.einsum("jk,jkpq->jpq", self.points[own], change)

    def influence(self, jacobian: np.ndarray) -> np.ndarray:
        """Each person's influence on functions of the parameters. The fit's own weights have a mean of one."""
        return self.fit.influence(jacobian) / self.weights.mean()

    def jacobian(self, items: np.ndarray, by_own: np.ndarray) -> np.ndarray:
        """Spread each item's derivatives in its own parameters over a row for all parameters."""
        item, column = np.nonzero(self.fit.surface.present)
        return by_own[:, column] * (item == self.position(items)[:, None])
