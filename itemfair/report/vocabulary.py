"""The reader's own words for the trait, the groups and the items."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from unicodedata import bidirectional

from itemfair.data.groups import OTHERS, POOL
from itemfair.data.labels import JOIN
from itemfair.data.names import find, fold, label, listing
from itemfair.data.questionnaires import is_questionnaire
from itemfair.data.responses import Responses
from itemfair.errors import InputError

_TEXT_COLUMNS = ("text", "item_text", "item text", "wording", "stem")
_LONGEST_QUOTE = 70
_TURNED = "[reversed]"


@dataclass(frozen=True)
class Words:
    """Only an ability has items that are hard or that favour a group. Any other trait gets neutral words."""

    trait: str = "ability"
    labels: Mapping[str, str] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Responses,
        groups: tuple[str, ...] = (),
        *,
        trait: str | None = None,
        labels: Mapping[Any, str] | None = None,
        item_text: str | None = None,
    ) -> Words:
        """The words for these data and groups. The options are those of `Fit.report`."""
        if not isinstance(labels, Mapping | None):
            raise InputError(f"labels={labels!r} must map each group's code to its label, as in {{0: 'Under 65'}}.")
        given = {fold(code): label(text) for code, text in (labels or {}).items()}
        named = {
            group: given.get(fold(group)) or JOIN.join(given.get(fold(part)) or part for part in group.split(JOIN))
            for group in groups
        }
        if given and not given.keys() & {fold(part) for group in groups for part in (group, *group.split(JOIN))}:
            raise InputError(f"labels names {listing(given)}, but the groups are {listing(groups)}. Use their codes.")
        if len(set(named.values())) < len(named):
            raise InputError(f"Two groups would share a label: {listing(named.values())}. Give each its own.")
        columns = {fold(column): column for column in data.features}
        column = next((columns[name] for name in _TEXT_COLUMNS if name in columns), None)
        column = column if item_text is None else find(item_text, data.features.columns, "item feature")
        texts = {} if column is None else dict(zip(data.items, map(label, data.features[column]), strict=True))
        # An item's text stands beside it in every table and plot, and so can say which way its figures read.
        texts |= {item: f"{_TURNED} {texts.get(item, '')}".rstrip() for item in data.items if item in data.turned}
        return cls(label(trait) or ("trait level" if is_questionnaire(data) else "ability"), named, texts)

    def pick(self, for_tests: str, neutral: str) -> str:
        return for_tests if "ability" in self.trait.lower().split() else neutral

    def group(self, name: str) -> str:
        return self.labels.get(name, name)

    def in_plots(self, name: str) -> str:
        """A label that can stand alone, which a bare code cannot."""
        return f"group {self.group(name)}" if self.group(name).isdecimal() else self.group(name)

    def called(self, label: str) -> str:
        return label if label in (POOL, OTHERS) else f"group {label}"

    def marked(self, name: str) -> str:
        """An item's name, which says so if the item was turned."""
        return f"{name} {_TURNED}" if self.texts.get(name, "").startswith(_TURNED) else name

    def item(self, name: str) -> str:
        """An item's name, with the start of its text."""
        name, text = self.marked(name), self.texts.get(name, "").removeprefix(_TURNED).lstrip()
        return f"{name} (“{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}”)" if text else name

    def favour(self, group: str, n: int = 1) -> str:
        """What `n` items do for a group."""
        forms = ("favours", "is scored higher in") if n == 1 else ("favour", "are scored higher in")
        return f"{self.pick(*forms)} {self.called(group)}"

    easiness = property(lambda self: self.pick("easiness", "endorsement"))
    easier = property(lambda self: self.pick("easier", "scored higher"))
    harder = property(lambda self: self.pick("harder", "scored lower"))
    favours = property(lambda self: self.pick("favours", "higher for"), doc="For the head of a column or an axis.")
    noun = property(lambda self: "the trait" if self.trait == "trait level" else self.trait)
    axis = property(lambda self: self.trait[:1].upper() + self.trait[1:])


def isolated(name: str) -> str:
    """A right-to-left name between marks that stop it from reordering the names and figures around it."""
    if name.isascii() or not any(bidirectional(letter) in ("R", "AL") for letter in name):
        return name
    return f"\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}"
