"""The check of a fit's grid against a much finer one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itemfair.fitting.threads import in_threads, useful_cores
from itemfair.likelihood import Grid
from itemfair.models.specification import Specification

_DRAWS_CHECKED = 6


def grid_facts(spec: Specification, grid: Grid, values: Mapping[str, NDArray], cores: int = 1) -> dict[str, Any]:
    """The grid, and how much its error in the log-likelihood varies between draws: a constant error moves nothing."""
    pooled = {name: values[name].reshape(-1, *spec.shape(name)) for name in spec.variables}
    # The steepest draws make the narrowest posteriors of ability, so those are included.
    steepness = (pooled["discrimination"] ** 2).sum(axis=-1) * pooled.get(spec.sd_name, np.ones((1, 1))).max(
        axis=-1
    ) ** 2
    ranks = (np.linspace(0.01, 0.99, _DRAWS_CHECKED) * len(steepness)).astype(int)

    def error(draw: int) -> float:
        parameters = spec.parameters({name: value[draw] for name, value in pooled.items()})
        return spec.likelihood.total(parameters, grid) - spec.likelihood.total(parameters, grid.exhaustive())

    errors = in_threads(error, np.argsort(steepness)[ranks], useful_cores(int(spec.answers.sum()), cores))
    facts = {"grid_nodes": grid.n_nodes, "grid_margin": grid.margin, "grid_negligible": grid.negligible}
    return facts | {"grid_testlet_nodes": grid.testlet_nodes, "quadrature_error": float(np.ptp(errors))}
