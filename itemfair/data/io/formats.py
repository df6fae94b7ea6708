"""One reader for each file format. Each gives the file's cells under its own column names, and interprets nothing."""

import bz2
import gzip
import io
import lzma
import warnings
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa

from itemfair.data.io.source import Cells, Request, compact
from itemfair.data.limits import MAX_BYTES, check_bytes
from itemfair.data.names import find, label, listing
from itemfair.errors import InputError

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LABELLED = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PARQUET, _R = (".parquet", ".pq"), (".rds", ".rda", ".rdata")
_COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_file(file: IO[bytes], request: Request) -> Cells:
    """Read by the suffix of the request's path. One that is not known is taken for text."""
    suffix = request.path.suffix.lower()
    if suffix in _COMPRESSED:
        with _COMPRESSED[suffix](file) as inner:
            return read_file(_unpacked(inner), replace(request, path=request.path.with_suffix("")))
    if suffix == ".zip":
        return _read_zip(file, request)
    if request.sheet is not None and suffix not in (*_WORKBOOKS, *_R):
        raise InputError(f"{request.path} is not a workbook, so it has no sheet {request.sheet!r}.")
    if request.header and suffix in (*_LABELLED, *_PARQUET, *_R):
        raise InputError(f"{request.path} names its own columns. Leave out header= (--header).")
    if suffix in _WORKBOOKS:
        from itemfair.data.io.workbooks import read_workbook

        return read_workbook(file, request)
    if suffix in _LABELLED:
        return _read_labelled(file, request, _LABELLED[suffix])
    if suffix in (*_PARQUET, *_R):
        return _read_parquet(file, request) if suffix in _PARQUET else _read_r(file, request)
    from itemfair.data.io.text import read_text

    check_bytes(file.seek(0, io.SEEK_END))
    file.seek(0)
    return read_text(file, request)


def _unpacked(file: IO[bytes]) -> IO[bytes]:
    """In memory, so that no copy of people's answers can be left on the disk."""
    content = io.BytesIO()
    while content.tell() <= MAX_BYTES and content.write(file.read(1 << 24)):
        check_bytes(content.tell())
    content.seek(0)
    return content


def _read_zip(file: IO[bytes], request: Request) -> Cells:
    with ZipFile(file) as archive:
        # macOS adds a hidden twin of each file.
        members = [each for each in archive.infolist() if not each.is_dir()]
        members = [each for each in members if not PurePosixPath(each.filename).name.startswith(".")]
        names = [each.filename for each in members]
        if len(names) != 1 or names[0].lower().endswith(".zip"):
            raise InputError(f"{request.path} holds {listing(names) or 'nothing'}. Unzip it, and name the score file.")
        check_bytes(members[0].file_size)
        with archive.open(members[0]) as inner:
            return read_file(_unpacked(inner), replace(request, path=request.path / Path(names[0]).name))


def _read_labelled(file: IO[bytes], request: Request, kind: str) -> Cells:
    """SPSS, Stata or SAS, with codes rather than their labels."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    _, meta = read(file, metadataonly=True, encoding=request.encoding)
    request.check_size(meta.number_rows or 0, meta.column_names)
    file.seek(0)
    frame, meta = read(file, encoding=request.encoding, **({} if kind == "xport" else {"user_missing": True}))
    missing_codes = {}
    for name, ranges in meta.missing_ranges.items():
        values = frame[name].dropna().unique()
        missing_codes[name] = [value for value in values if any(each["lo"] <= value <= each["hi"] for each in ranges)]
    for name, letters in meta.missing_user_values.items():  # Stata's and SAS's .a to .z
        frame[name] = frame[name].replace({letter: f".{letter}" for letter in letters})
        missing_codes[name] = [f".{letter}" for letter in letters]
    value_labels = {
        name: {label(code): label(text) for code, text in labels.items()}
        for name, labels in meta.variable_value_labels.items()
    }
    return Cells(list(frame.columns), [frame[name] for name in frame], value_labels, missing_codes)


def _read_parquet(file: IO[bytes], request: Request) -> Cells:
    """A column at a time, so that small whole numbers never fill eight bytes each. A saved index comes first."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(file) as table:
        schema = table.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        flat = {each.name: each.type for each in schema if not pa.types.is_nested(each.type)}
        stored = list(dict.fromkeys([*(each for each in index if isinstance(each, str)), *flat]))
        # An index of numbers with no name holds only row numbers.
        stored = [name for name in stored if not (name.startswith("__index_") and pa.types.is_integer(flat[name]))]
        ranges = [each for each in index if isinstance(each, dict) and each["name"] not in (None, *flat)]
        names = [str(each["name"]) for each in ranges] + ["" if n.startswith("__index_") else n for n in stored]
        request.check_size(table.metadata.num_rows, names)
        columns = [pd.Series(range(each["start"], each["stop"], each["step"])) for each in ranges]
        return Cells(names, columns + [compact(table.read([name]).column(0)) for name in stored])


def _read_r(file: IO[bytes], request: Request) -> Cells:
    """A data frame or a matrix that R saved. The file is parsed, and nothing in it is run."""
    import rdata

    def labelled(values: Any, attributes: Any) -> Any:
        return values  # haven's columns, from SPSS and Stata files, are read by code

    constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "haven_labelled": labelled}
    with warnings.catch_warnings(action="ignore"):  # of each class that it reads as the class beneath it
        parsed = rdata.parser.parse_data(file.read(), extension=request.path.suffix.lower())
        content = rdata.conversion.convert(parsed, constructors, default_encoding=request.encoding or "utf-8")
    objects = content if isinstance(content, dict) else {request.path.stem: content}
    tables = {str(name): each for name, each in objects.items() if getattr(each, "ndim", 0) == 2}
    if request.sheet is None and len(tables) != 1:
        found = f"the tables {listing(tables)}. Name one with sheet= (--sheet)"
        raise InputError(f"{request.path} holds {found if tables else 'no data frame. Save one with saveRDS'}.")
    table = next(iter(tables.values())) if request.sheet is None else tables[find(request.sheet, tables, "table")]
    frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    if frame.index.dtype.kind not in "iu":
        frame = frame.rename_axis("").reset_index()
    names = [label(name) for name in frame.columns]
    request.check_size(len(frame), names)
    return Cells(names, [column for _, column in frame.items()])
