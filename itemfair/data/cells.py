"""What an item's cells say. Each distinct value is read once, however many people gave it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.names import NO_VALUE, check_calculated, count, fold, label, listing, place
from itemfair.errors import InputError

# The cell of an item that a person was never given, which no rule for blanks may score.
NOT_PRESENTED = "\0"

Token = int | float | str

_NUMBER = re.compile(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?")
_OUT_OF = re.compile(r"(?:--|(\d+[.,]\d\d)) / \d+")  # Google Forms' "1.00 / 1", and "-- / 1" if not graded
# As spreadsheets spell them in English, German, French, Spanish, Italian, Portuguese and Dutch.
_TRUTH = dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"), 1)
_TRUTH |= dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), 0)
_MAX_DISTINCT = 10_000


def token(value: object) -> Token:
    """A cell's meaning: a number however it is spelt, or else its text without regard to case."""
    text = fold(value).replace("\N{MINUS SIGN}", "-")
    if points := _OUT_OF.fullmatch(text):
        text = points[1] or ""
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        return int(number) if number.is_integer() else number
    return _TRUTH.get(text, text)


def tokens(codes: Any) -> set[Token]:
    """The meanings of one code or of several. The word "blank" stands for an empty cell."""
    if isinstance(codes, Mapping):
        raise InputError("List the codes for no answer in missing=, and the codes that score as wrong in wrong=.")
    several = isinstance(codes, Iterable) and not isinstance(codes, str)
    found = {token(code) for code in (codes if several else () if codes is None else [codes])}
    return {"" if code == "blank" else code for code in found}


class ItemCells:
    """One item's cells, as positions in a short list of distinct values.

    `answers` counts the people who gave each value that is neither empty nor one of the `codes` for no answer.
    """

    def __init__(self, name: str, cells: Any, codes: set[Token], persons: pd.Index) -> None:
        if isinstance(cells.dtype, pd.CategoricalDtype) and len(cells.dtype.categories) <= _MAX_DISTINCT:
            positions, values = pd.Categorical(cells).codes, cells.dtype.categories
        else:
            positions, values = pd.factorize(cells)
        if len(values) > _MAX_DISTINCT:
            raise InputError(f"Column {name!r} has {len(values):,} different values, so it is no item. Leave it out.")
        self.name, self.persons = name, persons
        self.spellings = [*map(label, values), ""]  # an empty cell has position -1
        self.positions = positions.astype(np.min_scalar_type(-len(self.spellings) - 1), copy=False)
        read = [token(text) for text in self.spellings]
        self.read = ["" if each in NO_VALUE and each not in codes else each for each in read]
        if len(read) <= 8:  # for so few values, comparing bytes is quicker than bincount
            self.sizes = np.array([np.count_nonzero(self.positions == k) for k in (*range(len(values)), -1)])
        else:
            self.sizes = np.roll(np.bincount(self.positions + 1, minlength=len(read)), -1)
        self.given = {each for each, size in zip(self.read, self.sizes, strict=True) if size}
        self.answers: Counter[Any] = Counter()
        for each, size in zip(self.read, self.sizes, strict=True):
            if size and each != "" and each not in codes:
                self.answers[each] += int(size)
        check_calculated(name, self.answers)

    def coded(self, codes: Mapping[Token, int]) -> NDArray:
        """Each person's code, and -1 for a value that has none."""
        dtype = np.min_scalar_type(-1 - max(codes.values(), default=0))
        lookup = np.array([codes.get(each, -1) for each in self.read], dtype=dtype)
        unchanged = np.array_equal(lookup, [*range(len(lookup) - 1), -1])
        return self.positions if unchanged else lookup.take(self.positions)

    def spelling(self, value: Token) -> str:
        """A value as most people wrote it."""
        if not isinstance(value, str):
            return str(value)
        written = [k for k, each in enumerate(self.read) if each == value]
        return self.spellings[max(written, key=self.sizes.__getitem__)] if written else value.upper()

    def refuse(self, strays: Sequence[Token], problem: str, remedy: str) -> InputError:
        """The error for values that cannot be scored as they stand."""
        stray = strays[0]
        held = self.coded({stray: 0}) == 0
        first = int(held.argmax())
        shown = repr(self.spelling(stray)[:60]) if isinstance(stray, str) else str(stray)
        flag = f"={shown}" if str(stray).startswith("-") else f" {shown}"  # or it would be taken for an option
        others = f" It also holds {listing(map(self.spelling, strays[1:]))}." if len(strays) > 1 else ""
        if first == len(self.persons) - 1:
            others += " If that last row is a total or a note, remove it."
        return InputError(
            f"Column {self.name!r} holds {shown} in {count(int(held.sum()), 'row')} (first: "
            f"{place(self.persons, first)}), {problem}.{others} If {shown} means no "
            f"answer, pass missing=[{shown}] (--missing{flag}), or wrong=[{shown}] to score it as wrong. {remedy}"
        )
