"""Turning cells into scores."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from math import floor
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.blanks import booklets, check_no_booklets, last_answers
from itemfair.data.cells import NOT_PRESENTED, ItemCells, Token, token, tokens
from itemfair.data.exclusions import Exclusion
from itemfair.data.keys import check_options, read_keys
from itemfair.data.limits import MAX_CATEGORIES
from itemfair.data.names import NO_VALUE, choose, listing, natural
from itemfair.data.scales import Scales, Tally, misplaced_ends, rare, right_or_wrong
from itemfair.errors import InputError

MISSING = -1

Range = tuple[int, int]
Points = dict[Token, float]

_USE_SCORES = "give each value its score with scores= (--scores VALUE=SCORE ...)"


@dataclass(frozen=True)
class Rules:
    """How cells become scores. `Responses.from_wide` describes each field."""

    missing: Any = ()
    wrong: Any = ()
    key: Any = None
    reverse: str | Sequence[str] = ()
    score_range: Range | Mapping[str, Range] | None = None
    scores: Mapping[Any, Any] | None = None
    skip_unreached: bool = False


def score(columns: Iterable[tuple[str, Any]], covariates: pd.DataFrame, rules: Rules) -> dict[str, Any]:
    """The fields of `Responses` that come from the cells, given as pairs of item name and cells."""
    missing, wrong = tokens(rules.missing), tokens(rules.wrong)
    if missing & wrong:
        raise InputError(f"{listing(missing & wrong)} cannot be both missing and wrong. Give each code one rule.")
    codes = missing | wrong | {NOT_PRESENTED}
    items = [ItemCells(name, cells, codes, covariates.index) for name, cells in columns]
    names = [item.name for item in items]
    keys, declared = read_keys(rules.key, names), dict(declared_ranges(rules.score_range, names))
    keyed = [item for item in items if item.name in keys]
    check_options(keyed, keys, codes)
    points = {item.name: {a: float(a in keys[item.name]) for a in item.answers} for item in keyed}
    mapped = _mapped([item for item in items if item.name not in keys], rules.scores, names)
    points |= mapped
    bare = [item for item in items if item.name not in points]
    points |= {item.name: _as_written(item) for item in bare}
    scales = Scales([_tally(item, points[item.name]) for item in items if item.name not in keys])
    stated = frozenset(declared) | frozenset(mapped)
    _check_scores(items, {item.name for item in bare}, points, declared, scales)
    # The -1 of items scored -1 or 1 is no score of any other item.
    seen = {value for name, each in points.items() for value in each.values() if value >= 0 or name in stated}
    lowest = 0 if seen <= {0, 1} else min(seen)

    reverse = set(choose(rules.reverse, names, "item"))
    scores = np.empty((len(items), len(covariates)), dtype=np.int8)
    categories = []
    for item, row in zip(items, scores, strict=True):
        own = points[item.name]
        low, high = declared.get(item.name) or ((0, 1) if item.name in keys else _ends(item, own, scales))
        if item.name in reverse and own:
            ends = low + max(high, *own.values())
            own = {each: ends - value for each, value in own.items()}
        has_own_bottom = item.name in declared or right_or_wrong(set(own.values()), (low, high))
        own = own | dict.fromkeys(wrong & item.given, low if has_own_bottom else lowest)
        categories.append(scale := _scale(item.name, set(own.values()), (low, high)))
        row[:] = item.coded({each: scale.index(value) for each, value in own.items()})

    options = {item.name: sorted(item.answers, key=lambda each: natural(str(each))) for item in keyed}
    choices = np.stack([_choices(item, options.get(item.name)) for item in items]) if keys or wrong else None
    answered = (scores if choices is None else choices) != MISSING
    reached = last_answers(answered)
    unseen: dict[str, list[str]] = {}
    for column, j, people in booklets(answered, covariates) if "" in wrong else ():
        if (scores[j, people] != MISSING).any():
            scores[j, people] = MISSING
            unseen.setdefault(column, []).append(names[j])
    if "" in wrong:
        check_no_booklets(answered, scores != MISSING)
    if rules.skip_unreached:
        for j, row in enumerate(scores):
            row[reached <= j] = MISSING
    return {
        "scores": _by_person(scores),
        "categories": tuple(categories),
        "exclusions": tuple(
            Exclusion("blank", f"nobody with the same {column} answered them", tuple(each))
            for column, each in unseen.items()
        ),
        "choices": None if choices is None else _by_person(choices),
        "options": {item.name: tuple(map(item.spelling, options[item.name])) for item in keyed},
        "key": {item.name: tuple(sorted(map(item.spelling, keys[item.name]))) for item in keyed},
        "declared": stated,
        "turned": frozenset(reverse),
        "reached": reached,
        "positions": np.arange(len(items), dtype=np.int16),
        "missing_codes": frozenset(missing | wrong),
    }


def looks_scored(cells: pd.Series) -> bool:
    """Whether a column could be an item: a few small whole numbers."""
    values = cells.head(1000).dropna().unique()
    found = {token(value) for value in values} - NO_VALUE
    return len(found) > 1 and all(isinstance(each, int) and 0 <= each < MAX_CATEGORIES for each in found)


def _by_person(table: NDArray) -> NDArray:
    """The transpose, copied in pieces that fit the processor's cache."""
    result = np.empty(table.shape[::-1], table.dtype)
    for start in range(0, len(result), 2000):
        result[start : start + 2000] = table[:, start : start + 2000].copy().T
    return result


def _choices(item: ItemCells, options: list[Token] | None) -> NDArray:
    return item.coded({each: k for k, each in enumerate(options)} if options else dict.fromkeys(item.answers, 0))


def _mapped(items: list[ItemCells], scores: Any, names: list[str]) -> dict[str, Points]:
    """The points of the items in which `scores` knows some value."""
    if not scores:
        return {}
    if not isinstance(scores, Mapping):
        raise InputError(f"scores maps each value to its score, such as {{'No': 0, 'Yes': 1}}, and is not {scores!r}.")
    shared = {value: each for value, each in scores.items() if not isinstance(each, Mapping)}
    tables = dict.fromkeys(names, _score_table(shared))
    for pattern, own in scores.items():
        if isinstance(own, Mapping):
            tables |= dict.fromkeys(choose(str(pattern), names, "item"), _score_table(shared | dict(own)))
    mapped = {}
    for item in items:
        table = tables[item.name]
        globs = [(code, each) for code, each in table.items() if isinstance(code, str) and code.strip("?*") != code]
        points = {answer: each for code, each in globs for answer in item.answers if fnmatchcase(str(answer), code)}
        points |= {answer: table[answer] for answer in item.answers if answer in table}
        if points:
            points = {answer: answer for answer in item.answers if answer in table.values()} | points
            if strays := [answer for answer in item.answers if answer not in points]:
                raise item.refuse(strays, "which has no score in scores=", "Otherwise add it to scores= (--scores).")
            mapped[item.name] = points
    return mapped


def _score_table(scores: Mapping[Any, Any]) -> Points:
    for value, points in scores.items():
        if not (isinstance(points, Real) and (2 * float(points)).is_integer()):
            raise InputError(
                f"scores gives {value!r} the score {points!r}, but scores are whole or half points. If it means no "
                f"answer, pass missing=[{value!r}] instead."
            )
    return {token(value): float(points) for value, points in scores.items()}


def _as_written(item: ItemCells) -> Points:
    if strays := [each for each in item.answers if isinstance(each, str)]:
        remedy = f"If the cells are options chosen, give the answer key with key= (--key). Otherwise {_USE_SCORES}."
        raise item.refuse(strays, "which is not a score", remedy)
    if strays := [each for each in item.answers if 2 * each % 1]:
        raise item.refuse(strays, "but scores are whole or half points", f"Otherwise {_USE_SCORES}.")
    return {each: each for each in item.answers}


def _tally(item: ItemCells, points: Points) -> Tally:
    tally: Counter[int] = Counter()
    for each, size in item.answers.items():
        tally[floor(points[each])] += size
    return dict(tally)


def _ends(item: ItemCells, points: Points, scales: Scales) -> tuple[float, float]:
    """The lowest and the highest score that the item could have had."""
    if not points:
        return 0, 1
    values, whole = set(points.values()), scales.whole(_tally(item, points))
    return (min(values), max(values)) if right_or_wrong(values, whole) else whole


def _check_scores(
    items: list[ItemCells], bare: set[str], points: dict[str, Points], declared: dict[str, Range], scales: Scales
) -> None:
    """Hold each item to its declared range. With neither that, a key nor `scores`, look for stray codes."""
    for item in items:
        if item.name in declared:
            low, high = declared[item.name]
            if strays := [each for each, value in points[item.name].items() if not low <= value <= high]:
                problem = f"outside the declared range {low} to {high}"
                raise item.refuse(strays, problem, "Otherwise correct the cell or score_range.")
    judged = [item for item in items if item.name in bare - set(declared) and 0 < len(item.answers) <= MAX_CATEGORIES]
    halves = [(item, found) for item in judged if (found := [each for each in item.answers if each % 1])]
    for item in judged:
        tally = _tally(item, points[item.name])
        odd = [] if len(item.answers) == 2 and scales.is_pair(tally) else scales.strays(tally)
        strays = sorted(each for each in item.answers if floor(each) in odd)
        if len(halves) == 1 and halves[0][0] is item and rare(sum(item.answers[h] for h in halves[0][1]), item.answers):
            strays = strays or halves[0][1]
        if strays:
            rest = ", ".join(str(each) for each in sorted(item.answers) if each not in strays)
            problem = f"but its other scores are {rest}" if rest else "which is no usual score"
            raise item.refuse(strays, problem, _if_real(item, item.name))
    for item, end, neighbour in misplaced_ends(judged):
        problem = f"but by their other answers, people with {end} do not rank beyond people with {neighbour}"
        raise item.refuse([end], problem, _if_real(item, "*" if len(scales.unbroken) == 1 else item.name))


def _if_real(item: ItemCells, pattern: str) -> str:
    low, high = floor(min(item.answers)), -floor(-max(item.answers))
    if low >= 10 or high - low >= MAX_CATEGORIES:
        return f"Otherwise correct the cell, or {_USE_SCORES}, such as '1?=1' '7?=0' for two-digit codes."
    return (
        f"If it is a real score, pass score_range={{{pattern!r}: ({low}, {high})}} "
        f"(--score-range '{pattern}={low}:{high}')."
    )


def _scale(name: str, values: set[float], ends: tuple[float, float]) -> tuple[float, ...]:
    """A right-or-wrong item's two scores, or else all from the lowest to the highest, in half points if any is one."""
    low, high = min(values, default=0), max(values, default=0)
    step = 0.5 if any(value % 1 for value in values) else 1
    if right_or_wrong(values, ends):
        return (int(low), int(high)) if step == 1 else (float(low), float(high))
    if high - low >= MAX_CATEGORIES * step:
        raise InputError(
            f"Column {name!r} runs from {low:g} to {high:g}, and the limit is {MAX_CATEGORIES} categories. If it is "
            "an id, a total or a measurement, leave it out of the items; otherwise merge its scores with scores=."
        )
    return tuple(range(int(low), int(high) + 1) if step == 1 else np.arange(low, high + step, step).tolist())


def declared_ranges(score_range: Any, items: list[str]) -> Iterator[tuple[str, Range]]:
    if score_range is None:
        return
    for pattern, ends in score_range.items() if isinstance(score_range, Mapping) else [("*", score_range)]:
        if not (
            np.shape(ends) == (2,) and all(isinstance(end, int | np.integer) for end in ends) and ends[0] < ends[1]
        ):
            raise InputError(f"A score range is the lowest and the highest score, such as (0, 4), not {ends!r}.")
        yield from ((name, (int(ends[0]), int(ends[1]))) for name in choose(pattern, items, "item"))
