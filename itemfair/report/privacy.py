"""Keeping people and their machines out of a page."""

import shlex
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from itemfair.data.groups import Grouped
from itemfair.report.page import Block, Text

# A figure from a handful of people describes those people.
FEWEST = 10
WITHHELD = f"not shown: fewer than {FEWEST} people in one of the two groups answered, and they could be recognised"


def small_cells(grouped: Grouped) -> pd.MultiIndex:
    """The (focal, item) pairs that were compared on too few answers from either group."""
    scores = grouped.data.scores
    answers = np.array([(scores[grouped.codes == g] >= 0).sum(axis=0) for g in range(len(grouped.labels))])
    small = (np.minimum(answers[0], answers[1:]) < FEWEST) & grouped.testable
    return pd.MultiIndex.from_product([grouped.focal, grouped.data.items])[small.ravel()]


def shown_groups(grouped: Grouped) -> list[str]:
    """The focal groups whose own figures may be shown."""
    sizes = grouped.sizes
    return [name for name in grouped.focal if min(sizes[name], sizes[grouped.reference]) >= FEWEST]


def withhold(table: pd.DataFrame, cells: pd.MultiIndex) -> pd.DataFrame:
    """Blank those rows of a table with a row per item and focal group, and say why in `note`."""
    hidden = pd.MultiIndex.from_frame(table[["focal", "item"]]).isin(cells)
    if not hidden.any():
        return table
    kept = table[~hidden].reindex(table.index)
    return kept.assign(item=table["item"], focal=table["focal"], note=kept["note"].mask(hidden, WITHHELD))


def without_folders(command: str | Sequence[str]) -> str:
    """A command line with each absolute path cut to its last part, as folders name people and machines."""
    words = []
    for word in shlex.split(command) if isinstance(command, str) else command:
        option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
        # A Windows path reads both kinds of separator.
        path = PureWindowsPath(value)
        words.append(option + equals + (path.name if path.name and (path.root or value.startswith("~")) else value))
    return shlex.join(words)


def command_blocks(command: str | Sequence[str] | None) -> list[Block]:
    return [Text(without_folders(command), "code")] if command else []
