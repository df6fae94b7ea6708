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
from itemfair.likelihood import Parameters, kernel
from itemfair.likelihood.packing import FLOORS, N_CELLS, N_GROUPS, N_ITEMS, N_STEPS, N_TESTLETS, RANDOM


@njit
def _next(flat: Any, like: Any) -> Any:
    return flat[: like.size].reshape(like.shape), flat[like.size :]


@njit
def _evaluate(
    layout: Any,
    control: Any,
    weights: Any,
    slope: Any,
    intercept: Any,
    floor: Any,
    offset: Any,
    share: Any,
    loading: Any,
) -> Any:
    groups, items, with_testlets = layout[N_GROUPS], layout[N_ITEMS], layout[N_TESTLETS] > 0
    wrong = (slope.shape[0] != groups) | (slope.shape[1] != items) | (len(offset) != layout[N_CELLS])
    wrong |= (intercept.shape[0] != groups) | (intercept.shape[1] != items) | (intercept.shape[2] != layout[N_STEPS])
    wrong |= ((layout[FLOORS] > 0) & (len(floor) != items)) | (len(share) != groups * (layout[RANDOM] > 0))
    wrong |= (loading.size != groups * items * with_testlets) | (with_testlets & (loading.shape[1] != items))
    if wrong:
        raise ValueError("The parameters do not have the shapes that the answers need.")
    used = floor[: items * layout[FLOORS]]
    flat = np.concatenate(
        (slope.ravel(), intercept.ravel(), used.ravel(), offset.ravel(), share.ravel(), loading.ravel())
    )
    out = np.zeros(len(flat) + len(weights))
    total = call_published(int(with_testlets), (layout, control, weights.ravel(), flat, out))
    by_slope, rest = _next(out, slope)
    by_intercept, rest = _next(rest, intercept)
    by_floor, rest = _next(rest, floor) if layout[FLOORS] else (np.zeros(len(floor)), rest)
    by_offset, rest = _next(rest, offset)
    by_share, rest = _next(rest, share)
    by_loading, values = _next(rest, loading)
    return np.array(total), values, by_slope, by_intercept, by_floor, by_offset, by_share, by_loading


class Marginal(Op):
    """From layout, control, a weight per pattern and the fields of `Parameters`, gives the weighted total
    log-likelihood, each pattern's log-likelihood, and the total's gradient by each field."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(each) for each in (*inputs[:3], *vars(Parameters(*inputs[3:])).values())]
        return Apply(self, tensors, [pt.dscalar(), pt.dvector(), *(each.type() for each in tensors[3:])])

    def infer_shape(self, *arguments: Any) -> list[Any]:
        return [(), *arguments[-1][2:]]

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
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
    return _evaluate, int(
        kernel.source_hash(Path(__file__), Path(symbols.__file__), Path(kernel.__file__).parent)[:12], 16
    )
