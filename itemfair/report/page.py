"""A self-contained HTML page, built from sections of paragraphs, tables and plots. All text is escaped."""

import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from itemfair import __version__
from itemfair.writing import atomic

_TEMPLATES = Path(__file__).with_name("templates")
_PROSE = ("note", "text")


class Cell(NamedTuple):
    text: str
    key: Any = ""  # what it sorts by, if not its text
    style: str = ""
    link: str = ""
    aside: str = ""


@dataclass(frozen=True)
class Column:
    """How one column of a frame is shown.

    Attributes
    ----------
    name, title : str
    format : str
        A format for numbers, such as "+.2f" or ".0%". Without one, values are text.
    interval : (str, str), optional
        Two more columns, shown in brackets after the value.
    aside : str
        Shown in brackets after the title, such as "95% interval".
    words : mapping, optional
        Text for each value, such as ``{True: "yes", False: "no"}``. The column sorts in this order.
    tones : mapping, optional
        Values to mark as "alert", "good" or "quiet".
    link : str, optional
        A column of relative addresses, which the caller has quoted.
    absent : str
        What stands for a missing value.
    """

    name: str
    title: str
    format: str = ""
    _: KW_ONLY
    interval: tuple[str, str] | None = None
    aside: str = ""
    words: Mapping[Any, str] | None = None
    tones: Mapping[Any, str] | None = None
    link: str | None = None
    absent: str = "\N{EN DASH}"

    def cell(self, row: Mapping[str, Any]) -> Cell:
        value = row[self.name]
        if pd.isna(value):
            return Cell(self.absent, "", "absent number" if self.format else "absent")
        if self.format:
            ends = " to ".join(number(row[end], self.format) for end in self.interval or ())
            return Cell(number(value, self.format), f"{value:.8g}", "number", aside=ends)
        text, key = (self.words[value], list(self.words).index(value)) if self.words else (str(value), "")
        link = row[self.link] if self.link and pd.notna(row[self.link]) else ""
        return Cell(text, key, (self.tones or {}).get(value, "note" if self.name in _PROSE else ""), link)


@dataclass(frozen=True, eq=False)
class Table:
    """A sortable table. A column called note or text is left out if it is empty."""

    frame: pd.DataFrame
    columns: Sequence[Column]
    caption: str = ""

    @property
    def shown(self) -> list[Column]:
        return [each for each in self.columns if each.name not in _PROSE or self.frame[each.name].fillna("").any()]

    @property
    def rows(self) -> list[list[Cell]]:
        shown = self.shown
        return [[column.cell(row) for column in shown] for row in self.frame.to_dict("records")]


@dataclass(frozen=True)
class Plot:
    """An SVG image. As an image it can run no script, and its ids and styles cannot meet the page's."""

    svg: bytes
    description: str

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg).decode()}"


@dataclass(frozen=True)
class Text:
    """A paragraph in a `style`: "lead", "caution", "aside", "small", "quote", "heading" or "code"."""

    text: str
    style: str


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Terms and what each says."""

    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Card:
    title: str
    id: str
    plot: Plot | None
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Folded:
    """Blocks that open on a click."""

    title: str
    blocks: Sequence[Block]


type Block = str | Text | Bullets | Facts | Table | Plot | Card | Folded


@dataclass(frozen=True)
class Section:
    """`short` is its name in the list of contents, if not its title."""

    title: str
    blocks: Sequence[Block]
    short: str = ""


def number(value: float, format: str) -> str:
    """A number with a true minus sign. What rounds to zero has no sign, and no chance rounds to certainty."""
    if format == "chance":
        return "<1%" if value <= 0.005 else ">99%" if value >= 0.995 else f"{value:.0%}"
    if format == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    text = f"{value:{format}}"
    return (text if text.strip("+-0.%") else text.lstrip("+-")).replace("-", "\N{MINUS SIGN}")


def write_page(
    path: str | os.PathLike[str], title: str, sections: Sequence[Section], *, subtitle: str = "", warning: str = ""
) -> None:
    """Write the page whole or not at all. A `warning` is repeated beside every table and plot."""
    script = (_TEMPLATES / "sort.js").read_text(encoding="utf-8")
    html = _render(
        "page.html",
        title=title,
        subtitle=subtitle,
        sections=sections,
        warning=warning,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    with atomic(path) as temporary:
        temporary.write_text(html, encoding="utf-8", errors="replace", newline="\n")


def fragment(sections: Sequence[Section], *, warning: str = "") -> str:
    """The sections for a notebook: no script, and styles that touch nothing else."""
    return _render("fragment.html", sections=sections, warning=warning)


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: "str" if isinstance(block, str) else type(block).__name__
    return environment
