"""Which sets of dependent items the model needs.

A one-trait model makes a set's items too steep, by about the set's share of the test times its variance. That turns
into DIF in proportion to how far the groups differ.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itemfair.data.names import count, listing
from itemfair.selection.quick_fits import QuickFit, QuickFits
from itemfair.selection.record import HARMLESS, MATTERS, Choice
from itemfair.selection.structure import ItemSet, Structure
from itemfair.selection.traits import far_apart

_LEAST_BIAS = 0.5  # in standard errors of the groups' difference: about 0.3 of those of an item's DIF
_ALIKE = 2.0  # standard errors
_LONGEST_PASSAGE = 20  # a larger set of items is a trait of its own


def sets_in_words(sets: Sequence[ItemSet]) -> str:
    return f"{count(len(sets), 'set')} ({'; '.join(listing(each.items) for each in sets)})" if sets else "none"


def choose_testlets(structure: Structure, fits: QuickFits) -> tuple[Choice, QuickFit | None]:
    """The decision and, if any set is to be modelled, the quick fit that has those sets."""
    spec = fits.spec

    def left_out(why: str, **evidence: float) -> tuple[Choice, None]:
        return Choice("testlets", sets_in_words(structure.sets), False, why, evidence), None

    if not structure.sets:
        return left_out("")
    sets = _passages(structure, spec.items.n_categories)
    if not sets:
        return left_out("They are traits rather than passages.")
    steepening = max(len(each.items) / len(spec.data.items) * each.sd**2 for each in sets)
    if fits.contrast < _ALIKE or fits.contrast * steepening <= _LEAST_BIAS:
        return left_out(
            "Left out, as the sets are too weak, or the groups too alike, for it to pass for DIF.",
            contrast=round(fits.contrast, 1),
        )

    chosen = every = fits.with_testlets(_named(sets))
    evidence = {"gain": round(every.height - fits.plain.height, 1)}
    if change := fits.change(fits.plain, every):
        evidence |= change.evidence
        if not change.matters:
            return left_out(HARMLESS, **evidence)
        moved = [each for each in sets if change.items[np.isin(spec.data.items, each.items)].max() > 1]
        if 0 < len(moved) < len(sets):
            fewer = fits.with_testlets(_named(moved))
            rest = fits.change(fewer, every)
            chosen = every if rest and rest.matters else fewer
    used = chosen.surface.spec.testlets
    why = MATTERS
    if len(used) < len(structure.sets):
        why = f"Used for {'; '.join(map(listing, used.values()))}, where leaving it out could change a conclusion."
    return Choice("testlets", sets_in_words(structure.sets), True, why, evidence), chosen


def are_traits(structure: Structure, n_categories: NDArray) -> bool:
    """Whether the scales that are proposed cannot be passages. Two related halves of a test may well be either."""
    if not structure.scales:
        return False
    are_ratings = np.median(n_categories) > 3
    return bool(len(structure.scales) > 2 or are_ratings or far_apart([each.sd for each in structure.sets]))


def _passages(structure: Structure, n_categories: NDArray) -> list[ItemSet]:
    if are_traits(structure, n_categories):
        return []
    sets = [each for each in structure.sets if len(each.items) <= _LONGEST_PASSAGE]
    if len(sets) == 2 and sum(len(each.items) for each in sets) == len(n_categories):
        # Two sets that make up the test have one correlation between them, and so one SD.
        return [ItemSet(min(sets, key=lambda each: len(each.items)).items, max(each.sd for each in sets))]
    return sets


def _named(sets: Sequence[ItemSet]) -> dict[str, tuple[str, ...]]:
    return {f"set {number}": each.items for number, each in enumerate(sets, 1)}
