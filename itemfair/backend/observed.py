"""Answers as a PyMC distribution, with one log-likelihood value per person."""

import warnings
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Discrete
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor.random.op import RandomVariable

from itemfair.backend.kernel_op import Marginal
from itemfair.likelihood import Items, Likelihood, Parameters, kernel, shapes
from itemfair.likelihood.families import FAMILIES
from itemfair.likelihood.links import LINKS


def _items(n_categories: Any, families: Any, link: Any) -> Items:
    return Items(n_categories, tuple(FAMILIES[code] for code in families), LINKS[int(link)])


class Pack(Op):
    """Packs answers for the kernel. Observed answers are constants, so PyTensor runs this once, while compiling."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor(each) for each in inputs], [pt.ivector(), pt.lvector(), pt.dvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        scores, groups, cells, n_cells, *items = inputs
        packed = Likelihood(scores, _items(*items), groups, cells, n_cells=int(n_cells)).packed
        outputs[0][0], outputs[1][0], outputs[2][0] = packed.layout, packed.pattern, packed.counts


class AnswersRV(RandomVariable):
    name = "answers"
    signature = "(g,j),(g,j,s),(j),(c),(q),(n),(n),(),(j),(j),()->(n,j)"
    dtype = "int8"
    _print_name = ("Answers", "\\operatorname{Answers}")

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, *arguments: Any) -> np.ndarray:
        slope, intercept, floor, offset, control, groups, cells, n_cells, *items, _ = arguments
        z = shapes.draw(control[kernel.SHAPES :].reshape(-1, 3)[groups], rng) + (offset[cells] if n_cells else 0)
        return _items(*items).simulate(Parameters(slope, intercept, floor), groups, z, rng)


@numba_core_rv_funcify.register(AnswersRV)
def _in_numba(op: AnswersRV, node: Apply) -> Any:
    # PyTensor now falls back to object mode. Simulating is one call into compiled code, so that needs no warning.
    warnings.filterwarnings("ignore", f"Numba will use object mode to run {op.name}_rv", UserWarning)
    raise NotImplementedError


class Answers(Discrete):
    """Scores (person, item), with -1 for no answer. Each person's ability is integrated out, or drawn afresh."""

    rv_op = AnswersRV()

    @classmethod
    def dist(cls, parameters: Parameters, likelihood: Likelihood, control: Any, **kwargs: Any) -> Any:
        items, people = likelihood.items, [likelihood.groups, likelihood.cells, likelihood.n_cells]
        kinds = [items.n_categories, items.family_codes, items.link_code]
        kwargs.pop("shape", None)
        return super().dist([*vars(parameters).values(), control, *people, *kinds], **kwargs)

    @staticmethod
    def support_point(rv: Any, size: Any, *arguments: Any) -> Any:
        return pt.zeros_like(rv)

    @staticmethod
    def logp(value: Any, slope: Any, intercept: Any, floor: Any, offset: Any, control: Any, *design: Any) -> Any:
        layout, pattern, counts = Pack().make_node(value, *design).outputs
        values = Marginal().make_node(layout, control, counts, slope, intercept, floor, offset).outputs[1]
        return pt.take(values, pattern)
