"""Fits with hand-made draws around a known truth, which need no sampler."""

import json

import numpy as np
import pandas as pd
import xarray as xr

import itemfair as fair
from itemfair.api.dif_fit import DIFFit


def handmade(*, people=1200, items=8, dif=0.0, impact=0.0, sd=0.03, anchor="robust", draws=1000, **options):
    """Simulate a test, and scatter draws around its truth. `sd` is the posterior SD of a shift, or one per item.

    `edit` changes the responses before the model is declared. `simulate` and `model` hold further options.
    """
    model, simulate = options.get("model", {}), options.get("simulate", {})
    slope, easiness = np.linspace(0.7, 1.3, items), 0.6 * np.cos(np.arange(items))
    data = fair.simulate_dif(
        people, items, dif=dif, impact=impact, discrimination=slope, easiness=easiness, seed=1, **simulate
    )
    truth = data.features.filter(regex="^true_dif_" if len(data.covariates["group"].cat.categories) > 2 else "true_dif")
    data = options.get("edit", lambda data: data)(data)
    plain = dict.fromkeys(["guessing", "skew", "random_responders", "testlets"], False)
    groups = {"group": "group"} | ({} if model.get("pooled") else {"reference": data.covariates["group"].iloc[0]})
    spec = fair.DIFModel(data, **groups, **plain | model).spec
    kept = pd.Index(data.items).get_indexer(spec.data.items)
    slope, easiness, shifts, sd = slope[kept], easiness[kept], truth.to_numpy().T[:, kept], np.resize(sd, items)[kept]

    rng, shape = np.random.default_rng(2), (4, draws // 2)

    def around(name, centre, spread):
        return centre + spread * rng.normal(size=(*shape, *spec.shape(name)))

    values = {"discrimination": around("discrimination", slope, 0.01), "easiness": around("easiness", easiness, 0.01)}
    values["impact_centred"] = around("impact_centred", impact, 0.01)
    if spec.sd_name in spec.variables:
        values[spec.sd_name] = around(spec.sd_name, simulate.get("focal_sd", 1.0), 0.01)
    slopes, seen = values["discrimination"][:, :, None], spec.grouped.testable
    if "slope_dif_centred" in spec.variables:
        logs = pd.Series(simulate.get("slope_dif", 0.0), range(items)).fillna(0).to_numpy()
        logs = around("slope_dif_centred", logs[kept], 0.005)
        own = slopes * np.exp(logs)
        unit = (own * seen).sum(axis=-1) / (slopes * seen).sum(axis=-1)
        values["slope_dif_centred"] = (own / unit[..., None] - slopes) * seen
        values[spec.sd_name] *= unit
        values["impact_centred"] *= unit
        slopes = slopes + values["slope_dif_centred"]
    if "dif_centred" in spec.variables:
        drawn = around("dif_centred", shifts, sd)
        origin = (drawn * seen).sum(axis=-1) / (slopes * seen).sum(axis=-1)
        values["dif_centred"] = (drawn - slopes * origin[..., None]) * seen
        values["impact_centred"] -= origin
    if "step" in spec.variables:
        steps = np.zeros(spec.shape("step"))
        for row, k in zip(steps, spec.items.n_categories, strict=True):
            row[: k - 1] = 1.5 * (k - 2) / k * np.linspace(1, -1, k - 1)
        values["step"], values["gap"] = (
            around("step", steps, 0.001),
            around("gap", np.repeat(3 / spec.items.n_categories, spec.items.n_categories - 2), 0.001),
        )
    if "gap_dif" in spec.variables:
        values["gap_dif"] = around("gap_dif", options.get("gap_dif", 0.0), 0.01)
    if "guessing" in spec.variables:
        values["guessing"] = around("guessing", simulate["guessing"], 0.001)
    if "regression" in spec.variables:
        values["regression"] = around("regression", options["regression"], 0.001)

    values |= {name: around(name, 1.0, 0.01) for name in spec.variables if name.endswith("_scale")}
    posterior = xr.Dataset({name: (("chain", "draw", *dims), values[name]) for name, dims in spec.variables.items()})
    run = {"method": "nuts", "seed": 4321, "anchor": anchor, "chains": 4, "draws": shape[1]}
    attrs = {"itemfair_run": json.dumps(run | {"versions": {"itemfair": fair.__version__}})}
    groups = {"/": xr.Dataset(attrs=attrs), "posterior": posterior.assign_coords(spec.coords)}
    return DIFFit(spec, xr.DataTree.from_dict(groups))
