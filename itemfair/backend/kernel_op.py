"""The kernel as a PyTensor Op."""

from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit, types
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key

from itemfair.likelihood import kernel
from itemfair.likelihood.packing import N_CELLS, N_GROUPS, N_ITEMS, N_STEPS

_marginal: Any = types.ExternalFunction(kernel.SYMBOL, kernel.MARGINAL)


@njit
def _evaluate(layout: Any, control: Any, weights: Any, slope: Any, intercept: Any, floor: Any, offset: Any) -> Any:
    groups, items = layout[N_GROUPS], layout[N_ITEMS]
    if slope.shape != (groups, items) or intercept.shape != (groups, items, layout[N_STEPS]):
        raise ValueError("The slopes or intercepts do not have the shape of the answers.")
    if len(floor) != items or len(offset) != layout[N_CELLS]:
        raise ValueError("The floors or offsets do not have the shape of the answers.")
    a, d, c, m = slope.copy(), intercept.copy(), floor.copy(), offset.copy()  # copies are contiguous
    by_a, by_d, by_c, by_m = np.zeros(a.shape), np.zeros(d.shape), np.zeros(c.shape), np.zeros(m.shape)
    values, w = np.empty(len(weights)), np.ascontiguousarray(weights)
    total = _marginal(
        layout.ctypes, control.ctypes, a.ctypes, d.ctypes, c.ctypes, m.ctypes, w.ctypes, values.ctypes, values.ctypes,
        by_a.ctypes, by_d.ctypes, by_c.ctypes, by_m.ctypes,
    )  # fmt: skip
    return np.array(total), values, by_a, by_d, by_c, by_m


class Marginal(Op):
    """From layout, control, a weight per pattern and the four parameters, gives the weighted total log-likelihood,
    each pattern's log-likelihood, and the total's gradient by each parameter."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(each) for each in inputs]
        return Apply(self, tensors, [pt.dscalar(), pt.dvector(), *(each.type() for each in tensors[3:])])

    def infer_shape(self, *arguments: Any) -> list[Any]:
        return [(), *arguments[-1][2:]]

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        kernel.marginal()
        for output, value in zip(outputs, _evaluate(*inputs), strict=True):
            output[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[position >= 3] * len(node.outputs) for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        of_total, of_patterns, *of_gradients = (not isinstance(each.type, DisconnectedType) for each in cotangents)
        if any(of_gradients):
            raise NotImplementedError("The marginal likelihood has first derivatives only.")
        if of_patterns:
            weights = cotangents[1] + (cotangents[0] * inputs[2] if of_total else 0)
            gradients = self.make_node(*inputs[:2], weights, *inputs[3:]).outputs[2:]
        else:
            gradients = [cotangents[0] * each for each in outputs[2:]]
        return [*(DisconnectedType()() for _ in range(3)), *gradients]


@register_funcify_default_op_cache_key(Marginal)
def _in_numba(op: Marginal, **_: Any) -> tuple[Any, int]:
    kernel.marginal()
    return _evaluate, int(kernel.source_hash(Path(__file__), Path(kernel.__file__).parent)[:12], 16)
