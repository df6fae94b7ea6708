"""The part of the selection that every method shares: copies are left out, and reversed items are turned."""

from collections.abc import Mapping, Sequence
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
    """The groups and answers to analyse. `direction` is what was found, whether or not the items were turned.

    If the test is adaptive, its items' correlations mean nothing, so no copies or reversed items are looked for.
    """

    grouped: Grouped
    copies: Mapping[str, tuple[str, ...]]
    direction: Direction


def prepare(
    data: Responses,
    group: Any,
    reference: Any = None,
    *,
    turn: bool = True,
    scales: Sequence[Sequence[str]] = (),
    **splitting: Any,
) -> Prepared:
    """Direction is decided within `scales`, or those that the answers show. `splitting` goes to `split_groups`."""
    check_choice("turn", turn, (False, True))
    grouped = split_groups(data, group, reference, **splitting)
    if grouped.adaptive:
        return Prepared(grouped, {}, Direction())
    if copies := repeats(grouped.data.scores, grouped.data.items):
        grouped = split_groups(data, group, reference, without=reasons_against(copies), **splitting)
    kept = set(grouped.data.items)
    declared = [own for items in scales if (own := [item for item in items if item in kept])]
    direction = find_direction(grouped.data, declared, grouped.codes)
    # Against the total of several traits, an item's direction means nothing.
    if direction.reversed and not declared and (found := find_structure(grouped).scales):
        direction = find_direction(grouped.data, found, grouped.codes)
    if turn and direction.reversed:
        grouped = replace(grouped, data=turned(grouped.data, direction.reversed))
    return Prepared(grouped, copies, direction)


def reasons_against(copies: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    return {item: f"its score follows from {listing(own)}, which would count twice" for item, own in copies.items()}
