"""The layouts in which survey tools and scanners export answers, brought to a column per item."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from itemfair.data.io.source import Cells, compact
from itemfair.data.limits import MAX_CATEGORIES, check_size
from itemfair.data.names import fold, label, matching
from itemfair.errors import InputError

_QUALTRICS_HEADINGS = {("startdate", "start date"), ("responseid", "response id")}


def without_extra_headers(cells: Cells) -> Cells:
    """Under its column names Qualtrics puts a row of question texts and, in text files, a row of import ids."""
    tops = [[fold(cell) for cell in column.iloc[:2]] for column in cells.columns]
    ids = [row for top in tops for row, cell in enumerate(top, start=1) if cell.startswith('{"importid"')]
    texts = any((fold(name), *top[:1]) in _QUALTRICS_HEADINGS for name, top in zip(cells.names, tops, strict=False))
    if not (extra := max(ids, default=int(texts))):
        return cells
    rest = [column.iloc[extra:] for column in cells.columns]
    return replace(cells, columns=[c.cat.remove_unused_categories() if c.dtype == "category" else c for c in rest])


def quiz_scores(cells: Cells, keyed: bool) -> Cells:
    """Google Forms follows each question with "[Score]" and "[Feedback]". Without a key, the score is the item."""
    columns = dict(zip(cells.names, cells.columns, strict=False))
    questions = [name for name in columns if f"{name} [Score]" in columns and f"{name} [Feedback]" in columns]
    if not questions or len(columns) < len(cells.names):
        return cells
    for name in questions:
        points, _ = columns.pop(f"{name} [Score]"), columns.pop(f"{name} [Feedback]")
        if not keyed and points.astype("str").str.contains("/ [1-9]").any():
            columns[name] = points
    return replace(cells, names=list(columns), columns=list(columns.values()))


def split_answer_strings(cells: Cells, patterns: Sequence[str]) -> Cells:
    """If the items are one column of strings such as 0110 or BADC, make an item of each character."""
    picked = {name for pattern in patterns for name in matching(pattern, cells.names)}
    if len(picked) != 1 or not cells.columns:
        return cells
    name = picked.pop()
    position = cells.names.index(name)
    strings = cells.columns[position].astype(object).map(lambda cell: cell if isinstance(cell, str) else label(cell))
    strings = strings.astype("str")
    lengths = strings.str.len().where(strings.str.strip() != "")
    one_item = (
        strings.nunique() <= min(MAX_CATEGORIES, len(strings) / 2) or strings.str.fullmatch(r"(\d+[.,]\d+)?").all()
    )
    if one_item or not lengths.median() >= 3:
        return cells
    length = int(lengths.mode().max())
    if (odd := lengths.notna() & (lengths != length)).any():
        row = int(np.argmax(odd))
        raise InputError(
            f"Column {name!r} holds strings of {length} answers, but row {row + 1} has {strings.iloc[row]!r}. Give "
            "every string a character for each item. If a spreadsheet dropped leading zeros, export it as text."
        )
    check_size(len(strings), length)
    text = pa.chunked_array([pa.array(strings.astype(object), pa.string())])
    parts = [compact(pc.utf8_slice_codeunits(text, k, k + 1)) for k in range(length)]
    used = [k for k, part in enumerate(parts) if "".join(pd.unique(part.dropna())).strip()]
    parts = parts[used[0] : used[-1] + 1]  # spaces around every string are padding
    names = [f"{name}{number}" for number in range(1, len(parts) + 1)]
    return replace(
        cells,
        names=[*cells.names[:position], *names, *cells.names[position + 1 :]],
        columns=[*cells.columns[:position], *parts, *cells.columns[position + 1 :]],
    )
