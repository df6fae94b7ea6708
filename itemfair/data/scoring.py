"""Turning cells into scores. Each distinct value of an item is read once, however many people gave it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.limits import MAX_CATEGORIES
from itemfair.data.names import NO_VALUE, choose, count, find, fold, label, listing
from itemfair.data.scales import Scales, Tally
from itemfair.errors import InputError

MISSING = -1
# The cell of an item that a person was never given, which no rule for blanks may score.
NOT_PRESENTED = "\0"

Token = int | float | str
Range = tuple[int, int]

_NUMBER = re.compile(r"[+-]?\d{1,15}([.,]\d*)?(e[+-]?\d{1,2})?")
# As spreadsheets spell them in English, German, French, Spanish, Italian, Portuguese and Dutch.
_TRUTH = dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"), 1)
_TRUTH |= dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), 0)
_MAX_DISTINCT = 10_000


@dataclass(frozen=True)
class Rules:
    """How cells become scores. `Responses.from_wide` describes each field."""

    missing: Any = ()
    wrong: Any = ()
    key: Any = None
    reverse: str | Sequence[str] = ()
    score_range: Range | Mapping[str, Range] | None = None


def token(value: object) -> Token:
    """A cell's meaning: a number however it is spelt, or else its text without regard to case."""
    text = fold(value).replace("\N{MINUS SIGN}", "-")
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


class _Item:
    """One item's cells, as a position in a short list of distinct values."""

    def __init__(self, name: str, cells: Any, missing: set[Token], wrong: set[Token]) -> None:
        codes, values = pd.factorize(cells)
        if len(values) > _MAX_DISTINCT:
            raise InputError(f"Column {name!r} has {len(values):,} different values, so it is no item. Leave it out.")
        self.name = name
        self.spellings = [*map(label, values), ""]  # an empty cell has code -1
        self.codes = codes.astype(np.min_scalar_type(-len(self.spellings)))
        read = [token(text) for text in self.spellings]
        self.read = ["" if each in NO_VALUE and each not in missing | wrong else each for each in read]
        self.sizes = np.roll(np.bincount(codes + 1, minlength=len(read)), -1)
        self.answers: Counter[Any] = Counter()
        for each, size in zip(self.read, self.sizes, strict=True):
            if each != "" and each not in missing and each not in wrong:
                self.answers[each] += int(size)

    def refuse(self, strays: Sequence[Token], persons: pd.Index, problem: str, remedy: str) -> InputError:
        stray = strays[0]
        held = np.array([each == stray for each in self.read])
        first = int(held[self.codes].argmax())
        shown = repr(self.spellings[self.codes[first]][:60]) if isinstance(stray, str) else str(stray)
        others = f" It also holds {listing(strays[1:])}." if len(strays) > 1 else ""
        if first == len(persons) - 1:
            others += " If that last row is a total or a note, remove it."
        return InputError(
            f"Column {self.name!r} holds {shown} in {count(int(self.sizes[held].sum()), 'row')} (first: "
            f"{persons.name or 'row'} {label(persons[first])}), {problem}.{others} If {shown} means no answer, pass "
            f"missing=[{shown}] (--missing {shown}), or wrong=[{shown}] to score it as wrong. {remedy}"
        )


def score(
    columns: Iterable[tuple[str, Any]], persons: pd.Index, rules: Rules
) -> tuple[NDArray[np.int8], tuple[tuple[int, ...], ...]]:
    """Category codes (person, item) and each item's categories, from pairs of item name and cells."""
    missing, wrong = tokens(rules.missing) | {NOT_PRESENTED}, tokens(rules.wrong)
    if missing & wrong:
        raise InputError(f"{listing(missing & wrong)} cannot be both missing and wrong. Give each code one rule.")
    items = [_Item(name, cells, missing, wrong) for name, cells in columns]
    names = [item.name for item in items]
    keys, declared = _keys(rules.key, names), dict(_ranges(rules.score_range, names))
    reverse = set(choose(rules.reverse, names, "item"))
    _check_options([item for item in items if item.name in keys], keys, missing | wrong, persons)
    tallies = {item.name: _tally(item, persons) for item in items if item.name not in keys}
    scales = Scales(list(tallies.values()))
    seen = {value for tally in tallies.values() for value in tally}
    lowest = 0 if keys or seen <= {0, 1} else min(seen)

    scores = np.empty((len(items), len(persons)), dtype=np.int8)
    categories = []
    for item, row in zip(items, scores, strict=True):
        if item.name in keys:
            points, (low, high) = {each: int(each in keys[item.name]) for each in item.answers}, (0, 1)
        else:
            _check_scores(item, declared.get(item.name), scales, persons)
            points = {each: each for each in item.answers}
            low, high = declared.get(item.name) or (scales.whole(tallies[item.name]) if points else (0, 1))
        if item.name in reverse:
            points = {each: low + high - value for each, value in points.items()}
        given = {each for each, size in zip(item.read, item.sizes, strict=True) if size}
        points |= dict.fromkeys(wrong & given, low if item.name in declared else lowest)
        low, high = min(points.values(), default=0), max(points.values(), default=0)
        if high - low >= MAX_CATEGORIES:
            raise InputError(
                f"Column {item.name!r} runs from {low} to {high}, and the limit is {MAX_CATEGORIES} categories. "
                "If it is an id, a total or a measurement, leave it out of the items; otherwise merge its scores."
            )
        lookup = np.array([points[each] - low if each in points else MISSING for each in item.read], dtype=np.int8)
        row[:] = lookup[item.codes]
        categories.append(tuple(range(low, high + 1)))
    return np.ascontiguousarray(scores.T), tuple(categories)


def looks_scored(cells: pd.Series) -> bool:
    """Whether a column could be an item: a few small whole numbers."""
    values = cells.head(1000).dropna().unique()
    found = {token(value) for value in values} - NO_VALUE
    return len(found) > 1 and all(isinstance(each, int) and 0 <= each < MAX_CATEGORIES for each in found)


def _tally(item: _Item, persons: pd.Index) -> Tally:
    for kind, problem, remedy in (
        (str, "which is not a score", "If the cells are the options chosen, give the answer key with key= (--key)."),
        (float, "but scores must be whole numbers", "If half points are real, double that item's scores."),
    ):
        if strays := [each for each in item.answers if isinstance(each, kind)]:
            raise item.refuse(strays, persons, problem, remedy)
    return dict(item.answers)


def _check_scores(item: _Item, declared: Range | None, scales: Scales, persons: pd.Index) -> None:
    values = sorted(item.answers)
    if declared:
        if strays := [value for value in values if not declared[0] <= value <= declared[1]]:
            problem = f"outside the declared range {declared[0]} to {declared[1]}"
            raise item.refuse(strays, persons, problem, "Otherwise correct the cell or score_range.")
    elif len(values) <= MAX_CATEGORIES and (strays := scales.strays(dict(item.answers))):
        rest = [value for value in values if value not in strays]
        problem = f"but its other scores are {', '.join(map(str, rest))}" if rest else "which is negative"
        low, high = values[0], values[-1]
        remedy = "Otherwise correct the cell."
        if high - low < MAX_CATEGORIES:
            remedy = f"If it is a real score, pass score_range={{{item.name!r}: ({low}, {high})}} "
            remedy += f"(--score-range '{item.name}={low}:{high}')."
        raise item.refuse(strays, persons, problem, remedy)


def _check_options(items: list[_Item], keys: dict[str, set[Token]], codes: set[Token], persons: pd.Index) -> None:
    """Where options are letters or digits, they run on from the keys: 9 or X beside them is a code, not a choice."""
    right = set().union(*keys.values())
    if right & codes:
        raise InputError(f"{listing(right & codes)} is both a right answer in the key and a missing or wrong code.")
    if any(len(str(each)) > 1 for each in right):
        return
    seen = {str(each) for item in items for each in item.answers} - {"0"}
    options = {str(each) for each in right}
    while beside := {chr(ord(each) + step) for each in options for step in (-1, 1)} & seen - options:
        options |= beside
    for item in items:
        if strays := [each for each in item.answers if str(each) not in options]:
            problem = f"which is not among the options {listing(sorted(options))}"
            raise item.refuse(strays, persons, problem, "Otherwise check that the key spells options as the file does.")


def _keys(key: Any, items: list[str]) -> dict[str, set[Token]]:
    if key is None:
        return {}
    if not isinstance(key, Mapping | pd.Series):
        if len(key) != len(items):
            raise InputError(f"The key has {count(len(key), 'answer')} for {count(len(items), 'item')}.")
        key = dict(zip(items, key, strict=True))
    # A key may cover a whole item bank. But while some item has no key, an unknown name may be a slip for it.
    known = {fold(item) for item in items}
    used = {name: answer for name, answer in key.items() if fold(name) in known}
    keys = {}
    for name, answer in (used if len(used) == len(items) else dict(key.items())).items():
        keys[find(name, items, "item")] = right = tokens(answer.split("|") if isinstance(answer, str) else answer)
        if not right or "" in right:
            raise InputError(f"The key gives no answer for {name!r}. If it is already scored, leave it out of the key.")
    return keys


def _ranges(score_range: Any, items: list[str]) -> Iterator[tuple[str, Range]]:
    if score_range is None:
        return
    for pattern, ends in score_range.items() if isinstance(score_range, Mapping) else [("*", score_range)]:
        if not (
            np.shape(ends) == (2,) and all(isinstance(end, int | np.integer) for end in ends) and ends[0] < ends[1]
        ):
            raise InputError(f"A score range is the lowest and the highest score, such as (0, 4), not {ends!r}.")
        yield from ((name, (int(ends[0]), int(ends[1]))) for name in choose(pattern, items, "item"))
