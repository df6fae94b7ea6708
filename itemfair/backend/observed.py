"""Answers as a PyMC distribution, with one weighted log-likelihood value per person."""

from dataclasses import fields
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit, objmode
from pymc.distributions.distribution import Discrete
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor.random.op import RandomVariable

from itemfair.backend.kernel_op import Marginal
from itemfair.likelihood import Items, Likelihood, Parameters
from itemfair.likelihood.families import FAMILIES
from itemfair.likelihood.links import LINKS

_N_FIELDS = len(fields(Parameters))


def _design(likelihood: Likelihood) -> list[Any]:
    """All of a likelihood but its scores, as arrays."""
    items, n_people = likelihood.items, len(likelihood.scores)
    weights = np.ones(n_people) if likelihood.weights is None else likelihood.weights
    testlets = np.full(len(items.families), -1) if likelihood.testlets is None else likelihood.testlets
    numbers = np.array([likelihood.n_cells, items.link_code, likelihood.random_chance or 0], float)
    by_item = [items.n_categories, items.family_codes, testlets]
    return [weights, likelihood.groups, likelihood.cells, likelihood.skews, *by_item, numbers]


def _likelihood(scores: Any, *design: Any) -> Likelihood:
    weights, groups, cells, skews, n_categories, families, testlets, (n_cells, link, chance) = design
    items = Items(n_categories, tuple(FAMILIES[code] for code in families), LINKS[int(link)])
    options = {"skews": skews, "weights": weights, "testlets": testlets, "random_chance": chance or None}
    return Likelihood(scores, items, groups, cells, n_groups=len(skews), n_cells=int(n_cells), **options)


def _simulate(rng: np.random.Generator, arguments: Any) -> np.ndarray:
    design = arguments[_N_FIELDS + 1 :]
    return _likelihood(np.empty((len(design[0]), 0)), *design).simulate(Parameters(*arguments[:_N_FIELDS]), rng)


class Pack(Op):
    """Packs answers for the kernel. Observed answers are constants, so PyTensor runs this once, while compiling."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor(each) for each in inputs], [pt.ivector(), pt.lvector(), pt.dvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        packed = _likelihood(*inputs).packed
        outputs[0][0], outputs[1][0], outputs[2][0] = packed.layout, packed.pattern, packed.counts


class AnswersRV(RandomVariable):
    name = "answers"
    signature = "(g,j),(g,j,s),(f),(c),(r),(a,b),(q),(n),(n),(n),(g),(j),(j),(j),(k)->(n,j)"
    dtype = "int8"
    _print_name = ("Answers", "\\operatorname{Answers}")

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, *arguments: Any) -> np.ndarray:
        return _simulate(rng, arguments[:-1])


@numba_core_rv_funcify.register(AnswersRV)
def _in_numba(op: AnswersRV, node: Apply) -> tuple[Any, None]:
    """Simulating is a few calls into compiled code, so going through Python costs nothing worth PyTensor's warning."""

    @njit
    def draw(rng: np.random.Generator, *arguments: Any) -> np.ndarray:
        with objmode(scores="int8[:, ::1]"):
            scores = _simulate(rng, arguments)
        return scores  # noqa: RET504 (numba cannot return from inside the block)

    return draw, None


class Answers(Discrete):
    """Scores (person, item), with -1 for no answer. Each person's ability is integrated out, or drawn afresh."""

    rv_op = AnswersRV()

    @classmethod
    def dist(cls, parameters: Parameters, likelihood: Likelihood, control: Any, **kwargs: Any) -> Any:
        kwargs.pop("shape", None)
        return super().dist([*vars(parameters).values(), control, *_design(likelihood)], **kwargs)

    @staticmethod
    def support_point(rv: Any, size: Any, *arguments: Any) -> Any:
        return pt.zeros_like(rv)

    @staticmethod
    def logp(value: Any, *arguments: Any) -> Any:
        parameters, (control, *design) = arguments[:_N_FIELDS], arguments[_N_FIELDS:]
        layout, pattern, counts = Pack().make_node(value, *design).outputs
        values = Marginal().make_node(layout, control, counts, *parameters).outputs[1]
        return design[0] * pt.take(values, pattern)
