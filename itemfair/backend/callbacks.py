"""The log density as C functions, so that the sampler needs no Python call per gradient.

Each has nutpie's signature ``status = f(size, point, gradient, log_density, table)``, where `table` is an int64 array
of sizes and addresses.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import NDArray

from itemfair.backend import interpreter
from itemfair.backend.compiled import cached_cfunc
from itemfair.backend.interpreter import inner, inner_fast, run
from itemfair.likelihood.kernel import source_hash

_FLOATS, _TABLE = types.CPointer(types.float64), types.CPointer(types.int64)
_DENSITY = types.int32(types.uint64, _FLOATS, _FLOATS, _FLOATS, _TABLE)
_NOT_FINITE = 4  # nutpie takes a positive status for a divergence
intrinsic: Any = extending.intrinsic  # its annotations keep the typing context among a call's arguments


class Table:
    """Whole numbers, and the addresses of contiguous arrays or other tables, which it keeps alive."""

    def __init__(self, *entries: int | NDArray | Table) -> None:
        self.alive = entries
        plain = [each.entries if isinstance(each, Table) else each for each in entries]
        self.entries: NDArray[np.int64] = np.array(
            [each.ctypes.data if isinstance(each, np.ndarray) else each for each in plain], np.int64
        )
        self.address = self.entries.ctypes.data


def _pointer_to(kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return intrinsic(lambda context, address: (types.CPointer(kind)(address), emit))


_doubles, _singles, _ints = map(_pointer_to, (types.float64, types.float32, types.int32))
_longs = _pointer_to(types.int64)


@intrinsic
def _call_kernel(context: Any, address: Any, layout: Any, control: Any, counts: Any, point: Any, slopes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in values[1:]])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.float64(*[types.int64] * 6), emit


@inner
def _evaluate(size: int, point: Any, out: Any, table: Any) -> float:
    """Run the code before the kernel, the kernel if there is one, and the code after. The results start with the
    log prior, which is returned with the log-likelihood added, and the rest go to `out`.

    The table holds the memory, where the results lie and how many go out, two stages of code and their lengths, and
    the kernel with its arguments.
    """
    memory, results = _doubles(table[0]), _doubles(table[1])
    for i in range(size):
        memory[i] = point[i]
    run(_ints(table[3]), table[4], memory)
    total = _call_kernel(table[7], table[8], table[9], table[10], table[11], table[12]) if table[7] else 0.0
    run(_ints(table[5]), table[6], memory)
    check = 0.0
    for i in range(table[2]):
        out[i] = results[1 + i]
        check += out[i]
    return total + results[0] + 0 * check


@cache
def evaluate() -> Any:
    """`_evaluate` at consecutive points, given their number and length."""
    version = source_hash(Path(interpreter.__file__))

    @cached_cfunc(types.void(types.int64, types.int64, types.int64, types.int64, _FLOATS, _TABLE))
    def entry(count: Any, size: Any, points: Any, out: Any, log_densities: Any, table: Any) -> None:
        _ = version  # a closure's contents are part of numba's cache key
        for row in range(count):
            point, results = _doubles(points + 8 * row * size), _doubles(out + 8 * row * table[2])
            log_densities[row] = _evaluate(size, point, results, table)

    return entry


@intrinsic
def _call_evaluate(context: Any, address: Any, size: Any, point: Any, out: Any, value: Any, table: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [values[1].type(1), *values[1:]]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in arguments])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)
        return context.get_dummy_value()

    return types.void(*[types.int64] * 4, _FLOATS, types.int64), emit


@inner_fast
def _sweep(rows: Any, n_rows: int, first: int, width: int, z: Any, out: Any, places: Any) -> None:
    """``out[places] += rows @ z``, where row i ends at column ``first + i``."""
    for i in range(n_rows):
        total = 0.0
        for j in range(first + i + 1):
            total += rows[i * width + j] * z[j]
        out[places[i]] += total


@inner_fast
def _sweep_back(rows: Any, n_rows: int, first: int, width: int, by_z: Any, slopes: Any, places: Any) -> None:
    for i in range(n_rows):
        slope = slopes[places[i]]
        for j in range(first + i + 1):
            by_z[j] += rows[i * width + j] * slope


@inner_fast
def _correct(z: Any, size: int, directions: Any, gains: Any, count: int) -> None:
    for k in range(count):
        along = 0.0
        for i in range(size):
            along += directions[k * size + i] * z[i]
        along *= gains[k]
        for i in range(size):
            z[i] += along * directions[k * size + i]


def whitened_table(table: Table, centre: NDArray, scale: Any) -> Table:
    """What `whitened_density` needs, from a density's table and a `Whitening`."""
    room, blocks = np.zeros((4, len(centre) + 1)), scale.blocks
    common = (len(blocks.common), blocks.common, scale.common)
    own = (*blocks.members.shape, blocks.members, scale.own)
    return Table(
        evaluate().address, table, centre, *room, *common, *own, len(scale.gains), scale.directions, scale.gains
    )


@cache
def whitened_density() -> Any:
    """The density of z, where the model's point is ``centre + scale.stretch(z)``."""

    @cached_cfunc(_DENSITY)
    def whitened(size: Any, z: Any, gradient: Any, log_density: Any, table: Any) -> int:
        n, centre, n_common, n_blocks, n_members = np.intp(size), _doubles(table[2]), table[7], table[10], table[11]
        point, slopes, moved, local = _doubles(table[3]), _doubles(table[4]), _doubles(table[5]), _doubles(table[6])
        common, width = _longs(table[8]), n_common + n_members
        for i in range(n):
            point[i], moved[i] = centre[i], z[i]
        _correct(moved, n, _singles(table[15]), _doubles(table[16]), table[14])
        for i in range(n_common):
            local[i] = moved[common[i]]
        _sweep(_singles(table[9]), n_common, 0, n_common, local, point, common)
        for block in range(n_blocks):
            members, rows = _longs(table[12] + 8 * block * n_members), table[13] + 4 * block * n_members * width
            for i in range(n_members):
                local[n_common + i] = moved[members[i]]
            _sweep(_singles(rows), n_members, n_common, width, local, point, members)

        _call_evaluate(table[0], n, table[3], table[4], log_density, table[1])

        for i in range(width):
            local[i] = 0.0
        _sweep_back(_singles(table[9]), n_common, 0, n_common, local, slopes, common)
        for block in range(n_blocks):
            members, rows = _longs(table[12] + 8 * block * n_members), table[13] + 4 * block * n_members * width
            _sweep_back(_singles(rows), n_members, n_common, width, local, slopes, members)
            for i in range(n_members):
                moved[members[i]], local[n_common + i] = local[n_common + i], 0.0
        for i in range(n_common):
            moved[common[i]] = local[i]
        _correct(moved, n, _singles(table[15]), _doubles(table[16]), table[14])
        for i in range(n):
            gradient[i] = moved[i]
        return 0 if math.isfinite(log_density[0]) else _NOT_FINITE

    return whitened


@cache
def keep_point() -> Any:
    """nutpie's step from a point to what it stores: here, the point itself."""

    @cached_cfunc(types.int32(types.uint64, types.uint64, _FLOATS, _FLOATS, _TABLE))
    def keep(size: Any, stored_size: Any, point: Any, stored: Any, table: Any) -> int:
        for i in range(size):
            stored[i] = point[i]
        return 0

    return keep
