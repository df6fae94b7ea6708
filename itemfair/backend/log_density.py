"""A declared model's log density, as source that numba can compile."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import graph_replace
from pytensor.link.numba.dispatch import numba_funcify

from itemfair.backend.kernel_op import Marginal
from itemfair.backend.plain_ops import simplify_sums, without_splits
from itemfair.models.coordinates import from_coordinates
from itemfair.models.declaration import declare_priors
from itemfair.models.specification import Specification


@contextmanager
def log_density_function(spec: Specification, free: Iterable[str], constants: Mapping[str, Any]) -> Iterator[Any]:
    """The model as a function that serves any data set with the same settings. Compile it inside the block.

    It takes the coordinates of each `free` variable; the kernel's layout, control and counts; each dim's
    length; and each constant. It gives the log density, its gradient by each free variable, and ``spec.variables``.
    """
    model, parameters = declare_priors(spec, constants)
    layout, control, counts = pt.ivector(), pt.dvector(), pt.dvector()
    named = model.replace_rvs_by_values([*vars(parameters).values(), *(model[name] for name in spec.variables)])
    total = Marginal().make_node(layout, control, counts, *named[:4]).outputs[0]
    unconstrained = {name: model.rvs_to_values[model[name]] for name in free}
    coordinates = {name: value.type() for name, value in unconstrained.items()}
    stretched, log_jacobian = from_coordinates(coordinates, model["unit"])
    swaps = {unconstrained[name]: value for name, value in stretched.items()}
    log_density, *variables = graph_replace([model.logp() + total, *named[4:]], swaps, strict=False)
    log_density, values = rewrite_pregrad(log_density + log_jacobian), list(coordinates.values())
    gradients: Any = pytensor.grad(log_density, values)
    outputs = [log_density, *gradients, *variables]

    shared = [*(model.dim_lengths[dim] for dim in spec.coords), *(model[name] for name in constants)]
    data = [variable.type() for variable in shared]
    outputs = without_splits(graph_replace(outputs, dict(zip(shared, data, strict=True)), strict=False))
    inputs, borrowed = [*values, layout, control, counts, *data], [pytensor.Out(each, borrow=True) for each in outputs]
    # Models in one process share compiled pieces. With fast maths, rounding, and so a seed's draws, would depend on
    # which model had loaded a piece first.
    with pytensor.config.change_flags(numba__fastmath=False):
        rewritten = compile_graph(inputs, borrowed, mode="NUMBA", on_unused_input="ignore").maker.fgraph
        simplify_sums(rewritten)
        # Every wrapper around this function would be optimised again as a whole, at several seconds each.
        yield numba_funcify(rewritten).py_func
