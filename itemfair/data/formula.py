"""Design matrices from formulas such as "mode + btype * situ". No part of a formula is ever run as code.

formulaic would pass each factor to Python, so it is given only stand-in names, and the columns they stand for.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd
from formulaic import Formula, model_matrix
from formulaic.errors import FormulaicError
from numpy.typing import NDArray

from itemfair.data.names import (
    NO_VALUE,
    check_calculated,
    common_spellings,
    count,
    find,
    fold,
    label,
    listing,
    natural,
    place,
    text_codes,
)
from itemfair.errors import InputError

MAX_TERMS = 200
_MAX_PRODUCTS = 7  # each * doubles the number of terms

_FUNCTIONS: dict[str, Callable[[NDArray], NDArray]] = {"log": np.log, "sqrt": np.sqrt, "square": np.square}
_TRANSFORMS = ("C", "center", "centre", "scale", *_FUNCTIONS)
_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_FACTOR = re.compile(
    rf"(?P<transform>{'|'.join(_TRANSFORMS)})\(\s*(?P<inner>{_NAME})\s*\)|(?P<name>{_NAME})(?P<call>\s*\()?"
)


@dataclass(frozen=True)
class _Factor:
    """One column of the frame, as a number (perhaps transformed) or as levels with the baseline first."""

    name: str
    column: str
    transform: str | None = None
    levels: tuple[str, ...] | None = None
    centre: float = 0.0
    scale: float = 1.0

    def values(self, frame: pd.DataFrame) -> NDArray | pd.Categorical:
        cells = _column(frame, self.column)
        if self.levels is None:
            return (_numbers(cells, self.transform) - self.centre) / self.scale
        codes, values = text_codes(cells)
        positions = pd.Index([fold(level) for level in self.levels]).get_indexer([fold(value) for value in values])
        if (positions < 0).any():
            raise InputError(
                f"Column {self.column!r} holds {listing(map(label, values[positions < 0]))}, which the model was not "
                f"fitted with. Its levels are {listing(self.levels)}."
            )
        return pd.Categorical.from_codes(positions[codes], range(len(self.levels)))


@dataclass(frozen=True, eq=False)
class Design:
    """A design matrix with no intercept column, the name of each of its terms, and the frame columns it reads."""

    matrix: NDArray[np.float64]
    terms: tuple[str, ...]
    columns: tuple[str, ...]
    _formula: str
    _factors: dict[str, _Factor]

    def apply(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        """The matrix for new rows, with the levels, centres and scales of the original frame."""
        return _build(frame, self._formula, self._factors)[0]


def design(frame: pd.DataFrame, formula: str) -> Design:
    """Build the design matrix of a formula.

    Parameters
    ----------
    frame : pandas.DataFrame
    formula : str
        Column names (in back quotes if they hold spaces or signs), joined by ``+``, ``:``, ``*``, ``-`` and
        brackets, or wrapped in one of C, centre, scale, log, sqrt and square. An intercept is implied and gets no
        column, so "1" gives an empty matrix. A text column has treatment contrasts, with terms named like "mode[do]".
        Its baseline is the first category of a Categorical, and otherwise the first level in sorted order.
    """
    plain, factors = _parse(frame, formula)
    matrix, names = _build(frame, plain, factors)
    _check_rank(matrix, names)
    return Design(matrix, names, tuple(dict.fromkeys(each.column for each in factors.values())), plain, factors)


def columns_of(frame: pd.DataFrame, formula: str) -> list[str]:
    """The columns that a formula names."""
    names = [match["inner"] or match["name"] for match in _FACTOR.finditer(str(formula)) if not match["call"]]
    return [find(name.strip("`"), frame.columns) for name in names]


def _parse(frame: pd.DataFrame, formula: str) -> tuple[str, dict[str, _Factor]]:
    if not isinstance(formula, str):
        raise InputError(f"A formula is text such as 'mode + btype', not {formula!r}.")
    advice = (
        "Join column names with +, : or *, put a name with spaces or signs in `back quotes`, and wrap a column in "
        f"at most one of {', '.join(_TRANSFORMS)}. The intercept is always there."
    )
    found: dict[tuple[str, str | None], int] = {}

    def stand_in(match: re.Match[str]) -> str:
        if match["call"]:
            raise InputError(f"The formula {formula!r} cannot use {match['name']}(...) in that way. {advice}")
        name = (match["inner"] or match["name"]).strip("`")
        return f" x{found.setdefault((name, match['transform']), len(found))} "

    # formulaic sees only stand-in names and operators.
    plain = _FACTOR.sub(stand_in, formula.strip().removeprefix("~"))
    unread = InputError(f"The formula {formula!r} cannot be read. {advice}")
    if not re.fullmatch(r"( x\d+ |[\s+:*()1-])+", plain) or re.search(r"\*\s*\*|\d\s*\(", plain):
        raise unread
    if any(
        part.count("*") + part.count(":") > _MAX_PRODUCTS for part in ([plain] if "(" in plain else plain.split("+"))
    ):
        raise InputError(f"The formula {formula!r} has too many interactions: the limit is {MAX_TERMS} terms.")
    try:
        terms = [[factor.expr for factor in term.factors] for term in Formula(plain)]
    except FormulaicError, RecursionError:
        raise unread from None
    if ["1"] not in terms:
        raise unread
    factors = {f"x{number}": _learn(frame, name, transform) for (name, transform), number in found.items()}
    if any(name not in factors for term in terms if term != ["1"] for name in term):
        raise unread
    contrasts = {name: len(each.levels) - 1 for name, each in factors.items() if each.levels}
    if sum(prod(contrasts.get(name, 1) for name in term) for term in terms) - 1 > MAX_TERMS:
        raise InputError(f"The formula {formula!r} has more than {MAX_TERMS} terms, which is the limit. Merge levels.")
    return plain, factors


def _learn(frame: pd.DataFrame, name: str, transform: str | None) -> _Factor:
    cells = _column(frame, name)
    column = str(cells.name)
    codes, values = text_codes(cells)
    if len(values) < 2:
        raise InputError(f"Column {column!r} has only one value, so it explains nothing. Leave it out of the formula.")
    if transform == "C" or (transform is None and cells.dtype.kind not in "iuf"):
        if len(values) > MAX_TERMS:
            raise InputError(f"Column {column!r} has {len(values):,} levels, and the limit is {MAX_TERMS} terms.")
        if transform is None and not isinstance(cells.dtype, pd.CategoricalDtype):
            _check_not_numbers(column, [label(value) for value in values])
        spellings = dict(zip(map(fold, values), common_spellings(values, codes), strict=True))
        if isinstance(cells.dtype, pd.CategoricalDtype):
            order = [fold(each) for each in cells.cat.categories if fold(each) in spellings]
        elif cells.dtype.kind in "iuf":
            order = [fold(each) for each in values.sort_values()]
        else:
            order = sorted(spellings, key=natural)
        return _Factor(column, column, levels=tuple(spellings[each] for each in dict.fromkeys(order)))
    numbers = _numbers(cells, transform)
    centre = float(numbers.mean()) if transform in ("center", "centre", "scale") else 0.0
    scale = float(numbers.std(ddof=1)) if transform == "scale" else 1.0
    return _Factor(f"{transform}({column})" if transform else column, column, transform, None, centre, scale)


def _check_not_numbers(column: str, labels: list[str]) -> None:
    """One slip in a column of numbers must not turn it into dozens of levels."""
    check_calculated(column, labels)
    words = [text for text in labels if not re.fullmatch(r"[+-]?[\d.,' ]*\d[.,]? ?%?", text)]
    marked = [text for text in labels if text not in words and not text.isdecimal()]
    only_numbers = len(labels) - len(words) > 1 and all(fold(text) in NO_VALUE for text in words)
    if (only_numbers and (marked or words)) or (len(labels) > 5 and len(words) <= len(labels) / 5):
        found = (
            f"numbers, but also {listing(words)}"
            if words
            else f"numbers stored as text, such as {(marked or labels)[0]!r}"
        )
        raise InputError(
            f"Column {column!r} holds {found}. Make each cell a plain number, with no thousands separator or unit, or "
            f"write C({column}) to treat the values as levels."
        )


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    cells = frame.rename(columns=str)[find(name, frame.columns)]
    absent = text_codes(cells)[0] < 0
    if absent.any():
        raise InputError(
            f"Column {cells.name!r} is missing in {count(int(absent.sum()), 'row')} (first: "
            f"{place(frame.index, int(absent.argmax()))}). Fill them in, leave those rows out, "
            "or leave the column out of the formula."
        )
    return cells


def _numbers(cells: pd.Series, transform: str | None) -> NDArray:
    if cells.dtype.kind not in "iufb":
        raise InputError(f"Column {cells.name!r} must hold numbers, but holds {listing(cells.unique()[:3])}.")
    values = cells.to_numpy(dtype=float)
    with np.errstate(all="ignore"):
        result = _FUNCTIONS[transform](values) if transform in _FUNCTIONS else values
    if not np.isfinite(result).all():
        bad = label(values[~np.isfinite(result)][0])
        raise InputError(f"Column {cells.name!r} holds {bad}, which has no finite {transform or 'value'}. Recode it.")
    return result


def _build(frame: pd.DataFrame, plain: str, factors: dict[str, _Factor]) -> tuple[NDArray, tuple[str, ...]]:
    def named(match: re.Match[str]) -> str:
        factor = factors[match[1]]
        return f"{factor.name}[{factor.levels[int(match[2])]}]" if factor.levels else factor.name

    columns = pd.DataFrame({name: each.values(frame) for name, each in factors.items()}, index=range(len(frame)))
    built = model_matrix(plain, columns, context={})
    # Within an interaction the last factor varies fastest, as saved fits have it.
    order = [name for term in built.model_spec.structure[1:] for name in sorted(term.columns, key=natural)]
    return built[order].to_numpy(float), tuple(re.sub(r"(x\d+)(?:\[\D*(\d+)\])?", named, name) for name in order)


def _check_rank(matrix: NDArray, names: tuple[str, ...]) -> None:
    if not names:
        return
    if len(names) >= len(matrix):
        raise InputError(
            f"The formula has {len(names)} terms and an intercept for {count(len(matrix), 'row')}. Drop some."
        )
    if constant := [name for name, spread in zip(names, np.ptp(matrix, axis=0), strict=True) if spread == 0]:
        raise InputError(f"No row differs on {listing(constant)}. Drop that interaction, or merge levels.")
    centred = matrix - matrix.mean(axis=0)
    triangle = np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r")
    for k in np.flatnonzero(np.abs(triangle.diagonal()) < 1e-7)[:1]:
        weights = np.linalg.solve(triangle[:k, :k], triangle[:k, k])
        others = [name for name, weight in zip(names, weights, strict=False) if abs(weight) > 1e-6]
        raise InputError(
            f"The term {names[k]!r} is collinear with {listing(others)} and the intercept, so their effects cannot "
            "be told apart. Drop one of them, or write an interaction with * in place of :."
        )
