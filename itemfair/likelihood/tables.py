"""Compiled steps on one of `packing`'s tables, at eight values of ability.

`chance` holds the probability of each row. `count` holds, on the way back, the expected number of people who use it.
"""

from typing import NamedTuple

import numpy as np

from itemfair.backend.lanes import WIDTH, Lanes, Pointer, Rows, Tile, add_to, add_to_row, inner, pick, spread
from itemfair.likelihood import families
from itemfair.likelihood.packing import FIRST_PRODUCT, N_PRODUCTS, N_RUNS, N_TILES, OWN_ITEMS, OWN_LEAVES, TABLE_HEADER

# An item's rows of derivatives, which are summed over their lanes once its group is done.
BY_SLOPE, BY_TESTLET_SLOPE, BY_FLOOR, BY_STEP = range(4)


class Table(NamedTuple):
    n_items: int
    n_leaves: int  # the row of ones and the items' rows
    first_product: int
    n_rows: int
    n_runs: int
    n_tiles: int
    items: Pointer
    parents: Pointer
    runs: Pointer
    starts: Pointer
    entries: Pointer
    end: Pointer


class Curves(NamedTuple):
    """The items, with one group's parameters."""

    link: np.intp
    n_steps: np.intp
    has_floors: bool
    family: Pointer
    size: Pointer
    slope: Pointer
    intercept: Pointer
    floor: Pointer
    testlet_slope: Pointer


@inner
def read_table(at: Pointer) -> Table:
    items = at + TABLE_HEADER
    parents = items + at[OWN_ITEMS]
    runs = parents + at[N_PRODUCTS]
    starts = runs + 3 * at[N_RUNS]
    entries = starts + at[N_TILES] + 1
    return Table(
        at[OWN_ITEMS], at[OWN_LEAVES], at[FIRST_PRODUCT], at[FIRST_PRODUCT] + at[N_PRODUCTS], at[N_RUNS], at[N_TILES],
        items, parents, runs, starts, entries, entries + starts[at[N_TILES]],
    )  # fmt: skip


@inner
def tabulate(table: Table, curves: Curves, z: Lanes, u: float | None, chance: Rows, memo: Rows) -> None:
    """Fill the items' rows, at abilities z and testlet factor u."""
    chance[0], row = spread(1.0), 1
    for place in range(table.n_items):
        item = table.items[place]
        size, trend = np.intp(curves.size[item]), curves.slope[item] * z
        if u is not None:
            trend += curves.testlet_slope[item] * u
        steps, floor = curves.intercept + item * curves.n_steps, curves.floor[item] if curves.has_floors else 0.0
        families.tabulate(
            np.intp(curves.family[item]), curves.link, size, trend, steps, floor, chance + row, memo + row
        )
        row += curves.size[item]


@inner
def multiply(table: Table, chance: Rows, count: Rows, counting: bool) -> None:
    """Fill the rows that are products and, if `counting`, empty the counts."""
    for run in range(table.n_runs):
        shared = chance[table.runs[3 * run]]
        for product in range(table.runs[3 * run + 1], table.runs[3 * run + 2]):
            chance[table.first_product + product] = chance[table.parents[product]] * shared
    for row in range(table.n_rows if counting else 0):
        count[row] = spread(0.0)


@inner
def times_rows(table: Table, tile: int, chance: Rows, joint: Tile) -> Tile:
    """`joint` times all the rows of each of a tile's patterns."""
    entry, end = np.intp(table.starts[tile]), table.starts[tile + 1]
    while entry < end:
        joint *= pick(chance, table.entries + entry)
        entry += WIDTH
    return joint


@inner
def add_to_rows(table: Table, tile: int, count: Rows, people: Tile) -> None:
    entry, end = np.intp(table.starts[tile]), table.starts[tile + 1]
    while entry < end:
        add_to(count, table.entries + entry, people)
        entry += WIDTH


@inner
def pull_back(
    table: Table, curves: Curves, z: Lanes, u: float | None, chance: Rows, count: Rows, memo: Rows, sums: Rows
) -> None:
    """Pass the products' counts down to their factors, and add to each item's derivatives in `sums`."""
    for run in range(table.n_runs - 1, -1, -1):
        shared = count[table.runs[3 * run]]
        for product in range(table.runs[3 * run + 1], table.runs[3 * run + 2]):
            people = count[table.first_product + product]
            add_to_row(count + table.parents[product], people)
            shared += people
        count[table.runs[3 * run]] = shared
    row = 1
    for place in range(table.n_items):
        item = table.items[place]
        size, own, notes = np.intp(curves.size[item]), sums + item * (BY_STEP + curves.n_steps), memo + row
        floor = curves.floor[item] if curves.has_floors else 0.0
        families.pull_back(np.intp(curves.family[item]), size, floor, chance + row, count + row, notes)
        by_trend = spread(0.0)
        for step in range(size - 1):
            by_trend += notes[step]
            own[BY_STEP + step] += notes[step]
        own[BY_SLOPE] += by_trend * z
        if u is not None:
            own[BY_TESTLET_SLOPE] += by_trend * u
        if curves.has_floors:
            own[BY_FLOOR] += notes[size - 1]
        row += curves.size[item]
