"""The shape of a group's abilities: skew-normal with mean 0, SD 1 and a given skewness, and so normal at 0."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_ndtr

MOST_SKEW = 0.9  # the family ends at 0.995, in a cliff that no grid resolves


def skew_normal(skew: ArrayLike) -> NDArray[np.float64]:
    """Location, precision and slant on a last axis. The density is ``2 precision phi(u) Phi(slant u)``, where
    ``u = precision (z - location)``.
    """
    location = -np.cbrt(2 * np.asarray(skew, float) / (4 - np.pi))
    precision = 1 / np.hypot(1, location)
    lean = -location * precision * np.sqrt(np.pi / 2)
    return np.stack([location, precision, lean / np.sqrt(1 - lean**2)], axis=-1)


def log_height(z: NDArray, shape: NDArray) -> NDArray:
    """The log density, less a constant, for one row of `skew_normal`."""
    location, precision, slant = shape
    u = precision * (z - location)
    return -(u**2) / 2 + (log_ndtr(slant * u) if slant else 0)


def draw(shapes: NDArray, rng: np.random.Generator) -> NDArray:
    """An ability for each row of `skew_normal`."""
    location, precision, slant = shapes.T
    u = rng.standard_normal(len(shapes))
    if slant.any():
        u = np.where(rng.standard_normal(len(u)) < slant * u, u, -u)
    return location + u / precision
