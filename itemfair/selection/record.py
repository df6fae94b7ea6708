"""The record of a selection: what was found in the answers, what the model uses, and why."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from itemfair.selection.direction import Direction
from itemfair.selection.structure import ItemSet, Structure

MATTERS = "Used, as leaving it out could change a conclusion."
HARMLESS = "Left out, as it moves no item's gap and no impact by an amount that matters."


@dataclass(frozen=True)
class Choice:
    """The decision on one feature. `found` and `why` are in words, and `evidence` holds the figures behind them."""

    feature: str
    found: str
    used: bool
    why: str
    evidence: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Selection:
    """What the answers ask of the model. It is saved with a fit, and ``selection=`` repeats the model from it.

    Attributes
    ----------
    choices : tuple of Choice
        For copies, direction, scales, testlets, guessing, skew and random_responders: `feature`, what was `found`,
        whether it is `used`, `why`, and the `evidence`.
    copies : mapping of item to tuple of str
        The items left out, each with those that its score follows from.
    direction : Direction
        The items found to be `reversed`, and `tie_broken_by`, the items that settled a tie.
    backwards : tuple of str
        The items that, as analysed, run against most others: they have a wrong key, measure another trait, or were
        not to be turned.
    has_trait : bool
        Whether there are enough people, and the items go together enough, to show a trait.
    structure : Structure
        The `sets` of dependent items, used or not, and the `scales` that are proposed.
    settled : mapping
        The value of each option that was "auto".
    doubt : mapping, optional
        A selection that suits the data about as well: its `features`, and by how much it `moves` the impact.

    Examples
    --------
    >>> model = fair.DIFModel(fair.datasets.verbal_aggression(), group="gender", reference="F")
    >>> model.selection.to_frame().set_index("feature").loc["guessing", "found"]
    'none'
    """

    choices: tuple[Choice, ...] = ()
    copies: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    direction: Direction = field(default_factory=Direction)
    backwards: tuple[str, ...] = ()
    has_trait: bool = True
    structure: Structure = field(default_factory=Structure)
    settled: Mapping[str, Any] = field(default_factory=dict)
    doubt: Mapping[str, Any] | None = None

    @property
    def added(self) -> tuple[str, ...]:
        """The options among testlets, guessing, skew and random_responders that the data switched on."""
        return tuple(name for name, value in self.settled.items() if value and name != "dif")

    @property
    def turned(self) -> tuple[str, ...]:
        """The items that were turned round."""
        used = any(each.used for each in self.choices if each.feature == "direction")
        return self.direction.reversed if used else ()

    def to_frame(self) -> pd.DataFrame:
        """A row per feature. Columns: feature, found, used, why, and the evidence."""
        rows = [{name: getattr(each, name) for name in ("feature", "found", "used", "why")} for each in self.choices]
        return pd.DataFrame([row | dict(each.evidence) for row, each in zip(rows, self.choices, strict=True)])

    def to_dict(self) -> dict[str, Any]:
        """In the types that JSON holds."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Selection:
        """The inverse of `to_dict`."""
        sets = tuple(ItemSet(tuple(each["items"]), each["sd"]) for each in saved["structure"]["sets"])
        settled = dict(saved["settled"])
        if settled.get("testlets"):
            settled["testlets"] = _tuples(settled["testlets"])
        return cls(
            choices=tuple(Choice(**each) for each in saved["choices"]),
            copies=_tuples(saved["copies"]),
            direction=Direction(**_tuples(saved["direction"])),
            backwards=tuple(saved["backwards"]),
            has_trait=saved["has_trait"],
            structure=Structure(sets, tuple(map(tuple, saved["structure"]["scales"]))),
            settled=settled,
            doubt=saved["doubt"],
        )

    def __repr__(self) -> str:
        lines = [f"  {each.feature}: {each.found}. {each.why}".rstrip() for each in self.choices]
        return "\n".join(["Selection:", *lines])


def _tuples(lists: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    return {name: tuple(each) for name, each in lists.items()}
