"""Telling several traits from passages, and dealing the items into scales.

Both are sets of items with a factor of their own, and correlations alone cannot tell them apart. So sets count as
traits only when they are unlike passages: too long, too loosely tied to the rest, two halves of a test, or ratings.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itemfair.selection.pairs import Pairs

_LEAST_SD = 0.55  # two such scales correlate at 0.77
_LEAST_ITEMS = 3
_LONGEST_PASSAGE, _STRONGEST_PASSAGE = 12, 2.2
_LEAST_LONE, _LEAST_LONE_SD = 6, 1.1  # one large, strong set in a test with no other is more often a subtest
_RATING_CATEGORIES = 4
_MOST_CORRELATION = 0.8
_ROUNDS = 6
# Two sets that hold most of a test leave few items to say what the general trait is, unless they go well together.
_MOST_ITEMS, _FAR_APART = 2 / 3, 0.5


def far_apart(sds: Sequence[float]) -> bool:
    """Whether the traits of the two strongest sets, or of a lone set and the rest, hardly correlate."""
    return math.prod(1 + sd**2 for sd in sorted(sds)[-2:]) ** -0.5 < _FAR_APART


def proposed_scales(pairs: Pairs, sets: list[tuple[list[int], float]], n_categories: NDArray) -> list[list[int]]:
    """The positions of the items in each scale, or nothing unless the data plainly hold several traits."""
    n_items = len(n_categories)
    # A few items are a scale beside others of their size, but only a passage beside a long one.
    least = max([_LEAST_ITEMS, *(len(members) / 5 for members, _ in sets)])
    strong = [(members, sd) for members, sd in sets if len(members) >= least and sd >= _LEAST_SD]
    halves = len(sets) == 2 and sum(len(members) for members, _ in sets) >= 0.9 * n_items
    # Of two halves only the correlation is known, so their SDs count together.
    halves = halves and math.prod(1 + sd**2 for _, sd in sets) >= (1 + _LEAST_SD**2) ** 2
    strong = sets if halves else strong
    covered = sum(len(members) for members, _ in strong)
    unlike_passages = (
        any(len(members) > _LONGEST_PASSAGE or (len(members) > 3 and sd > _STRONGEST_PASSAGE) for members, sd in strong)
        or halves
        or (len(strong) == 2 and covered >= _MOST_ITEMS * n_items and far_apart([sd for _, sd in strong]))
        or (len(strong) == 1 and covered >= max(n_items / 4, _LEAST_LONE) and strong[0][1] >= _LEAST_LONE_SD)
        or (np.median(n_categories) >= _RATING_CATEGORIES and covered >= n_items / 3)
    )
    if not unlike_passages:
        return []
    scale = np.full(n_items, len(strong))
    for k, (members, _) in enumerate(strong):
        scale[members] = k
    # The items in no set are a scale too, if they hang together in a way of their own.
    member = scale[:, None] == np.arange(len(strong) + 1)
    if n_items - covered < least or _loadings(pairs, member)[1][-1].max() > _MOST_CORRELATION:
        member = member[:, :-1]
    for _ in range(_ROUNDS):
        member = _loadings(pairs, member)[0].argmax(axis=1)[:, None] == np.arange(member.shape[1])
        correlation = _loadings(pairs, member)[1]
        first, second = np.unravel_index(correlation.argmax(), correlation.shape)
        if correlation[first, second] > _MOST_CORRELATION:
            member[:, first] |= member[:, second]
            member[:, second] = False
        member = member[:, member.sum(axis=0) >= _LEAST_ITEMS]
        if member.shape[1] < 2:
            return []
    scale = np.where(member.any(axis=1), member.argmax(axis=1), _loadings(pairs, member)[0].argmax(axis=1))
    return [np.flatnonzero(scale == k).tolist() for k in range(member.shape[1])]


def _loadings(pairs: Pairs, member: NDArray) -> tuple[NDArray, NDArray]:
    """The size of each item's correlation with each scale's trait, and of the traits' with each other."""
    total, weight = (pairs.precision * pairs.correlation) @ member, pairs.precision @ member
    between = member.T @ total / (member.T @ weight + 1)
    spread = np.sqrt(np.maximum(between.diagonal(), 1e-3))
    correlation = np.abs(between) / np.outer(spread, spread)
    np.fill_diagonal(correlation, 0)
    return np.abs(total) / (weight + 1) / spread, correlation
