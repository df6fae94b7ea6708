"""Reading a person column as labels: which spellings are one group, and which cells say that there is no value."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.cells import Token, token
from itemfair.data.limits import MAX_GROUPS
from itemfair.data.names import NO_VALUE, check_calculated, common_spellings, fold, label, listing, loose, natural
from itemfair.errors import InputError

JOIN = " / "


def crossed(
    covariates: pd.DataFrame, columns: Sequence[str], missing_codes: Collection[Token] = (), keep: Collection[str] = ()
) -> tuple[NDArray, list[str], tuple[str, ...]]:
    """Each person's group (-1 for none), the labels of the combinations that occur, and notes on their reading.

    The labels in `keep` are groups even if they look like no value.
    """
    codes = np.zeros(len(covariates), dtype=np.int64)
    combinations: list[tuple[str, ...]] = [()]
    notes: list[str] = []
    for column in columns:
        own, levels, merged = _levels(covariates[column], _with_labels(covariates, column, missing_codes), keep)
        notes += merged
        known = (codes >= 0) & (own >= 0)
        pairs = codes[known] * len(levels) + own[known]
        occurring = np.flatnonzero(np.bincount(pairs))
        _check_count(len(occurring), JOIN.join(columns))
        combinations = [(*combinations[pair // len(levels)], levels[pair % len(levels)]) for pair in occurring]
        codes[known], codes[~known] = np.searchsorted(occurring, pairs), -1
    return codes, [JOIN.join(parts) or "all" for parts in combinations], tuple(notes)


def lacking(column: pd.Series, missing_codes: Collection[Token]) -> NDArray[np.bool_]:
    """Which people have no value in a column."""
    codes, values = pd.factorize(column)
    if values.dtype.kind in "iuf":
        return (codes < 0) | column.isin(_apart(values.to_numpy(dtype=float), missing_codes)).to_numpy()
    labels = [label(value) for value in values]
    absent = _no_values(str(column.name), list(dict.fromkeys(labels)), missing_codes, ())
    return np.array([*(each in absent for each in labels), True])[codes]


def _with_labels(covariates: pd.DataFrame, column: str, missing_codes: Collection[Token]) -> set[Token]:
    """A column of an SPSS or Stata file goes by its labels, so the label of a missing code is one too."""
    labels = {token(code): text for code, text in covariates.attrs.get("value_labels", {}).get(column, {}).items()}
    numbers = np.array([code for code in labels if not isinstance(code, str)], dtype=float)
    return {*missing_codes, *(token(labels[code]) for code in _apart(numbers, missing_codes) if code in labels)}


def _levels(
    column: pd.Series, missing_codes: Collection[Token], keep: Collection[str]
) -> tuple[NDArray, list[str], list[str]]:
    """Codes and labels of one column. The spellings of one label take the commonest."""
    codes, values = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    if len(values) > 20 * MAX_GROUPS:  # too many to be spellings of a few groups
        _check_count(len(values), str(column.name))
    read = common_spellings(values, codes, loose)
    absent = _no_values(str(column.name), list(dict.fromkeys(read)), missing_codes, keep)
    levels = [level for level in dict.fromkeys(read) if level not in absent]
    if not isinstance(column.dtype, pd.CategoricalDtype):
        levels.sort(key=natural)
    merged = dict.fromkeys(
        f"In {column.name}, {label(value)!r} was read as {'no value' if level in absent else repr(level)}."
        for value, level in zip(values, read, strict=True)
        if label(value) and (label(value) != level or level in absent)
    )
    lookup = np.array([*(-1 if level in absent else levels.index(level) for level in read), -1])
    return lookup[codes], levels, list(merged)


def _no_values(name: str, labels: list[str], missing_codes: Collection[Token], keep: Collection[str]) -> set[str]:
    """The labels that say "no value": the usual spellings, and the answers' missing codes where they fit no label."""
    read = {each: token(each) for each in labels if fold(each) not in keep}
    check_calculated(name, (value for value in read.values() if value not in missing_codes))
    absent = {each for each, value in read.items() if value in NO_VALUE}
    others = [each for each in labels if each not in absent]
    if "NA" in absent and "na" not in missing_codes and all(re.fullmatch("[A-Z]{2}", each) for each in others):
        raise InputError(
            f"Column {name!r} holds 'NA' among {listing(others)}, so it may be a real label, such as Namibia. If it "
            "means no value, pass missing=['NA'] (--missing NA). Otherwise make it the reference, or respell it."
        )
    numbers = [value for each in others if not isinstance(value := token(each), str)]
    apart: set[Token] = {*_apart(np.array(numbers, dtype=float), missing_codes)}
    # A single letter, such as M or N, is as likely to be a group as a code.
    apart |= {code for code in missing_codes if isinstance(code, str) and not re.fullmatch(r"\w", code)}
    coded = {each for each in others if read.get(each) in apart}
    return absent | coded if len(others) - len(coded) >= 2 else absent


def _apart(numbers: NDArray, missing_codes: Collection[Token]) -> list[float]:
    """The numeric codes that lie clear of a column's other numbers: 9 beside 1 and 2, but not beside grade 8."""
    codes = [code for code in missing_codes if not isinstance(code, str)]
    rest = numbers[~np.isin(numbers, codes)]
    return [code for code in codes if not len(rest) or not rest.min() - 1 <= code <= rest.max() + 1]


def _check_count(n_groups: int, name: str) -> None:
    if n_groups > MAX_GROUPS:
        raise InputError(
            f"{name!r} has {n_groups:,} different values, and the limit is {MAX_GROUPS} groups. "
            "If it is an id or a measurement, name another column as the group; otherwise merge small groups."
        )
