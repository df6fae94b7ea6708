"""The log density as C functions, so that the sampler needs no Python call per gradient.

Each has nutpie's signature ``status = f(size, point, gradient, log_density, table)``, where `table` is an int64 array
of the addresses and shapes of whatever else it reads.
"""

import gc
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from itertools import count
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cfunc, extending, from_dtype, types
from numba.core import cgutils
from numba.extending import overload
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from itemfair.backend.lanes import FLOATS
from itemfair.likelihood import kernel

_TABLE = types.CPointer(types.int64)
_DENSITY = types.int32(types.uint64, FLOATS, FLOATS, FLOATS, _TABLE)
_NOT_FINITE = 4  # nutpie takes a positive status for a divergence
intrinsic: Any = extending.intrinsic  # its annotations keep the typing context among a call's arguments


class Table:
    """The addresses and shapes of contiguous arrays, which it keeps alive."""

    def __init__(self, arrays: Sequence[NDArray]) -> None:
        self.arrays = arrays
        self.entries = np.array([entry for array in arrays for entry in (array.ctypes.data, *array.shape)], np.int64)
        self.address = self.entries.ctypes.data


def _reader(examples: Sequence[NDArray], n_from_point: int = 0) -> Any:
    """Compiled code's way back from a `Table` to arrays of the same kinds as the examples.

    The first `n_from_point` arrays take only their shapes from the table, and lie end to end in the point.
    """
    kinds = [types.Array(from_dtype(example.dtype), example.ndim, "C") for example in examples]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, point = arguments
        entries = (builder.load(cgutils.gep(builder, table, i)) for i in count())
        arrays: list[Any] = []
        for kind in kinds:
            array, width = context.make_array(kind)(context, builder), kind.dtype.bitwidth // 8
            data = builder.inttoptr(next(entries), array.data.type)
            shape, strides = [next(entries) for _ in range(kind.ndim)], [ir.IntType(64)(width)]
            for length in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], length))
            in_point = len(arrays) < n_from_point
            populate_array(array, point if in_point else data, shape, strides[: kind.ndim], width, meminfo=None)
            point = builder.gep(point, [array.nitems]) if in_point else point
            arrays.append(array._getvalue())
        return context.make_tuple(builder, signature.return_type, arrays)

    return intrinsic(lambda context, table, point: (types.Tuple(kinds)(table, point), emit))


@intrinsic
def _write(context: Any, arrays: Any, target: Any) -> Any:
    """Copy a tuple of arrays of any shapes end to end, and return the sum of their elements."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cursor = cgutils.alloca_once_value(builder, arguments[1])
        total = cgutils.alloca_once_value(builder, ir.DoubleType()(0))
        for kind, value in zip(arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
            array = context.make_array(kind)(context, builder, value)
            with cgutils.loop_nest(builder, cgutils.unpack_tuple(builder, array.shape), ir.IntType(64)) as index:
                element = builder.load(cgutils.get_item_pointer(context, builder, kind, array, index))
                builder.store(element, builder.load(cursor))
                builder.store(cgutils.gep(builder, builder.load(cursor), 1), cursor)
                builder.store(builder.fadd(builder.load(total), element), total)
        return builder.load(total)

    return types.float64(arrays, target), emit


# `model_density` gives each copy of `_density` its own values of these.
read: Any = None
graph: Any = None
FIRST_VARIABLE = 0


def _density(size: Any, point: Any, gradient: Any, log_density: Any, table: Any) -> int:
    arrays = read(table, point)
    outputs = graph(*arrays[:-1])
    if len(arrays[-1]):
        _write(outputs[FIRST_VARIABLE:], _floats(arrays[-1].ctypes.data))
    check = _write(outputs[:1], log_density) + _write(outputs[1:FIRST_VARIABLE], gradient)
    return 0 if math.isfinite(check) else _NOT_FINITE


_compiled: dict[str, Any] = {}


def model_density(
    key: str, examples: Sequence[NDArray], n_free: int, build: Callable[[], AbstractContextManager]
) -> Any:
    """One model's density. Its table holds the graph's inputs, then an array for the variables or an empty one.

    `key` must identify the graph. ``build()`` gives the context in which it compiles. That runs, and PyMC loads, only
    if numba's disk cache lacks the key.
    """
    if key not in _compiled:
        kernel.marginal()

        def stub(*inputs: Any) -> Any:
            raise NotImplementedError

        compiling = ExitStack()
        build_once = cache(lambda: compiling.enter_context(build()))
        overload(stub, strict=False, jit_options={"error_model": "numpy"})(lambda *inputs: build_once())
        own = {"read": _reader(examples, n_free), "graph": stub, "FIRST_VARIABLE": 1 + n_free}
        density = FunctionType(_density.__code__, globals() | own)
        density.__qualname__ = f"density_{key}"  # numba names its cache files after this
        with compiling:
            if gc.isenabled():
                gc.disable()  # compiling makes millions of objects, and sweeping them again and again slows it
                compiling.callback(gc.enable)
            _compiled[key] = cfunc(_DENSITY, cache=True, error_model="numpy")(density)
    return _compiled[key]


@intrinsic
def _floats(context: Any, address: Any) -> Any:
    return FLOATS(address), lambda context, builder, _, values: builder.inttoptr(
        values[0], ir.DoubleType().as_pointer()
    )


@intrinsic
def _call_density(context: Any, address: Any, size: Any, point: Any, gradient: Any, value: Any, table: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [argument.type for argument in arguments[1:]])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.int32(address, size, point, gradient, value, table), emit


_read_whitening = _reader([np.empty(2, np.int64), np.empty(0), np.empty((0, 0), np.float32)])


@cache
def whitened_density() -> Any:
    """The density of z, where the model's point is ``centre + scale @ z`` and `scale` is lower triangular.

    The table holds the addresses of the model's density and its table, the centre, and the scale.
    """

    @cfunc(_DENSITY, cache=True, fastmath={"reassoc", "contract"})
    def whitened(size: Any, z: Any, gradient: Any, log_density: Any, table: Any) -> int:
        model, centre, scale = _read_whitening(table, z)
        point, slopes = np.empty(len(centre)), np.empty(len(centre))
        for i in range(len(centre)):
            row, total = scale[i], 0.0
            for j in range(i + 1):
                total += row[j] * z[j]
            point[i], gradient[i] = centre[i] + total, 0.0
        status = _call_density(model[0], size, point.ctypes.data, slopes.ctypes.data, log_density, model[1])
        for i in range(len(point)):
            row, slope = scale[i], slopes[i]
            for j in range(i + 1):
                gradient[j] += row[j] * slope
        return status

    return whitened


@cache
def keep_point() -> Any:
    """nutpie's step from a point to what it stores: here, the point itself."""

    @cfunc(types.int32(types.uint64, types.uint64, FLOATS, FLOATS, _TABLE), cache=True)
    def keep(size: Any, stored_size: Any, point: Any, stored: Any, table: Any) -> int:
        for i in range(size):
            stored[i] = point[i]
        return 0

    return keep
