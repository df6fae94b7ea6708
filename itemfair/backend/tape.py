"""A model's array operations, bound to one data set, as instructions on single numbers.

With the data known, every shape and index is known. So whatever depends on the data alone is worked out here, and so is
all reshaping, indexing and broadcasting, by applying NumPy to the addresses of numbers in place of the numbers. Only
arithmetic is left for `interpreter`, which therefore compiles once for all models and allocates nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from itemfair.backend.interpreter import OPERATIONS

# PyTensor's names for what NumPy calls something else.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "TrueDiv": np.divide, "IntDiv": np.floor_divide},
    **{"EQ": np.equal, "NEQ": np.not_equal, "LT": np.less, "LE": np.less_equal, "GT": np.greater},
    **{"GE": np.greater_equal, "AND": np.logical_and, "OR": np.logical_or, "Invert": np.logical_not},
    **{"Neg": np.negative, "Sqr": np.square, "Switch": np.where, "GammaLn": special.gammaln, "Pow": np.float_power},
    "Reciprocal": lambda x: 1 / x,
}
# Operations that only move numbers about. The first argument that is an array holds them.
_MOVES: dict[str, Callable[..., Any]] = {
    "DimShuffle": lambda order, x: x.transpose(
        [axis for axis in order if axis != "x"] + [axis for axis in range(x.ndim) if axis not in order]
    ).reshape([1 if axis == "x" else x.shape[axis] for axis in order]),
    "Index": lambda x, index: x[(*index, ...)],
    "Reshape": lambda x, shape: x.reshape(shape),
    "Alloc": lambda x, *shape: np.broadcast_to(x, shape, subok=True),
    "Split": lambda axis, x, sizes: np.split(x, np.cumsum(sizes)[:-1], axis),
    **dict.fromkeys(
        ("ScalarFromTensor", "TensorFromScalar", "SpecifyShape", "Assert", "CheckAndRaise"), lambda x, *_: x
    ),
}


class Slots(np.ndarray):
    """An array of addresses in the interpreter's memory, standing for numbers that depend on the point."""


class Tape:
    """Records instructions. The memory starts with the point."""

    def __init__(self) -> None:
        self._memory: list[NDArray] = []
        self._size = 0
        self._instructions: list[tuple[str, list[NDArray]]] = []

    def new(self, values: Any) -> Slots:
        """Addresses that hold these values at the start."""
        values = np.asarray(values, float)
        self._memory.append(values.ravel())
        self._size += values.size
        return np.arange(self._size - values.size, self._size).reshape(values.shape).view(Slots)

    def gather(self, arrays: Iterable[Any]) -> Slots:
        """A copy of arrays, end to end in one run of memory."""
        return self._apply("Identity", np.concatenate([self._slots(each).ravel() for each in arrays]).view(Slots))

    def run(self, steps: Sequence[Any], inputs: Sequence[Any]) -> Callable[[Any], Any]:
        """Follow the steps of `log_density.operations`. Returns the way to look up their results."""
        results = list(inputs)

        def decode(value: Any) -> Any:
            match value:
                case {"result": number}:
                    return results[number]
                case {"array": numbers, "shape": shape}:
                    return np.reshape(numbers, shape)
                case {"slice": parts}:
                    return slice(*decode(parts))
            return [decode(each) for each in value] if isinstance(value, list) else value

        with np.errstate(all="ignore"):
            for name, *arguments in map(decode, steps):
                result = _MOVES[name](*arguments) if name in _MOVES else getattr(self, f"_{name.lower()}")(*arguments)
                results += result if name == "Split" else [np.asanyarray(result)]
        return decode

    def finish(self, *stages: Slots) -> tuple[NDArray[np.float64], list[NDArray[np.int32]]]:
        """The memory at the start, and for each stage the code that it needs beyond the earlier stages'.

        An instruction is its operation, its length, and that many addresses for the result and for each operand.
        """
        done: set[int] = set()
        codes = []
        for wanted in stages:
            needed, parts = np.zeros(self._size, bool), []
            needed[wanted] = True
            for number, (name, addresses) in reversed(list(enumerate(self._instructions))):
                if number not in done and needed[addresses[0]].any():
                    done.add(number)
                    needed[np.concatenate(addresses[1:])] = True
                    parts.append(np.concatenate([[OPERATIONS.index(name), len(addresses[0])], *addresses]))
            codes.append(np.concatenate(parts[::-1], dtype=np.int32))
        return np.concatenate(self._memory), codes

    def _slots(self, values: Any) -> Slots:
        return values if isinstance(values, Slots) else self.new(values)

    def _record(self, name: str, *addresses: NDArray) -> None:
        self._instructions.append((name, [np.asarray(each).ravel() for each in np.broadcast_arrays(*addresses)]))

    def _apply(self, name: str, *operands: Any) -> Slots:
        result = self.new(np.zeros(np.broadcast_shapes(*map(np.shape, operands))))
        self._record(name, result, *map(self._slots, operands))
        return result

    def _elemwise(self, name: str, *operands: Any) -> Any:
        if name in ("Cast", "Identity", "Second"):
            return np.broadcast_arrays(*operands, subok=True)[-1]
        if name in ("Add", "Mul", "AND", "OR") and len(operands) > 2:
            # Known and small operands first, which leaves the least to do for each point.
            ordered = sorted(operands, key=lambda each: (isinstance(each, Slots), each.size))
            return reduce(lambda one, other: np.asanyarray(self._elemwise(name, one, other)), ordered)
        unknown = [each for each in operands if isinstance(each, Slots)]
        if not unknown:
            return (_FUNCTIONS.get(name) or getattr(np, name.lower()))(*operands)
        shape, known = np.broadcast_shapes(*map(np.shape, operands)), [x for x in operands if not isinstance(x, Slots)]
        if name == "Switch" and not isinstance(operands[0], Slots):
            return np.where(operands[0], *map(self._slots, operands[1:])).view(Slots)
        if known and np.all(known[0] == {"Add": 0, "Mul": 1}.get(name, np.nan)):
            return np.broadcast_to(unknown[0], shape, subok=True)
        return self._apply(name, *operands)

    def _reduce(self, name: str, axes: Any, values: Any) -> Any:
        axes = None if axes is None else tuple(axes)
        if not isinstance(values, Slots):
            return _FUNCTIONS[name].reduce(values, axes)  # type: ignore[attr-defined]
        if name != "Add":
            raise NotImplementedError(f"A model's graph may sum its variables, but not reduce them by {name}.")
        totals = self._apply("Identity", np.zeros(values.shape).sum(axes, keepdims=True))
        self._record("Accumulate", totals, values)
        return totals.squeeze(axes)

    def _update(self, replace: bool, whole: Any, part: Any, index: Any) -> Any:
        if not (isinstance(whole, Slots) or isinstance(part, Slots)):
            updated = np.array(whole)
            updated.__setitem__(tuple(index), part) if replace else np.add.at(updated, tuple(index), part)
            return updated
        updated = self._apply("Identity", whole)
        self._record("Identity" if replace else "Accumulate", updated[(*index, ...)], self._slots(part))
        return updated

    def _join(self, axis: int, *parts: Any) -> Any:
        if any(isinstance(each, Slots) for each in parts):
            return np.concatenate([self._slots(each) for each in parts], axis).view(Slots)
        return np.concatenate(parts, axis)

    def _makevector(self, *parts: Any) -> Any:
        return self._join(0, *(each[None] for each in parts))

    def _shape(self, values: Any) -> Any:
        return np.array(values.shape, np.int64)

    def _shape_i(self, axis: int, values: Any) -> Any:
        return values.shape[axis]
