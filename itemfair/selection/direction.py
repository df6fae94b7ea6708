"""Which items are reversed, and turning them round."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor

import numpy as np

from itemfair.data.direction import ItemRest
from itemfair.data.names import natural
from itemfair.data.responses import MISSING, Responses
from itemfair.data.scales import Scales

# Turning an item that is merely flat would make its DIF read backwards, so it must be clear and of some size.
_CLEAR, _LEAST_CORRELATION = 2.5, 0.08


@dataclass(frozen=True)
class Direction:
    """Which way the items run.

    Attributes
    ----------
    reversed : tuple of str
        The items that run against most others of their scale.
    tie_broken_by : tuple of str
        For each scale in which as many items run one way as the other, the item whose direction was kept.
    """

    reversed: tuple[str, ...] = ()
    tie_broken_by: tuple[str, ...] = ()


def find_direction(data: Responses, scales: Sequence[Sequence[str]] = ()) -> Direction:
    """Within each scale, or the whole test. In a tie, the first item by name keeps its direction."""
    backwards: set[str] = set()
    tie_broken_by = []
    for part in [data.select(items=list(items)) for items in scales] or [data]:
        rest, items = ItemRest(part.scores), np.array(part.items, dtype=object)
        if not rest.share_a_trait:
            continue
        clear = (np.abs(rest.z) > _CLEAR) & (np.abs(rest.correlation) > _LEAST_CORRELATION)
        along, against = (items[clear & side].tolist() for side in (rest.correlation > 0, rest.correlation < 0))
        if against and len(against) == len(along):
            tie_broken_by.append(first := min(along + against, key=natural))
            against = against if first in along else along
        backwards.update(min(against, along, key=len))
    # A keyed item that runs backwards has a wrong key, and turning it round would not mend that.
    backwards -= data.key.keys()
    return Direction(tuple(item for item in data.items if item in backwards), tuple(tie_broken_by))


def turned(data: Responses, items: Sequence[str]) -> Responses:
    """The same data with these items' scores running the other way, as `reverse` would have read them."""
    if not items:
        return data
    tallies = [dict.fromkeys(map(floor, scale), 1) for scale in data.categories]
    scales, scores, categories = Scales(tallies), data.scores.copy(), list(data.categories)
    for j in map(data.items.index, items):
        low, high = scales.whole(tallies[j])
        ends = low + max(high, categories[j][-1])
        categories[j] = tuple(ends - each for each in reversed(categories[j]))
        scores[:, j] = np.where(scores[:, j] == MISSING, MISSING, len(categories[j]) - 1 - scores[:, j])
    return replace(data, scores=scores, categories=tuple(categories), turned=data.turned ^ frozenset(items))
