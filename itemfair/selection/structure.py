"""The search for dependent items and several traits."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from itemfair.data.answers import people_needed
from itemfair.data.groups import Grouped
from itemfair.selection.item_sets import dependent_sets
from itemfair.selection.pairs import pairs_of
from itemfair.selection.traits import proposed_scales

_ANSWERS_PER_ITEM, _PER_GROUP = 10_000, 300
_LEAST_ITEMS = 5  # with fewer, a dependent pair cannot be told from the pair that is left


@dataclass(frozen=True)
class ItemSet:
    """Items that share a factor. Item j's ability is ``ability + sd * factor``, in SDs of ability within groups."""

    items: tuple[str, ...]
    sd: float


@dataclass(frozen=True)
class Structure:
    """What the answers show beyond one trait.

    Attributes
    ----------
    sets : tuple of ItemSet
        Disjoint sets of clearly dependent items, whether passages or traits.
    scales : tuple of tuple of str
        If the data plainly hold several traits, every item dealt into two or more scales. Otherwise empty.
    """

    sets: tuple[ItemSet, ...] = ()
    scales: tuple[tuple[str, ...], ...] = ()

    def among(self, items: Collection[str]) -> Structure:
        """What is left of it on these items."""

        def kept(members: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(item for item in members if item in items)

        sets = tuple(ItemSet(own, each.sd) for each in self.sets if len(own := kept(each.items)) > 1)
        scales = tuple(filter(None, map(kept, self.scales)))
        return Structure(sets, scales if len(scales) > 1 else ())


def find_structure(grouped: Grouped) -> Structure:
    """Look for dependent items and several traits, within groups, whatever the order of people and items.

    An adaptive test shows neither: who gets two items depends on their answers, and so does the items' correlation.
    """
    data = grouped.data
    if len(data.items) < _LEAST_ITEMS or grouped.adaptive:
        return Structure()
    by_name = np.argsort(data.items)
    people = _sample(grouped, by_name)
    n_categories = data.n_categories[by_name]
    design = data.design and replace(data.design.select(people), groups=None)
    pairs = pairs_of(data.scores[people].take(by_name, axis=1), grouped.codes[people], n_categories, design)
    sets = dependent_sets(pairs)

    def positions(members: list[int]) -> list[int]:
        return sorted(by_name[members].tolist())

    def names(members: list[int]) -> tuple[str, ...]:
        return tuple(data.items[j] for j in positions(members))

    return Structure(
        tuple(ItemSet(names(members), round(sd, 2)) for members, sd in sorted(sets, key=lambda s: positions(s[0]))),
        tuple(map(names, sorted(proposed_scales(pairs, sets, n_categories), key=positions))),
    )


def _sample(grouped: Grouped, by_name: NDArray) -> NDArray:
    """Evenly spaced people, in an order that depends only on their groups and answers."""
    scores = grouped.data.scores
    wanted = people_needed(scores, max(_ANSWERS_PER_ITEM, _PER_GROUP * len(grouped.labels)))
    if wanted >= len(scores):
        return np.arange(len(scores))
    weights = np.random.default_rng(0).integers(-(2**40), 2**40, len(by_name))[np.argsort(by_name)]
    groups = np.argsort(np.argsort(grouped.labels))[grouped.codes]
    order = np.lexsort((np.einsum("ij,j->i", scores, weights), groups))
    return order[np.linspace(0, len(order) - 1, wanted).astype(int)]
