"""The C functions that the rest of the package calls, compiled when first used and then cached on disk."""

import hashlib
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from numba import types

from itemfair.backend import lanes, symbols
from itemfair.backend.compiled import cached_cfunc
from itemfair.backend.lanes import FLOATS, INTS, as_rows
from itemfair.likelihood import families, summation
from itemfair.likelihood.summation import GRADIENT, POSTERIOR, TOTAL

__all__ = ["GRADIENT", "POSTERIOR", "TOTAL", "curves", "marginal", "source_hash"]

_MARGINAL = types.float64(INTS, *[FLOATS] * 4)


def source_hash(*paths: Path) -> str:
    """Identifies the Python source in some files and folders. numba's cache notices edits to one file only."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _version() -> str:
    return source_hash(Path(__file__).parent, Path(lanes.__file__))[:16]


def marginal(testlets: int = 0) -> Any:
    """`summation.marginal` as a C function, with or without the code for testlets."""
    return _marginal(bool(testlets))


@cache
def _marginal(with_testlets: bool) -> Any:
    variant = FunctionType(summation.marginal.__code__, vars(summation) | {"WITH_TESTLETS": with_testlets})
    variant.__qualname__ = f"marginal_{with_testlets:d}_{_version()}"  # numba names its cache files after this
    function = cached_cfunc(_MARGINAL, error_model="numpy")(variant)
    symbols.publish(with_testlets, function)
    return function


symbols.publish_on_demand(marginal, len(_MARGINAL.args))


@cache
def curves() -> Any:
    """A C function that fills (set, item, block, category, lane) with category probabilities at given abilities."""
    version = _version()

    @cached_cfunc(types.float64(INTS, INTS, INTS, *[FLOATS] * 8), error_model="numpy")
    def entry(shape: Any, family: Any, size: Any, slope: Any, intercept: Any, floor: Any, testlet_slope: Any,
              abilities: Any, factors: Any, out: Any, memo: Any) -> float:  # fmt: skip
        _ = version  # a closure's contents are part of numba's cache key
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
