"""The sets of items that belong together, whether the model has them or they were only found."""

from dataclasses import dataclass
from itertools import count

from itemfair.models.specification import Specification


@dataclass(frozen=True)
class NamedSet:
    """`unmodelled_sd` is the SD of a factor that the items share and the model leaves out, in SDs of ability."""

    name: str
    items: tuple[str, ...]
    unmodelled_sd: float = 0.0


def item_sets(spec: Specification) -> list[NamedSet]:
    """The testlets, then what is left of each set that was found. Where scales are proposed, those are no sets."""
    sets = [NamedSet(name, items) for name, items in spec.testlets.items()]
    modelled = {item for each in sets for item in each.items}
    names = (name for number in count(1) if (name := f"set {number}") not in spec.testlets)
    structure = spec.selection.structure
    for found in () if structure.scales else structure.sets:
        items = tuple(item for item in found.items if item not in modelled)
        if len(items) > 1:
            sets.append(NamedSet(next(names), items, found.sd))
    return sets
