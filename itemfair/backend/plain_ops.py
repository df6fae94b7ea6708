"""Plainer forms of two operations whose general ones took numba a third of a model's compile time."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numba import njit
from pytensor.graph import Apply, FunctionGraph, Op, node_rewriter
from pytensor.graph.rewriting.basic import in2out
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key
from pytensor.tensor.basic import Split
from pytensor.tensor.math import Sum


def without_splits(outputs: list[Any]) -> list[Any]:
    """The same graph with slices where the gradient of a concatenation splits."""
    graph = FunctionGraph(outputs=outputs, clone=False)
    in2out(_slices).rewrite(graph)
    return list(graph.outputs)


@node_rewriter([Split])
def _slices(graph: FunctionGraph, node: Any) -> list[Any]:
    whole, sizes = node.inputs
    ends = accumulate((sizes[part] for part in range(len(node.outputs))), initial=0)
    return [whole[(slice(None),) * node.op.axis + (slice(*pair),)] for pair in pairwise(ends)]


def simplify_sums(graph: FunctionGraph) -> None:
    """In a graph that is ready to compile, replace the sums over one of several axes that nothing was fused with."""
    for node in graph.toposort():
        if isinstance(node.op, Sum) and len(node.op.axis or ()) == 1 and node.inputs[0].type.ndim > 1:
            plain = Apply(_AxisSum(node.op.axis[0]), node.inputs, [node.outputs[0].type()])
            graph.replace(node.outputs[0], plain.outputs[0])


class _AxisSum(Op):
    __props__ = ("axis",)

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = inputs[0].sum(axis=self.axis)


@register_funcify_default_op_cache_key(_AxisSum)
def _in_numba(op: _AxisSum, **_: Any) -> Any:
    axis, following = op.axis, op.axis + 1

    @njit
    def axis_sum(values: Any) -> Any:
        totals = np.zeros(values.shape[:axis] + values.shape[following:])
        for index in np.ndindex(values.shape):
            totals[index[:axis] + index[following:]] += values[index]
        return totals

    return axis_sum
