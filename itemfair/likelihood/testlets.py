"""Compiled steps that sum each testlet's own factor out, at eight values of ability.

Given ability the testlets are independent, so each needs only a sum over one factor (Gibbons and Hedeker's reduction).
The results are rows of the group's table.
"""

from typing import NamedTuple

from itemfair.backend.lanes import WIDTH, Lanes, Pointer, Rows, as_tiles, for_everyone, inner
from itemfair.likelihood.links import TINY
from itemfair.likelihood.tables import Curves, add_to_rows, multiply, pull_back, read_table, tabulate, times_rows


class Testlets(NamedTuple):
    n_testlets: int
    rules: Pointer  # for each in turn: the number of its factor's nodes, their values, and their weights
    chance: Rows  # working memory for one testlet at one node
    count: Rows


@inner
def integrate(testlets: Testlets, at: Pointer, curves: Curves, z: Lanes, out: Rows, kept: Rows) -> None:
    """Write the probability of each pattern of the testlets whose tables start `at`, and keep the items' rows."""
    chance, rule = testlets.chance, testlets.rules
    for _ in range(testlets.n_testlets):
        table, sums = read_table(at), as_tiles(out)
        for tile in range(table.n_tiles):
            sums[tile] = for_everyone(TINY)
        n_nodes = int(rule[0])
        for node in range(n_nodes):
            tabulate(table, curves, z, rule[1 + node], chance, kept + table.n_leaves)
            for row in range(table.n_leaves):
                kept[row] = chance[row]
            kept = kept + 2 * table.n_leaves
            multiply(table, chance, testlets.count, False)
            weight = for_everyone(rule[1 + n_nodes + node])
            for tile in range(table.n_tiles):
                sums[tile] += times_rows(table, tile, chance, weight)
        at, out = table.end, out + WIDTH * table.n_tiles
        rule = rule + (1 + 2 * n_nodes)


@inner
def differentiate(
    testlets: Testlets, at: Pointer, curves: Curves, z: Lanes, out: Rows, people: Rows, kept: Rows, sums: Rows
) -> None:
    """Share out the `people` with each pattern over the factor's nodes, and add to the items' derivatives."""
    chance, count, rule = testlets.chance, testlets.count, testlets.rules
    for _ in range(testlets.n_testlets):
        table, ratio = read_table(at), as_tiles(people)
        for tile in range(table.n_tiles):
            ratio[tile] /= as_tiles(out)[tile]
        n_nodes = int(rule[0])
        for node in range(n_nodes):
            for row in range(table.n_leaves):
                chance[row] = kept[row]
            multiply(table, chance, count, True)
            weight = rule[1 + n_nodes + node]
            for tile in range(table.n_tiles):
                add_to_rows(table, tile, count, times_rows(table, tile, chance, ratio[tile] * weight))
            pull_back(table, curves, z, rule[1 + node], chance, count, kept + table.n_leaves, sums)
            kept = kept + 2 * table.n_leaves
        at, out, people = table.end, out + WIDTH * table.n_tiles, people + WIDTH * table.n_tiles
        rule = rule + (1 + 2 * n_nodes)
