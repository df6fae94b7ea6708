"""Reading any table from any supported file, as people really save it."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from itemfair.data.cells import Token, token
from itemfair.data.frames import check_unique
from itemfair.data.io.exports import without_extra_headers
from itemfair.data.io.formats import read_file
from itemfair.data.io.source import SURPLUS, Cells, Request
from itemfair.data.limits import check_table
from itemfair.data.names import NO_VALUE, find, label, listing, matching, stripped, text_codes
from itemfair.errors import InputError

# No leading zero, which marks an id, and few enough digits to survive as a float.
_NUMBER = r"[+-]?((0|[1-9][0-9]{0,14})([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?|[+-]?[Ii]nf"
_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] = (),
    text: Sequence[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table from a text, Excel, SPSS, Stata, SAS, R or Parquet file.

    Titles above the header, empty rows and columns and stray spaces are dropped. A column of numbers, with a decimal
    point or comma, becomes numeric. Any other stays text, so 007 and NA stay as typed. A column with no heading is
    called "column 1", "column 2" and so on, by its position.

    Parameters
    ----------
    path : str or Path
    columns : list of str, optional
        Columns that must be there, in any case. They locate the header, and come back spelt as asked.
    text : list of str, optional
        Columns to keep as text even if they hold numbers, such as ids.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    encoding : str, optional
        Needed only for text that is not UTF-8, UTF-16 or Windows-1252.
    """
    frame = read_cells(path, columns=columns, sheet=sheet, encoding=encoding)
    try:
        frame = frame.rename(columns={find(name, frame.columns): name for name in columns})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return typed(frame, text=text)


def read_cells(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    header: Sequence[str] = (),
    arrange: Callable[[Cells], Cells] = lambda cells: cells,
    check_size: Callable[[int, list[str]], None] | None = None,
    keep_codes: Callable[[str], Collection[Token]] = lambda name: (),
) -> pd.DataFrame:
    """A file's cells as compact columns, with rows numbered from 1.

    `arrange` may change the columns first.
    Codes that an SPSS or Stata file declares missing are blanked, except a column's `keep_codes`.
    """

    def check(n_rows: int, names: list[str]) -> None:
        if check_size is not None:
            check_size(n_rows, names)
        check_table(n_rows, len(names))

    wanted = [label(name) for name in columns]
    cells = _load(Request(Path(path).expanduser(), wanted, header, sheet, encoding, check))
    unnamed = wanted and not any(matching(pattern, cells.names) for pattern in wanted)
    if unnamed and 2 * sum(name.isdecimal() for name in cells.names) > len(cells.names):
        raise InputError(
            f"{path} has no column {listing(wanted)}, and its first row looks like data: {listing(cells.names)}. If "
            "it has no header, name its columns with header= (--header id gender Q, if Q is a string of answers)."
        )
    cells = arrange(without_extra_headers(cells))
    tidy = []
    for position, (name, column) in enumerate(zip(cells.names, cells.columns, strict=False), start=1):
        if blanked := [code for code in cells.missing_codes.get(name, ()) if token(code) not in keep_codes(name)]:
            column = column.mask(column.isin(blanked))
        kept = _tidy(column)
        empty = kept.isna().all()
        if name == SURPLUS and not empty:
            raise InputError(
                f"The rows of {path} have more cells than its header has names ({position - 1}). Give every column "
                "a heading, and quote cells that hold the separator. From R, write it with row.names = FALSE."
            )
        if not empty or name not in ("", SURPLUS):
            tidy.append((label(name) or f"column {position}", kept))
    check_unique(name for name, _ in tidy)
    frame = pd.DataFrame(dict(tidy), copy=False)
    filled = np.zeros(len(frame), dtype=bool)
    for _, column in tidy:
        filled |= ~column.isna()
    if not filled.any():
        raise InputError(f"{path} is empty: it needs a row of column names, and rows of data under it.")
    frame = frame if filled.all() else frame[filled]
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    frame.attrs = {"value_labels": cells.value_labels} if cells.value_labels else {}
    return frame


def _tidy(column: pd.Series) -> pd.api.extensions.ExtensionArray:
    """A column with no stray spaces, and with empty text as missing."""
    if isinstance(column.dtype, pd.StringDtype):
        text = column.str.strip()
        return text.mask(text == "").array
    if column.dtype == "category" and isinstance(column.cat.categories.dtype, pd.StringDtype):
        return pd.Categorical.from_codes(*stripped(column.array.codes, column.cat.categories), validate=False)
    return pd.Categorical.from_codes(*text_codes(column), validate=False)


def typed(frame: pd.DataFrame, *, text: Collection[str] = (), labelled: bool = False) -> pd.DataFrame:
    """Give each column of `read_cells` its type. With `labelled`, fully labelled codes become their labels."""
    result = pd.DataFrame(index=frame.index)
    labels = {}
    decimal_comma = any(re.fullmatch(r"-?\d+,\d\d?", label(cell)) for cell in frame.head(20).to_numpy().flat)
    for name, column in frame.items():
        codes, values = text_codes(column)
        known = frame.attrs.get("value_labels", {}).get(name, {}) if labelled else {}
        if known and all(label(value) in known for value in values):
            labels[name] = known
            order = [*dict.fromkeys(known[label(value)] for value in values.sort_values())]
            cells = pd.Categorical([known[label(value)] for value in values], categories=order)
        else:
            cells = (as_text(values) if name in text else _numbers(values, decimal_comma=decimal_comma)).array
        result[name] = pd.api.extensions.take(
            cells.to_numpy() if cells.dtype.kind in "iufb" else cells, codes, allow_fill=True
        )
    result.attrs = {"value_labels": labels} if labels else {}
    return result.reset_index(drop=True) if not labelled else result


def as_text(values: pd.Index) -> pd.Index:
    """Values as they would be typed: 1.0 is "1"."""
    if pd.api.types.is_string_dtype(values.dtype):
        # Only if every one has it: among 1.0, 1.1 and 1.2, the zero is part of the name.
        return (
            values.str[:-2]
            if all(each.str.fullmatch(r"[0-9]+[.,]0").all() for each in (values[:9], values))
            else values
        )
    values = _numbers(values)
    return values.map(label).astype("str") if values.dtype.kind == "f" else values.astype("str")


def _numbers(values: pd.Index, *, decimal_comma: bool = False) -> pd.Index:
    """Distinct values as numbers if every one is, or is a usual spelling of an absent number."""
    if pd.api.types.is_string_dtype(values.dtype):
        numeric = values.str.fullmatch(_NUMBER)
        marked = numeric & values.str.contains("[.,]")
        # 1,200 may be a thousand or a little over one, and is left as text unless another cell settles it. So is
        # 1.200, where it stands beside 300 or in a file with decimal commas.
        unsettled = marked.any() and values[marked].str.fullmatch(_THOUSANDS).all()
        if unsettled and not decimal_comma and not values[marked].str.contains(",").any():
            unsettled = values[numeric & ~marked].astype(float).max() > values[marked].astype(float).max()
        if unsettled or not numeric.any() or not values[~numeric].str.lower().isin(NO_VALUE).all():
            return values
        values = values.where(numeric).str.replace(",", ".").astype(float)
    if values.dtype.kind == "f" and (abs(values) < 2**53).all() and (values % 1 == 0).all():
        return values.astype(np.int64)
    return values.astype(np.int64) if values.dtype.kind == "i" else values


def _load(request: Request) -> Cells:
    path = request.path
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a text, Excel, SPSS, Stata, SAS, R or Parquet file.")
    try:
        with path.open("rb") as file:
            return read_file(file, request)
    except InputError, MemoryError, ImportError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(
            f"{path} cannot be read as a {path.suffix or 'text'} file ({error}). Check that it is whole, has no "
            "password, and has the suffix of its real format."
        ) from error
