"""Reading columns of scores that need not be whole, and refusing what cannot be on one scale."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.cells import Token, token
from itemfair.data.names import NO_VALUE, common_spellings, count, label, loose, text_codes
from itemfair.data.scoring import Range
from itemfair.errors import InputError

# Past this share of scores outside the other scorer's range, the two are taken to be on different scales.
RARE = 0.05
_DECLARE = "declare the scale with score_range= (--score-range LOW:HIGH)"


def numbers(column: pd.Series, missing: Collection[Token], scores: Mapping[Any, float] | None) -> NDArray[np.float64]:
    """A column's scores, with NaN for an empty cell or a `missing` code."""
    meanings: dict[Token, Any] = {token(value): points for value, points in (scores or {}).items()}
    meanings |= dict.fromkeys([*NO_VALUE, *missing], np.nan)
    if column.dtype.kind in "iufb":
        written = column.to_numpy(dtype=float, na_value=np.nan)
        values = written.copy()
        for code, points in meanings.items():
            if not isinstance(code, str):
                values[written == code] = points
        bad = np.isinf(values)
    else:
        codes, distinct = text_codes(column)
        read = [meanings.get(each, each) for each in map(token, distinct)]
        bad = np.array([*(isinstance(each, str) for each in read), False])[codes]
        values = np.array([*(np.nan if isinstance(each, str) else each for each in read), np.nan], dtype=float)[codes]
    if bad.any():
        shown = repr(label(column.iloc[bad.argmax()])[:60])
        raise InputError(
            f"Column {column.name!r} holds something that is not a score in {count(int(bad.sum()), 'row')} (first: "
            f"{shown}, in row {bad.argmax() + 1:,}). If it means no score, pass missing=[{shown}] (--missing {shown}). "
            "If it is a grade, give each its score with scores= (--scores VALUE=SCORE ...)."
        )
    return values


def control_codes(table: pd.DataFrame) -> NDArray[np.int32]:
    """A code for each combination of the columns' values. An empty cell is a value like any other."""
    combined = np.zeros(len(table), dtype=np.int64)
    for name, column in table.items():
        codes, values = text_codes(column)
        if len(values) > max(len(table) / 4, 20):
            raise InputError(
                f"The control {name!r} has {len(values):,} different values in {count(len(table), 'row')}. Controls "
                "are categories, such as the prompt: sort a measurement into bands first."
            )
        same = pd.factorize(np.array(common_spellings(values, codes, loose)))[0]
        combined = pd.factorize(combined * (len(values) + 1) + np.append(same + 1, 0)[codes])[0]
    return combined.astype(np.int32)


def check_scales(
    tables: Mapping[str, NDArray], human: str, ai: Sequence[str], items: Sequence[str], declared: Mapping[str, Range]
) -> None:
    """Refuse an empty column, a stray code, and a scorer on another scale. `tables` are (person, item), by column."""
    for name in (human, *ai):
        if np.isnan(tables[name]).all():
            raise InputError(f"Column {name!r} holds no scores. Check the column's name and the missing codes.")
    for j, item in enumerate(items):
        given = {name: own for name, table in tables.items() if (own := table[:, j][~np.isnan(table[:, j])]).size}
        where = f" for item {item!r}" if len(items) > 1 else ""
        for name, scores in given.items():
            if item in declared:
                low, high = declared[item]
                # A scorer that predicts by regression overshoots the ends of the scale a little.
                slack = 0.5 * (high - low) if name in ai and (scores % 0.5).any() else 0
                strays = scores[(scores < low - slack) | (scores > high + slack)]
                problem, remedy = f"outside the declared range {low} to {high}", "Otherwise correct it or score_range"
            else:
                strays, problem = _apart(scores), "apart from its other scores"
                remedy = f"If it is a real score, {_DECLARE}"
            if strays.size:
                shown = label(strays[0])
                raise InputError(
                    f"Column {name!r} holds {shown}{where} in {count(int((scores == strays[0]).sum()), 'row')}, "
                    f"{problem}. If it means no score, pass missing=[{shown}] (--missing={shown}). {remedy}."
                )
        if human in given and item not in declared:
            for name, scores in given.items():
                check_one_scale(given[human], scores, (repr(human), repr(name)), where)


def _apart(scores: NDArray) -> NDArray:
    """Values that look like codes: a lone negative number, 7, 8 or 9 after a gap, or a few past a wide gap."""
    values = np.unique(scores)
    if len(values) < 3:
        return values[:0]
    if values[0] < 0 <= values[1] and values[0] % 1 == 0 and values[-1] > 1:
        return values[:1]
    gaps = np.diff(values)
    if values[-1] in (7, 8, 9) and gaps[-1] >= 2 > gaps[:-1].max() and not (values % 0.5).any():
        return values[-1:]
    for edge in np.flatnonzero(gaps > 2 * gaps.min())[::-1] + 1 if len(values) < 200 else [gaps.argmax() + 1]:
        strays, rest = sorted([values[edge:], values[:edge]], key=len)
        if len(rest) > 1 and gaps[edge - 1] > np.ptp(rest) / 2 and not (strays % 1).any():
            return strays
    return values[:0]


def check_one_scale(human: NDArray, other: NDArray, names: tuple[str, str], where: str) -> None:
    """Refuse scores that often lie outside the human scores' range, or that span under half of it.

    A scorer that merely avoids the ends of the scale, as AI scorers do, passes.
    """
    low, high = human.min(), human.max()
    slack = 0.125 * (high - low) if (other % 0.5).any() else 0
    beyond = np.mean((other < low - slack) | (other > high + slack)) > RARE
    narrow = 0 < np.ptp(other) <= (high - low) / 2 and np.mean((human < other.min()) | (human > other.max())) > 0.5
    binary = (other.min(), other.max()) == (0, 1) and np.mean(human > 1) > RARE
    if low < high and min(len(human), len(other)) >= 20 and (beyond or narrow or binary):
        raise InputError(
            f"The score ranges differ{where}: {names[0]} runs from {low:g} to {high:g}, and {names[1]} from "
            f"{other.min():g} to {other.max():g}. Put both on one scale. If they are on one, {_DECLARE}."
        )
