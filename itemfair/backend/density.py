"""A model's posterior density over one flat, unconstrained vector."""

import ctypes
import hashlib
import json
import math
import threading
from collections.abc import Mapping
from copy import copy
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itemfair import models
from itemfair.backend import callbacks
from itemfair.backend.cache import cached_json
from itemfair.backend.callbacks import Table
from itemfair.backend.tape import Tape
from itemfair.likelihood import Grid, Likelihood, kernel
from itemfair.models.coordinates import to_coordinates
from itemfair.models.specification import Specification

_EVALUATE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 6)


class Density:
    """The log posterior of a model, with ability summed out over `grid`. Threads may share one.

    Attributes
    ----------
    start : dict
        A rough value of each free variable, in the coordinates that the sampler moves in.
    """

    def __init__(self, spec: Specification, grid: Grid, constants: Mapping[str, NDArray] | None = None) -> None:
        self.spec, self.grid, self.constants = spec, grid, constants or spec.constants
        self.likelihood = spec.likelihood
        rough = {name: value for term in spec.terms for name, value in term.start(spec).items()}
        self.start = to_coordinates(rough, self.constants, spec.terms)
        self.size = sum(value.size for value in self.start.values())
        self._evaluate, self._own = _EVALUATE(callbacks.evaluate().address), threading.local()

        graph, tape = _graph(spec, list(self.start)), Tape()
        point = [tape.new(value) for value in self.start.values()]
        example = spec.parameters({name: np.ones(spec.shape(name)) for name in spec.variables})
        self._by_parameters = tape.new(np.zeros(sum(np.size(each) for each in vars(example).values())))
        data = [np.array(len(labels)) for labels in spec.coords.values()] + list(self.constants.values())
        result = tape.run(graph["steps"], [*point, *data, self._by_parameters])
        self._parameters, self._density = (
            tape.gather(result(graph["parameters"])),
            tape.gather(result(graph["density"])),
        )
        self._variables = tape.gather([0.0, *result(graph["variables"])])
        self._memory, self._code = tape.finish(self._parameters, self._density)
        self._variables_code = tape.finish(self._variables)[1][0]

    def __call__(self, point: NDArray) -> tuple[float, NDArray]:
        """The log density, which is minus infinity where it cannot be computed, and its gradient."""
        (value,), (gradient,) = self._run(point, self._table(kernel.GRADIENT), self.size)
        return (value, gradient) if math.isfinite(value) else (-np.inf, np.zeros(self.size))

    def log_density(self, point: NDArray) -> float:
        (value,), _ = self._run(point, self._table(kernel.TOTAL), self.size)
        return value if math.isfinite(value) else -np.inf

    def values(self, points: NDArray) -> dict[str, NDArray]:
        """Each of the model's variables at points with any leading dimensions."""
        memory, code, count = self._memory.copy(), self._variables_code, len(self._variables) - 1
        table = Table(memory, memory[self._variables[0] :], count, code, len(code), code, 0, 0)
        flat = self._run(points, table, count)[1].reshape(*points.shape[:-1], -1)
        return _split(flat, {name: self.spec.shape(name) for name in self.spec.variables})

    def table(self, want: int = kernel.GRADIENT) -> Table:
        """What `callbacks.evaluate` needs, with working memory for one thread."""
        memory, (before, after) = self._memory.copy(), self._code
        results, parameters, by = (memory[at[0] :] for at in (self._density, self._parameters, self._by_parameters))
        call = self.likelihood.flat_call(self.grid, want)
        return Table(memory, results, self.size, before, len(before), after, len(after), *call, parameters, by)

    def with_likelihood(self, likelihood: Likelihood) -> Density:
        """The same priors and grid, for other people or other weights."""
        other = copy(self)
        other.likelihood, other._own = likelihood, threading.local()
        return other

    def with_grid(self, grid: Grid) -> Density:
        other = self.with_likelihood(self.likelihood)
        other.grid = grid
        return other

    def join(self, point: Mapping[str, Any]) -> NDArray:
        return np.concatenate([np.broadcast_to(point[name], like.shape).ravel() for name, like in self.start.items()])

    def split(self, point: NDArray) -> dict[str, NDArray]:
        return _split(point, {name: value.shape for name, value in self.start.items()})

    def _table(self, want: int) -> Table:
        tables = vars(self._own).setdefault("tables", {})
        return tables.get(want) or tables.setdefault(want, self.table(want))

    def _run(self, points: NDArray, table: Table, width: int) -> tuple[NDArray, NDArray]:
        points = np.ascontiguousarray(points, float).reshape(-1, self.size)
        values, out = np.empty(len(points)), np.empty((len(points), width))
        self._evaluate(*points.shape, points.ctypes.data, out.ctypes.data, values.ctypes.data, table.address)
        return values, out


def _split(flat: NDArray, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, NDArray]:
    pieces = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1], axis=-1)
    return {name: piece.reshape((*flat.shape[:-1], *shapes[name])) for piece, name in zip(pieces, shapes, strict=True)}


def _graph(spec: Specification, free: list[str]) -> dict[str, Any]:
    """The model's operations. PyMC loads only if they are not cached."""

    def build() -> dict[str, Any]:
        from itemfair.backend.log_density import operations

        return operations(spec.terms, free, spec.coords, spec.constants)

    structure = json.dumps([_source(), repr(spec.terms), free, list(spec.coords), list(spec.constants)])
    return cached_json(f"graph-{hashlib.sha256(structure.encode()).hexdigest()[:20]}", build)


@cache
def _source() -> tuple[str, ...]:
    """Everything besides the model's terms that its graph depends on."""
    here, folder = Path(__file__), Path(models.__file__).parent
    files = [
        here.with_name("log_density.py"),
        here.with_name("transforms.py"),
        Path(kernel.__file__).with_name("items.py"),
    ]
    files += [
        folder / name for name in ("terms", "coordinates.py", "group_coordinates.py", "declaration.py", "predictor.py")
    ]
    return kernel.source_hash(*files), version("pymc"), version("pytensor")
