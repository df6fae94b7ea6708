"""The bi-square M-estimator of a location, for values whose variance may depend on that location."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

_STEP = 0.01
_MOST_POINTS = 5_000


@dataclass(frozen=True, eq=False)
class Bisquare:
    """Values `y`, their variances as polynomials (power, value) in the location, and the tuning constant `k`."""

    y: np.ndarray
    coefficients: np.ndarray
    k: float

    def variance(self, location: ArrayLike) -> np.ndarray:
        return np.maximum(polyval(np.asarray(location)[..., None], self.coefficients, tensor=False), 1e-20)

    def closeness(self, location: ArrayLike) -> np.ndarray:
        """1 - r, where r is the squared standardised residual over k squared, and at most 1."""
        residual = self.y - np.asarray(location)[..., None]
        return np.maximum(1 - residual**2 / (self.k**2 * self.variance(location)), 0)

    def weights(self, location: float) -> np.ndarray:
        return self.closeness(location) ** 2

    def objective(self, location: ArrayLike) -> np.ndarray:
        closeness = self.closeness(location)
        return np.sum(1 - closeness * closeness * closeness, axis=-1)

    def solve(self, tol: float = 1e-7, maxit: int = 100) -> tuple[float, int, bool]:
        """The best solution of several starts, its iterations, and whether it converged."""
        starts = self._starts()
        alive = [start for start in starts if self.weights(start).any()]
        if len(alive) < len(starts):
            # In large samples a start can lie between the values, where every weight is zero. A value never does.
            alive.append(self._best(self.y))
        return min((self._iterate(start, tol, maxit) for start in alive), key=lambda run: float(self.objective(run[0])))

    def _starts(self) -> list[float]:
        halves = sliding_window_view(np.sort(self.y), max(len(self.y) // 2, 1))
        n_points = int(np.ptp(self.y) / _STEP + 1e-10) + 1
        grid = self.y.min() + _STEP * np.arange(n_points) if n_points <= _MOST_POINTS else self.y
        return [float(np.median(self.y)), float(halves[halves.var(axis=1).argmin()].mean()), self._best(grid)]

    def _best(self, candidates: np.ndarray) -> float:
        return float(candidates[self.objective(candidates).argmin()])

    def _iterate(self, location: float, tol: float, maxit: int) -> tuple[float, int, bool]:
        for iteration in range(1, maxit + 1):
            precision = self.weights(location) / self.variance(location)
            if not precision.any():
                break
            previous, location = location, float(precision @ self.y / precision.sum())
            if abs(location - previous) <= tol:
                return location, iteration, True
        return location, maxit, False
