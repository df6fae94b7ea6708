"""Finding the row that holds the column names, under whatever titles a file has above it."""

from collections.abc import Sequence
from typing import Any

from itemfair.data.names import label, matching

SEARCH_ROWS = 100


def header_row(rows: Sequence[Sequence[Any]], wanted: Sequence[str]) -> int | None:
    """The first row that names most of the wanted columns and fills the table's width. None if all are empty."""
    filled = [[text for cell in row if (text := label(cell))] for row in rows[:SEARCH_ROWS]]
    width = max(map(len, filled), default=0)
    if not width:
        return None
    # A column of row names may have no heading.
    full = max(min(width, 2), 0.6 * width)

    def merit(row: int) -> tuple[bool, int, int]:
        names = list(dict.fromkeys(filled[row]))
        found = [matching(pattern, names) for pattern in wanted]
        return len(filled[row]) >= full, sum(map(bool, found)), len({name for each in found for name in each})

    return max(range(len(filled)), key=merit)


def holds(row: Sequence[Any], wanted: Sequence[str]) -> bool:
    """Whether a row names every wanted column."""
    names = [label(cell) for cell in row]
    return all(matching(pattern, names) for pattern in wanted)
