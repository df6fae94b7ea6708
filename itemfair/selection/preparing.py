"""The part of the selection that every method shares: copies are left out, and reversed items are turned."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from itemfair.checks import check_choice
from itemfair.data.groups import Grouped, split_groups
from itemfair.data.names import listing
from itemfair.data.responses import Responses
from itemfair.selection.copies import repeats
from itemfair.selection.direction import Direction, find_direction, turned
from itemfair.selection.structure import find_structure


@dataclass(frozen=True, eq=False)
class Prepared:
    """The groups and answers to analyse. `direction` is what was found, whether or not the items were turned."""

    grouped: Grouped
    copies: Mapping[str, tuple[str, ...]]
    direction: Direction


def prepare(data: Responses, group: Any, reference: Any = None, *, turn: bool = True, **splitting: Any) -> Prepared:
    """`splitting` holds further options of `split_groups`."""
    check_choice("turn", turn, (False, True))
    grouped = split_groups(data, group, reference, **splitting)
    if copies := repeats(grouped.data.scores, grouped.data.items):
        grouped = split_groups(data, group, reference, without=reasons_against(copies), **splitting)
    direction = find_direction(grouped.data)
    # Against the total of several traits, an item's direction means nothing.
    if direction.reversed and (scales := find_structure(grouped).scales):
        direction = find_direction(grouped.data, scales)
    if turn:
        grouped = replace(grouped, data=turned(grouped.data, direction.reversed))
    return Prepared(grouped, copies, direction)


def reasons_against(copies: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    return {item: f"its score follows from {listing(own)}, which would count twice" for item, own in copies.items()}
