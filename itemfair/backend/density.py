"""A model's posterior density over one flat, unconstrained vector."""

import ctypes
import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itemfair import models
from itemfair.backend.callbacks import Table, model_density
from itemfair.likelihood import Grid, kernel, packing
from itemfair.models.specification import Specification
from itemfair.models.starting import Start

_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint64, *[ctypes.c_void_p] * 4)


class Density:
    """The log posterior of a model, on the grid and with the constants of a `Start`. Threads may share one."""

    def __init__(self, spec: Specification, start: Start) -> None:
        self.spec, self.start = spec, start
        self.size = sum(value.size for value in start.point.values())
        self._n_values = sum(int(np.prod(spec.shape(name))) for name in spec.variables)
        self.table = self._table(spec.likelihood.control(start.grid, kernel.GRADIENT))
        self._without_gradient = self._table(spec.likelihood.control(start.grid, kernel.TOTAL))

        def build() -> Any:
            from itemfair.backend.log_density import log_density_function

            return log_density_function(spec, start.point, start.constants)

        graded = "gap" in spec.variables and spec.settings.ordinal
        structure = (_source(), spec.variables, list(start.point), list(start.constants), graded)
        key = hashlib.sha256(repr(structure).encode()).hexdigest()[:20]
        self.address = model_density(key, self.table.arrays, len(start.point), build).address
        self._function = _PROTOTYPE(self.address)

    @property
    def grid(self) -> Grid:
        return self.start.grid

    def __call__(self, point: NDArray) -> tuple[float, NDArray]:
        """The log density, which is minus infinity where it cannot be computed, and its gradient."""
        return self._call(point, self.table)

    def log_density(self, point: NDArray) -> float:
        return self._call(point, self._without_gradient)[0]

    def values(self, points: NDArray) -> dict[str, NDArray]:
        """Each of the model's variables at points with any leading dimensions."""
        one, flat = np.empty(self._n_values), np.ascontiguousarray(points, float).reshape(-1, self.size)
        table, out = self._table(np.zeros(4), one), np.empty((len(flat), self._n_values))
        unused = np.empty(self.size + 1)
        first, scratch = flat.ctypes.data, unused.ctypes.data
        for row in range(len(flat)):
            self._function(self.size, first + row * flat.strides[0], scratch + unused.itemsize, scratch, table.address)
            out[row] = one
        return _split(
            out.reshape(*points.shape[:-1], -1), {name: self.spec.shape(name) for name in self.spec.variables}
        )

    def join(self, point: Mapping[str, NDArray]) -> NDArray:
        return np.concatenate([point[name].ravel() for name in self.start.point])

    def split(self, point: NDArray) -> dict[str, NDArray]:
        return _split(point, {name: value.shape for name, value in self.start.point.items()})

    def _table(self, control: NDArray, values: NDArray | None = None) -> Table:
        packed = self.spec.likelihood.packed
        lengths = [np.array(len(labels), np.int64) for labels in self.spec.coords.values()]
        constants = [np.asarray(value, order="C") for value in self.start.constants.values()]
        output = np.empty(0) if values is None else values
        return Table([*self.start.point.values(), packed.layout, control, packed.counts, *lengths, *constants, output])

    def _call(self, point: NDArray, table: Table) -> tuple[float, NDArray]:
        point, out = np.ascontiguousarray(point, float).reshape(self.size), np.full(self.size + 1, np.nan)
        address = out.ctypes.data
        failed = self._function(self.size, point.ctypes.data, address + out.itemsize, address, table.address)
        return (-np.inf, np.zeros(self.size)) if failed else (out[0], out[1:])


def _split(flat: NDArray, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, NDArray]:
    pieces = np.split(flat, np.cumsum([int(np.prod(shape)) for shape in shapes.values()])[:-1], axis=-1)
    return {
        name: piece.reshape((*flat.shape[:-1], *shape))
        for piece, (name, shape) in zip(pieces, shapes.items(), strict=True)
    }


@cache
def _source() -> tuple[str, ...]:
    """Everything besides the model's structure that its compiled code depends on."""
    files = [Path(models.__file__).parent, Path(__file__).parent, Path(kernel.__file__), Path(packing.__file__)]
    return kernel.source_hash(*files), version("pymc"), version("pytensor")
