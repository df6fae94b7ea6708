"""The models, declared in PyMC."""

from collections.abc import Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from itemfair.backend.observed import Answers
from itemfair.likelihood import Parameters, kernel
from itemfair.models.specification import Specification
from itemfair.models.starting import starting_values
from itemfair.models.transforms import PositiveSum


def declare(spec: Specification) -> pm.Model:
    """The whole model. No fit will refine its grid, so that is chosen for much steeper items than these seem."""
    start = starting_values(spec, steepen=2.0)
    model, parameters = declare_priors(spec, start.constants)
    with model:
        model.add_coord("person", spec.data.persons)
        control = spec.likelihood.control(start.grid, kernel.GRADIENT)
        Answers("response", parameters, spec.likelihood, control, observed=spec.data.scores, dims=("person", "item"))
    return model


def declare_priors(spec: Specification, constants: Mapping[str, Any]) -> tuple[pm.Model, Parameters]:
    """The priors, and the linear predictors that they imply."""
    with pm.Model(coords=spec.coords, check_bounds=False) as model:
        data = {name: pm.Data(name, value) for name, value in constants.items()}
        _slopes(spec, data)
        _easiness(spec, data)
        _categories(spec, data)
        _groups(spec, data)
        if "regression" in spec.variables:
            pm.Normal("regression", 0, data["regression_prior"] / data["covariate_sd"], dims="covariate")
    return model, spec.parameters(model.named_vars, data, pt)


def _slopes(spec: Specification, data: Mapping[str, Any]) -> None:
    if spec.settings.slopes == "free":
        pm.Normal("discrimination", 0, data["discrimination_prior"], dims="item", default_transform=PositiveSum())
    else:
        common = pm.HalfNormal("common_discrimination", data["discrimination_prior"])
        pm.Deterministic("discrimination", pt.full((pm.modelcontext(None).dim_lengths["item"],), common), dims="item")


def _easiness(spec: Specification, data: Mapping[str, Any]) -> None:
    if "effects" not in spec.variables:
        pm.Normal("easiness", 0, data["easiness_prior"], dims="item")
        return
    mean = pm.Normal("mean_easiness", 0, data["easiness_prior"])
    effects = pm.Normal("effects", 0, data["effects_prior"] / data["feature_range"], dims="term")
    explained = mean + (data["feature_design"] * effects).sum(axis=-1)
    if spec.settings.item_residual:
        residual_sd = pm.HalfNormal("residual_sd", data["residual_sd_prior"])
        # This is easiness ~ Normal(explained, residual_sd), sampled as its distance from where that prior and a pilot
        # estimate together put it: the centred form when the data are strong and the non-centred form when the prior
        # is, so there is no funnel at any residual SD. The pilot's values affect speed only.
        trust = residual_sd**2 / (residual_sd**2 + data["pilot_sd"] ** 2)
        pull, spread = trust * (data["pilot_easiness"] - explained), pt.sqrt(trust) * data["pilot_sd"]
        distance = pm.Normal("easiness_z", -pull / spread, residual_sd / spread, dims="item")
        pm.Deterministic("easiness", explained + pull + spread * distance, dims="item")
    else:
        pm.Deterministic("easiness", explained, dims="item")


def _categories(spec: Specification, data: Mapping[str, Any]) -> None:
    if "gap" in spec.variables:
        if spec.settings.ordinal == "graded":
            # The density is zero at zero, so a category that nobody used is narrow but keeps its place.
            gap = pm.Gamma("gap", 2, 2 / data["gap_prior"], dims="threshold_pair")
        else:
            gap = pm.Normal("gap", 0, data["gap_prior"], dims="threshold_pair")
        step = (data["gap_weight"] * gap[data["gap_index"]][:, None, :]).sum(axis=-1)
        pm.Deterministic("step", step, dims=("item", "threshold"))
    if "guessing" in spec.variables:
        mean, weight = data["guessing_mean_prior"], data["guessing_weight_prior"]
        pm.Beta("guessing", mean * weight, (1 - mean) * weight, dims="item")


def _groups(spec: Specification, data: Mapping[str, Any]) -> None:
    if "dif_centred" in spec.variables:
        # A shift shared by all items cannot be told from impact, so the sampled shifts sum to zero.
        pm.ZeroSumNormal("dif_centred", data["dif_prior"], dims=("focal", "item"))
    if "slope_dif_centred" in spec.variables:
        # Nor can a factor shared by all slopes be told from the group's SD.
        pm.ZeroSumNormal("slope_dif_centred", data["slope_dif_prior"], dims=("focal", "item"))
    if "impact_centred" in spec.variables:
        pm.Normal("impact_centred", 0, data["impact_prior"], dims="focal")
    if spec.sd_name in spec.variables:
        pm.LogNormal(spec.sd_name, 0, data["ability_sd_prior"], dims="focal")
