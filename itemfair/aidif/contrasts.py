"""Linear functions of two groups' estimates, and their Wald tests."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri

from itemfair.aidif.calibration import FOCAL, REFERENCE, Calibration


class Thresholds:
    """A calibration with one entry per item and threshold.

    Attributes
    ----------
    names : pandas.Index
        Such as "item3_d1".
    item : int array (threshold,)
    slope, intercept : array (group, threshold)
        The slope is what a unit of ability adds to the intercept: k times a1 for dk of a partial credit item.
    covariance : array
        Of the reference group's estimates followed by the focal group's.
    """

    def __init__(self, calibration: Calibration) -> None:
        tables = np.array([calibration.est[key].to_numpy() for key in (REFERENCE, FOCAL)])
        present = ~np.isnan(tables[0])
        self.item, step = np.nonzero(present[:, 1:])
        items = calibration.items
        self._multiple = np.where(np.isin(items, calibration.gpcm)[self.item], step + 1, 1)
        self.slope, self.intercept = self._multiple * tables[:, self.item, 0], tables[:, self.item, step + 1]
        self.names = pd.Index([f"{items[j]}_d{k + 1}" for j, k in zip(self.item, step, strict=True)], name="item")
        self.covariance = calibration.joint_cov()
        self._held_equal = self.names.isin(calibration.held_equal)
        intercept_row = np.arange(len(step)) + self.item + 1
        rows = np.stack([intercept_row - step - 1, intercept_row], axis=1)
        self._columns = np.hstack([rows, rows + present.sum()])

    @property
    def gap(self) -> np.ndarray:
        """The focal group's intercept minus the reference group's."""
        return self.intercept[1] - self.intercept[0]

    @property
    def tied(self) -> np.ndarray:
        """Where the model forced the two groups' intercepts to be equal, so that there is nothing to test."""
        return self.fixed | self._held_equal

    @property
    def fixed(self) -> np.ndarray:
        """Where `gap` cannot vary. An anchor's can, if the groups' means were free, and then it measures impact."""
        jacobian = self.jacobian()
        variance = np.diag(sandwich(jacobian, self.covariance))
        return variance <= 1e-9 * (abs(jacobian) @ np.diag(self.covariance))

    def jacobian(self, by_slope: ArrayLike = 0.0, by_gap: float = 1.0) -> csr_array:
        """The derivative of ``by_gap * gap + by_slope[0] * slope[0] + by_slope[1] * slope[1]`` in all estimates."""
        n = len(self.item)
        entries = np.tile([0.0, -by_gap, 0.0, by_gap], (n, 1))
        entries[:, ::2] = (self._multiple * np.broadcast_to(by_slope, (2, n))).T
        return csr_array((entries.ravel(), self._columns.ravel(), 4 * np.arange(n + 1)), (n, len(self.covariance)))


def sandwich(left: csr_array, covariance: np.ndarray, right: csr_array | None = None) -> np.ndarray:
    """``left @ covariance @ right.T``"""
    return ((left if right is None else right) @ (left @ covariance).T).T


def critical_value(alpha: float) -> float:
    return float(-ndtri(alpha / 2))


def wald(estimate: ArrayLike, variance: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standard error, z and two-sided p. An estimate of exactly zero has p = 1 even if it cannot vary."""
    se = np.sqrt(np.maximum(variance, 0.0))
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.where((np.abs(estimate) < 1e-9) & (se < 1e-6), 0.0, np.divide(estimate, se))
    return se, z, 2 * ndtr(-np.abs(z))
