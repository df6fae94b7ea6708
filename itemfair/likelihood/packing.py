"""Answers, rewritten as the few table rows whose product is each person's likelihood.

A group's table starts with a row of ones, then one row per item and category. Neighbouring items form chunks, and every
combination of answers that occurs in a chunk gets a row too: the product of an earlier row and one item's row. A
missing answer adds no factor. People with the same rows share one pattern, and eight patterns of like ability make a
tile, which the kernel takes at once.

A testlet has a table of its own, made in the same way. In its group's table it acts as one item, with a category for
each of its patterns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itemfair.backend.lanes import WIDTH

if TYPE_CHECKING:
    from itemfair.likelihood.marginal import Likelihood

# The layout is one int32 array, so that it crosses PyTensor and C as a single argument:
#   header     the fields below, then each item's family, then each item's number of categories
#   per group  a table for each testlet; the group's table; with covariates, each pattern's cell
#   at RANDOM  unless that is 0, each pattern's log-likelihood for a random responder, as the bytes of a float64
N_GROUPS, N_ITEMS, N_STEPS, N_CELLS, N_TESTLETS, LINK, FLOORS, RANDOM = range(8)
N_PARAMETERS, N_PATTERNS, N_LEAVES, MOST_ROWS, HEADER = range(8, 13)
# A table is the fields below; its items; each product's earlier row; for each run of products that share an item's row,
# that row, the first product and the end; each tile's first entry and the end of the last; and the entries, which name
# a row for each of the tile's patterns in turn.
OWN_ITEMS, OWN_LEAVES, FIRST_PRODUCT, N_PRODUCTS, N_RUNS, N_TILES, TABLE_HEADER = range(7)

_MOST_ROWS_PER_CHUNK = 140  # beyond this the rows in use no longer fit the processor's near caches


@dataclass(frozen=True, eq=False)
class Packed:
    layout: NDArray[np.int32]
    pattern: NDArray[np.int64]  # of each person
    counts: NDArray[np.float64]  # the weight of the people with each pattern; 0 for those that only fill a tile

    def with_random(self, at_random: NDArray) -> Packed:
        """With each person's log-likelihood as a random responder, in place of any earlier one."""
        by_pattern, end = np.zeros(len(self.counts)), self.layout[RANDOM] or len(self.layout)
        by_pattern[self.pattern] = at_random
        layout = np.concatenate([self.layout[:end], by_pattern.view(np.int32)])
        layout[N_PARAMETERS] += 0 if layout[RANDOM] else layout[N_GROUPS]
        layout[RANDOM] = end
        return Packed(layout, self.pattern, self.counts)


@dataclass(frozen=True, eq=False)
class _Table:
    layout: NDArray[np.int32]
    examples: NDArray[np.intp]  # a person with each pattern
    pattern: NDArray[np.intp]  # of each person

    @property
    def n_rows(self) -> int:
        return self.layout[FIRST_PRODUCT] + self.layout[N_PRODUCTS]


def pack(people: Likelihood) -> Packed:
    items, sizes = people.items, np.asarray(people.items.n_categories)
    testlets = np.full(len(sizes), -1) if people.testlets is None else people.testlets
    names = np.unique(testlets[testlets >= 0])
    pattern = np.empty(len(people.scores), np.int64)
    parts: list[ArrayLike] = []
    n_patterns = most_rows = 0
    for group in range(people.n_groups):
        members = np.flatnonzero(people.groups == group)
        by_item = _transposed(people.scores, members)
        highest = by_item.max(axis=1, initial=-1)
        if (highest >= sizes).any():
            raise ValueError("A score lies above its item's highest category.")
        *within, alone = (np.flatnonzero((testlets == name) & (highest >= 0)) for name in [*names, -1])
        tables = [_testlet_table(by_item[own], own, sizes[own]) for own in within]
        answers = [*(by_item[item] for item in alone), *(table.pattern for table in tables)]
        n_categories = [*sizes[alone], *(len(table.examples) for table in tables)]
        # A row is filled at every node but read only near a person. The longer the test, the more uses it takes to pay.
        factors, rows = _chunk(answers, n_categories, len(members), 6 + len(sizes) / 10)
        whole = _table(alone, sizes[alone], n_categories, factors, rows, people.cells[members], rough_ability(by_item))
        parts += [table.layout for table in [*tables, whole]]
        if people.n_cells:
            parts.append(people.cells[members[whole.examples]])
        pattern[members] = n_patterns + whole.pattern
        n_patterns += len(whole.examples)
        most_rows = max(most_rows, *(table.n_rows for table in [*tables, whole]))
    header = [people.n_groups, len(sizes), items.n_steps, people.n_cells, len(names), items.link_code]
    floors, per_item = "guessing" in items.families, people.n_groups * (1 + items.n_steps + bool(len(names)))
    header += [
        floors,
        0,
        (per_item + floors) * len(sizes) + people.n_cells,
        n_patterns,
        sizes.sum() + len(names) + 1,
        most_rows,
    ]
    layout = np.concatenate([header, items.family_codes, sizes, *parts], dtype=np.int32)
    packed = Packed(layout, pattern, np.bincount(pattern, people.weights, n_patterns).astype(float))
    return packed if people.random_chance is None else packed.with_random(people.at_random)


def rough_ability(by_item: NDArray[np.integer]) -> NDArray:
    """From scores (item, person), the mean gap between a person's scores and everyone's on the same items."""
    gap, answered = np.zeros((2, by_item.shape[1]), np.float32)
    for scores in by_item:
        who = _answering(scores)
        own = scores[who]
        gap[who] += own - np.float32(own.sum() / max(len(own), 1))
        answered[who] += 1
    return gap / np.maximum(answered, 1)


def _transposed(scores: NDArray, members: NDArray) -> NDArray:
    """(item, member), copied in pieces that fit the cache."""
    by_item, step = np.empty((scores.shape[1], len(members)), scores.dtype), max(200_000 // scores.shape[1], 64)
    for start in range(0, len(members), step):
        by_item[:, start : start + step] = scores[members[start : start + step]].T
    return by_item


def _answering(scores: NDArray) -> NDArray | slice:
    seen = scores >= 0
    return slice(None) if seen.all() else np.flatnonzero(seen)


def _testlet_table(by_item: NDArray, items: NDArray, sizes: NDArray) -> _Table:
    """People who answered none of the testlet's items have pattern -1."""
    who = np.flatnonzero((by_item >= 0).any(axis=0))
    nothing = np.zeros(len(who), np.int32)
    # Each pattern is worked out once however many people have it, so only distinct ones count towards a chunk.
    examples, distinct = _distinct(by_item[:, who], nothing, nothing)
    factors, rows = _chunk(list(by_item[:, who[examples]]), list(sizes), len(examples), np.clip(len(sizes) - 2.5, 3, 8))
    table = _table(items, sizes, list(sizes), factors, rows, nothing[examples], (rows > 0).sum(axis=0))
    pattern = np.full(by_item.shape[1], -1)
    pattern[who] = table.pattern[distinct]
    return _Table(table.layout, who[examples[table.examples]], pattern)


def _chunk(
    answers: Sequence[NDArray], sizes: Sequence[int], n_people: int, least_uses: float
) -> tuple[NDArray, NDArray]:
    """The two factors of each product row, and each person's rows (entry, person), filled up with the row of ones."""
    first_row = np.cumsum([1, *sizes])
    factors, chunks, next_row = [np.empty((0, 2), np.intp)], [], first_row[-1]
    # The open chunk's table rows, and each person's place among them. Place 0 is "no answer yet".
    known, place = np.zeros(1, np.intp), np.zeros(n_people, np.int32)

    def close() -> None:
        who = _answering(place - 1)
        chunks.append((who, known[place[who]].astype(np.int32)))
        place[who] = 0

    # Items that the same people saw go side by side, wherever the file put them.
    booklet: dict[bytes, int] = {}
    booklets = [booklet.setdefault(np.packbits(row < 0).tobytes(), len(booklet)) for row in answers]
    for item in np.argsort(booklets, stable=True):
        who, size = _answering(answers[item]), int(sizes[item])
        answer, leaves = answers[item][who], np.arange(first_row[item], first_row[item + 1])
        if len(known) * size <= 20 * _MOST_ROWS_PER_CHUNK:
            key = place[who] * np.intp(size) + answer
            uses = np.bincount(key, minlength=len(known) * size)
            products = size + np.flatnonzero(uses[size:])
            if len(products) <= _MOST_ROWS_PER_CHUNK and uses[size:].sum() > least_uses * len(products):
                products = products[np.argsort(products % size, stable=True)]
                factors.append(np.column_stack([known[products // size], leaves[products % size]]))
                moved = np.zeros(len(uses), np.int32)
                moved[np.r_[:size, products]] = len(known) + np.arange(size + len(products))
                known, place[who] = np.r_[known, leaves, next_row + np.arange(len(products))], moved[key]
                next_row += len(products)
                continue
        close()
        known, place[who] = np.r_[0, leaves], answer.astype(np.int32) + 1
    close()
    return np.concatenate(factors), _stacked(chunks, n_people)


def _stacked(chunks: list[tuple[NDArray | slice, NDArray]], n_people: int) -> NDArray[np.int32]:
    """From the people in each chunk and their rows, an array as deep as the most chunks that anyone is in."""
    whole = [rows for who, rows in chunks if isinstance(who, slice)]
    partial = [(who, rows) for who, rows in chunks if not isinstance(who, slice)]
    depth, levels = np.full(n_people, len(whole)), []
    for who, _ in partial:
        levels.append(depth[who])
        depth[who] += 1
    stacked = np.zeros((depth.max(initial=len(whole)), n_people), np.int32)
    for level, rows in enumerate(whole):
        stacked[level] = rows
    for own_levels, (who, rows) in zip(levels, partial, strict=True):
        stacked[own_levels, who] = rows
    return stacked


def _table(
    items: NDArray, sizes: NDArray, all_sizes: list, factors: NDArray, rows: NDArray, cells: NDArray, standing: NDArray
) -> _Table:
    examples, pattern = _distinct(rows, cells, standing)
    examples = np.r_[examples, examples[-1:].repeat(-len(examples) % WIDTH)]
    n_tiles = len(examples) // WIDTH
    tiles = rows.take(examples, axis=1).reshape(len(rows), n_tiles, WIDTH).swapaxes(0, 1).copy()
    used = (tiles != 0).view(np.uint64)[..., 0] != 0  # eight flags at a time
    depth = used.sum(axis=1)
    # Adding to a row that was just added to is slow, so a tile's people start at different chunks.
    for deep in np.unique(depth):
        alike = np.flatnonzero(depth == deep)
        for person in range(1, WIDTH):
            tiles[alike, :deep, person] = np.roll(tiles[alike, :deep, person], person * deep // WIDTH, axis=1)
    parents, leaves = factors.T
    firsts = np.flatnonzero(np.diff(leaves, prepend=-1))
    runs = np.column_stack([leaves[firsts], firsts, np.r_[firsts, len(factors)][1:]]).ravel()
    header = [len(items), 1 + sizes.sum(), 1 + sum(all_sizes), len(factors), len(firsts), n_tiles]
    starts = WIDTH * np.r_[0, depth.cumsum()]
    layout = np.concatenate([header, items, parents, runs, starts, WIDTH * tiles[used].ravel()], dtype=np.int32)
    return _Table(layout, examples, pattern)


def _distinct(rows: NDArray, cells: NDArray, standing: NDArray) -> tuple[NDArray, NDArray]:
    """One person for each distinct column of `rows` and cell, in order of standing, and each person's pattern."""
    if not len(cells):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    # A hash brings equal people together. They are then compared in full, so a collision costs only a little time.
    key = np.zeros(len(cells), np.uint64)
    for row in [cells, *rows]:
        key += row.astype(np.uint64)
        key *= np.uint64(0x9E3779B97F4A7C15)
    band = (standing - standing.min()) / max(np.ptp(standing), 1e-9) * 4095
    key = band.astype(np.uint64) << np.uint64(52) | key >> np.uint64(12)
    order = np.argsort(key)
    ties = 1 + np.flatnonzero(np.diff(key[order]) == 0)
    one, other, new = order[ties], order[ties - 1], np.ones(len(order), bool)
    new[ties] = (rows[:, one] != rows[:, other]).any(axis=0) | (cells[one] != cells[other])
    pattern = np.empty(len(order), np.intp)
    pattern[order] = new.cumsum() - 1
    return order[new], pattern
