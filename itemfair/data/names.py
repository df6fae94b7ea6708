"""Finding columns by name, turning cells into labels, and listing names in messages."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.errors import InputError

# How R, SAS, Stata, databases and spreadsheets write a number that is absent.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", "."})
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that has no stored result
_SPREADSHEET_ERROR = re.compile(r"#[^\W\d][\w/]+[!?]")
# Full-width letters and digits, as Chinese and Japanese keyboards type them, a curly apostrophe, and unseen marks.
_PLAIN: dict[int, str | int] = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN.update({0x2019: "'"} | dict.fromkeys((0x00AD, 0x200B, 0x200E, 0x200F, 0xFEFF), ""))


def label(value: object) -> str:
    """A cell as text: 1.0 is "1", stray spaces go, and an empty cell is ""."""
    if isinstance(value, str):
        return normalize("NFC", " ".join(value.split()))
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def fold(value: object) -> str:
    """A cell's label without regard to case or width, for matching."""
    return label(value).translate(_PLAIN).casefold()


def loose(value: object) -> str:
    """`fold`, and without regard to punctuation at the end: "Female." is "female"."""
    return fold(value).rstrip(" .,;:\N{IDEOGRAPHIC FULL STOP}") or fold(value)


def check_calculated(column: str, values: Iterable[object]) -> None:
    """Refuse a spreadsheet's errors, such as #REF!, which stand where a value was lost."""
    for error in (value.upper() for value in values if isinstance(value, str) and _SPREADSHEET_ERROR.fullmatch(value)):
        if error == UNCALCULATED:
            raise InputError(
                f"Column {column!r} holds formulas with no stored result. Open the workbook in Excel or LibreOffice "
                "and save it again, which works them out."
            )
        raise InputError(
            f"Column {column!r} holds the spreadsheet error {error}. Correct those cells or, if they mean no value, "
            f"pass missing=[{error!r}] (--missing '{error}')."
        )


def natural(text: str) -> list[int | str]:
    """A sort key that ignores case and puts 2 before 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", text.casefold())]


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


def place(index: pd.Index, position: int) -> str:
    """Where a row is, for a message. Messages get shared, so a person goes by number and never by id."""
    if index.name == "item" or (index.name is None and index.dtype.kind in "iu"):
        return f"{index.name or 'row'} {label(index[position])}"
    return f"person number {position + 1:,}"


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


def stem(name: str) -> str | None:
    """What comes before the first digit of a numbered name, or None if it has no digit."""
    numbered = re.match(r"(\D*)\d", name)
    return numbered[1].casefold() if numbered else None


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    """The names that a name, a glob or a range such as "Q1:Q20" picks out."""
    if pattern in names:
        return [pattern]
    ends = [fold(end) for end in pattern.split(":")]
    if len(ends) == 2 and set(ends) <= set(folded := [fold(name) for name in names]):
        return list(names[folded.index(ends[0]) : folded.index(ends[1]) + 1])
    loose = [name for name in names if fnmatchcase(name.casefold(), fold(pattern))]
    exact = {name for name in loose if fnmatchcase(name, pattern)}
    # "S*" takes s3 along with S1 and S2, but not sex.
    stems = {stem(name) for name in exact} - {None}
    return [name for name in loose if name in exact or stem(name) in stems] or loose


def choose(patterns: str | Iterable[object], names: Iterable[object], what: str = "column") -> list[str]:
    """The names that one pattern or several pick out, in the order asked for. Each must match."""
    known = [str(each) for each in names]
    chosen: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else map(label, patterns):
        chosen += matching(pattern, known) or [find(pattern, known, what)]
    return list(dict.fromkeys(chosen))


def common_spellings(
    values: Sequence[object] | pd.Index, codes: NDArray, match: Callable[[object], str] = fold
) -> list[str]:
    """A label for each distinct value. Values that `match` makes equal take the commonest spelling."""
    spelling: dict[str, str] = {}
    for position in np.argsort(-np.bincount(codes[codes >= 0], minlength=len(values)), kind="stable").tolist():
        spelling.setdefault(match(values[position]), label(values[position]))
    return [spelling[match(value)] for value in values]


def text_codes(column: pd.Series) -> tuple[NDArray, pd.Index]:
    """Codes (-1 for an empty cell) and distinct values in order of appearance, with text stripped of stray spaces."""
    codes, values = pd.factorize(column)
    if isinstance(values, pd.CategoricalIndex):
        values = values.astype(values.categories.dtype)
    if values.dtype == object:
        values = pd.Index([label(value) for value in values], dtype="str")
    if pd.api.types.is_string_dtype(values.dtype):
        return stripped(codes, values)
    return codes, values


def stripped(codes: NDArray, values: pd.Index) -> tuple[NDArray, pd.Index]:
    """Codes and distinct texts without stray spaces, and with -1 for empty text."""
    bare = values.str.strip()
    if bare.equals(values) and not (bare == "").any():
        return codes, values
    merged, values = pd.factorize(bare.where(bare != ""))
    return np.append(merged, -1).astype(codes.dtype).take(codes), values


def positions_of(wanted: Any, index: pd.Index, what: str) -> NDArray[np.intp]:
    """The positions that a mask, integer positions or names pick out."""
    values = np.asarray(wanted)
    if values.dtype == bool:
        if values.shape != (len(index),):
            raise InputError(f"The mask has {values.size:,} values for {count(len(index), what)}.")
        return np.flatnonzero(values)
    if not isinstance(wanted, pd.Index) and (values.dtype.kind in "iu" or not values.size):
        return values.astype(np.intp)
    positions = index.get_indexer(values)
    if (positions < 0).any():
        raise InputError(f"There is no {what} {listing(values[positions < 0])}.")
    return positions
