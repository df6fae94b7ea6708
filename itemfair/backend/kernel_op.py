"""The kernel as a PyTensor Op."""

from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key

from itemfair.backend import symbols
from itemfair.backend.symbols import call_published
from itemfair.likelihood import kernel
from itemfair.likelihood.packing import N_PARAMETERS, N_PATTERNS, N_TESTLETS


@njit
def _evaluate(layout: Any, control: Any, weights: Any, parameters: Any) -> Any:
    size = layout[N_PARAMETERS]
    if len(parameters) != size or len(weights) != layout[N_PATTERNS]:
        raise ValueError("The parameters do not have the shapes that the answers need.")
    out = np.empty(size + len(weights))
    arrays = layout, control, np.ascontiguousarray(weights), np.ascontiguousarray(parameters), out
    return np.array(call_published(np.intp(layout[N_TESTLETS] > 0), arrays)), out[size:], out[:size]


class Marginal(Op):
    """From layout, control, a weight per pattern and the fields of `Parameters`, gives the weighted total
    log-likelihood, each pattern's log-likelihood, and the total's gradient by the fields end to end."""

    __props__ = ()

    def make_node(self, *arguments: Any) -> Apply:
        layout, control, weights, *fields = map(pt.as_tensor, arguments)
        parts = [pt.flatten(field).astype("float64") for field in fields if 0 not in field.type.shape]
        inputs = [layout, control, weights, pt.concatenate(parts) if parts[1:] else parts[0]]
        return Apply(self, inputs, [pt.dscalar(), pt.dvector(), pt.dvector()])

    def infer_shape(self, *arguments: Any) -> list[Any]:
        return [(), *arguments[-1][2:]]

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        for output, value in zip(outputs, _evaluate(*inputs), strict=True):
            output[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[position >= 3] * len(node.outputs) for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        of_total, of_patterns, of_gradient = (not isinstance(each.type, DisconnectedType) for each in cotangents)
        if of_gradient:
            raise NotImplementedError("The marginal likelihood has first derivatives only.")
        if of_patterns:
            weights = cotangents[1] + (cotangents[0] * inputs[2] if of_total else 0)
            gradient = self.make_node(*inputs[:2], weights, inputs[3]).outputs[2]
        else:
            gradient = cotangents[0] * outputs[2]
        return [*(DisconnectedType()() for _ in range(3)), gradient]


@register_funcify_default_op_cache_key(Marginal)
def _in_numba(op: Marginal, **_: Any) -> tuple[Any, int]:
    return _evaluate, int(
        kernel.source_hash(Path(__file__), Path(symbols.__file__), Path(kernel.__file__).parent)[:12], 16
    )
