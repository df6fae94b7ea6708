"""Reading the user's division of the items into named sets, such as passages or scales."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from itemfair.data.names import choose, find, listing, text_codes
from itemfair.data.responses import Responses
from itemfair.errors import InputError

type ItemSets = str | Mapping[str, str | Sequence[str]]


def named_sets(given: ItemSets, data: Responses, option: str) -> dict[str, tuple[str, ...]]:
    """Each set's items, in the data's order. No item is in two, and some may be in none.

    `given` maps each name to items (names, globs or ranges), or is the name of an item feature.
    """
    if isinstance(given, str):
        codes, values = text_codes(data.features[find(given, data.features.columns, "item feature")])
        return {str(name): tuple(np.array(data.items)[codes == k].tolist()) for k, name in enumerate(values)}
    if not isinstance(given, Mapping) or not given:
        raise InputError(
            f"{option}= takes a name and the items for each, such as {{'A': 'A*', 'B': ['Q1', 'Q2']}}, "
            f"or the name of an item feature, not {given!r}."
        )
    chosen = {str(name): set(choose(items, data.items, "item")) for name, items in given.items()}
    times = Counter(item for items in chosen.values() for item in items)
    if shared := [item for item in data.items if times[item] > 1]:
        raise InputError(f"{option}= names {listing(shared)} more than once. Put each item in only one of them.")
    return {name: tuple(item for item in data.items if item in items) for name, items in chosen.items()}


def named_scales(given: ItemSets, data: Responses, least: int) -> dict[str, tuple[str, ...]]:
    """Sets that hold every item, with at least `least` in each."""
    scales = named_sets(given, data, "scales")
    placed = {item for items in scales.values() for item in items}
    if spare := [item for item in data.items if item not in placed]:
        raise InputError(f"No scale has {listing(spare)}. Put each item in a scale, or leave it out of items=.")
    if short := [name for name, items in scales.items() if len(items) < least]:
        raise InputError(f"A scale needs at least {least} items, which {listing(short)} lacks. Merge it with another.")
    return scales


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each scale's table, one below another, with a first column `scale`."""
    return pd.concat(tables, names=["scale"]).reset_index("scale").reset_index(drop=True)
