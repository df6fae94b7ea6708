"""A model of some data, in arrays: everything about it that needs no PyMC."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from itemfair.data.groups import Grouped
from itemfair.data.names import choose, find, listing
from itemfair.errors import InputError
from itemfair.likelihood import Items, Likelihood, Parameters
from itemfair.models.covariate_cells import CovariateCells
from itemfair.models.predictor import Predictor
from itemfair.models.rough import Rough
from itemfair.models.settings import Settings
from itemfair.models.terms import TERMS, predictor
from itemfair.models.terms.regression import check_apart_from_groups

if TYPE_CHECKING:
    from itemfair.data.formula import Design
    from itemfair.selection.record import Selection

MIN_ITEMS = 3
MAX_PARAMETERS = 40_000  # their draws fill about 1 GB
# The sampler's coordinates bend at slopes of one `slope_unit`, to suit items that people of every ability answer. An
# adaptive test's item meets a narrow range, and its posterior is a straight ridge. This many units leave it straight.
_STRAIGHT = 100.0
_USUAL_TESTLET_NODES = 10


class Specification:
    """The data, the settings, the terms that they call for, and the shapes and constants that follow."""

    def __init__(self, grouped: Grouped, settings: Settings, selection: Selection) -> None:
        self.grouped, self.settings, self.selection, self.data = grouped, settings, selection, grouped.data
        sizes = self.data.n_categories
        if len(sizes) < MIN_ITEMS:
            raise InputError(f"Only {listing(self.data.items)} can be analysed, and a model needs {MIN_ITEMS} items.")
        floored = bool(settings.guessing)
        if floored and sizes.min() > 2:
            raise InputError("A guessing floor is for items scored right or wrong, and there are none. Leave it off.")
        items = Items(sizes, tuple("graded" if size == 2 else settings.ordinal for size in sizes), settings.link)
        self.items = items.with_floors() if floored else items
        self.floors, self.skews = _floors(settings, grouped), _skews(settings, grouped)
        self.feature_design = _design(self.data.features, settings.features)
        self.covariate_design = _design(self.data.covariates, settings.covariates)
        self.dif_by = self._cells_of(_design(self.data.covariates, settings.dif_by))
        self.testlets = _testlets(settings, self.data.items)
        named = {item: code for code, items in enumerate(self.testlets.values()) for item in items}
        self.testlet_codes = np.array([named.get(item, -1) for item in self.data.items])
        # The kernel has a row of parameters for each group or, with dif_by, for each part of one.
        self.rows = self.dif_by.members if self.dif_by else grouped.codes
        self.row_groups = self.dif_by.groups if self.dif_by else np.arange(len(grouped.labels))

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

    def changed(self, settings: Settings, selection: Selection | None = None) -> Specification:
        """The same data under other settings, keeping what was worked out from the answers alone."""
        other = Specification(self.grouped, settings, selection or self.selection)
        vars(other).update(answers=self.answers, rough=self.rough)
        return other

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
        constants["slope_unit"] = constants["unit"] * (_STRAIGHT if self.grouped.adaptive else 1.0)
        return constants | {name: value for term in self.terms for name, value in term.constants(self).items()}

    @cached_property
    def answers(self) -> NDArray:
        """How many people answered each item."""
        return np.count_nonzero(self.data.scores >= 0, axis=0)

    @property
    def work(self) -> int:
        """About what a gradient costs, in answers. One in a testlet is worked out at each node of its factor."""
        return int(self.answers @ np.where(self.testlet_codes >= 0, _USUAL_TESTLET_NODES, 1))

    @cached_property
    def directions(self) -> NDArray:
        """-1 for an item that runs against most others. Equal slopes have one sign."""
        backwards = self.selection.backwards if self.settings.slopes == "free" else ()
        return np.where(np.isin(self.data.items, backwards), -1.0, 1.0)

    @cached_property
    def rough(self) -> Rough:
        rough = Rough.of(self.data.scores, self.items.n_categories, self.settings, adaptive=self.grouped.adaptive)
        return rough if rough.slope @ self.directions > 0 else replace(rough, slope=-rough.slope)

    @cached_property
    def cells(self) -> tuple[NDArray, NDArray]:
        """The first person with each combination of group and covariates, and each person's combination."""
        assert self.covariate_design is not None
        rows = np.ascontiguousarray(np.column_stack([self.grouped.codes, self.covariate_design.matrix]))
        keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
        return np.unique(keys, return_index=True, return_inverse=True)[1:]

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(
            self.data.scores,
            self.items,
            self.rows,
            self.cells[1] if self.covariate_design else None,
            n_groups=len(self.row_groups),
            skews=self.skews[self.row_groups],
            weights=self.data.design.balanced.weights if self.data.design else None,
            testlets=self.testlet_codes,
            random_chance=self.settings.random_responders if "random_share" in self.variables else None,  # type: ignore[arg-type]
        )

    def predictor(self, sampled: Mapping[str, Any], **constants: NDArray) -> Predictor:
        """The groups' curves, from the values of `variables`: one draw or, with leading dimensions, many."""
        return predictor(self.terms, self.constants | constants | {name: sampled[name] for name in self.variables})

    def parameters(self, sampled: Mapping[str, Any]) -> Parameters:
        """The same curves as the kernel takes them."""
        return self.predictor(sampled).parameters()

    def rough_parameters(self) -> Parameters:
        """The kernel's parameters if the groups were alike and every item had its rough estimate."""
        like = self.parameters({name: np.full(self.shape(name), 0.2) for name in self.variables})
        intercept = np.nan_to_num(self.rough.thresholds) - 0.01 * np.arange(self.items.n_steps)
        slope, offset = np.broadcast_to(self.rough.slope, like.slope.shape), np.full_like(like.offset, 0.5)
        loading = slope * (self.testlet_codes >= 0) if self.testlets else like.testlet_slope
        return replace(like, slope=slope, intercept=intercept, offset=offset, testlet_slope=loading)

    def describe(self) -> str:
        """The model in words."""
        traits = [f"{self.settings.link} link", *(trait for term in self.terms for trait in term.traits(self))]
        traits += ["no DIF"] * bool(self.grouped.focal and not self.settings.dif)
        skews = ", ".join(f"{name} {skew:+.2f}" for name, skew in zip(self.grouped.labels, self.skews, strict=True))
        return ", ".join([*traits, *[f"skewed trait ({skews})"] * bool(self.skews.any())]) + "."

    def describe_priors(self) -> str:
        return "; ".join(f"{name} ~ {law}" for term in self.terms for name, law in term.priors(self).items()) + "."

    def _cells_of(self, design: Design | None) -> CovariateCells | None:
        if design is None:
            return None
        if self.covariate_design and (both := [c for c in design.columns if c in self.covariate_design.columns]):
            raise InputError(f"dif_by= already allows for the effect of {listing(both)}. Leave it out of covariates=.")
        check_apart_from_groups(design.matrix, design.terms, self.grouped.codes)
        return CovariateCells.of(design, self.grouped)


def _testlets(settings: Settings, items: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Those that have two or more of the items analysed. A lone item depends on no other."""
    given = settings.testlets if isinstance(settings.testlets, Mapping) else {}
    kept = {name: tuple(item for item in items if item in own) for name, own in given.items()}
    if any(len(own) == len(items) for own in kept.values()):
        raise InputError(
            "One testlet holds every item, so its factor cannot be told from ability. Leave testlets= out."
        )
    return {name: own for name, own in kept.items() if len(own) > 1}


def _floors(settings: Settings, grouped: Grouped) -> NDArray:
    """Each item's fixed guessing floor, or the prior's mean if floors are estimated."""
    given, floors = settings.guessing, dict.fromkeys(grouped.all_items, 0.0)
    if isinstance(given, Mapping):
        for pattern, floor in given.items():
            floors |= dict.fromkeys(choose(pattern, grouped.all_items, "item"), floor)
    else:
        floors = dict.fromkeys(floors, settings.priors.guessing_mean if given is True else float(given))
    return np.array([floors[item] for item in grouped.data.items]) * (grouped.data.n_categories == 2)


def _skews(settings: Settings, grouped: Grouped) -> NDArray:
    given = settings.skew
    if not isinstance(given, Mapping):
        return np.full(len(grouped.labels), float(given))
    named = {find(name, grouped.labels, "group"): skew for name, skew in given.items()}
    return np.array([named.get(name, 0.0) for name in grouped.labels])


def _design(frame: Any, formula: str | None) -> Design | None:
    if formula is None:
        return None
    from itemfair.data.formula import design

    made = design(frame, formula)
    if not made.terms:
        raise InputError(f"The formula {formula!r} has no terms. Name at least one column.")
    return made
