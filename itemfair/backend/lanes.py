"""Eight floats at a time, as a numba type.

A person's posterior covers two or three runs of eight nodes. Loops that short defeat the compiler's vectoriser, so the
kernel states its vectors. LLVM maps them to whatever the processor has. These functions exist in compiled code only.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

WIDTH = 8

type Lanes = Any  # eight float64 values; arithmetic works lane by lane, also with a plain float
type Rows = Any  # a pointer to consecutive Lanes: rows[i] reads or writes one, rows + i moves on
type Tile = Any  # eight Lanes, one for each of eight people
type Tiles = Any  # a pointer to consecutive Tiles
type Pointer = Any  # a pointer to plain numbers, indexed and moved in the same way

_DOUBLE, _INDEX = ir.DoubleType(), ir.IntType(32)
_VECTOR, _BITS = ir.VectorType(_DOUBLE, WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_NONE = ir.IntType(8).as_pointer()(None)

# Only entry points are cached and callable from Python; what they call is compiled into them.
inner: Any = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)  # type: ignore[call-overload]


def _new_type(name: str, layout: ir.Type) -> types.Type:
    kind = type(name, (types.Type,), {})
    register_model(kind)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, layout))
    return kind(name)


_lanes, _rows = _new_type("Lanes", _VECTOR), _new_type("Rows", _VECTOR.as_pointer())
_TILE = ir.ArrayType(_VECTOR, WIDTH)
_tile, _tiles = _new_type("Tile", _TILE), _new_type("Tiles", _TILE.as_pointer())
_float, _int = types.float64, types.intp


class _Cursor(types.CPointer):
    """A C pointer that can be moved. It is a type of our own so that other people's pointers stay as they are."""


register_model(_Cursor)(models.PointerModel)
FLOATS, INTS = _Cursor(types.float64), _Cursor(types.int32)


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


def _rows_of(builder: ir.IRBuilder, value: ir.Value) -> list[ir.Value]:
    if value.type == _TILE:
        return [builder.extract_value(value, person) for person in range(WIDTH)]
    return [spread(builder, value)] * WIDTH


def _tile_of(builder: ir.IRBuilder, rows: list[ir.Value]) -> ir.Value:
    tile = _TILE(ir.Undefined)
    for person, row in enumerate(rows):
        tile = builder.insert_value(tile, row, person)
    return tile


def _arithmetic(instruction: str) -> Callable[..., ir.Value]:
    def build(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        if a.type != _TILE:
            return getattr(builder, instruction)(spread(builder, a), spread(builder, b), flags=["contract"])
        pairs = zip(_rows_of(builder, a), _rows_of(builder, b), strict=True)
        return _tile_of(builder, [build(builder, *pair) for pair in pairs])

    return build


_MIXED = [_lanes(_lanes, _lanes), _lanes(_lanes, _float), _lanes(_float, _lanes)]
_MIXED += [_tile(_tile, _tile), _tile(_tile, _float)]
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _MIXED, _arithmetic(_instruction))
    _define(getattr(operator, f"i{_name}"), _MIXED, _arithmetic(_instruction))


def _load(builder: ir.IRBuilder, pointer: ir.Value, index: ir.Value) -> ir.Value:
    return builder.load(builder.gep(pointer, [index]), align=4)


def _store(builder: ir.IRBuilder, pointer: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
    builder.store(value, builder.gep(pointer, [index]), align=4)
    return _NONE


_define(operator.add, [kind(kind, _int) for kind in (_rows, FLOATS, INTS)], lambda builder, at, i: builder.gep(at, [i]))
_define(operator.getitem, [_lanes(_rows, _int), _tile(_tiles, _int)], _load)
_define(operator.setitem, [types.none(_rows, _int, _lanes), types.none(_tiles, _int, _tile)], _store)


@_builtin(_rows(FLOATS), _rows(INTS))
def as_rows(builder: ir.IRBuilder, pointer: ir.Value) -> ir.Value:
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@_builtin(_tiles(_rows))
def as_tiles(builder: ir.IRBuilder, rows: ir.Value) -> ir.Value:
    return builder.bitcast(rows, _TILE.as_pointer())


@_builtin(_tile(_lanes), _tile(_float))
def for_everyone(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """The same row for each person."""
    return _tile_of(builder, _rows_of(builder, value))


@_builtin(_tile(_lanes))
def by_person(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    """Each person's row filled with their own lane of the vector."""
    return _tile_of(builder, [_shuffle(builder, vector, [person] * WIDTH) for person in range(WIDTH)])


def _places(builder: ir.IRBuilder, rows: ir.Value, entries: ir.Value) -> list[ir.Value]:
    # Entries count floats and not rows, because a processor's addressing can multiply by 8 but not by 64.
    floats = builder.bitcast(rows, _DOUBLE.as_pointer())
    return [as_rows(builder, builder.gep(floats, [_load(builder, entries, _INDEX(i))])) for i in range(WIDTH)]


@_builtin(_tile(_rows, INTS))
def pick(builder: ir.IRBuilder, rows: ir.Value, entries: ir.Value) -> ir.Value:
    """The rows that eight entries name. An entry is WIDTH times a row's number."""
    return _tile_of(builder, [builder.load(place, align=8) for place in _places(builder, rows, entries)])


@_builtin(types.none(_rows, _lanes))
def add_to_row(builder: ir.IRBuilder, place: ir.Value, row: ir.Value) -> ir.Value:
    """``place[0] += row``, in halves: a processor can read back a half that it just stored much sooner than a whole."""
    for half in range(2):
        part = _shuffle(builder, row, list(range(half * WIDTH // 2, (half + 1) * WIDTH // 2)))
        halves = builder.bitcast(place, part.type.as_pointer())
        _store(builder, halves, _INDEX(half), builder.fadd(_load(builder, halves, _INDEX(half)), part))
    return _NONE


@_builtin(types.none(_rows, INTS, _tile))
def add_to(builder: ir.IRBuilder, rows: ir.Value, entries: ir.Value, tile: ir.Value) -> ir.Value:
    """Add each person's row to the one that their entry names."""
    for place, row in zip(_places(builder, rows, entries), _rows_of(builder, tile), strict=True):
        add_to_row(builder, place, row)
    return _NONE


@_builtin(_lanes(_tile))
def person_sums(builder: ir.IRBuilder, tile: ir.Value) -> ir.Value:
    """The sum of each person's row."""
    rows = _rows_of(builder, tile)
    for step in (1, 2, 4):
        own = [i + (WIDTH - step if i & step else 0) for i in range(WIDTH)]
        orders = [ir.VectorType(_INDEX, WIDTH)(order) for order in (own, [i + step for i in own])]
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [builder.fadd(*(builder.shuffle_vector(a, b, order) for order in orders)) for a, b in pairs]
    return rows[0]


@_builtin(_lanes(_rows, _int))
def column(builder: ir.IRBuilder, rows: ir.Value, index: ir.Value) -> ir.Value:
    """One lane of each of eight consecutive rows."""
    first, vector = builder.gep(builder.bitcast(rows, _DOUBLE.as_pointer()), [index]), _VECTOR(ir.Undefined)
    for person in range(WIDTH):
        vector = builder.insert_element(vector, _load(builder, first, _INDEX(person * WIDTH)), _INDEX(person))
    return vector


@_builtin(types.boolean(_lanes, _lanes), types.boolean(_lanes, _float))
def any_below(builder: ir.IRBuilder, vector: ir.Value, bound: ir.Value) -> ir.Value:
    below = builder.bitcast(builder.fcmp_ordered("<", vector, spread(builder, bound)), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", below, below.type(0))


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


def polynomial(coefficients: Iterable[float]) -> Callable[[Lanes], Lanes]:
    """A function for compiled code, from an even number of coefficients with the lowest power first."""
    terms = [_VECTOR([float(each)] * WIDTH) for each in coefficients]
    add, multiply = _arithmetic("fadd"), _arithmetic("fmul")

    @_builtin(_lanes(_lanes))
    def evaluate(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        # Horner's rule on odd and even powers apart, so that neither waits for the other.
        square, halves = multiply(builder, x, x), terms[-2:]
        for power in range(len(terms) - 3, -1, -1):
            halves[power % 2] = add(builder, multiply(builder, halves[power % 2], square), terms[power])
        return add(builder, multiply(builder, halves[1], x), halves[0])

    return evaluate
