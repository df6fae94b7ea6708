"""Adjustment of p-values for multiple tests."""

import numpy as np
from numpy.typing import ArrayLike

from itemfair.errors import InputError

METHODS = ("holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none")


def p_adjust(p: ArrayLike, method: str = "BH") -> np.ndarray:
    """Adjust p-values as R's ``p.adjust`` does.

    Parameters
    ----------
    p
        The p-values of one family of tests, in any shape. NaN stays NaN and is not counted as a test.
    method
        "BH" (also called "fdr") and "BY" control the false discovery rate. "holm", "hochberg", "hommel" and
        "bonferroni" control the chance of any false flag. "none" changes nothing.
    """
    if method not in METHODS:
        raise InputError(f"Unknown p-value adjustment {method!r}. Choose one of {', '.join(METHODS)}.")
    adjusted = np.array(p, dtype=float, order="C")
    flat = adjusted.reshape(-1)
    if (outside := flat[(flat < 0) | (flat > 1)]).size:
        raise InputError(f"A p-value lies between 0 and 1, but {outside[0]:g} was given.")
    ascending = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    flat[ascending] = np.minimum(_adjust_ascending(flat[ascending], method), 1.0)
    return adjusted


def _adjust_ascending(p: np.ndarray, method: str) -> np.ndarray:
    n = len(p)
    rank = np.arange(1, n + 1)
    match method:
        case "bonferroni":
            return n * p
        case "holm":
            return np.maximum.accumulate(rank[::-1] * p)
        case "hochberg":
            return _step_up(rank[::-1] * p)
        case "BH" | "fdr":
            return _step_up(n / rank * p)
        case "BY":
            return _step_up(np.sum(1 / rank) * n / rank * p)
        case "hommel":
            return _hommel(p)
    return p


def _step_up(scaled: np.ndarray) -> np.ndarray:
    return np.minimum.accumulate(scaled[::-1])[::-1]


def _hommel(p: np.ndarray) -> np.ndarray:
    # Closed testing with Simes' test: of the sets of one size that hold a hypothesis, the hardest to reject
    # joins it to the largest p-values.
    adjusted = p.copy()
    for size in range(2, len(p) + 1):
        simes = np.min(size * p[-size:] / np.arange(1, size + 1))
        adjusted = np.maximum(adjusted, np.minimum(size * p, simes))
    return adjusted
