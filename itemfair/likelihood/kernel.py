"""The marginal likelihood and its gradient, with ability summed out over an evenly spaced grid.

Per group: tabulate every table row over the grid (see `packing`), multiply each person's rows where their posterior
lives, add that posterior back into the same rows, and fold the sums down to expected counts per item and category,
which the families turn into the gradient. The grid is cut into blocks of eight nodes.
"""

import hashlib
import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding
from numba import cfunc, types

from itemfair.backend import lanes
from itemfair.backend.lanes import (
    FLOATS,
    INTS,
    WIDTH,
    Lanes,
    Pointer,
    Rows,
    as_rows,
    if_positive,
    inner,
    lane,
    lane_numbers,
    lane_sum,
    rows_at,
    spread,
)
from itemfair.likelihood import families
from itemfair.likelihood.links import NORMAL_PEAK, TINY, exp, link_curve, log
from itemfair.likelihood.packing import HEADER, LINK, MOST_ROWS, N_CELLS, N_GROUPS, N_ITEMS, N_STEPS

# The float array that directs one call. With no nodes the call does nothing. It ends with each group's row of
# `shapes.skew_normal`.
N_NODES, REACH, NEGLIGIBLE, WANT, SHAPES = range(5)
# Each level adds to the one before, except that POSTERIOR replaces GRADIENT.
TOTAL, GRADIENT, POSTERIOR = range(3)

# Products start high in the floating-point range, which leaves room for about 1,500 binary answers.
_HEADROOM = 1e200
_LOG_HEADROOM = math.log(_HEADROOM)
_UNDERFLOW = 1e-250

MARGINAL = types.float64(INTS, *[FLOATS] * 12)
# Compiled models call the kernel by this name, so their caches hold no copy of it that could go stale.
SYMBOL = "itemfair_marginal"


class _Tables(NamedTuple):
    """Working memory. `chance` and `count` hold `n_rows` rows per block; the others hold one."""

    n_blocks: int
    n_rows: int
    chance: Rows
    count: Rows
    nodes: Rows
    prior: Rows
    joint: Rows
    shape: Pointer


@inner
def _prior(z: Lanes, shape: Pointer) -> Lanes:
    u = (z - shape[0]) * shape[1]
    bell = exp(-0.5 * u * u) * _HEADROOM
    return bell if shape[2] == 0 else bell * link_curve(0, shape[2] * u)[0] * (2 * shape[1])


@inner
def _prior_by_offset(z: Lanes, shape: Pointer) -> Lanes:
    """The derivative of the log prior as it moves up the scale."""
    if shape[2] == 0:
        return z
    u = (z - shape[0]) * shape[1]
    below, _, density = link_curve(0, shape[2] * u)
    return (u - shape[2] * density / below) * shape[1]


@inner
def _visit(tables: _Tables, block: int, entries: Pointer, n_entries: int, offset: float) -> float:
    """Store prior times likelihood over one block, and return its sum."""
    chance = tables.chance + block * tables.n_rows
    joint = tables.prior[block] if offset == 0 else _prior(tables.nodes[block] - offset, tables.shape)
    for entry in range(n_entries):
        joint *= chance[entries[entry]]
    tables.joint[block] = joint
    return lane_sum(joint)


@inner
def _visit_rescaling(tables: _Tables, entries: Pointer, n_entries: int, offset: float) -> tuple[float, float]:
    """The slow way for a product that underflows: every block, rescaled at each factor. Returns sum and log scale."""
    for block in range(tables.n_blocks):
        tables.joint[block] = _prior(tables.nodes[block] - offset, tables.shape)
    total, log_scale = _HEADROOM, 0.0
    for entry in range(n_entries):
        factor, sums = _HEADROOM / max(total, 1e-100), spread(0.0)
        log_scale -= math.log(factor)
        for block in range(tables.n_blocks):
            tables.joint[block] = tables.joint[block] * factor * tables.chance[block * tables.n_rows + entries[entry]]
            sums += tables.joint[block]
        total = lane_sum(sums)
    return max(total, TINY), log_scale


@inner
def _integrate(
    tables: _Tables, start: int, entries: Pointer, n_entries: int, offset: float, negligible: float
) -> tuple[float, int, int, int]:
    """Spread out from block `start` until both ends are negligible. Returns the sum, the ends and the peak."""
    total = heaviest = _visit(tables, start, entries, n_entries, offset)
    low = high = peak = start
    while True:
        if low > 0 and lane(tables.joint[low], 0) >= negligible * total:
            low = block = low - 1
        elif high < tables.n_blocks - 1 and lane(tables.joint[high], WIDTH - 1) >= negligible * total:
            high = block = high + 1
        else:
            return total, low, high, peak
        mass = _visit(tables, block, entries, n_entries, offset)
        total += mass
        if mass > heaviest:
            heaviest, peak = mass, block


@inner
def _logarithms(values: Pointer, weights: Pointer, n_values: int, log_unit: float) -> float:
    """Turn sums into log-likelihoods, eight at a time, and return their total. Negative ones are logarithms already."""
    sums, rows = spread(0.0), as_rows(values)
    for row in range(n_values // WIDTH):
        rows[row] = if_positive(rows[row], log(rows[row]) + log_unit, rows[row])
        sums += as_rows(weights)[row] * rows[row]
    total = lane_sum(sums)
    for rest in range(n_values - n_values % WIDTH, n_values):
        if values[rest] > 0:
            values[rest] = math.log(values[rest]) + log_unit
        total += weights[rest] * values[rest]
    return total


@inner
def _marginal(
    layout: Pointer,
    control: Pointer,
    slope: Pointer,
    intercept: Pointer,
    floor: Pointer,
    offsets: Pointer,
    weights: Pointer,
    values: Pointer,
    posterior: Pointer,
    by_slope: Pointer,
    by_intercept: Pointer,
    by_floor: Pointer,
    by_offset: Pointer,
    memory: Rows,
) -> float:
    n_blocks, negligible, want = int(control[N_NODES]) // WIDTH, control[NEGLIGIBLE], int(control[WANT])
    n_items, n_steps, link = int(layout[N_ITEMS]), int(layout[N_STEPS]), np.intp(layout[LINK])
    family, first_row = layout + HEADER, layout + HEADER + n_items
    n_leaves, most = np.intp(first_row[n_items]), n_blocks * layout[MOST_ROWS]
    nodes, prior, joint = memory, memory + n_blocks, memory + 2 * n_blocks
    chance = memory + 3 * n_blocks
    count, memo = chance + most, chance + 2 * most
    spacing = 2 * control[REACH] / (n_blocks * WIDTH - 1)
    log_unit = math.log(spacing * NORMAL_PEAK) - _LOG_HEADROOM
    for block in range(n_blocks):
        nodes[block] = (lane_numbers() + float(block * WIDTH)) * spacing - control[REACH]

    done, cursor = 0, first_row + n_items + 1
    for group in range(layout[N_GROUPS]):
        n_products, n_patterns, factors = cursor[0], cursor[1], cursor + 3
        starts = factors + 2 * n_products
        cells = starts + n_patterns + 1
        all_entries = cells + n_patterns
        cursor = all_entries + cursor[2]
        n_rows = n_leaves + n_products
        shape = control + (SHAPES + 3 * group)
        tables = _Tables(n_blocks, n_rows, chance, count, nodes, prior, joint, shape)

        for block in range(n_blocks):
            prior[block] = _prior(nodes[block], shape)
            rows = chance + block * n_rows
            for item in range(n_items):
                at, row = group * n_items + item, first_row[item]
                size, trend = np.intp(first_row[item + 1] - row), slope[at] * nodes[block]
                steps, notes = intercept + at * n_steps, memo + block * n_leaves + row
                families.tabulate(np.intp(family[item]), link, size, trend, steps, floor[item], rows + row, notes)
            for product in range(n_products):
                rows[n_leaves + product] = rows[factors[2 * product]] * rows[factors[2 * product + 1]]
        if want == GRADIENT:
            for row in range(n_blocks * n_rows):
                count[row] = spread(0.0)

        peak = n_blocks // 2
        for pattern in range(n_patterns):
            entries, n_entries = all_entries + starts[pattern], np.intp(starts[pattern + 1] - starts[pattern])
            offset = offsets[cells[pattern]] if layout[N_CELLS] else 0.0
            total, low, high, peak = _integrate(tables, peak, entries, n_entries, offset, negligible)
            values[done] = total
            if total < _UNDERFLOW:
                total, rescaled = _visit_rescaling(tables, entries, n_entries, offset)
                low, high, values[done] = 0, n_blocks - 1, math.log(total) + log_unit + rescaled
            if want == GRADIENT:
                for block in range(low, high + 1):
                    people, rows = joint[block] * (weights[done] / total), count + block * n_rows
                    for entry in range(n_entries):
                        rows[entries[entry]] += people
                    if layout[N_CELLS]:
                        by_offset[cells[pattern]] += lane_sum(people * _prior_by_offset(nodes[block] - offset, shape))
            elif want == POSTERIOR:
                for block in range(low, high + 1):
                    as_rows(posterior)[done * n_blocks + block] = joint[block] / total
            done += 1
        if want != GRADIENT:
            continue

        for block in range(n_blocks):
            rows = count + block * n_rows
            for product in range(n_products - 1, -1, -1):
                people = rows[n_leaves + product]
                rows[factors[2 * product]] += people
                rows[factors[2 * product + 1]] += people
        for item in range(n_items):
            at, row = group * n_items + item, first_row[item]
            size = np.intp(first_row[item + 1] - row)
            for block in range(n_blocks):
                leaf, notes = block * n_rows + row, memo + block * n_leaves + row
                families.pull_back(np.intp(family[item]), size, floor[item], chance + leaf, count + leaf, notes)
            moment = spread(0.0)
            for step in range(size):
                sums = spread(0.0)
                for block in range(n_blocks):
                    sums += memo[block * n_leaves + row + step]
                    if step < size - 1:
                        moment += memo[block * n_leaves + row + step] * nodes[block]
                if step < size - 1:
                    by_intercept[at * n_steps + step] = lane_sum(sums)
                else:
                    by_floor[item] += lane_sum(sums)
            by_slope[at] = lane_sum(moment)
    return _logarithms(values, weights, done, log_unit)


def source_hash(*paths: Path) -> str:
    """Identifies the Python source in some files and folders. numba's cache notices edits to one file only."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@cache
def marginal() -> Any:
    """The kernel as a C function. It adds to zeroed outputs, and `Likelihood` documents its arguments."""
    version = source_hash(Path(__file__).parent, Path(lanes.__file__))

    @cfunc(MARGINAL, cache=True, error_model="numpy")
    def entry(layout: Any, control: Any, a: Any, d: Any, c: Any, m: Any, w: Any, v: Any, p: Any,
              by_a: Any, by_d: Any, by_c: Any, by_m: Any) -> float:  # fmt: skip
        _ = version  # a closure's contents are part of numba's cache key
        memory = np.empty(int(control[N_NODES]) * (3 + 3 * layout[MOST_ROWS]) + WIDTH)
        memory[-1] = 0.0
        if control[N_NODES] > 0:
            total = _marginal(layout, control, a, d, c, m, w, v, p, by_a, by_d, by_c, by_m, rows_at(memory.ctypes.data))
            memory[-1] = total  # numba frees an array after its last use, so use it here
        return memory[-1]

    binding.add_symbol(SYMBOL, entry.address)
    return entry


@cache
def curves() -> Any:
    """A C function that fills (set, item, block, category, lane) with category probabilities at given abilities."""
    version = source_hash(Path(__file__).parent, Path(lanes.__file__))

    @cfunc(types.void(INTS, INTS, INTS, *[FLOATS] * 6), cache=True, error_model="numpy")
    def entry(shape: Any, family: Any, size: Any, slope: Any, intercept: Any, floor: Any, abilities: Any,
              out: Any, memo: Any) -> None:  # fmt: skip
        _ = version
        n_items, n_blocks, n_steps, link = shape[1], shape[2], shape[3], np.intp(shape[4])
        for at in range(shape[0] * n_items):
            kind, n_categories = np.intp(family[at % n_items]), np.intp(size[at % n_items])
            for block in range(n_blocks):
                trend, steps = slope[at] * as_rows(abilities)[block], intercept + at * n_steps
                chance = as_rows(out) + (at * n_blocks + block) * (n_steps + 1)
                families.tabulate(kind, link, n_categories, trend, steps, floor[at], chance, as_rows(memo))

    return entry
