"""Which items are reversed, and turning them round."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import floor

import numpy as np
from numpy.typing import NDArray

from itemfair.data.direction import ItemRest
from itemfair.data.names import natural
from itemfair.data.responses import MISSING, Responses
from itemfair.data.scales import Scales
from itemfair.findings import Finding

# Turning an item that is merely flat would make its DIF read backwards, so it must be clear and of some size.
_CLEAR, _LEAST_CORRELATION = 2.5, 0.08

# For the note in an item's row of a table.
READS_TURNED = "reversed: a high score here is a low one in the file"
LEFT_BACKWARDS = "it runs against most items, and was left as it was scored"
TIE = "as many items run against it as with it, and its direction was taken as the scale's"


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

    def findings(self, *, turned: bool) -> Iterator[Finding]:
        if turned and self.reversed:
            yield Finding("turned_items", "caution", items=self.reversed)
        if self.tie_broken_by:
            yield Finding("direction_tie", "caution", items=self.tie_broken_by)


def find_direction(data: Responses, scales: Sequence[Sequence[str]] = (), groups: NDArray | None = None) -> Direction:
    """Within each scale, or the whole test. In a tie, the first item by name keeps its direction.

    `groups` holds each person's group, as a code.
    """
    backwards: set[str] = set()
    tie_broken_by = []
    for part in [data.select(items=list(items)) for items in scales] or [data]:
        rest, items = ItemRest(part.scores), np.array(part.items, dtype=object)
        if not rest.share_a_trait():
            continue
        signs = _clear_signs(rest)
        if groups is not None and (signs < 0).any():
            signs[_disputed(part.scores, groups, signs)] = 0
        along, against = (items[side].tolist() for side in (signs > 0, signs < 0))
        if against and len(against) == len(along):
            tie_broken_by.append(first := min(along + against, key=natural))
            against = against if first in along else along
        backwards.update(min(against, along, key=len))
    # A keyed item that runs backwards has a wrong key, and turning it round would not mend that.
    backwards -= data.key.keys()
    return Direction(tuple(item for item in data.items if item in backwards), tuple(tie_broken_by))


def _clear_signs(rest: ItemRest) -> NDArray:
    """Each item's sign, or 0 if it is not clear."""
    clear = (np.abs(rest.z) > _CLEAR) & (np.abs(rest.correlation) > _LEAST_CORRELATION)
    return np.where(clear, np.sign(rest.correlation), 0)


def _disputed(scores: NDArray, groups: NDArray, signs: NDArray) -> NDArray:
    """The items that run the other way in at least half of the groups in which they are clear.

    Such an item is miskeyed in some groups. To turn it because those are the larger would put the blame on the others.
    """
    agreement = []
    for group in np.unique(groups):
        own = _clear_signs(ItemRest(scores[groups == group], signs)) * signs
        agreement.append(own if own.sum() >= 0 else -own)  # in a tie, a group's own total may point either way
    agreeing, opposed = (np.count_nonzero(np.array(agreement) == side, axis=0) for side in (1, -1))
    return (opposed > 0) & (opposed >= agreeing)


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
