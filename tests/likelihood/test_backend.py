"""The kernel's ties to numba, llvmlite and PyMC."""

import warnings
from importlib import import_module

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

from itemfair.backend.observed import Answers
from itemfair.likelihood import Grid, Parameters, kernel
from tests.likelihood.test_extensions import full_example

INTERNALS = {
    "numba.core.typing.templates": ["ConcreteTemplate", "infer_global"],
    "numba.extending": ["lower_builtin", "models", "register_model", "intrinsic"],
    "numba.core.datamodel.models": ["PrimitiveModel", "PointerModel"],
    "llvmlite.binding": ["add_symbol"],
    "llvmlite.ir": ["VectorType", "GlobalVariable"],
    "pytensor.link.numba.dispatch.basic": ["register_funcify_default_op_cache_key"],
    "pytensor.link.numba.dispatch.random": ["numba_core_rv_funcify"],
}


@pytest.mark.parametrize("module", INTERNALS)
def test_the_internals_in_use_are_where_they_were(module):
    gone = [name for name in INTERNALS[module] if not hasattr(import_module(module), name)]
    assert not gone, f"{module} has lost {gone}. Adapt itemfair/backend, or keep the version cap in pyproject.toml."


def test_other_peoples_pointers_gain_no_arithmetic():
    kernel.marginal()
    with pytest.raises(numba.TypingError):
        numba.cfunc("float64(CPointer(float64))")(lambda pointer: (pointer + 1)[0])


def test_the_distribution_weighs_differentiates_and_draws_without_a_warnings_filter():
    likelihood, parameters = full_example(1, n_people=30)
    grid, filters = Grid(32, testlet_nodes=(9,)), list(warnings.filters)
    values = list(vars(parameters).values())
    tensors = [pt.tensor(shape=(None,) * each.ndim) for each in values]
    answers = Answers.dist(Parameters(*tensors), likelihood, likelihood.control(grid, kernel.GRADIENT))
    logp = pm.logp(answers, likelihood.scores)
    ours, *gradient = pytensor.function(tensors, [logp, *pytensor.grad(logp.sum(), tensors)])(*values)
    np.testing.assert_allclose(ours, likelihood.weights * likelihood.per_person(parameters, grid))
    for found, right in zip(gradient, vars(likelihood.total_and_gradient(parameters, grid)[1]).values(), strict=True):
        np.testing.assert_allclose(found, right, atol=1e-9)

    draw = pm.compile(tensors, answers, random_seed=1)
    first, second = draw(*values), draw(*values)
    assert first.shape == likelihood.scores.shape
    assert ((first >= 0) & (first < likelihood.items.n_categories)).all()
    assert (first != second).any()
    assert warnings.filters == filters
