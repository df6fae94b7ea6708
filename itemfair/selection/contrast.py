"""How clearly the groups differ. Misfit passes for DIF only as far as they do."""

import numpy as np

from itemfair.models.specification import Specification

_ENOUGH_PEOPLE = 250_000


def contrast_of(spec: Specification) -> float:
    """The clearest difference, in level or spread, between the people that are compared, in standard errors."""
    step = len(spec.rows) // _ENOUGH_PEOPLE + 1
    scores, rows = spec.data.scores[::step], spec.rows[::step]
    seen = (scores >= 0).view(np.int8)
    means = np.maximum(scores, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    level = np.einsum("pi,i", scores * seen, spec.directions) - np.einsum("pi,i", seen, means * spec.directions)
    level /= seen.sum(axis=1)
    columns = np.eye(len(spec.grouped.labels))[spec.row_groups]
    columns = np.hstack([columns, spec.dif_by.values]) if spec.dif_by else columns
    weights = np.ones(len(rows)) if spec.likelihood.weights is None else spec.likelihood.weights[::step]
    sizes = np.bincount(rows, weights, len(columns))
    columns = columns - sizes @ columns / sizes.sum()
    z = [
        np.bincount(rows, weights * each, len(columns)) @ columns / np.sqrt(each.var() * sizes @ columns**2 + 1e-12)
        for each in (level, (level - level.mean()) ** 2)
    ]
    return float(np.hypot(*z).max() * step**0.5)
