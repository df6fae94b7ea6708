"""Draws that the user made from `model.pymc`, with whatever they added to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from itemfair.api.assembly import assemble
from itemfair.backend.chains import STATS
from itemfair.backend.density import Density
from itemfair.data.names import listing
from itemfair.diagnostics.convergence import Convergence
from itemfair.errors import InputError
from itemfair.fitting.accuracy import grid_facts
from itemfair.fitting.draws import Draws, Whitened
from itemfair.fitting.mode import Approximation
from itemfair.fitting.whitening import Whitening
from itemfair.likelihood import Grid
from itemfair.models.coordinates import to_coordinates
from itemfair.models.specification import Specification

_AGAIN = "Pass what pm.sample(model=model.pymc) returns for this model."
_DRAWS_PER_PARAMETER = 10  # with fewer, their covariance is too rough to build a sandwich on


def contents(model: Any) -> dict[str, bytes]:
    """The name of everything in a PyMC model, with the value of each piece of data."""
    return dict.fromkeys(model.named_vars, b"") | {each.name: each.get_value().tobytes() for each in model.data_vars}


def adopt(
    spec: Specification, model: Any, grid: Grid, idata: Any, changes: list[str], record: Mapping[str, Any]
) -> tuple[xr.DataTree, Convergence]:
    """`changes` names what was added to the model, or set anew. Every variable and group of `idata` is kept."""
    if not isinstance(idata, xr.DataTree) or "posterior" not in idata.children:
        raise InputError(f"from_draws needs a DataTree with a posterior, not {type(idata).__name__}. {_AGAIN}")
    if fixed := [name for name in changes if name in spec.constants and not name.endswith("_prior")]:
        raise InputError(
            f"{listing(fixed)} in model.pymc was changed, and the tables depend on it. Declare a new model."
        )
    posterior = idata["posterior"].to_dataset().transpose("chain", "draw", ...)
    if absent := [name for name in spec.variables if name not in posterior]:
        raise InputError(f"The draws lack {listing(absent)}. {_AGAIN} Do not limit var_names.")
    for dim, labels in spec.coords.items():
        if list(map(str, posterior[dim].to_numpy())) != list(map(str, labels)):
            raise InputError(f"The draws have other labels for {dim!r} than this model has. {_AGAIN}")
    observed = idata["observed_data"].get("response") if "observed_data" in idata.children else None
    if observed is not None and not np.array_equal(np.asarray(observed), spec.data.scores):
        raise InputError(f"The draws were made from other answers. {_AGAIN}")
    values = {
        name: posterior[name].transpose("chain", "draw", *dims).to_numpy() for name, dims in spec.variables.items()
    }
    if not all(np.isfinite(each).all() for each in values.values()):
        raise InputError("Some draws are missing, as after an interrupted run. Sample again, to the end.")

    given = idata["sample_stats"].to_dataset() if "sample_stats" in idata.children else xr.Dataset()
    stats = {STATS.get(str(name), str(name)): each.to_numpy() for name, each in given.items() if each.ndim == 2}
    own = {name for term in spec.terms for name in term.start(spec)}
    theirs = posterior.drop_vars([*spec.variables, *own], errors="ignore")
    record = {**record, "custom": list(dict.fromkeys([*changes, *map(str, theirs)]))}
    whitened = _whitened(spec, model, grid, posterior) if spec.data.design else None
    tree, verdict = assemble(spec, Draws(values, stats, grid_facts(spec, grid, values), whitened), record, theirs)
    for name, group in idata.children.items():
        if name == "posterior" and whitened:
            name = "posterior_without_design"
        tree[name] = group.copy() if name not in tree.children else _merged(tree[name], group)
    return tree, verdict


def _whitened(spec: Specification, model: Any, grid: Grid, posterior: xr.Dataset) -> Whitened:
    """The draws in the coordinates of our own sampler, and standardised by their own covariance."""
    density, free = Density(spec, grid, {name: model[name].get_value() for name in spec.constants}), {}
    for name in density.start:
        if name not in posterior:
            raise InputError(f"The draws lack {name!r}. {_AGAIN} Do not limit var_names.")
        free[name] = posterior[name].transpose("chain", "draw", *model.named_vars_to_dims.get(name, ())).to_numpy()
        if transform := model.rvs_to_transforms[model[name]]:
            value = model[name].type.clone(shape=(None,) * free[name].ndim)()
            forward = transform.forward(value, *model[name].owner.inputs)
            free[name] = forward.eval({value: free[name]}, mode="FAST_COMPILE")
    steps = posterior.sizes["chain"], posterior.sizes["draw"]
    points = np.hstack(
        [x.reshape(np.prod(steps), -1) for x in to_coordinates(free, spec.constants, spec.terms).values()]
    )
    if len(points) < _DRAWS_PER_PARAMETER * density.size:
        raise InputError(
            f"Under a survey design this model needs {_DRAWS_PER_PARAMETER * density.size:,} draws in all, and there "
            f"are {len(points):,}. Draw more."
        )
    centre, root = points.mean(axis=0), np.linalg.cholesky(np.cov(points, rowvar=False))
    z = np.linalg.solve(root, (points - centre).T).T.reshape(*steps, -1)
    return Whitened(Approximation(density, centre, Whitening.whole(root)), z, other_priors=True)


def _merged(ours: Any, theirs: xr.DataTree) -> xr.Dataset:
    """Our group, with the user's further variables and attributes."""
    dataset = ours.to_dataset()
    more = {key: each.variable for key, each in theirs.data_vars.items() if STATS.get(str(key), key) not in dataset}
    return dataset.assign(more).assign_attrs(theirs.attrs)
