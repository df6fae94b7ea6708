"""The models, declared in PyMC."""

from collections.abc import Mapping, Sequence
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from itemfair.backend.observed import Answers
from itemfair.likelihood import Grid, Parameters, kernel
from itemfair.models.specification import Specification
from itemfair.models.terms import Term, predictor


def declare(spec: Specification, grid: Grid) -> pm.Model:
    """The whole model, with ability summed out over `grid`."""
    model, parameters = declare_priors(spec.terms, spec.coords, spec.constants)
    with model:
        model.add_coord("person", spec.data.persons)
        control = spec.likelihood.control(grid, kernel.GRADIENT)
        Answers("response", parameters, spec.likelihood, control, observed=spec.data.scores, dims=("person", "item"))
    return model


def declare_priors(
    terms: Sequence[Term], coords: Mapping[str, Any], constants: Mapping[str, Any]
) -> tuple[pm.Model, Parameters]:
    """The priors, and the kernel's parameters that they imply."""
    with pm.Model(coords=coords, check_bounds=False) as model:
        data = {name: pm.Data(name, value) for name, value in constants.items()}
        for term in terms:
            term.declare(pm, data)
    return model, predictor(terms, model.named_vars, pt).parameters()
