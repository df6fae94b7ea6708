"""Finding the totals and subtotals that a pattern for the items has caught."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_CANDIDATES = 10
_MAX_PARTS = 300
_ROWS = 1000


def totals(scores: NDArray[np.int8], categories: Sequence[Sequence[float]]) -> list[int]:
    """The items that are an exact sum of items with shorter scales, in which a missing answer counts as 0."""
    spans = np.array([scale[-1] - scale[0] for scale in categories])
    sample = scores[:: max(1, len(scores) // _ROWS)]
    found = []
    longest_first = [j for j in np.argsort(-spans, kind="stable").tolist() if len(categories[j]) > 2]
    for j in longest_first[:_CANDIDATES]:
        parts, rows = np.flatnonzero(spans < spans[j]), sample[sample[:, j] >= 0]
        if not 2 <= len(parts) <= _MAX_PARTS or len(rows) < 2 * len(parts) + 20:
            continue
        columns = [np.array([*categories[k], 0.0])[rows[:, k]] for k in (j, *parts)]
        design = np.column_stack([*columns[1:], np.ones(len(rows))])
        weights = np.linalg.lstsq(design.T @ design, design.T @ columns[0], rcond=None)[0]
        if np.allclose(design @ weights, columns[0], atol=1e-4) and np.count_nonzero(abs(weights[:-1]) > 0.4) >= 2:
            found.append(j)
    return sorted(found)
