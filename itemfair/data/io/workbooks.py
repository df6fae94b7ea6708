"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, MergedCellsNotSupported

from itemfair.data.io.header import SEARCH_ROWS, header_row, holds
from itemfair.data.io.source import Cells, Request
from itemfair.data.names import UNCALCULATED, find, label, listing
from itemfair.errors import InputError

# A formula with no result. One whose result is empty text has the type "str".
_NO_RESULT = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


def read_workbook(file: IO[bytes], request: Request) -> Cells:
    """With no sheet named, exactly one must hold the wanted columns."""
    with CalamineWorkbook.from_filelike(file) as book:
        titles = book.sheet_names
        if request.sheet is not None:
            numbered = {str(number): title for number, title in enumerate(titles, start=1) if str(number) not in titles}
            titles = [numbered.get(str(request.sheet)) or find(request.sheet, titles, "sheet")]
        found = {}
        for title in titles:
            sheet = book.get_sheet_by_name(title, load_merged_cells=request.path.suffix.lower() != ".ods")
            head = _rows(sheet, SEARCH_ROWS)
            if (top := header_row(head, request.columns)) is not None:
                found[title] = (sheet, -1, request.header) if request.header else (sheet, top, head[top])
    if not found:
        return Cells([], [])
    fitting = [title for title, (_, _, header) in found.items() if len(found) == 1 or holds(header, request.columns)]
    if len(fitting) != 1:
        named = f"; {len(fitting) or 'none'} of them have the columns {listing(request.columns)}"
        raise InputError(
            f"{request.path} has the sheets {listing(found)}{named if request.columns else ''}. "
            "Name one with sheet= (--sheet)."
        )
    sheet, top, header = found[fitting[0]]
    names = [label(cell) for cell in header]
    if len(names) != sheet.width:
        raise InputError(f"header has {len(names)} names for the {sheet.width} columns of {request.path}.")
    request.check_size(sheet.height - top - 1, names)
    rows = _rows(sheet)
    for row, column in _uncalculated(file, sheet) if request.path.suffix.lower() in (".xlsx", ".xlsm") else ():
        if top < row and 0 <= column < len(names):
            rows += [[""] * len(names) for _ in range(row + 1 - len(rows))]
            rows[row][column] = UNCALCULATED
    return Cells(names, [_column(cells) for cells in zip(*rows[top + 1 :], strict=True)])


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    """The sheet's cells. A cell merged over several rows stands in each of them."""
    rows: list[list[Any]] = sheet.to_python(nrows=most, preserve_errors=True)
    top, left = sheet.start or (0, 0)
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if first >= top and 0 <= column - left < sheet.width:
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = rows[first - top][column - left]
    return rows


def _column(cells: tuple[Any, ...]) -> pd.Series:
    if CellError in set(map(type, cells)):
        cells = tuple(cell.value if isinstance(cell, CellError) else cell for cell in cells)
    return pd.Series(cells, dtype=object)


def _uncalculated(file: IO[bytes], sheet: CalamineSheet) -> Iterator[tuple[int, int]]:
    """Where a program wrote formulas that no spreadsheet has worked out yet. calamine reads them as empty."""
    with ZipFile(file) as parts:
        sheets = ElementTree.fromstring(parts.read("xl/workbook.xml")).findall(".//{*}sheet")
        own = next(each.attrib for each in sheets if each.get("name") == sheet.name)
        link = next(value for name, value in own.items() if name.endswith("}id"))
        links = ElementTree.fromstring(parts.read("xl/_rels/workbook.xml.rels"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        content = parts.read(target[1:] if target.startswith("/") else f"xl/{target}")
    top, left = sheet.start or (0, 0)
    for letters, row in _NO_RESULT.findall(content) if b"<f" in content else ():
        column = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
        yield int(row) - 1 - top, column - 1 - left
