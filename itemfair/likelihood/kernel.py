"""The C functions that the rest of the package calls, compiled when first used and then cached on disk."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import types

from itemfair.backend import lanes, symbols
from itemfair.backend.compiled import cached_cfunc
from itemfair.backend.lanes import FLOATS, INTS, WIDTH, as_rows, rows_at
from itemfair.likelihood import families, summation
from itemfair.likelihood.packing import MOST_ROWS, N_GROUPS, N_ITEMS, N_LEAVES, N_STEPS, N_TESTLETS
from itemfair.likelihood.summation import GRADIENT, N_NODES, POSTERIOR, SHAPES, TESTLET_NODES, TOTAL
from itemfair.likelihood.tables import BY_STEP
from itemfair.likelihood.testlets import Testlets

__all__ = ["GRADIENT", "POSTERIOR", "TOTAL", "curves", "marginal", "source_hash"]

_MARGINAL = types.float64(INTS, *[FLOATS] * 4)


def source_hash(*paths: Path) -> str:
    """Identifies the Python source in some files and folders. numba's cache notices edits to one file only."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def marginal(testlets: int = False) -> Any:
    """`summation.marginal` as a C function, with or without the code for testlets.

    It takes the layout, the control, a weight per pattern, the parameters and the output. The parameters are the fields
    of `Parameters` that the layout uses, end to end. The output gets their derivatives, or zeros; then, if the control
    asks, each pattern's log-likelihood; then, for POSTERIOR, each pattern's posterior, for which it must be zeroed.
    """
    return _marginal(bool(testlets))


@cache
def _marginal(with_testlets: bool) -> Any:
    version = source_hash(Path(__file__).parent, Path(lanes.__file__))

    def entry(layout: Any, control: Any, weights: Any, parameters: Any, out: Any) -> float:
        _ = version  # a closure's contents are part of numba's cache key
        n_blocks, most = int(control[N_NODES]) // WIDTH, layout[MOST_ROWS]
        n_nodes = int(control[TESTLET_NODES]) if n_blocks else 0
        per_block = 3 * WIDTH + 2 * most + layout[N_LEAVES] * (1 + 2 * n_nodes)
        n_rows = n_blocks * per_block + layout[N_ITEMS] * (BY_STEP + layout[N_STEPS])
        memory = np.empty(WIDTH * (n_rows + 2 * most + 2))
        rows = rows_at(memory.ctypes.data)
        if with_testlets:
            rule = control + (SHAPES + 3 * layout[N_GROUPS])
            testlets = Testlets(layout[N_TESTLETS], n_nodes, rule, rows + n_rows, rows + n_rows + most)
            total = summation.marginal(layout, control, weights, parameters, out, rows, testlets)
        else:
            total = summation.marginal(layout, control, weights, parameters, out, rows, None)
        memory[-1] = total  # numba frees an array after its last use, so use it here
        return memory[-1]

    entry.__qualname__ = "marginal_with_testlets" if with_testlets else "marginal"  # this names the cache's files
    function = cached_cfunc(_MARGINAL, error_model="numpy")(entry)
    symbols.publish(with_testlets, function)
    return function


symbols.publish_on_demand(marginal, len(_MARGINAL.args))


@cache
def curves() -> Any:
    """A C function that fills (set, item, block, category, lane) with category probabilities at given abilities."""
    version = source_hash(Path(__file__).parent, Path(lanes.__file__))

    @cached_cfunc(types.float64(INTS, INTS, INTS, *[FLOATS] * 8), error_model="numpy")
    def entry(shape: Any, family: Any, size: Any, slope: Any, intercept: Any, floor: Any, testlet_slope: Any,
              abilities: Any, factors: Any, out: Any, memo: Any) -> float:  # fmt: skip
        _ = version
        n_items, n_blocks, n_steps, link, has_factors = shape[1], shape[2], shape[3], np.intp(shape[4]), shape[5]
        for at in range(shape[0] * n_items):
            item = at % n_items
            kind, n_categories = np.intp(family[item]), np.intp(size[item])
            for block in range(n_blocks):
                trend, steps = slope[at] * as_rows(abilities)[block], intercept + at * n_steps
                if has_factors:
                    trend += testlet_slope[at] * as_rows(factors)[item * n_blocks + block]
                chance = as_rows(out) + (at * n_blocks + block) * (n_steps + 1)
                families.tabulate(kind, link, n_categories, trend, steps, floor[at], chance, as_rows(memo))
        return 0.0

    return entry
