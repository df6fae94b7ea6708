"""The compiled sum over ability, and its gradient.

The grid is cut into blocks of eight nodes. For each tile of a group's patterns: multiply their rows (see `packing`) on
the blocks where their posteriors live, and add those posteriors back into the same rows. That gives expected counts
per item and category, which the families turn into the gradient. A block is tabulated when someone first reaches it.
"""

import math

import numpy as np

from itemfair.backend.lanes import (
    WIDTH,
    Lanes,
    Pointer,
    Rows,
    any_below,
    as_rows,
    as_tiles,
    at_least,
    by_person,
    column,
    for_everyone,
    inner,
    lane,
    lane_numbers,
    lane_sum,
    person_sums,
    pick,
    rows_at,
    spread,
)
from itemfair.likelihood import packing, tables
from itemfair.likelihood.links import NORMAL_PEAK, TINY, exp, link_curve, log
from itemfair.likelihood.packing import HEADER, MOST_ROWS, N_CELLS, N_GROUPS, N_ITEMS, N_LEAVES, N_STEPS, N_TESTLETS
from itemfair.likelihood.tables import BY_FLOOR, BY_SLOPE, BY_STEP, BY_TESTLET_SLOPE, Curves, Table
from itemfair.likelihood.testlets import Testlets, differentiate, integrate

# The float array that directs one call. With no nodes the result is zero. It ends with each group's row of
# `shapes.skew_normal` and, with testlets, `Testlets.rules`. TESTLET_NODES is the most that any has.
N_NODES, REACH, NEGLIGIBLE, WANT, BY_PATTERN, TESTLET_NODES, SHAPES = range(7)
# Each level adds to the one before, except that POSTERIOR replaces GRADIENT.
TOTAL, GRADIENT, POSTERIOR = range(3)

# Products start high in the floating-point range, which leaves room for about 1,500 binary answers.
_HEADROOM = 1e200
_LOG_HEADROOM = math.log(_HEADROOM)
_UNDERFLOW = 1e-250

WITH_TESTLETS = False  # `kernel` gives each copy of `marginal` its own value, and the compiler drops what is not needed


@inner
def _prior(z: Lanes, shape: Pointer) -> tuple[Lanes, Lanes]:
    """The density, times the headroom, and the derivative of its logarithm as it moves up the scale."""
    u = (z - shape[0]) * shape[1]
    bell = exp(-0.5 * u * u) * _HEADROOM
    if shape[2] == 0:
        return bell, z
    below, _, density = link_curve(np.intp(0), shape[2] * u)
    return bell * below * (2 * shape[1]), (u - shape[2] * density / below) * shape[1]


@inner
def _rescaled(table: Table, tile: int, n_blocks: int, chance: Rows, prior: Rows, joint: Rows) -> tuple[Lanes, Lanes]:
    """The slow way for products that underflow: every block, rescaled at each factor. Returns sums and log scales."""
    totals, log_scale, before = spread(_HEADROOM), spread(0.0), as_tiles(prior)
    for entry in range(table.starts[tile], table.starts[tile + 1], WIDTH):
        factor, totals = _HEADROOM / at_least(totals, 1e-100), spread(0.0)
        log_scale -= log(factor)
        for block in range(n_blocks):
            product = before[block] * by_person(factor) * pick(chance + block * table.n_rows, table.entries + entry)
            as_tiles(joint)[block] = product
            totals += person_sums(product)
        before = as_tiles(joint)
    return at_least(totals, TINY), log_scale


@inner
def _with_random(as_able: Lanes, as_random: Lanes, share: float) -> tuple[Lanes, Lanes, Lanes]:
    """From two log-likelihoods: their mixture's, the chance of not being random, and the derivative by the share."""
    larger = at_least(as_able, as_random)
    able, random = exp(as_able - larger), exp(as_random - larger)
    mixture = (1.0 - share) * able + share * random
    return larger + log(mixture), (1.0 - share) * able / mixture, (random - able) / mixture


def marginal(layout: Pointer, control: Pointer, weights: Pointer, given: Pointer, by: Pointer) -> float:
    """The total log-likelihood, with a weight for each pattern.

    `given` holds the fields of `Parameters` that the layout uses, end to end. `by` gets their derivatives, or zeros;
    then, if the control asks, each pattern's log-likelihood; then their posteriors, for which it must be zeroed.
    """
    n_blocks, negligible, want = int(control[N_NODES]) // WIDTH, control[NEGLIGIBLE], control[WANT]
    n_items, n_steps, n_leaves = np.intp(layout[N_ITEMS]), np.intp(layout[N_STEPS]), layout[N_LEAVES]
    has_cells, has_floors, has_random = layout[N_CELLS] > 0, layout[packing.FLOORS] > 0, layout[packing.RANDOM] > 0
    # Where each field of the parameters starts, and of the derivatives.
    intercept = layout[N_GROUPS] * n_items
    floor = intercept * (1 + n_steps)
    offsets = floor + has_floors * n_items
    random_share = offsets + layout[N_CELLS]
    testlet_slope = random_share + has_random * layout[N_GROUPS]
    n_parameters = layout[packing.N_PARAMETERS]
    values = by + n_parameters
    posterior = values + layout[packing.N_PATTERNS]
    for parameter in range(n_parameters):
        by[parameter] = 0.0
    if n_blocks == 0:
        return 0.0

    most, n_factor_nodes = layout[MOST_ROWS], int(control[TESTLET_NODES])
    notes, n_sums = n_leaves * (1 + 2 * n_factor_nodes), n_items * (BY_STEP + n_steps)
    memory = np.empty(WIDTH * (n_blocks * (3 * WIDTH + 2 * most + notes) + n_sums + 2 * most + 2))
    prior = rows_at(memory.ctypes.data)  # this and the next two hold a tile for each block
    drift = prior + n_blocks * WIDTH
    joint = drift + n_blocks * WIDTH
    chance = joint + n_blocks * WIDTH
    count = chance + n_blocks * most
    memo = count + n_blocks * most
    sums = memo + n_blocks * notes
    if WITH_TESTLETS:
        rules = control + (SHAPES + 3 * layout[N_GROUPS])
        testlets = Testlets(layout[N_TESTLETS], rules, sums + n_sums, sums + n_sums + most)
    by_pattern, at_random = control[BY_PATTERN] > 0, as_rows(layout + layout[packing.RANDOM])
    spacing = 2 * control[REACH] / (n_blocks * WIDTH - 1)
    first_nodes, stride = lane_numbers() * spacing - control[REACH], WIDTH * spacing
    log_unit = math.log(spacing * NORMAL_PEAK) - _LOG_HEADROOM

    total, done, cursor = 0.0, 0, layout + HEADER + 2 * n_items
    for group in range(layout[N_GROUPS]):
        first, shape, first_testlet = group * n_items, control + (SHAPES + 3 * group), cursor
        curves = Curves(
            np.intp(layout[packing.LINK]), n_steps, has_floors, layout + HEADER, layout + HEADER + n_items,
            given + first, given + (intercept + first * n_steps), given + floor, given + (testlet_slope + first),
        )  # fmt: skip
        if WITH_TESTLETS:
            for _ in range(layout[N_TESTLETS]):
                cursor = tables.read_table(cursor).end
        table = tables.read_table(cursor)
        cells, n_rows = table.end, table.n_rows
        cursor = cells + has_cells * WIDTH * table.n_tiles

        peak = n_blocks // 2 - 1
        lowest, highest, group_total = peak + 1, peak, spread(0.0)  # the blocks tabulated so far
        for tile in range(table.n_tiles):
            # Spread out from the last tile's peak until both ends are negligible for everyone.
            low = high = block = peak
            totals, log_scale, heaviest = spread(0.0), spread(0.0), 0.0
            while True:
                z, rows = first_nodes + block * stride, chance + block * n_rows
                fresh = block < lowest or block > highest
                if fresh:
                    lowest, highest = (block, highest) if block < lowest else (lowest, block)
                    tables.tabulate(table, curves, z, None, rows, memo + block * notes)
                    if WITH_TESTLETS:
                        kept = memo + block * notes + n_leaves
                        integrate(testlets, first_testlet, curves, z, rows + table.n_leaves, kept)
                    tables.multiply(table, rows, count + block * n_rows, want == GRADIENT)
                for person in range(WIDTH if has_cells else np.intp(fresh)):
                    offset = given[offsets + cells[tile * WIDTH + person]] if has_cells else 0.0
                    prior[block * WIDTH + person], drift[block * WIDTH + person] = _prior(z - offset, shape)
                if fresh and not has_cells:
                    as_tiles(prior)[block] = for_everyone(prior[block * WIDTH])
                product = tables.times_rows(table, tile, rows, as_tiles(prior)[block])
                as_tiles(joint)[block], masses = product, person_sums(product)
                totals += masses
                if lane(masses, WIDTH - 1) > heaviest:
                    heaviest, peak = lane(masses, WIDTH - 1), block
                lost, least = any_below(totals, _UNDERFLOW), negligible * totals
                everywhere = lost or negligible == 0
                if high < n_blocks - 1 and (everywhere or any_below(least, column(joint + high * WIDTH, WIDTH - 1))):
                    high = block = high + 1
                elif low > 0 and (everywhere or any_below(least, column(joint + low * WIDTH, 0))):
                    low = block = low - 1
                else:
                    break
            if lost:
                totals, log_scale = _rescaled(table, tile, n_blocks, chance, prior, joint)

            value, weight = log(totals) + (log_scale + log_unit), as_rows(weights)[done]
            people = weight / totals
            if has_random:
                value, able, by_share = _with_random(value, at_random[done], given[random_share + group])
                people *= able
                by[random_share + group] += lane_sum(weight * by_share)
            if by_pattern:
                as_rows(values)[done] = value
            group_total += weight * value
            if want == GRADIENT:
                moves = spread(0.0)
                for block in range(low, high + 1):
                    expected = as_tiles(joint)[block] * by_person(people)
                    tables.add_to_rows(table, tile, count + block * n_rows, expected)
                    if has_cells:
                        moves += person_sums(expected * as_tiles(drift)[block])
                for person in range(WIDTH if has_cells else 0):
                    by[offsets + cells[tile * WIDTH + person]] += lane(moves, person)
            elif want == POSTERIOR:
                for person in range(WIDTH):
                    own = as_rows(posterior) + (done * WIDTH + person) * n_blocks
                    for block in range(low, high + 1):
                        own[block] = joint[block * WIDTH + person] / lane(totals, person)
            done += 1
        total += lane_sum(group_total)
        if want != GRADIENT:
            continue

        for row in range(n_sums):
            sums[row] = spread(0.0)
        for block in range(lowest, highest + 1):
            z, rows, counts = first_nodes + block * stride, chance + block * n_rows, count + block * n_rows
            tables.pull_back(table, curves, z, None, rows, counts, memo + block * notes, sums)
            if WITH_TESTLETS:
                out, kept = table.n_leaves, memo + block * notes + n_leaves
                differentiate(testlets, first_testlet, curves, z, rows + out, counts + out, kept, sums)
        for item in range(n_items):
            own = sums + item * (BY_STEP + n_steps)
            by[first + item] = lane_sum(own[BY_SLOPE])
            for step in range(n_steps):
                by[intercept + (first + item) * n_steps + step] = lane_sum(own[BY_STEP + step])
            if has_floors:
                by[floor + item] += lane_sum(own[BY_FLOOR])
            if WITH_TESTLETS:
                by[testlet_slope + first + item] = lane_sum(own[BY_TESTLET_SLOPE])
    memory[-1] = total  # numba frees an array after its last use, so use it here
    return memory[-1]
