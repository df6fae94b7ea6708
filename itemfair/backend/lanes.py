"""Eight floats at a time, as a numba type.

A person's posterior covers two or three runs of eight nodes. Loops that short defeat the compiler's vectoriser, so the
kernel states its vectors. LLVM maps them to whatever the processor has. These functions exist in compiled code only.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

WIDTH = 8

type Lanes = Any  # eight float64 values; arithmetic works lane by lane, also with a plain float
type Rows = Any  # a pointer to consecutive Lanes: rows[i] reads or writes one, rows + i moves on
type Pointer = Any  # a pointer to plain numbers, indexed and moved in the same way

_DOUBLE, _INDEX = ir.DoubleType(), ir.IntType(32)
_VECTOR, _BITS = ir.VectorType(_DOUBLE, WIDTH), ir.VectorType(ir.IntType(64), WIDTH)

# Only entry points are cached and callable from Python; what they call is compiled into them.
inner: Any = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)  # type: ignore[call-overload]


def _new_type(name: str, layout: ir.Type) -> types.Type:
    kind = type(name, (types.Type,), {})
    register_model(kind)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, layout))
    return kind(name)


_lanes, _rows = _new_type("Lanes", _VECTOR), _new_type("Rows", _VECTOR.as_pointer())
_float, _int = types.float64, types.intp
FLOATS, INTS = types.CPointer(types.float64), types.CPointer(types.int32)


def _define(function: Any, signatures: list[Any], build: Callable[..., ir.Value]) -> None:
    infer_global(
        function, types.Function(type("Template", (ConcreteTemplate,), {"key": function, "cases": signatures}))
    )
    for signature in signatures:
        lower_builtin(function, *signature.args)(lambda context, builder, _, values: build(builder, *values))


def _builtin(*signatures: Any) -> Callable[[Callable[..., ir.Value]], Callable[..., Any]]:
    """Turn a function that emits LLVM code into one that compiled code can call."""

    def register(build: Callable[..., ir.Value]) -> Callable[..., Any]:
        _define(build, list(signatures), build)
        return build

    return register


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


@_builtin(_lanes(_float))
def spread(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """The same number in every lane."""
    if value.type == _VECTOR:
        return value
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), value, _INDEX(0)), [0] * WIDTH)


def _arithmetic(instruction: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: getattr(builder, instruction)(
        spread(builder, a), spread(builder, b), flags=["contract"]
    )


_MIXED = [_lanes(_lanes, _lanes), _lanes(_lanes, _float), _lanes(_float, _lanes)]
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _MIXED, _arithmetic(_instruction))
    _define(getattr(operator, f"i{_name}"), _MIXED, _arithmetic(_instruction))

_define(operator.add, [kind(kind, _int) for kind in (_rows, FLOATS, INTS)], lambda builder, at, i: builder.gep(at, [i]))
_define(operator.getitem, [_lanes(_rows, _int)], lambda builder, at, i: builder.load(builder.gep(at, [i]), align=8))


def _store(builder: ir.IRBuilder, rows: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
    builder.store(value, builder.gep(rows, [index]), align=8)
    return ir.IntType(8).as_pointer()(None)


_define(operator.setitem, [types.none(_rows, _int, _lanes)], _store)


@_builtin(_rows(FLOATS))
def as_rows(builder: ir.IRBuilder, pointer: ir.Value) -> ir.Value:
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@_builtin(_rows(types.uintp))
def rows_at(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
    """Rows from the first cache line that starts at or after an address."""
    line = address.type(8 * WIDTH)
    aligned = builder.mul(builder.udiv(builder.add(address, address.type(8 * WIDTH - 1)), line), line)
    return builder.inttoptr(aligned, _VECTOR.as_pointer())


@_builtin(_lanes())
def lane_numbers(builder: ir.IRBuilder) -> ir.Value:
    return _VECTOR([float(number) for number in range(WIDTH)])


@_builtin(_float(_lanes, _int))
def lane(builder: ir.IRBuilder, vector: ir.Value, index: ir.Value) -> ir.Value:
    return builder.extract_element(vector, index)


@_builtin(_float(_lanes))
def lane_sum(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    while (half := vector.type.count // 2) > 0:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = builder.fadd(_shuffle(builder, vector, low), _shuffle(builder, vector, high))
    return builder.extract_element(vector, _INDEX(0))


@_builtin(_lanes(_lanes, _lanes, _lanes))
def if_positive(builder: ir.IRBuilder, test: ir.Value, then: ir.Value, otherwise: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", test, _VECTOR([0.0] * WIDTH)), then, otherwise)


@_builtin(_lanes(_lanes, _float), _lanes(_lanes, _lanes))
def at_least(builder: ir.IRBuilder, vector: ir.Value, bound: ir.Value) -> ir.Value:
    """The larger of the two in each lane; NaN in the first stays NaN."""
    bound = spread(builder, bound)
    return builder.select(builder.fcmp_ordered("<", vector, bound), bound, vector)


@_builtin(_lanes(_lanes))
def rounded(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    # Adding 1.5 * 2**52 pushes the fraction out of the mantissa.
    magic = _VECTOR([1.5 * 2.0**52] * WIDTH)
    return builder.fsub(builder.fadd(vector, magic), magic)


@_builtin(_lanes(_lanes))
def power_of_two(builder: ir.IRBuilder, exponent: ir.Value) -> ir.Value:
    """2 ** exponent, for whole exponents from -1022 to 1023."""
    biased = builder.bitcast(builder.fadd(exponent, _VECTOR([2.0**52 + 1023] * WIDTH)), _BITS)
    return builder.bitcast(builder.shl(biased, _BITS([52] * WIDTH)), _VECTOR)


@_builtin(_lanes(_lanes))
def binary_exponent(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    """The whole part of log2, for positive numbers that are not subnormal."""
    biased = builder.lshr(builder.bitcast(vector, _BITS), _BITS([52] * WIDTH))
    return builder.fsub(builder.sitofp(biased, _VECTOR), _VECTOR([1023.0] * WIDTH))
