"""The record of what was left out."""

from dataclasses import dataclass
from typing import Literal

from itemfair.data.names import count, listing


@dataclass(frozen=True)
class Exclusion:
    """People, groups, items, rows or columns that were left out, or the items whose blanks were, and why."""

    kind: Literal["person", "group", "item", "row", "column", "blank"]
    reason: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        if self.kind == "blank":
            return f"Blanks were not scored in {listing(self.names)} where {self.reason}."
        # People are counted and never named, because this sentence goes into reports.
        named = "" if self.kind == "person" or not any(self.names) else f": {listing(self.names)}"
        return f"Left out {count(len(self.names), self.kind)} ({self.reason}){named}."
