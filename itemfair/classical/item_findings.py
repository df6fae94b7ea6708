"""What in an item analysis deserves a look."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from itemfair.classical.item_statistics import Totals
from itemfair.data.uneven_weights import effective_size
from itemfair.findings import Finding

WEAK, EXTREME, OFTEN_OMITTED, OMISSION_GAP = 0.15, 0.05, 0.1, 0.05


def item_faults(
    totals: Totals, items: pd.DataFrame, options: pd.DataFrame, *, backwards: Collection[str], several_traits: bool
) -> Iterator[Finding]:
    """From the tables of one scale, in which `backwards` are known to be reversed. Each finding names an item."""
    return (finding for finding in _faults(totals, items, options, backwards, several_traits) if finding.items)


def _faults(
    totals: Totals, items: pd.DataFrame, options: pd.DataFrame, backwards: Collection[str], several_traits: bool
) -> Iterator[Finding]:
    everyone, reference = totals.labels[0], totals.grouped.reference
    overall = items[items["group"] == everyone].set_index("item")
    names, r = overall.index, overall["item_rest"]
    effective = overall["people"] * effective_size(totals.weights) / len(totals.weights)
    miskeyed = names.isin(list(totals.data.key)) & (r * np.sqrt(effective) < -2)
    extreme = ~overall["share_of_range"].between(EXTREME, 1 - EXTREME) & (overall["people"] > 0)
    # An adaptive test gives its easiest and hardest items to a handful, whose mean says little.
    if totals.grouped.adaptive:
        extreme &= overall["people"] >= 1 / EXTREME
    # Among several traits, an item's correlation with the whole total means nothing.
    weak = (r < WEAK) & (not several_traits)
    yield Finding("wrong_key", "caution", items=names[miskeyed])
    able = options[options["draws_able"].fillna(False).astype(bool)]
    yield Finding("draws_able", "caution", items=able["item"].unique(), options=_options(able))
    yield Finding("weak_items", items=names[weak & ~names.isin(backwards) & ~miskeyed & ~extreme], limit=WEAK)
    yield Finding("extreme_items", items=names[extreme], limit=EXTREME)
    yield Finding("unanswered_items", items=names[overall["people"] == 0])
    blank = (items["omitted"] + items["unreached"]).to_numpy().reshape(len(names), -1)
    yield Finding("often_omitted", items=names[(blank[:, 0] > OFTEN_OMITTED) & (blank[:, 0] < 1)], limit=OFTEN_OMITTED)

    given = items["people"].to_numpy().reshape(blank.shape).clip(1)
    preferred = options[options["preferred"].fillna(False).astype(bool) & ~options["keyed"].astype(bool)]
    for g, focal in enumerate(totals.grouped.focal, start=2):
        groups, pair = (focal, reference), [g, 1]
        gap = np.abs(blank[:, g] - blank[:, 1])
        share = blank[:, pair].mean(axis=1)
        clear = gap > 3 * np.sqrt(share * (1 - share) * (1 / given[:, pair]).sum(axis=1))
        yield Finding("omissions_differ", items=names[clear & (gap > OMISSION_GAP)], groups=groups, limit=OMISSION_GAP)
        own = preferred[preferred["group"] == focal]
        for side, rows in enumerate([own[own["gap"] > 0], own[own["gap"] < 0]]):
            yield Finding("preferred", items=rows["item"].unique(), groups=groups, side=side, options=_options(rows))


def _options(rows: pd.DataFrame) -> dict[str, list[str]]:
    return {str(item): own.tolist() for item, own in rows.groupby("item", sort=False)["option"]}
