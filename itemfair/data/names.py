"""Finding columns by name, turning cells into labels, and listing names in messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import islice

import numpy as np
import pandas as pd

from itemfair.errors import InputError


def label(value: object) -> str:
    """A cell as text: 1.0 is "1", stray spaces go, and an empty cell is ""."""
    if isinstance(value, str):
        return " ".join(value.split())
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def fold(value: object) -> str:
    """A cell's label without regard to case, for matching."""
    return label(value).casefold()


def listing(names: Iterable[object], total: int | None = None) -> str:
    """Quoted names for a message, cut at ten."""
    if total is None:
        names = list(names)
        total = len(names)
    shown = ", ".join(repr(str(name)[:60]) for name in islice(names, 10))
    return f"{shown} and {total - 10:,} more" if total > 10 else shown


def count(n: int, noun: str) -> str:
    """A count with its noun: "1 person", "2,000 people"."""
    return f"{n:,} {noun if n == 1 else 'people' if noun == 'person' else noun + 's'}"


def find(name: object, names: Iterable[object], what: str = "column") -> str:
    """The one of `names` that `name` means, whatever its case, or an error that suggests the nearest."""
    known = [str(each) for each in names]
    if str(name) in known:
        return str(name)
    alike = [each for each in known if fold(each) == fold(name)]
    if len(alike) == 1:
        return alike[0]
    folded = {fold(each): each for each in known}
    near = get_close_matches(fold(name), folded, n=1)
    hint = f" Did you mean {folded[near[0]]!r}?" if near else ""
    choices = f"The {what}s are {listing(known)}." if known else f"There are no {what}s."
    raise InputError(f"There is no {what} {str(name)!r}.{hint} {choices}")


def choose(patterns: str | Sequence[str], names: Iterable[object], what: str = "column") -> list[str]:
    """The names that a name, a glob, or a list of either picks out, in the order asked for."""
    known = [str(each) for each in names]
    present = set(known)
    chosen: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else map(str, patterns):
        matches = [pattern] if pattern in present else [name for name in known if fnmatchcase(name, pattern)]
        matches = matches or [name for name in known if fnmatchcase(fold(name), fold(pattern))]
        chosen += matches or [find(pattern, known, what)]
    return list(dict.fromkeys(chosen))
