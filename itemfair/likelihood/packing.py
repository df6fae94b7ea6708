"""Answers, rewritten as the few table rows whose product is each person's likelihood.

A group's table starts with one row per item and category. Neighbouring items form chunks, and every combination of
answers that occurs in a chunk gets a row too: the product of an earlier row and one item's row. A missing answer adds
no factor. People with the same rows share one pattern.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The layout is one int32 array, so that it crosses PyTensor and C as a single argument:
#   header     the fields below
#   items      each item's family, then each item's first table row and the end of the last
#   per group  the numbers of products, patterns and entries; both factors of each product; each pattern's first entry
#              and the end of the last; each pattern's covariate cell; the entries, which are table rows
N_GROUPS, N_ITEMS, N_STEPS, N_CELLS, LINK, MOST_ROWS, HEADER = range(7)

_MOST_ROWS_PER_CHUNK = 70  # beyond this the rows in use no longer fit the processor's near caches


@dataclass(frozen=True, eq=False)
class Packed:
    layout: NDArray[np.int32]
    pattern: NDArray[np.int64]  # of each person
    counts: NDArray[np.float64]  # people with each pattern


def pack(
    scores: NDArray[np.integer],
    groups: NDArray[np.integer],
    cells: NDArray[np.integer],
    n_categories: NDArray[np.integer],
    families: NDArray[np.integer],
    link: int,
    n_groups: int,
    n_cells: int,
) -> Packed:
    """Pack scores (person, item), negative where missing. People of one cell share an ability offset."""
    if (scores.max(axis=0, initial=0) >= n_categories).any():
        raise ValueError("A score lies above its item's highest category.")
    first_row = np.concatenate([[0], np.cumsum(n_categories)])
    pattern = np.empty(len(scores), np.int64)
    parts: list[ArrayLike] = []
    n_patterns = most_products = 0
    for group in range(n_groups):
        members = np.flatnonzero(groups == group)
        by_item = np.ascontiguousarray(scores[members].T)
        factors, rows = _chunk(by_item, first_row)
        chosen, pattern[members] = _distinct(rows, cells[members], rough_ability(by_item))
        pattern[members] += n_patterns
        rows = rows[chosen]
        starts = np.concatenate([[0], np.cumsum((rows >= 0).sum(axis=1))])
        sizes = [len(factors), len(chosen), starts[-1]]
        parts += [sizes, factors.ravel(), starts, cells[members][chosen], rows[rows >= 0]]
        n_patterns += len(chosen)
        most_products = max(most_products, len(factors))
    header = [n_groups, len(n_categories), max(n_categories) - 1, n_cells, link, first_row[-1] + most_products]
    layout = np.concatenate([header, families, first_row, *parts], dtype=np.int32)
    return Packed(layout, pattern, np.bincount(pattern).astype(float))


def _chunk(by_item: NDArray[np.integer], first_row: NDArray[np.integer]) -> tuple[NDArray, NDArray]:
    """The two factors of each product row, and each person's row in each chunk (-1 for none)."""
    n_items, n_people = by_item.shape
    # A row is filled at every node but read only near a person. The longer the test, the more uses it takes to pay.
    people_per_row = 8 + n_items / 6
    factors, chunks = [np.empty((0, 2), np.int32)], []
    next_row = first_row[-1]
    # The open chunk's table rows, and each person's place among them. Place 0 is "no answer yet".
    known, place = np.array([-1], np.int32), np.zeros(n_people, np.intp)
    # Items that the same people saw go side by side, wherever the file put them.
    booklet: dict[bytes, int] = {}
    order = np.argsort(
        [booklet.setdefault(np.packbits(row < 0).tobytes(), len(booklet)) for row in by_item], stable=True
    )
    for item in order:
        symbols = first_row[item + 1] - first_row[item] + 1
        symbol = np.maximum(by_item[item], -1) + 1
        leaves = np.concatenate([[-1], np.arange(first_row[item], first_row[item + 1])])
        key = place * symbols + symbol
        uses = np.bincount(key, minlength=len(known) * symbols).reshape(-1, symbols)
        before, answer = np.nonzero(uses[1:, 1:])
        if uses[1:, 1:].sum() <= people_per_row * len(before) or len(before) > _MOST_ROWS_PER_CHUNK:
            chunks.append(known[place])
            known, place = leaves.astype(np.int32), symbol.astype(np.intp)
            continue
        row = np.empty(uses.shape, np.int32)
        row[0], row[:, 0] = leaves, known
        row[before + 1, answer + 1] = next_row + np.arange(len(before))
        factors.append(np.column_stack([known[before + 1], leaves[answer + 1]]))
        next_row += len(before)
        uses[0, 0] = 1
        known, place = row[uses > 0], (np.cumsum(uses > 0) - 1)[key]
    return np.concatenate(factors), np.column_stack([*chunks, known[place]])


def rough_ability(by_item: NDArray[np.integer]) -> NDArray:
    """From scores (item, person), the mean gap between a person's scores and everyone's on the same items."""
    gap, answered = np.zeros((2, by_item.shape[1]), np.float32)
    for scores in by_item:
        seen = scores >= 0
        mean = np.float32(np.maximum(scores, 0).sum() / max(seen.sum(), 1))
        gap += (scores - mean) * seen
        answered += seen
    return gap / np.maximum(answered, 1)


def _distinct(rows: NDArray, cells: NDArray, standing: NDArray) -> tuple[NDArray, NDArray]:
    """One person for each distinct pattern, in order of standing, and each person's pattern."""
    keys = np.ascontiguousarray(np.column_stack([rows, cells.astype(np.int32)]))
    _, chosen, pattern = np.unique(keys.view(f"V{4 * keys.shape[1]}").ravel(), return_index=True, return_inverse=True)
    # The kernel looks for each posterior where it found the last one.
    order = np.argsort(standing[chosen], stable=True)
    return chosen[order], np.argsort(order)[pattern]
