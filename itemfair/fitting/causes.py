"""The likely cause of a run's trouble, found from the data and from the items' slopes, with its remedy."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from itemfair.data.names import listing
from itemfair.models.specification import Specification

_FEW_PEOPLE, _FEW_ANSWERS = 30, 15  # in a group, and from a group to an item
_STEP_SLOPE = 4.0  # in probits: the chance then climbs from 10% to 90% within two thirds of an SD
_MANY_BACKWARDS = 1 / 3  # of the items
_LEAVE_OUT = "Leave them out of items= (--items)"


def likely_cause(spec: Specification, slopes: NDArray) -> str:
    """The first cause that the data show, in a sentence or two. `slopes` (item,) are any fair estimates."""
    return next(_causes(spec, slopes))


def _causes(spec: Specification, slopes: NDArray) -> Iterator[str]:
    """In the order in which they explain one another: among a few people, no trait shows and slopes run away."""
    data, grouped, items = spec.data, spec.grouped, np.array(spec.data.items)
    fewer = "dif='uniform' (--uniform)" if spec.settings.dif == "nonuniform" else "slopes='equal' (--slopes equal)"
    simpler = "" if spec.settings.slopes == "equal" else f", or fit fewer parameters with {fewer}"
    labels, sizes = np.array(grouped.labels), grouped.sizes.to_numpy()

    if (small := (sizes > 0) & (sizes < _FEW_PEOPLE)).any():
        who = f"group {listing(labels[small])}" if grouped.focal else "the sample"
        yield f"There are too few people in {who}. Add people or merge groups{simpler}."
    if data.design and any(each.effective < _FEW_PEOPLE for each in data.design.uneven.values()):
        yield f"A few large weights leave too small an effective sample. Trim the weights{simpler}."

    if not spec.selection.has_trait:
        yield (
            "The items seem to share no trait. Check that items= (--items) names only items, and check the answer "
            "key in key= (--key) and the codes in missing= (--missing)."
        )
    if (steep := np.abs(slopes) > _STEP_SLOPE * spec.settings.unit).any():
        yield (
            f"Some items are nearly step functions, as a copied or derived column is: {listing(items[steep])}. "
            f"{_LEAVE_OUT}, or give all items one slope with slopes='equal' (--slopes equal)."
        )
    if (backwards := spec.directions < 0).mean() >= _MANY_BACKWARDS:
        yield (
            f"{backwards.sum()} of the {len(items)} items run against the others: {listing(items[backwards])}. "
            "Name them in reverse= (--reverse), or correct their key."
        )

    answers = grouped.answers
    if (scarce := ((answers > 0) & (answers < _FEW_ANSWERS)).any(axis=0)).any():
        where = " from some group" if grouped.focal else ""
        yield f"Some items have too few answers{where}: {listing(items[scarce])}. {_LEAVE_OUT}{simpler}."
    if spec.settings.guessing is True:
        yield (
            "Estimating each item's guessing floor takes some thousands of people. Fix the floors, as with "
            "guessing=0.2 (--guessing 0.2)."
        )
    if spec.testlets:
        yield (
            "A set whose items nearly fix each other's scores is hard to fit. Add up its scores into one item, or fit "
            "without the sets by testlets=False (--testlets none)."
        )
    yield f"No cause stands out. Look for faulty items with item_analysis (itemfair items){simpler}."
