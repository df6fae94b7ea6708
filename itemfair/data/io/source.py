"""What a reader is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# The name of a column that lies beyond the end of the header.
SURPLUS = "\0"


@dataclass(frozen=True)
class Request:
    """What is wanted from a file. `check_size` gets the row count and the column names before any cell is read."""

    path: Path
    columns: Sequence[str]
    header: Sequence[str]
    sheet: str | int | None
    encoding: str | None
    check_size: Callable[[int, list[str]], None]


@dataclass(frozen=True)
class Cells:
    """A file's columns, with the value labels and missing codes that SPSS, Stata and SAS files declare."""

    names: list[str]
    columns: list[pd.Series]
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    missing_codes: dict[str, list[Any]] = field(default_factory=dict)


def compact(cells: pa.ChunkedArray) -> pd.Series:
    """An Arrow column as a categorical, unless it is like an id, in which nearly all values differ."""
    head = cells[:2000]
    if pa.types.is_dictionary(cells.type) or pa.types.is_null(cells.type) or len(head.unique()) > 1900:
        return cells.to_pandas()
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)  # pandas allows no NaN among categories
    elif pa.types.is_string(cells.type) and len(head) == 2000 and not cells.null_count:
        lengths = pc.binary_length(cells)
        if pc.max(lengths).as_py() == 1:
            return _single_characters(cells.combine_chunks(), lengths.to_numpy() > 0)
    return cells.dictionary_encode().to_pandas()


def _single_characters(cells: pa.StringArray, filled: np.ndarray) -> pd.Series:
    """Most answers are one character, which can serve as its own code. That is several times faster than hashing."""
    start = np.frombuffer(cells.buffers()[1], np.int32)[cells.offset]
    characters = np.frombuffer(cells.buffers()[2], np.int8, np.count_nonzero(filled), start)
    low, high = int(characters.min()), int(characters.max())
    present = [code for code in range(low, high + 1) if code in (low, high) or (characters == code).any()]
    ranks = characters - np.int8(low)
    if len(present) <= high - low:
        ranks = np.searchsorted(present, np.arange(low, high + 1)).astype(np.int8).take(ranks)
    codes = ranks
    if len(ranks) < len(cells):
        codes = np.full(len(cells), -1, dtype=np.int8)
        codes[filled] = ranks
    return pd.Series(pd.Categorical.from_codes(codes, [chr(code) for code in present], validate=False))
