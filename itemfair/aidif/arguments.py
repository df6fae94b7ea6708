"""Refusals that several entry points share."""

from collections.abc import Collection
from typing import Any

import numpy as np

from itemfair.data.groups import MIN_LINK
from itemfair.data.names import count, listing
from itemfair.errors import InputError


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha={alpha} is not between 0 and 1. The usual level is 0.05.")


def check_anchor(n_items: int) -> None:
    if n_items < MIN_LINK:
        raise InputError(
            f"Too few items to find an anchor: {count(n_items, 'item')} can be compared, and telling an unfair item "
            f"from a real difference between the groups takes at least {MIN_LINK}. Add the test's other items."
        )


def check_same(first: Collection[str], second: Collection[str], what: str, names: tuple[str, str]) -> None:
    if unmatched := set(first) ^ set(second):
        only = [[each for each in side if each in unmatched] for side in (first, second)]
        found = " ".join(f"Only in {name}: {listing(own)}." for name, own in zip(names, only, strict=True) if own)
        raise InputError(f"The {what} do not match. {found} They are matched by name: rename them or leave them out.")


def as_matrix(given: Any, shape: tuple[int, int], name: str) -> np.ndarray:
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a matrix of numbers: {error}") from error
    if matrix.shape != shape:
        raise InputError(
            f"{name} has shape {matrix.shape}, but must have shape {shape}: a row and a column for each estimate "
            "that is not NaN, item by item (a1, d1, d2, ...)."
        )
    return matrix


def check_covariance(matrix: np.ndarray, name: str, remedy: str = "Check that the fit converged.") -> None:
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} holds NaN or infinite values. {remedy}")
    # Fixed and shared parameters make a true covariance singular, and exported ones are rounded.
    slack = 1e-5 * np.abs(np.diag(matrix)) + 1e-12
    if (np.abs(matrix - matrix.T) > 100 * np.sqrt(np.outer(slack, slack))).any():
        raise InputError(f"{name} is not symmetric. Give both triangles, with rows and columns in one order.")
    try:
        np.linalg.cholesky(matrix + np.diag(slack))
    except np.linalg.LinAlgError:
        lowest = np.linalg.eigvalsh(matrix)[0]
        raise InputError(f"{name} is not positive semi-definite (lowest eigenvalue {lowest:.3g}). {remedy}") from None
