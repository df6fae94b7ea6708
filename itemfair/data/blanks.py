"""Why a cell holds no answer: the item was omitted, not reached, or in another booklet."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.limits import MAX_GROUPS
from itemfair.data.names import text_codes
from itemfair.errors import InputError

# That a whole booklet's people all left an item blank of their own accord must be less likely than this.
_CHANCE = 1e-6
_SAMPLE = 5000


def last_answers(answered: NDArray[np.bool_]) -> NDArray[np.int16]:
    """For each person, the number of items up to their last answer. `answered` is (item, person)."""
    reached = np.zeros(answered.shape[1], dtype=np.int16)
    for number, row in enumerate(answered, start=1):
        np.maximum(reached, row * np.int16(number), out=reached)
    return reached


def booklets(answered: NDArray[np.bool_], covariates: pd.DataFrame) -> Iterator[tuple[str, int, NDArray[np.bool_]]]:
    """A column, an item, and the people who by that column were never given the item.

    They are those who share a value, such as a booklet or a group, with nobody who answered it.
    """
    took_part = answered.any(axis=0)
    for name, column in covariates.items():
        codes, values = text_codes(column)
        if not 1 < len(values) <= MAX_GROUPS:
            continue
        codes = codes + 1
        sizes = np.bincount(codes[took_part], minlength=len(values) + 1)
        step = 1 + len(codes) // _SAMPLE
        for item, row in enumerate(answered):
            if np.bincount(codes[::step][row[::step]], minlength=len(sizes))[sizes > 0].all():
                continue
            answers = np.bincount(codes[row], minlength=len(sizes))
            if not answers.any():
                continue
            blank_share = max(0.25, 1 - answers.sum() / sizes[answers > 0].sum())
            unseen = (answers == 0) & (blank_share**sizes < _CHANCE)
            if unseen.any():
                yield str(name), item, unseen[codes]


def check_no_booklets(answered: NDArray[np.bool_], scored: NDArray[np.bool_]) -> None:
    """Refuse to score blanks that come in blocks, where hardly anybody answered most of the items."""
    step = 1 + answered.shape[1] // _SAMPLE
    used = answered[:, ::step].mean(axis=1) > 0.02
    answered, scored = answered[used, ::step], scored[used, ::step]
    if min(answered.shape) < 4 or answered.shape[1] < 50:
        return
    completed = answered.sum(axis=0) / scored.sum(axis=0).clip(1)
    # Omissions are scattered, while a booklet's blanks run on from one item to the next.
    blank = scored & ~answered
    if np.quantile(completed, 0.99) < 0.8 and (blank[1:] & blank[:-1]).sum() > 0.6 * blank.sum():
        raise InputError(
            f"People answered {completed.mean():.0%} of the items, in blocks, so the file seems to hold booklets, and "
            "wrong=['blank'] would score items that they never saw. Add a column that says which booklet each person "
            "had, or leave 'blank' out of wrong= (--wrong)."
        )
