"""Delimited text, with every cell read as text."""

import csv
import io
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import IO, Any

import chardet
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow

from itemfair.data.io.header import SEARCH_ROWS, header_row
from itemfair.data.io.source import SURPLUS, Cells, Request, compact
from itemfair.data.names import count, label
from itemfair.errors import InputError

_HEAD_BYTES = 1 << 20
# A file of digits has too few letters to tell one legacy code page from another, so only the commonest is offered.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_QUOTED = re.compile(r'(?<![^,;\t| \r\n])"(?:[^"]++|"")*+"')


def read_text(file: IO[bytes], request: Request) -> Cells:
    """Columns separated by commas, semicolons, tabs, bars or spaces."""
    content = _utf8(file.read(), request)
    delimiter = _delimiter(head := _head(content))
    if delimiter == " ":
        content = re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", content)
        head = _head(content)
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in islice(reader, 2 * SEARCH_ROWS)]
    if request.header:
        numbered.insert(0, (list(request.header), 0))
    rows = [row for row, _ in numbered]
    top = 0 if request.header else header_row(rows, request.columns)
    widths = Counter(len(row) for row in rows[(top or 0) + 1 :] if "".join(row).strip())
    if top is None or not widths:
        return Cells([], [])
    names, skipped = _fit([label(cell) for cell in rows[top]], widths.most_common(1)[0][0]), numbered[top][1]
    lines_per_row = (numbered[-1][1] - skipped) / (len(rows) - top - 1)  # an essay is one cell of many lines
    request.check_size(int(((content.count(b"\n") or content.count(b"\r")) - skipped) / lines_per_row), names)

    quoted = content.find(b'"', len("".join(head[:skipped]).encode())) >= 0
    columns = _parse(content, delimiter, skipped, len(names), quoted, request).columns
    del content
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as threads:
        columns = list(threads.map(compact, columns))
    if quoted:
        columns = [_unquoted(column) for column in columns]
        _check_quotes(names, columns, delimiter, request)
    return Cells(names, columns)


def _utf8(content: bytes, request: Request) -> bytes:
    plain = content.isascii()
    # The first accent may be in the last row.
    found = request.encoding or chardet.detect(
        content, max_bytes=1000 if plain else len(content), include_encodings=_ENCODINGS
    )
    encoding = found if isinstance(found, str) else found["encoding"]
    if encoding is None:
        raise InputError(f"{request.path} is not text. Give it the suffix of its format, such as .xlsx or .sav.")
    if encoding == "utf-8" and plain:
        return content
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        raise InputError(
            f"{request.path} cannot be read as {encoding} text ({error}). Save it as UTF-8, or name its encoding "
            "with encoding= (--encoding)."
        ) from error


def _head(content: bytes) -> list[str]:
    lines = io.StringIO(content[:_HEAD_BYTES].decode(errors="ignore"), newline="").readlines()
    return lines if len(content) <= _HEAD_BYTES else lines[:-1]


def _delimiter(head: list[str]) -> str:
    # Quoted prose has commas and line breaks of its own, which say nothing of the table's.
    lines = list(islice((line for line in _QUOTED.sub('"x"', "".join(head[:2000])).splitlines() if line.strip()), 30))
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect and dialect.delimiter) or ","
    undivided = [len(line.split()) for line in lines if delimiter not in line]
    width, alike = Counter(undivided).most_common(1)[0] if undivided else (1, 0)
    return " " if width > 1 and alike > 0.8 * len(lines) else delimiter


def _parse(content: bytes, delimiter: str, skipped: int, width: int, quoted: bool, request: Request) -> pa.Table:
    ragged = []

    def misfit(row: Any) -> str:
        if not row.text.strip(f'{delimiter} \t"\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    positions = [str(position) for position in range(width)]
    for threaded in (len(content) > _HEAD_BYTES, False):  # only without threads does Arrow number a bad row
        ragged.clear()
        try:
            return arrow.read_csv(
                pa.BufferReader(content),
                arrow.ReadOptions(use_threads=threaded, block_size=1 << 21, skip_rows=skipped, column_names=positions),
                arrow.ParseOptions(delimiter=delimiter, newlines_in_values=quoted, invalid_row_handler=misfit),
                arrow.ConvertOptions(column_types=dict.fromkeys(positions, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid as error:
            problem = str(error)
    if not ragged:
        raise InputError(f"{request.path} cannot be read ({problem}). Close any open quotation mark.")
    row = ragged[0]
    raise InputError(
        f"Row {row.number} of {request.path} has {count(row.actual_columns, 'cell')}, but the header has {width}: "
        f"{row.text[:80]!r}. Remove the row if it is a note. Otherwise look for a cell cut off, an open "
        f"quotation mark, or a {delimiter!r} inside a cell that is not quoted."
    )


def _distinct(column: pd.Series) -> Any:
    return column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column


def _unquoted(column: pd.Series) -> pd.Series:
    """Arrow sees quotation marks only right after the separator, and some programs put a space between."""
    if not _distinct(column).str.startswith(' "').any():
        return column
    return column.astype("str").str.replace(r'^ "(.*)"\s*$', r"\1", regex=True)


def _check_quotes(names: list[str], columns: list[pd.Series], delimiter: str, request: Request) -> None:
    """An open quotation mark can swallow rows and leave the count of cells right. Its cell then has their shape."""
    separators, last = re.compile(f"{re.escape(delimiter)}(?! )"), len(names) - 1
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        texts = _distinct(column)
        for text in texts[texts.str.contains("[\r\n]")] if last else ():
            shape = (len(separators.findall(line)) for line in text.splitlines() if line)
            if next(shape, None) == last - position and (rest := list(shape)) == [last] * (len(rest) - 1) + [position]:
                raise InputError(f"A quotation mark in column {name!r} of {request.path} is not closed: {text[:60]!r}.")


def _fit(names: list[str], width: int) -> list[str]:
    """Reconcile the header with the rows, where only one of them ends in a separator."""
    while len(names) > width and not names[-1]:
        names = names[:-1]
    return names + [SURPLUS] * (width - len(names))
