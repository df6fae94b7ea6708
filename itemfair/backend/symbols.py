"""How Python and compiled models reach the kernel.

A model calls the kernel through a table of addresses that it finds by name. So its cache holds no copy of the kernel
that could go stale, and a variant of the kernel is compiled only when some data need it.
"""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numpy.typing import NDArray

_SYMBOL = "itemfair_kernels"
_addresses = (ctypes.c_void_p * 2)()
_stand_ins: list[Any] = []
binding.add_symbol(_SYMBOL, ctypes.addressof(_addresses))


def call(address: int, *arrays: NDArray) -> Any:
    """Call a C function on the memory of contiguous arrays. Other threads run meanwhile."""
    return _prototype(len(arrays))(address)(*[array.ctypes.data for array in arrays])


def publish(variant: int, function: Any) -> None:
    _addresses[variant] = function.address


def publish_on_demand(compile_variant: Callable[[int], Any], n_arguments: int) -> None:
    """Fill the table with stand-ins that compile their variant, for a model that was unpickled in a new process."""
    prototype = _prototype(n_arguments)

    def stand_in(variant: int, *addresses: int) -> float:
        return prototype(compile_variant(variant).address)(*addresses)

    for variant in range(len(_addresses)):
        _stand_ins.append(prototype(partial(stand_in, variant)))
        _addresses[variant] = ctypes.cast(_stand_ins[-1], ctypes.c_void_p)


def _prototype(n_arguments: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * n_arguments)


def _call_published(context: Any, variant: Any, arrays: Any) -> Any:
    """In compiled code, call a variant on the memory of a tuple of contiguous arrays."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [builder.extract_value(arguments[1], place) for place in range(len(arrays))]
        data = [
            context.make_array(kind)(context, builder, each).data for kind, each in zip(arrays, values, strict=True)
        ]
        function = ir.FunctionType(ir.DoubleType(), [pointer.type for pointer in data]).as_pointer()
        table = builder.module.globals.get(_SYMBOL) or ir.GlobalVariable(builder.module, function, _SYMBOL)
        return builder.call(builder.load(builder.gep(table, [arguments[0]])), data)

    return types.float64(types.intp, arrays), emit


call_published: Any = extending.intrinsic(_call_published)
