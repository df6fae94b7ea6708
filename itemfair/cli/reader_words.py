"""Options for the words that a report uses."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from itemfair.errors import InputError


@Parameter(name="*", group="The report's words")
@dataclass(frozen=True, kw_only=True)
class WordOptions:
    """What the readers call the trait, the groups and the items.

    Parameters
    ----------
    trait
        What is measured, such as anxiety. Unless it is an ability, no item is called hard or said to favour a group.
    labels
        Names for the groups' codes, such as --labels '0=Under 65' '1=65 and over'.
    item_text
        The column of --features that holds each item's wording, if it is not called text.
    """

    trait: str | None = None
    labels: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None
    item_text: str | None = None

    def arguments(self) -> dict[str, Any]:
        """Keyword arguments of `Fit.report`."""
        if bare := [each for each in self.labels or () if "=" not in each]:
            raise InputError(f"--labels has {bare[0]!r}. Give a code and its label, as in '0=Under 65'.")
        return vars(self) | {"labels": dict(each.split("=", 1) for each in self.labels or ())}
