"""Floors and ceilings of item curves, which the fitted models lack.

Random scoring errors, like guessing, keep a curve away from the lowest and highest score. A model without that bends
to suit each group's own range of ability, so groups that differ get different curves, and in a large sample the
difference passes for DIF. One Gauss-Newton step towards a floor and ceiling shared by both groups removes most of it.
"""

from dataclasses import dataclass

import numpy as np

from itemfair.audit.items.score_curves import NODES, WEIGHTS, Curves


class Bends:
    """The two ways in which a floor and a ceiling change a group's curves, once slope and intercept have adapted."""

    def __init__(self, curves: Curves, items: np.ndarray) -> None:
        self.curves, self.items = curves, items
        # The fit already matches each item's mean and its covariance with ability, so the bends must leave those alone.
        moments = np.column_stack([WEIGHTS, WEIGHTS * NODES])
        new, fitted = self._directions(*curves.expected(items, NODES))
        self._absorbed = (new @ moments) @ np.linalg.pinv(fitted @ moments)

    @staticmethod
    def _directions(expected: np.ndarray, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitted = np.stack([change[:, 0], change[:, 1:].sum(axis=1)], axis=1)
        return np.stack([np.ones_like(expected), expected], axis=1), fitted

    def at(self, expected: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The bends (item, 2, ability) where `Curves.expected` gave these values."""
        new, fitted = self._directions(expected, change)
        return new - self._absorbed @ fitted

    def regression(self) -> tuple[np.ndarray, np.ndarray]:
        """Weighted bends (item, person, 2) and residuals (item, person), expected from each person's other answers."""
        fit = self.curves.fit
        nodes, posterior = fit.surface.grid.nodes, fit.posterior()
        expected, change = self.curves.expected(self.items, nodes)
        bends, chances = self.at(expected, change), fit.curves(nodes)[0]
        design, residual = np.zeros((len(self.items), len(posterior), 2)), np.zeros((len(self.items), len(posterior)))
        for j, own in enumerate(self.curves.position(self.items)):
            answer, points = fit.surface.likelihood.scores[:, own], self.curves.points[own]
            values = np.vstack([np.ones_like(nodes), expected[j], points**2 @ chances[own], bends[j]])
            # Dividing a posterior by the chance of the answer given takes that answer out of it.
            table = (values / np.maximum(chances[own], 1e-100)[:, None]).reshape(-1, len(nodes))
            rows = np.flatnonzero(answer >= 0)
            sums = (posterior @ table.T).reshape(len(posterior), -1, len(values))[rows, answer[rows]]
            means = sums[:, 1:] / sums[:, :1]
            variance = np.maximum(means[:, 1] - means[:, 0] ** 2, 0)
            sd = np.sqrt(variance + 0.1 * variance.mean())  # no near-certain answer may dominate
            design[j, rows], residual[j, rows] = means[:, 2:] / sd[:, None], (points[answer[rows]] - means[:, 0]) / sd
        return design, residual


@dataclass(frozen=True, eq=False)
class Asymptotes:
    """How much of each bend every item has (item, 2), and each person's influence on that (item, person, 2)."""

    size: np.ndarray
    influence: np.ndarray


def shared_asymptotes(*groups: Bends) -> Asymptotes:
    design, residual = (
        np.concatenate(parts, axis=1) for parts in zip(*(each.regression() for each in groups), strict=True)
    )
    weights = np.concatenate([each.curves.weights for each in groups])
    effect = design @ np.linalg.pinv(design.mT * weights @ design, rtol=1e-8, hermitian=True)
    size = np.vecmat(weights * residual, effect)
    return Asymptotes(size, effect * (residual - np.matvec(design, size))[..., None])
