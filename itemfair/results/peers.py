"""What stands in for the reference group on an item that it never saw: the other groups that saw the item."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itemfair.data.groups import Grouped
from itemfair.data.small_groups import FEWEST

_APART = 3.0  # posterior SDs from the median group


def peer_weights(grouped: Grouped, parts: Sequence[NDArray]) -> NDArray:
    """Each focal group's share in what each group is compared with: (group, focal, item), over those items alone.

    `parts` are draws (draw, focal, item) of the anchored curves. Groups count by their answers, unless they stand apart
    from the rest. No group is compared with itself, and one that never saw the item gets the mean of all that count.
    """
    answers = grouped.answers[1:, ~grouped.reference_saw]
    # A comparison with a handful of people says little, and would describe them.
    enough = answers >= FEWEST
    usable = np.where(enough.sum(axis=0) > 1, enough, answers > 0)
    is_itself = np.eye(len(grouped.labels), dtype=bool)[:, 1:, None]
    weights = np.where(_near_the_median(parts, usable) & ~is_itself, answers, 0)
    return weights / weights.sum(axis=1, keepdims=True)


def peer_means(weights: NDArray, values: NDArray) -> NDArray:
    """From values (draw, focal, item, ...), what each group is compared with: (draw, group, item, ...)."""
    return np.einsum("gfi,dfi...->dgi...", weights, values)


def _near_the_median(parts: Sequence[NDArray], usable: NDArray) -> NDArray:
    """(focal, item), and at least the two nearest. In a plain mean, one group's DIF would show in all the others.

    Unlike a pool's, these groups are often three or four, which is too few to learn how far groups usually scatter.
    """
    distance = np.where(usable, 0, np.inf)
    for part in parts:
        mean = part.mean(axis=0)
        median = np.nanmedian(np.where(usable, mean, np.nan), axis=0)
        distance = np.maximum(distance, np.abs(mean - median) / np.maximum(part.std(axis=0), 1e-9))
    return distance <= np.maximum(_APART, np.sort(distance, axis=0)[1])
