"""From a score file, with perhaps an answer key and an item table beside it, to Responses."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from itemfair.data.cells import Token, token, tokens
from itemfair.data.frames import numbered_families, with_features
from itemfair.data.io.exports import quiz_scores, split_answer_strings
from itemfair.data.io.source import Cells
from itemfair.data.io.tables import as_text, read_cells, read_table, typed
from itemfair.data.limits import check_size
from itemfair.data.names import find, fold, label, listing, matching
from itemfair.data.responses import Responses
from itemfair.data.scoring import Range
from itemfair.data.survey_columns import Columns
from itemfair.errors import InputError

__all__ = ["read_responses", "read_table"]

_KEY_HEADINGS = ("key", "answer", "correct")
_NO_ANSWER = re.compile(
    r"\b((don'?t|do not|can'?t|cannot) (know|say)|refused?|no (answer|response)|prefer not|missing|omitted|skipped"
    r"|not (answered|applicable|administered|reached|stated))\b|^(dk|n/?a)$"
)


def read_responses(
    path: str | os.PathLike[str],
    *,
    items: str | Sequence[str] | None = None,
    person: str | None = None,
    item: str | None = None,
    response: str | None = None,
    missing: Any = (),
    wrong: Any = (),
    key: Mapping[str, Any] | Sequence[Any] | os.PathLike[str] | None = None,
    reverse: str | Sequence[str] = (),
    score_range: Range | Mapping[str, Range] | None = None,
    scores: Mapping[Any, Any] | None = None,
    skip_unreached: bool = False,
    features: pd.DataFrame | str | os.PathLike[str] | None = None,
    weights: str | None = None,
    cluster: Columns = None,
    strata: Columns = None,
    replicates: Columns = None,
    header: Sequence[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Responses:
    """Read answers from a text, Excel, SPSS, Stata, SAS, R or Parquet file, wide or long.

    Ids are kept as text. Without `person`, people are numbered from 1. If `items` names one column of strings such as
    0110 or BADC, each character is an item.

    Parameters
    ----------
    path : str or Path
    items, person, missing, wrong, reverse, score_range, scores, skip_unreached
        As in `Responses.from_wide`.
    item, response : str, optional
        For a long file, with a row per answer: the columns that hold the item's name and the answer.
    key : path, mapping or list, optional
        The right answers. A file has the columns `item` and `key`, or one row of answers under the item names.
    features : path or pandas.DataFrame, optional
        A table with a row per item and a column `item`.
    weights, cluster, strata, replicates : optional
        The columns of a survey design, as in `Responses.with_design`.
    header : list of str, optional
        The names of the columns, for a file that has none.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1, or a data frame in an R file.
    encoding : str, optional
        Needed only for text that is not UTF-8, UTF-16 or Windows-1252.

    Examples
    --------
    >>> fair.read_responses("answers.xlsx", items="Q*", key="key.csv", missing=[99])  # doctest: +SKIP
    """
    is_long = item is not None or response is not None
    if is_long and None in (person, item, response):
        raise InputError("A long file needs all three of person, item and response (--person, --item, --response).")
    patterns = [] if items is None else [items] if isinstance(items, str) else [label(name) for name in items]
    answers = [str(response)] if is_long else patterns
    codes = tokens(missing) | tokens(wrong)
    headings: list[str] = []

    def check(n_rows: int, names: list[str]) -> None:
        headings[:] = names
        if not is_long:
            picked = {name for pattern in patterns for name in matching(pattern, names)}
            check_size(n_rows, len(picked) if patterns else max(numbered_families(names).values(), default=0))

    def arrange(cells: Cells) -> Cells:
        nonlocal items
        if is_long:
            return cells
        asks_for_scores = any("[score]" in fold(pattern) for pattern in patterns)
        cells = cells if asks_for_scores else quiz_scores(cells, keyed=key is not None)
        split = split_answer_strings(cells, patterns)
        items = [name for name in split.names if name not in cells.names] or items
        return split

    def keep_codes(name: str) -> Collection[Token]:
        is_answer = any(name in matching(each, headings) for each in answers or ["*[0-9]*"])
        return codes if codes and is_answer else ()

    wanted = [name for name in (person, item, *answers) if name is not None]
    frame = read_cells(
        path,
        columns=wanted,
        sheet=sheet,
        encoding=encoding,
        header=header,
        arrange=arrange,
        check_size=check,
        keep_codes=keep_codes,
    )
    options: dict[str, Any] = {"items": items, "person": person, "missing": missing, "wrong": wrong}
    options |= {"key": _key(key), "reverse": reverse, "score_range": score_range}
    options |= {"scores": scores, "skip_unreached": skip_unreached}
    if is_long:
        item = find(item, frame.columns)
        if names := frame.attrs.get("value_labels", {}).get(item):
            frame[item] = frame[item].map(lambda code: names.get(label(code), label(code)))
        data = Responses.from_long(frame, item=item, response=str(response), **options)
    else:
        data = Responses.from_wide(frame, **options)

    undeclared = [name for name in data.items if name not in data.declared]
    _check_labels(frame, [find(response, frame.columns)] if is_long and undeclared else undeclared, codes)

    persons = data.persons if person is None else as_text(data.persons)
    data.features.attrs = frame.attrs
    known = typed(data.features, labelled=True)
    if features is not None:
        table = features if isinstance(features, pd.DataFrame) else _item_table(features)
        known = with_features(known, table)
    covariates = typed(data.covariates.set_axis(persons), labelled=True)
    data = replace(data, persons=persons, covariates=covariates, features=known)
    return data.with_design(weights=weights, cluster=cluster, strata=strata, replicates=replicates)


def _check_labels(frame: pd.DataFrame, columns: Sequence[str], codes: Collection[Token]) -> None:
    """Refuse a code that an SPSS or Stata file labels as no answer, but does not declare missing."""
    for name in columns:
        for code, text in frame.attrs.get("value_labels", {}).get(name, {}).items():
            if _NO_ANSWER.search(fold(text)) and token(code) not in codes and code in map(label, frame[name].unique()):
                raise InputError(
                    f"Column {name!r} holds {code}, which is labelled {text!r}. If that means no answer, pass "
                    f"missing=[{code}] (--missing={code}), or wrong=[{code}] to score it as wrong. If it is a real "
                    "score, give the scale with score_range= (--score-range LOW:HIGH)."
                )


def _item_table(path: str | os.PathLike[str]) -> pd.DataFrame:
    cells = read_cells(path, columns=["item"])
    return typed(cells, text=[name for name in cells if fold(name) == "item"], labelled=True)


def _key(key: Any) -> Any:
    """The key itself, if it was given as the path of a file. Plain letters or digits are the answers in item order."""
    if not isinstance(key, str | os.PathLike) or (isinstance(key, str) and key.isalnum()):
        return key
    table = read_cells(key, columns=["item", *_KEY_HEADINGS]).astype(object)
    headings = {fold(name): name for name in table.columns}
    if "item" not in headings and len(table) == 1:
        return dict(table.iloc[0].dropna())
    answer = next((headings[name] for name in _KEY_HEADINGS if name in headings), None)
    if answer is not None and len(headings) == 1:
        return list(table[answer])
    if "item" not in headings or answer is None:
        raise InputError(
            f"The key {key} needs the columns 'item' and 'key', or one row of answers under the item names. "
            f"Its columns are {listing(table.columns)}."
        )
    table = table.dropna(subset=answer)  # an item with no key is already scored
    names = table[headings["item"]].map(label)
    if not names.is_unique:
        raise InputError(f"The key has several rows for {listing(names[names.duplicated()])}. For either, write A|C.")
    return dict(zip(names, table[answer], strict=True))
