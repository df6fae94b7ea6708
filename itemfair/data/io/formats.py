"""One reader for each file format. Each gives the file's cells under its own column names, and interprets nothing."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from itemfair.data.io.header import SEARCH_ROWS, header_row, holds
from itemfair.data.names import count, find, label, listing
from itemfair.errors import InputError

# The name of a column that lies beyond the end of the header.
SURPLUS = "\0"
_HEAD_BYTES = 1 << 20
# A file of digits has too few letters to tell one legacy code page from another, so only the commonest is offered.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@dataclass(frozen=True)
class Request:
    """What is wanted from a file. `check_size` gets the row count and the column names before any cell is read."""

    columns: Sequence[str]
    sheet: str | int | None
    encoding: str | None
    check_size: Callable[[int, list[str]], None]


@dataclass(frozen=True)
class Cells:
    """A file's columns, with the value labels and missing codes that SPSS and Stata files declare."""

    names: list[str]
    columns: list[pd.Series]
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    missing_codes: dict[str, list[Any]] = field(default_factory=dict)


def read_text(path: Path, request: Request) -> Cells:
    """CSV or TSV, with every cell as text."""
    import chardet
    import clevercsv
    import pyarrow as pa
    import pyarrow.csv as arrow

    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    encoding = request.encoding or chardet.detect(head, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not text. Give it the suffix of its format (.xlsx, .sav, .dta, .parquet).")
    lines = io.StringIO(head.decode(encoding, errors="ignore"), newline="").readlines()
    lines = lines if len(head) < _HEAD_BYTES else lines[:-1]
    sample = "".join(islice((line for line in lines if line.strip()), 30))
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect and dialect.delimiter) or ","

    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in islice(reader, 2 * SEARCH_ROWS)]
    rows = [row for row, _ in numbered]
    top = header_row(rows, request.columns)
    widths = Counter(len(row) for row in rows[(top or 0) + 1 :] if "".join(row).strip())
    if top is None or not widths:
        return Cells([], [])
    names, skipped = _fit([label(cell) for cell in rows[top]], widths.most_common(1)[0][0]), numbered[top][1]
    _check_lines(path, names, skipped, request)

    ragged = []

    def misfit(row: Any) -> str:
        if not row.text.strip(f'{delimiter} \t"\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    positions = [str(position) for position in range(len(names))]
    try:
        table = arrow.read_csv(
            path,
            arrow.ReadOptions(
                use_threads=False, block_size=1 << 22, skip_rows=skipped, column_names=positions, encoding=encoding
            ),
            arrow.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=misfit),
            arrow.ConvertOptions(column_types=dict.fromkeys(positions, pa.dictionary(pa.int32(), pa.string()))),
        )
    except (pa.ArrowInvalid, UnicodeError) as error:
        if not ragged:
            raise InputError(
                f"{path} cannot be read as {encoding} text ({error}). Close any open quotation mark, and save it "
                "as UTF-8 or name its encoding with encoding= (--encoding)."
            ) from error
        row = ragged[0]
        raise InputError(
            f"Row {row.number} of {path} has {count(row.actual_columns, 'cell')}, but the header has {len(names)}: "
            f"{row.text[:80]!r}. Remove the row if it is a note. Otherwise look for a cell cut off, an open "
            f"quotation mark, or a {delimiter!r} inside a cell that is not quoted."
        ) from error
    columns = [_unquoted(column.to_pandas()) for column in table.columns]
    for name, column in zip(names, columns, strict=True):
        # An open quotation mark swallows the rows below it without changing the count of cells.
        broken = column.cat.categories[column.cat.categories.str.contains("[\r\n]")]
        if len(names) > 1 and (swallowed := [text for text in broken if text.count(delimiter) >= len(names) - 1]):
            raise InputError(f"A quotation mark in column {name!r} of {path} is not closed: {swallowed[0][:60]!r}.")
    return Cells(names, columns)


def _unquoted(column: pd.Series) -> pd.Series:
    """Arrow sees quotation marks only right after the separator, and some programs put a space between."""
    if not column.cat.categories.str.startswith(' "').any():
        return column
    return column.astype("str").str.replace(r'^ "(.*)"\s*$', r"\1", regex=True).astype("category")


def _fit(names: list[str], width: int) -> list[str]:
    """Reconcile the header with the rows, where only one of them ends in a separator."""
    while len(names) > width and not names[-1]:
        names = names[:-1]
    return names + [SURPLUS] * (width - len(names))


def _check_lines(path: Path, names: list[str], skipped: int, request: Request) -> None:
    feeds = returns = 0
    with path.open("rb") as file:
        while block := file.read(1 << 24):
            feeds += block.count(b"\n")
            returns += 0 if feeds else block.count(b"\r")
            request.check_size((feeds or returns) - skipped, names)


def read_workbook(path: Path, request: Request) -> Cells:
    """Excel or OpenDocument. With no sheet named, exactly one must hold the wanted columns."""
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        titles = book.sheet_names
        if request.sheet is not None:
            numbered = {str(number): title for number, title in enumerate(titles, start=1) if str(number) not in titles}
            titles = [numbered.get(str(request.sheet)) or find(request.sheet, titles, "sheet")]
        found = {}
        for title in titles:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            head = sheet.to_python(nrows=SEARCH_ROWS)
            if (top := header_row(head, request.columns)) is not None:
                found[title] = (sheet, top, head[top])
    if not found:
        return Cells([], [])
    fitting = [title for title, (_, _, header) in found.items() if len(found) == 1 or holds(header, request.columns)]
    if len(fitting) != 1:
        named = f"; {len(fitting) or 'none'} of them have the columns {listing(request.columns)}"
        raise InputError(
            f"{path} has the sheets {listing(found)}{named if request.columns else ''}. Name one with sheet= (--sheet)."
        )
    sheet, top, header = found[fitting[0]]
    names = [label(cell) for cell in header]
    request.check_size(sheet.height - top - 1, names)
    return Cells(names, [pd.Series(cells, dtype=object) for cells in zip(*sheet.to_python()[top + 1 :], strict=True)])


def read_labelled(path: Path, request: Request) -> Cells:
    """SPSS or Stata, with codes rather than their labels."""
    import pyreadstat

    read: Any = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    _, meta = read(path, metadataonly=True, encoding=request.encoding)
    request.check_size(meta.number_rows or 0, meta.column_names)
    frame, meta = read(path, user_missing=True, encoding=request.encoding)
    missing_codes = {}
    for name, ranges in meta.missing_ranges.items():
        values = frame[name].dropna().unique()
        missing_codes[name] = [value for value in values if any(each["lo"] <= value <= each["hi"] for each in ranges)]
    for name, letters in meta.missing_user_values.items():  # Stata's .a to .z
        frame[name] = frame[name].replace({letter: f".{letter}" for letter in letters})
        missing_codes[name] = [f".{letter}" for letter in letters]
    value_labels = {
        name: {label(code): label(text) for code, text in labels.items()}
        for name, labels in meta.variable_value_labels.items()
    }
    return Cells(list(frame.columns), [frame[name] for name in frame], value_labels, missing_codes)


def read_parquet(path: Path, request: Request) -> Cells:
    """Parquet, a column at a time so that small whole numbers never fill eight bytes each."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        flat = [each.name for each in file.schema_arrow if not pa.types.is_nested(each.type)]
        names = [name for name in flat if not name.startswith("__index_level_")]
        request.check_size(file.metadata.num_rows, names)
        columns = []
        for name in names:
            cells = file.read([name]).column(0)
            if not (pa.types.is_dictionary(cells.type) or pa.types.is_null(cells.type)):
                # pandas allows no NaN among categories.
                cells = pa.array(cells.to_pandas(), from_pandas=True) if pa.types.is_floating(cells.type) else cells
                cells = cells.dictionary_encode()
            columns.append(cells.to_pandas())
    return Cells(names, columns)


READERS = (
    dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook)
    | dict.fromkeys((".sav", ".zsav", ".dta"), read_labelled)
    | dict.fromkeys((".parquet", ".pq"), read_parquet)
)
