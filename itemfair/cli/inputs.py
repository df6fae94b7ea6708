"""The options for reading a score file, shared by every command that takes one."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from itemfair.errors import InputError

if TYPE_CHECKING:
    from itemfair.data.responses import Responses

_Several = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """How to read a score file.

    Parameters
    ----------
    items
        The item columns: names, a quoted glob such as 'Q*', or a range such as Q1:Q20.
    person
        The column of person ids.
    item
        In a long file, with a row per answer, the column of item names.
    response
        In a long file, the column of answers.
    missing
        Codes for no answer, such as 9 or 99. Empty cells are missing already.
    wrong
        Codes that get the lowest score, such as an omitted answer. The word blank stands for an empty cell.
    key
        The answer key: a file with the columns item and key, or the answers in item order, such as BADC.
    reverse
        Items whose scale runs the other way.
    score_range
        The valid scores, such as 0:1 for every item, or 'Essay*=0:4' for some.
    scores
        The score of each label or code, such as No=0 Yes=1, or '1?=1' '7?=0' for two-digit codes.
    skip_unreached
        Leave the items after a person's last answer unscored, whatever --wrong says.
    features
        A table of item features, with a column called item.
    weights
        The column of sampling weights.
    cluster
        The column of what was sampled first, such as the school.
    strata
        The column of sampling strata.
    replicates
        Replicate weights, such as 'W_FSTR*', or a jackknife's zone and half, such as JKZONE JKREP.
    header
        The names of the columns, for a file that has none.
    sheet
        The sheet of a workbook, by name or by number from 1.
    encoding
        The encoding of text that is not UTF-8, UTF-16 or Windows-1252, such as cp1251.
    """

    items: _Several = None
    person: str | None = None
    item: str | None = None
    response: str | None = None
    missing: _Several = None
    wrong: _Several = None
    key: str | None = None
    reverse: _Several = None
    score_range: _Several = None
    scores: _Several = None
    skip_unreached: Annotated[bool, Parameter(negative=())] = False
    features: Path | None = None
    weights: str | None = None
    cluster: _Several = None
    strata: _Several = None
    replicates: _Several = None
    header: _Several = None
    sheet: str | None = None
    encoding: str | None = None

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments of `read_responses`."""
        several = ("missing", "wrong", "reverse", "cluster", "strata", "replicates", "header")
        lists = {name: split_commas(getattr(self, name)) for name in several}
        ranges = dict(map(_range, self.score_range or ())) or None
        tables = {"score_range": ranges, "scores": dict(map(_score, self.scores or ())) or None}
        return vars(self) | lists | tables | {"items": split_commas(self.items) or None}

    def files(self, *scores: Path | None) -> list[Path]:
        """The score files with every other file that reading them may open."""
        return [Path(each) for each in (*scores, self.features, self.key) if each and os.path.isfile(each)]  # noqa: PTH113 (a long key is no path)

    def read(self, path: Path | str, *, ids: bool = True) -> Responses:
        """Read a score file with these options."""
        from itemfair.data.io.reading import read_responses

        data = read_responses(path, **self.arguments())
        return data if ids else data.without_ids()


def split_commas(values: list[str] | None) -> list[str]:
    """Values may be separated by commas as well as by spaces. A comma before a space is part of a name."""
    return [part for value in values or () for part in re.split(r",(?! )", value)]


def _score(text: str) -> tuple[str, float]:
    match = re.fullmatch(r"([^=]+|\W+[^=]*)=\s*(-?\d*\.?\d+)", text.strip())
    if match is None:
        raise InputError(f"--scores takes VALUE=SCORE for each value, such as No=0 'Not sure'=0.5 Yes=1, not {text!r}.")
    return match[1], float(match[2])


def _range(text: str) -> tuple[str, tuple[int, int]]:
    match = re.fullmatch(r"(?:(.+)=)?\s*(-?\d+)\s*(?::|-|\.\.|,)\s*(-?\d+)", text.strip())
    if match is None:
        raise InputError(f"--score-range takes LOW:HIGH or ITEMS=LOW:HIGH, such as 0:1 or 'Essay*=0:4', not {text!r}.")
    return match[1] or "*", (int(match[2]), int(match[3]))
