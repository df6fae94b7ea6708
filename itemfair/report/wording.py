"""Phrases and columns that several pages use."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from itemfair.findings import FAIR, REVIEW, WHOLE_SET
from itemfair.report.page import Column, number
from itemfair.report.vocabulary import Words as Words
from itemfair.report.vocabulary import isolated

_MOST_NAMED = 10


def names(items: Iterable[object]) -> str:
    """Names as in a sentence, cut at ten."""
    parts = [isolated(str(item)) for item in items]
    if len(parts) > _MOST_NAMED:
        parts = [*parts[:_MOST_NAMED], f"{len(parts) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def true_minus(text: str) -> str:
    """Signed figures in a sentence from elsewhere, with a minus sign at which no line breaks."""
    return re.sub(r"(?<= )-(?=\d+\.\d)", "\N{MINUS SIGN}", text)


def verb(n: float, singular: str, plural: str) -> str:
    return singular if n == 1 else plural


def interval(lower: float, upper: float, ci_prob: float, format: str = ".2f") -> str:
    return f"{100 * ci_prob:g}% interval {number(lower, format)} to {number(upper, format)}"


def keys(focal: Sequence[str], link: str | None = None) -> list[Column]:
    """The item, and the focal group if there are several."""
    return [Column("item", "Item", link=link), *[Column("focal", "Group")] * (len(focal) > 1)]


def estimate(name: str, title: str, ci_prob: float, format: str = "+.2f", prefix: str = "") -> Column:
    ends = f"{prefix}lower", f"{prefix}upper"
    return Column(name, title, format, interval=ends, aside=f"{100 * ci_prob:g}% interval")


def flag_column(name: str, title: str, absent: str = "not tested") -> Column:
    return Column(
        name, title, words={True: "flagged", False: "not flagged"}, tones={True: "alert", False: "quiet"}, absent=absent
    )


def verdict_column(verdicts: Sequence[str]) -> Column:
    tones = dict.fromkeys(verdicts, "quiet") | {REVIEW: "alert", WHOLE_SET: "alert", FAIR: "good"}
    return Column("verdict", "Verdict", words={each: each for each in verdicts}, tones=tones)


def flagged_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["flagged"].fillna(False).astype(bool)]


def decimals(errors: Iterable[float]) -> int:
    """Enough places to show the narrower intervals: two, and more in very large samples."""
    typical = np.quantile([each for each in errors if each > 1e-8] or [0], 0.25)
    return int(np.clip(np.ceil(-np.log10(typical)), 2, 7)) if typical > 0 else 2
