"""From a sampler's draws, ours or the user's, to a fit's DataTree and the verdict on its convergence."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

import itemfair
from itemfair.diagnostics.convergence import Convergence, assess
from itemfair.errors import InputError
from itemfair.fitting.draws import Draws
from itemfair.models.specification import Specification
from itemfair.results.anchors import DIMS, apply_anchor
from itemfair.results.design_effects import of_discounting

_LIBRARIES = ("pymc", "nutpie", "arviz", "numba", "numpy")


def assemble(
    spec: Specification, draws: Draws, record: Mapping[str, Any], theirs: xr.Dataset | None = None
) -> tuple[xr.DataTree, Convergence]:
    """`record` holds the method, seed and anchor. `theirs` holds variables that the user added to the model."""
    sampled = draws.values
    if spec.data.design:
        from itemfair.fitting.sandwich import stretched

        assert draws.whitened is not None
        sampled = stretched(draws.whitened)
    variables = _labelled(spec, sampled)
    for name, values in apply_anchor(sampled, spec, record["anchor"], record["seed"]).values.items():
        variables[name] = (("chain", "draw", *DIMS[name]), values)
    chains, length = draws.values["easiness"].shape[:2]
    steps = {"chain": np.arange(chains), "draw": np.arange(length)}
    posterior = xr.Dataset(variables, coords=steps | spec.coords)
    if theirs is not None:
        if taken := sorted(map(str, set(theirs) & set(posterior))):
            raise InputError(
                f"The draws have a variable {taken[0]!r}, a name that the fit needs. Give it another name."
            )
        posterior = posterior.assign(theirs.assign_coords(steps))

    versions = {"itemfair": itemfair.__version__} | {name: version(name) for name in _LIBRARIES}
    run = {**record, "versions": versions, "chains": chains, "draws": length, **draws.facts}
    people = {"person": spec.data.persons.to_flat_index().rename("person"), "item": spec.coords["item"]}
    groups = {
        "/": xr.Dataset(attrs={"itemfair_run": json.dumps(run)}),
        "posterior": posterior,
        "observed_data": xr.Dataset({"response": (("person", "item"), spec.data.scores)}, coords=people),
    }
    if draws.stats:
        groups["sample_stats"] = xr.Dataset({name: (tuple(steps), each) for name, each in draws.stats.items()}, steps)
    if not spec.data.design:
        return xr.DataTree.from_dict(groups), assess(posterior, draws.stats, draws.facts)
    # Stretching could hide a direction in which the chains do not mix, so the sampler's own draws are judged.
    own = posterior.assign(_labelled(spec, draws.values))
    verdict = assess(own, draws.stats, draws.facts)
    groups["convergence"] = verdict.parameters.to_xarray()
    before, after = (_variances(each[list(sampled)], spec) for each in (own, posterior))
    groups["design_effect"] = after / before.where(before > 0) * of_discounting(spec, before)
    groups["posterior"] = posterior.drop_vars(list(theirs or ()))  # a user's own variables cannot be stretched
    return xr.DataTree.from_dict(groups), verdict


def _variances(draws: xr.Dataset, spec: Specification) -> xr.Dataset:
    """Against a pool, what all groups share in an item is left to the prior, and is no part of any estimate."""

    def variance(values: xr.DataArray) -> xr.DataArray:
        if spec.grouped.pooled and {"focal", "item"} <= set(values.dims):
            values = values - values.mean("focal", skipna=False)
        return values.var(("chain", "draw"), skipna=False)

    return draws.map(variance)


def _labelled(spec: Specification, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: (("chain", "draw", *spec.variables[name]), each) for name, each in values.items()}
