"""Finding the people, the items and the answers in a wide or a long frame."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.cells import NOT_PRESENTED
from itemfair.data.exclusions import Exclusion
from itemfair.data.limits import check_size
from itemfair.data.names import choose, common_spellings, count, find, fold, label, listing, stem, text_codes
from itemfair.data.scoring import looks_scored
from itemfair.errors import InputError


@dataclass(frozen=True)
class Layout:
    """Unscored cells item by item, with a row of covariates per person and of features per item."""

    cells: Iterable[tuple[str, Any]]
    covariates: pd.DataFrame
    features: pd.DataFrame
    exclusions: tuple[Exclusion, ...]


def wide(frame: pd.DataFrame, items: str | Sequence[str] | None, person: str | None) -> Layout:
    """Lay out a frame with a row per person."""
    frame = tidy(frame, person)
    person = None if person is None else find(person, frame.columns)
    columns = [name for name in frame.columns if name != person]
    names, exclusions = _infer_items(frame, columns) if items is None else (_pick_items(items, columns), [])
    check_size(len(frame), len(names))
    if person is not None:
        codes, ids = text_codes(frame[person])
        frame, exclusions = _drop_rows(frame, codes < 0, person, exclusions)
        frame = frame.set_axis(ids.take(codes[codes >= 0]).rename(person))
    elif not any(frame.index.names) and not frame.index.is_unique:
        frame = frame.reset_index(drop=True)  # stacked frames, whose row numbers are no ids
    if not (frame.index.is_unique if person is None else len(ids) == len(frame)):
        twice = frame.index[frame.index.duplicated()].unique()
        raise InputError(
            f"Column {frame.index.name!r} has duplicate ids: {listing(map(label, twice[:10]), len(twice))}. Keep one "
            "row for each person. If there is a row for each answer, name the item and response columns instead "
            "(from_long, or --item and --response)."
        )
    covariates = frame.drop(columns=names if person is None else [*names, person])
    features = pd.DataFrame(index=pd.Index(names, name="item"))
    return Layout(((name, frame[name]) for name in names), covariates, features, tuple(exclusions))


def long(frame: pd.DataFrame, person: str, item: str, response: str, items: str | Sequence[str] | None) -> Layout:
    """Lay out a frame with a row per answer."""
    frame = tidy(frame, person, item)
    person, item, response = (find(name, frame.columns) for name in (person, item, response))
    if len({person, item, response}) < 3:
        raise InputError("person, item and response must be three different columns.")
    frame, who, which, ids, names, exclusions = locate(frame, person, item, items)

    answers, distinct = pd.factorize(frame[response])
    cells = np.full((len(names), len(ids)), len(distinct), dtype=np.min_scalar_type(-len(distinct) - 1))
    cells[which, who] = answers
    if np.count_nonzero(cells != len(distinct)) < len(frame):
        first = int(pd.Index(who * len(names) + which).duplicated().argmax())
        raise InputError(
            f"{person} {label(ids[who[first]])} has duplicate rows for {item} {names[which[first]]!r}. Keep one row "
            "for each person and item: choose one attempt or rater, or give each sitting its own id."
        )
    answer = pd.CategoricalDtype(pd.Index([*distinct, NOT_PRESENTED], dtype=object))

    covariates = pd.DataFrame(index=ids.rename(person))
    features = pd.DataFrame(index=pd.Index(names, name="item"))
    for name in frame.columns.drop([person, item, response]):
        codes = _alike(frame[name])
        kept = [_spread(frame[name], codes, owner, table) for owner, table in ((who, covariates), (which, features))]
        if not any(kept):
            exclusions.append(Exclusion("column", "it varies within people and within items", (name,)))
    covariates.attrs = frame.attrs
    columns = ((name, pd.Categorical.from_codes(row, dtype=answer)) for name, row in zip(names, cells, strict=True))
    return Layout(columns, covariates, features, tuple(exclusions))


def locate(
    frame: pd.DataFrame, person: str, item: str, items: str | Sequence[str] | None
) -> tuple[pd.DataFrame, NDArray, NDArray, pd.Index, list[str], list[Exclusion]]:
    """The rows of a long frame that are kept, each one's person and item, their names, and what was left out."""
    exclusions: list[Exclusion] = []
    who, ids = text_codes(frame[person])
    which, values = text_codes(frame[item])
    if items is None:
        check_size(0, len(values))
    spellings = common_spellings(values, which)
    names = list(dict.fromkeys(spellings)) if items is None else choose(items, dict.fromkeys(spellings), "item")
    check_size(len(ids), len(names))
    frame, exclusions = _drop_rows(frame, (who < 0) | (which < 0), f"{person} or no {item}", exclusions)
    if len(frame) < len(who):
        who, which = who[(who >= 0) & (which >= 0)], which[(who >= 0) & (which >= 0)]
    which = pd.Index(names).get_indexer(spellings)[which]
    if (which < 0).any():
        frame, who, which = frame[which >= 0], who[which >= 0], which[which >= 0]
    return frame, who, which, ids, names, exclusions


def per_person(frame: pd.DataFrame, who: NDArray, persons: pd.Index) -> tuple[pd.DataFrame, list[str]]:
    """The columns that hold one value for each person, and the names of the others. `who` is each row's person."""
    table = pd.DataFrame(index=persons)
    varying = [name for name in frame.columns if not _spread(frame[name], _alike(frame[name]), who, table)]
    table.attrs = frame.attrs
    return table, varying


def with_features(known: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Add the columns of an item table to `known`, matching rows by item name."""
    table = tidy(table)
    named = [name for name in table.columns if fold(name) == "item"]
    if named or (pd.api.types.is_integer_dtype(table.index) and not table.index.name):
        table = table.set_index(named[0] if named else table.columns[0])
    exact = set(known.index) <= set(map(label, table.index))
    match = label if exact else fold
    rows = pd.Index([match(name) for name in table.index])
    if not rows.is_unique:
        raise InputError(f"The item table has several rows for {listing(table.index[rows.duplicated()])}. Keep one.")
    positions = rows.get_indexer([match(name) for name in known.index])
    if (positions < 0).any():
        raise InputError(
            f"The item table has no row for {listing(known.index[positions < 0])}. Its items are "
            f"{listing(table.index)}. Give every item a row, named in a column called 'item'."
        )
    added = table.iloc[positions].set_axis(known.index)
    return pd.concat([known.drop(columns=added.columns, errors="ignore"), added], axis=1)


def check_unique(names: Iterable[str]) -> None:
    """Refuse columns that share a name."""
    if twice := [name for name, n in Counter(names).items() if n > 1]:
        raise InputError(f"More than one column is called {listing(twice)}. Give each its own name, in a header row.")


def tidy(frame: pd.DataFrame, *wanted: str | None) -> pd.DataFrame:
    """The frame with text for column names, and with the wanted levels of its index among the columns."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(frame).__name__}. For a file, use read_responses.")
    if frame.empty:
        raise InputError(f"The table is empty: {count(len(frame), 'row')} and {count(frame.shape[1], 'column')}.")
    if levels := [name for name in wanted if name is not None and name in frame.index.names and name not in frame]:
        frame = frame.reset_index(levels)
    names = [label(name) for name in frame.columns]
    check_unique(names)
    return frame.set_axis(names, axis=1)


def _pick_items(items: str | Sequence[str], columns: list[str]) -> list[str]:
    names = choose(items, columns)
    if not names:
        raise InputError("items is empty. Name the item columns, or give a glob such as 'Q*'.")
    spelt_out = {fold(name) for name in ([items] if isinstance(items, str) else items)}
    odd = [name for name in names if stem(name) is None and fold(name) not in spelt_out]
    if odd and len(names) - len(odd) >= max(3, len(odd)) and not any(":" in pattern for pattern in spelt_out):
        numbered = next((name[: len(stem(name) or "")] for name in names if stem(name) is not None), "")
        raise InputError(
            f"The pattern for the items also matches {listing(odd)}, while the other items are numbered. Use "
            f"'{numbered}[0-9]*' for the numbered ones, and add by name any other column that is an item."
        )
    return names


def numbered_families(columns: Iterable[str]) -> dict[str, int]:
    """The size of each family of three or more columns such as Q1, Q2 and Q3."""
    return {family: n for family, n in Counter(map(stem, columns)).items() if family is not None and n >= 3}


def _infer_items(frame: pd.DataFrame, columns: list[str]) -> tuple[list[str], list[Exclusion]]:
    """The one family of numbered columns. Values alone cannot tell a 0/1 item from a 0/1 group."""
    families = list(numbered_families(columns))
    if len(families) != 1:
        raise InputError(
            "Say which columns are the items, with items= (--items): names, a glob such as 'Q*', or a range such as "
            f"'Q1:Q20'. The columns are {listing(columns)}."
        )
    names = [name for name in columns if stem(name) == families[0]]
    doubtful = tuple(name for name in columns if stem(name) != families[0] and looks_scored(frame[name]))
    reason = f"taken for a covariate, since items was not given and it is not numbered like {names[0]}"
    return names, [Exclusion("column", reason, doubtful)] if doubtful else []


def _drop_rows(
    frame: pd.DataFrame, unnamed: NDArray, lacking: str, exclusions: list[Exclusion]
) -> tuple[pd.DataFrame, list[Exclusion]]:
    if not unnamed.any():
        return frame, exclusions
    if unnamed.all():
        raise InputError(f"Every row has no {lacking}. Name a column that is filled in.")
    filled = frame[unnamed].dropna(how="all").index
    lost = [Exclusion("row", f"no {lacking}", tuple(map(label, filled)))] if len(filled) else []
    return frame[~unnamed], [*exclusions, *lost]


def _alike(column: pd.Series) -> NDArray:
    """Codes that are equal where cells differ at most in case or spaces, and -1 for an empty cell."""
    codes, values = text_codes(column)
    if pd.api.types.is_string_dtype(values.dtype):
        codes = np.append(pd.factorize(values.str.lower())[0], -1)[codes]
    return codes


def _spread(column: pd.Series, codes: NDArray, owner: NDArray, table: pd.DataFrame) -> bool:
    """Add the column to `table` if each owner has one value, and say whether that was so."""
    for end in (10_000, len(codes)):  # a column that varies usually shows it early
        filled = np.flatnonzero(codes[:end] >= 0)
        rows, owners = np.full(len(table), len(codes)), owner[filled]
        np.minimum.at(rows, owners, filled)
        if (codes.take(rows, mode="clip")[owners] != codes[filled]).any():
            return False
    table[column.name] = column.array.take(np.where(rows < len(codes), rows, -1), allow_fill=True)
    return True
