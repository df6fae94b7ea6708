"""A declared model's log prior, predictor and gradient, as a list of array operations that JSON can hold.

PyMC states the priors and PyTensor differentiates and simplifies them. The result serves any data set with the same
terms, and `tape` runs it without either library.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_remove_check_parameter
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import Constant, FunctionGraph, Variable, graph_replace, rewrite_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.subtensor import BaseSubtensor, indices_from_subtensor

from itemfair.models.coordinates import from_coordinates
from itemfair.models.declaration import declare_priors
from itemfair.models.terms import Term

_REWRITES = ("ShapeOpt", "canonicalize", "stabilize", "specialize")


def operations(
    terms: Sequence[Term], free: Sequence[str], coords: Mapping[str, Any], constants: Mapping[str, Any]
) -> dict[str, Any]:
    """The steps of the graph, and which of their results are each kind of output.

    Its inputs are the coordinates of each `free` variable, each dim's length, each constant, and last the
    log-likelihood's gradient by the kernel's parameters, which lie end to end.
    """
    model, fields = declare_priors(terms, coords, constants)
    parameters = pt.concatenate([pt.as_tensor(each).ravel() for each in vars(fields).values()])
    named = model.replace_rvs_by_values([parameters, *(model[name] for term in terms for name in term.variables)])
    unconstrained = {name: model.rvs_to_values[model[name]] for name in free}
    coordinates = {name: value.type() for name, value in unconstrained.items()}
    stretched, log_jacobian = from_coordinates(coordinates, model.named_vars, terms, pt)
    swaps = {unconstrained[name]: value for name, value in stretched.items()}
    log_prior, parameters, *variables = graph_replace([model.logp(), *named], swaps, strict=False)
    unchecked: Any = rewrite_graph(log_prior, include=(), custom_rewrite=in2out(local_remove_check_parameter))
    log_prior, by_parameters = rewrite_pregrad(unchecked + log_jacobian), pt.dvector()
    gradients: Any = pytensor.grad(log_prior + (parameters * by_parameters).sum(), list(coordinates.values()))

    shared = [*(model.dim_lengths[dim] for dim in coords), *(model[name] for name in constants)]
    data = {variable: variable.type() for variable in shared}
    outputs = graph_replace([parameters, log_prior, *gradients, *variables], data, strict=False)
    graph = FunctionGraph([*coordinates.values(), *data.values(), by_parameters], outputs)
    rewrite_graph(graph, include=_REWRITES, exclude=("BlasOpt", "cxx_only"))

    numbers = {variable: number for number, variable in enumerate(graph.inputs)}

    def encode(value: Any) -> Any:
        if isinstance(value, Constant):
            return {"array": np.asarray(value.data).tolist(), "shape": np.shape(value.data)}
        if isinstance(value, Variable):
            return {"result": numbers[value]}
        if isinstance(value, slice):
            return {"slice": encode([value.start, value.stop, value.step])}
        return [encode(each) for each in value] if isinstance(value, list | tuple) else value

    steps = []
    for node in graph.toposort():
        steps.append(encode(_call(node.op, node.inputs)))
        numbers |= {output: len(numbers) + position for position, output in enumerate(node.outputs)}
    found, last = encode(graph.outputs), 2 + len(free)
    return {"steps": steps, "parameters": found[:1], "density": found[1:last], "variables": found[last:]}


def _call(op: Any, inputs: list[Any]) -> list[Any]:
    """The name and arguments of an operation in `tape`."""
    if isinstance(op, Elemwise):
        return ["Elemwise", type(op.scalar_op).__name__, *inputs]
    if isinstance(op, CAReduce):
        return ["Reduce", type(op.scalar_op).__name__, op.axis, *inputs]
    if isinstance(op, DimShuffle):
        return ["DimShuffle", op.new_order, *inputs]
    if isinstance(op, BaseSubtensor) and hasattr(op, "set_instead_of_inc"):
        return ["Update", op.set_instead_of_inc, *inputs[:2], indices_from_subtensor(inputs[2:], op.idx_list)]
    if isinstance(op, BaseSubtensor):
        return ["Index", inputs[0], indices_from_subtensor(inputs[1:], op.idx_list)]
    return [type(op).__name__, *(getattr(op, name) for name in ("axis", "i") if hasattr(op, name)), *inputs]
