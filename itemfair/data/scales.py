"""Telling an item's score categories from stray codes, when no range was declared.

A tally maps each whole number seen in an item to the number of people who have it.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from math import floor

import numpy as np

from itemfair.data.cells import ItemCells
from itemfair.data.limits import MAX_CATEGORIES

Tally = dict[int, int]

# Survey codes for "refused", "don't know" and "no answer".
_USUAL_CODES = (7, 8, 9)
_TWO_DIGITS = 10  # a scale that starts here is made of codes, such as TIMSS's
# A right answer is seldom worth more, and longer codes such as 77, 98 and 999 lie above it.
_MOST_POINTS = 50
# The ends of a scale are judged on at most this many cells, and refused only at this many standard errors.
_SAMPLE_CELLS, _CLEAR = 500_000, 3


class Scales:
    """The scales that the items of one test use, against which each item's values are judged."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        tallies = [tally for tally in tallies if tally]
        self.n_items = len(tallies)
        self.unbroken = Counter(span(tally) for tally in tallies if len(tally) == _width(tally))
        self.items_with = Counter(value for tally in tallies for value in tally)
        self.mostly_binary = 2 * sum(_nearly_binary(tally) for tally in tallies) > len(tallies)
        # The two scores of right-or-wrong items. A higher score that next to nobody has may be a slip.
        self.pairs = Counter(span(tally) for tally in tallies if len(tally) == 2 and not rare(tally[max(tally)], tally))

    def is_pair(self, tally: Tally) -> bool:
        """Whether an item's only two values are the scores for wrong and right, and neither is a code or a slip."""
        low, high = span(tally)
        if _like_code(low) or _like_code(high):
            return low in (0, -high) and self._most_have((low, high))
        return low < _TWO_DIGITS and (low, high) in self.pairs

    def strays(self, tally: Tally) -> list[int]:
        """The values of one item that may well be codes or slips rather than scores."""
        values = sorted(tally)
        if not values:
            return []
        for pair in filter(self._most_have, self.pairs):
            others = [value for value in values if value not in pair]
            slips = [value for value in others if self.items_with[value] == 1 and rare(tally[value], tally)]
            if len(others) == len(values) - 2 and slips and slips == others:
                return slips
            if not others and len(values) == 1:  # everyone was right, or everyone wrong
                return []
        if values[0] < 0:
            return [value for value in values if value < 0]
        if values[0] >= _TWO_DIGITS:
            return values
        if _nearly_binary(tally) and (self.mostly_binary or self.unbroken[0, 1] >= 2):
            return [value for value in values if value > 1]
        if len(tally) < _width(tally) and not self._gaps_are_unused_categories(tally):
            scores = [value for value in values if not _like_code(value)]
            if len(scores) == 2 < len(values) and scores[0] == 0:
                return [value for value in values if value not in scores]
            _, edge = max((above - below, above) for below, above in pairwise(values))
            high = [value for value in values if value >= edge]
            return high if high[-1] >= _USUAL_CODES[0] or len(high) <= len(values) / 2 else values[: -len(high)]
        for end, rest in ((values[-1], values[:-1]), (values[0], values[1:])):
            alone = len(rest) > 1 and self.items_with[end] == 1 and rare(tally[end], tally)
            if alone and 2 * self.unbroken[rest[0], rest[-1]] > self.n_items:
                return [end]
        return []

    def whole(self, tally: Tally) -> tuple[int, int]:
        """The scale that an item was scored on, even if nobody reached one of its ends."""
        low, high = span(tally)
        if not (len(tally) == 2 and low == 0):
            for (usual_low, usual_high), _ in (self.unbroken | self.pairs).most_common(1):
                if usual_low <= low and high <= usual_high:
                    return usual_low, usual_high
        return low, high

    def _most_have(self, pair: tuple[int, int]) -> bool:
        return 2 * self.pairs[pair] > self.n_items

    def _gaps_are_unused_categories(self, tally: Tally) -> bool:
        low, high = span(tally)
        if len(tally) < 0.6 * _width(tally) or _width(tally) > MAX_CATEGORIES:
            return False
        tops = [other_high for other_low, other_high in self.unbroken if other_low <= low and high <= other_high]
        if high in tops or (tops and high not in _USUAL_CODES):
            return True
        narrow = all(above - below <= 2 for below, above in pairwise(sorted(tally)))
        return narrow and len(tally) >= (4 if high - 1 in tally else 8) and high not in _USUAL_CODES


def right_or_wrong(scores: Collection[float], whole: tuple[float, float]) -> bool:
    """Whether an item that was seen to have these scores can have no others, if its scale has the ends `whole`.

    Two scores from inside a longer scale, such as 3 and 5 of 1 to 5, are those of a rating that few people answered.
    """
    if len(scores) != 2:
        return False
    return min(scores) == 0 or (floor(min(scores)) <= whole[0] and whole[1] <= max(scores))


def misplaced_ends(items: Sequence[ItemCells]) -> Iterator[tuple[ItemCells, float, float]]:
    """An item, a value at one end of its scale that behaves as a code does, and the value next to it.

    People with a scale's top score rank above those with the next one on the other items, and likewise at the bottom.
    People with a code for no answer, such as 0 or 6 beside 1 to 5, are much like anybody.
    """
    wide = [j for j, item in enumerate(items) if len(item.answers) > 2]
    if not wide or len(items) < 3:
        return
    step = 1 + len(items) * len(items[0].positions) // _SAMPLE_CELLS
    values = np.array(
        [np.array([v if v in item.answers else np.nan for v in item.read])[item.positions[::step]] for item in items]
    )
    known = np.isfinite(values)
    centred = np.where(known, values - np.nansum(values, 1, keepdims=True) / known.sum(1, keepdims=True).clip(1), 0)
    total = centred.sum(axis=0)
    found: dict[tuple[float, float], list[tuple[ItemCells, np.ndarray, np.ndarray]]] = {}
    for j in wide:
        own, rest = values[j, known[j]], (total - centred[j])[known[j]]
        if len(own) < 50 or not own.std() * rest.std() or abs(slope := np.corrcoef(own, rest)[0, 1]) < 0.2:
            continue
        rest = np.sign(slope) * (rest - rest.mean()) / rest.std()
        scale = sorted(items[j].answers)
        for outward, end, neighbour in ((-1, *scale[:2]), (1, *scale[:-3:-1])):
            if (own == end).any() and (own == neighbour).any():
                pair = (items[j], outward * rest[own == end], outward * rest[own == neighbour])
                found.setdefault((end, neighbour), []).append(pair)
    for (end, neighbour), pairs in found.items():
        sizes = np.array([(len(outer), len(inner)) for _, outer, inner in pairs])
        weights = 1 / (1 / sizes).sum(axis=1)
        outer, inner = weights @ np.array([(outer.mean(), inner.mean()) for _, outer, inner in pairs]) / weights.sum()
        if outer < inner / 2 and (inner - outer) * np.sqrt(weights.sum()) > _CLEAR:
            yield pairs[0][0], end, neighbour


def span(tally: Tally) -> tuple[int, int]:
    return min(tally), max(tally)


def _like_code(value: int) -> bool:
    return value < 0 or value in _USUAL_CODES or value > _MOST_POINTS


def _width(tally: Tally) -> int:
    return max(tally) - min(tally) + 1


def _nearly_binary(tally: Tally) -> bool:
    beyond = sum(n for value, n in tally.items() if value not in (0, 1))
    return bool(tally.keys() & {0, 1}) and rare(beyond, tally)


def rare(n: int, tally: Mapping[int, int]) -> bool:
    """Up to three people or one in 200, and fewer in a tiny sample."""
    total = sum(tally.values())
    return n <= max(1, min(3, total / 20), total / 200)
