"""A model of some data, in arrays: everything about it that needs no PyMC."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from itemfair.data.direction import directions
from itemfair.data.groups import Grouped
from itemfair.data.names import choose, find, listing
from itemfair.errors import InputError
from itemfair.likelihood import Items, Likelihood, Parameters
from itemfair.models.predictor import Predictor
from itemfair.models.rough import Rough
from itemfair.models.settings import AUTO, Settings
from itemfair.models.terms import TERMS, predictor

if TYPE_CHECKING:
    from itemfair.data.formula import Design

MIN_ITEMS = 3
MAX_PARAMETERS = 6_000  # whitening holds a square matrix of this side


class Specification:
    """The data, the settings, the terms that they call for, and the shapes and constants that follow."""

    def __init__(self, grouped: Grouped, settings: Settings) -> None:
        self.grouped, self.settings, self.data = grouped, settings, grouped.data
        sizes = self.data.n_categories
        if len(sizes) < MIN_ITEMS:
            raise InputError(f"Only {listing(self.data.items)} can be analysed, and a model needs {MIN_ITEMS} items.")
        floored = bool(settings.guessing) and settings.guessing != AUTO
        if floored and sizes.min() > 2:
            raise InputError("A guessing floor is for items scored right or wrong, and there are none. Leave it off.")
        items = Items(sizes, tuple("graded" if size == 2 else settings.ordinal for size in sizes), settings.link)
        self.items = items.with_floors() if floored else items
        self.floors, self.skews = _floors(settings, grouped), _skews(settings, grouped)
        self.feature_design = _design(self.data.features, settings.features)
        self.covariate_design = _design(self.data.covariates, settings.covariates)

        self.terms = tuple(term for kind in TERMS if (term := kind.of(self)))
        self.variables = {name: dims for term in self.terms for name, dims in term.variables.items()}
        coords = {"item": list(self.data.items), "focal": list(grouped.focal)}
        coords |= {dim: labels for term in self.terms for dim, labels in term.coords(self).items()}
        self.coords = {dim: labels for dim, labels in coords.items() if labels}
        if (n_parameters := sum(self.size(name) for name in self.variables if name != "step")) > MAX_PARAMETERS:
            raise InputError(
                f"This model has {n_parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
                "Fit fewer groups at a time, or one form at a time."
            )

    @property
    def sd_name(self) -> str:
        """The sampled name of the focal SD, which depends on the anchor only when slopes may differ."""
        return "ability_sd_centred" if self.settings.dif == "nonuniform" else "ability_sd"

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(len(self.coords[dim]) for dim in self.variables[name])

    def size(self, name: str) -> int:
        return math.prod(self.shape(name))

    @cached_property
    def constants(self) -> dict[str, NDArray]:
        """Every number that the model's graph takes as data, so that one graph serves any data set."""
        constants = {f"{name}_prior": np.array(scale) for name, scale in asdict(self.settings.priors).items()}
        constants["unit"] = np.array(self.settings.unit)
        return constants | {name: value for term in self.terms for name, value in term.constants(self).items()}

    @cached_property
    def answers(self) -> NDArray:
        """How many people answered each item."""
        return np.count_nonzero(self.data.scores >= 0, axis=0)

    @cached_property
    def directions(self) -> NDArray:
        """-1 for an item that runs against most others. Equal slopes have one sign."""
        return directions(self.data.scores) if self.settings.slopes == "free" else np.ones(len(self.data.items))

    @cached_property
    def rough(self) -> Rough:
        return Rough.of(self.data.scores, self.items.n_categories, self.settings)

    @cached_property
    def cells(self) -> tuple[NDArray, NDArray]:
        """The first person with each combination of group and covariates, and each person's combination."""
        assert self.covariate_design is not None
        rows = np.ascontiguousarray(np.column_stack([self.grouped.codes, self.covariate_design.matrix]))
        keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
        return np.unique(keys, return_index=True, return_inverse=True)[1:]

    @cached_property
    def likelihood(self) -> Likelihood:
        cells = self.cells[1] if self.covariate_design else None
        weights = self.data.design and self.data.design.balanced.weights
        return Likelihood(self.data.scores, self.items, self.grouped.codes, cells, skews=self.skews, weights=weights)

    def predictor(self, sampled: Mapping[str, Any]) -> Predictor:
        """The groups' curves, from the values of `variables`: one draw or, with leading dimensions, many."""
        return predictor(self.terms, self.constants | {name: sampled[name] for name in self.variables})

    def parameters(self, sampled: Mapping[str, Any]) -> Parameters:
        """The same curves as the kernel takes them."""
        return self.predictor(sampled).parameters()

    def rough_parameters(self) -> Parameters:
        """The kernel's parameters if the groups were alike and every item had its rough estimate."""
        like = self.parameters({name: np.full(self.shape(name), 0.2) for name in self.variables})
        intercept = np.nan_to_num(self.rough.thresholds) - 0.01 * np.arange(self.items.n_steps)
        slope, offset = np.broadcast_to(self.rough.slope, like.slope.shape), np.full_like(like.offset, 0.5)
        return replace(like, slope=slope, intercept=intercept, offset=offset)

    def describe(self) -> str:
        """The model in words."""
        traits = [f"{self.settings.link} link", *(trait for term in self.terms for trait in term.traits(self))]
        skews = ", ".join(f"{name} {skew:+.2f}" for name, skew in zip(self.grouped.labels, self.skews, strict=True))
        return ", ".join([*traits, *[f"skewed trait ({skews})"] * bool(self.skews.any())]) + "."

    def describe_priors(self) -> str:
        return "; ".join(f"{name} ~ {law}" for term in self.terms for name, law in term.priors(self).items()) + "."


def _floors(settings: Settings, grouped: Grouped) -> NDArray:
    """Each item's fixed guessing floor, or the prior's mean if floors are estimated."""
    given, floors = settings.guessing, dict.fromkeys(grouped.all_items, 0.0)
    if isinstance(given, Mapping):
        for pattern, floor in given.items():
            floors |= dict.fromkeys(choose(pattern, grouped.all_items, "item"), floor)
    elif not isinstance(given, str):
        floors = dict.fromkeys(floors, settings.priors.guessing_mean if given is True else float(given))
    return np.array([floors[item] for item in grouped.data.items]) * (grouped.data.n_categories == 2)


def _skews(settings: Settings, grouped: Grouped) -> NDArray:
    given = settings.skew
    if not isinstance(given, Mapping):
        return np.full(len(grouped.labels), 0.0 if isinstance(given, str) else float(given))
    named = {find(name, grouped.labels, "group"): skew for name, skew in given.items()}
    return np.array([named.get(name, 0.0) for name in grouped.labels])


def _design(frame: Any, formula: str | None) -> "Design | None":
    if formula is None:
        return None
    from itemfair.data.formula import design

    made = design(frame, formula)
    if not made.terms:
        raise InputError(f"The formula {formula!r} has no terms. Name at least one column.")
    return made
