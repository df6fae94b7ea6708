"""Rough values of a model's variables, straight from the answers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, ndtri

from itemfair.likelihood import Grid, Parameters
from itemfair.likelihood.packing import rough_ability
from itemfair.models.coordinates import to_coordinates
from itemfair.models.specification import Specification

_ENOUGH_PEOPLE = 50_000


@dataclass(frozen=True, eq=False)
class Start:
    point: dict[str, NDArray]  # each free variable, in the coordinates that the sampler moves in
    constants: dict[str, NDArray]  # the model's, and the pilot estimates of the LLTM's easiness
    grid: Grid


def starting_values(spec: Specification, *, steepen: float = 1.0) -> Start:
    """Slopes from item-total correlations, thresholds from proportions, and a grid for `steepen` times the slopes."""
    settings, variables, n_items = spec.settings, spec.variables, len(spec.data.items)
    slope, thresholds = classical_values(spec)
    if settings.slopes == "equal":
        slope = np.full(n_items, max(slope.mean(), 0.3))
    thresholds = thresholds * np.hypot(1, slope)[:, None] * settings.unit
    slope, easiness = slope * settings.unit, np.nanmean(thresholds, axis=1)

    point = {name: np.zeros(spec.shape(name)) for name in variables if name != "step"}
    constants = dict(spec.constants)
    for name in {"dif_centred", "slope_dif_centred"} & set(point):
        point[name] = point[name][:, 1:]
    if settings.slopes == "equal":
        del point["discrimination"]
        point["common_discrimination"] += np.log(slope[0])
    else:
        point["discrimination"] += slope
    if "gap" in point:
        gaps = -np.diff(thresholds, axis=1)
        gaps = np.maximum(gaps[~np.isnan(gaps)], 0.05)
        point["gap"] += np.log(gaps) if settings.ordinal == "graded" else gaps / 2
    if "guessing" in point:
        point["guessing"] += logit(settings.priors.guessing_mean)
    if "effects" not in point:
        point["easiness"] += easiness
    elif settings.item_residual:
        point["residual_sd"] += np.log(max(easiness.std(), 0.1))
        point["easiness_z"] = point.pop("easiness")
        answers = (spec.data.scores >= 0).sum(axis=0)
        constants |= {"pilot_easiness": easiness, "pilot_sd": 1.5 * settings.unit / np.sqrt(answers)}
    else:
        del point["easiness"]

    n_groups = len(spec.grouped.labels)
    intercept = np.nan_to_num(thresholds) - 0.01 * np.arange(thresholds.shape[1])
    offset = np.full(spec.likelihood.n_cells, 2.0 if steepen > 1 else 0.5)
    rough = Parameters(np.tile(steepen * slope, (n_groups, 1)), steepen * intercept, 0.2, offset)
    return Start(to_coordinates(point, settings.unit), constants, spec.likelihood.choose_grid(rough))


def classical_values(spec: Specification) -> tuple[NDArray, NDArray]:
    """Probit slopes, and each threshold's normal deviate (NaN where an item has no such threshold)."""
    by_item = np.ascontiguousarray(spec.data.scores[:: -(-len(spec.data.scores) // _ENOUGH_PEOPLE)].T)
    ability = rough_ability(by_item).astype(float)
    slope = np.zeros(len(by_item))
    thresholds = np.full((len(by_item), spec.items.n_steps), np.nan)
    for item, size in enumerate(spec.items.n_categories):
        scores, own = by_item[item][by_item[item] >= 0], ability[by_item[item] >= 0]
        counts = np.bincount(scores, minlength=size) + 0.5
        thresholds[item, : size - 1] = ndtri(1 - counts.cumsum()[:-1] / counts.sum())
        if len(scores) and scores.std() * own.std() > 0:
            slope[item] = np.tan(np.arcsin(np.clip(1.15 * np.corrcoef(scores, own)[0, 1], -0.8, 0.8)))
    return slope + max(0.3 - slope.mean(), 0), thresholds
