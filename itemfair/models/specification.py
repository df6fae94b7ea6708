"""A model of some data, in arrays: everything about it that needs no PyMC."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from itemfair.data.groups import Grouped
from itemfair.data.names import choose, find, listing
from itemfair.errors import InputError
from itemfair.likelihood import Items, Likelihood, Parameters
from itemfair.models.predictors import centre, predictors
from itemfair.models.settings import AUTO, Settings

if TYPE_CHECKING:
    from itemfair.data.formula import Design

MIN_ITEMS = 3
MAX_PARAMETERS = 6_000  # whitening holds a square matrix of this side

# Variables that depend on the anchor are sampled under these names.
CENTRED = {"dif": "dif_centred", "impact": "impact_centred", "slope_dif": "slope_dif_centred"}


class Specification:
    """The data, the settings, and the shapes and constants that follow from them."""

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
        if self.feature_design and settings.item_residual and len(self.feature_design.terms) + 3 > len(sizes):
            raise InputError(
                f"{settings.features!r} has {len(self.feature_design.terms) + 1} coefficients for {len(sizes)} items, "
                "too many to tell from the item residual. Use fewer features, or item_residual=False."
            )
        if self.covariate_design:
            self._check_covariates(self.covariate_design)
        n_parameters = sum(int(np.prod(self.shape(name))) for name in self.variables if name != "step")
        if n_parameters > MAX_PARAMETERS:
            raise InputError(
                f"This model has {n_parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
                "Fit fewer groups at a time, or one form at a time."
            )

    @cached_property
    def coords(self) -> dict[str, list[Any]]:
        items, sizes = self.data.items, self.items.n_categories
        gaps = [
            f"{item}: {scale[k + 1]} to {scale[k + 2]}"
            for item, scale in zip(items, self.data.categories, strict=True)
            for k in range(len(scale) - 2)
        ]
        coords: dict[str, list[Any]] = {
            "item": list(items),
            "focal": list(self.grouped.focal),
            "threshold": list(range(1, max(sizes))) if gaps else [],
            "threshold_pair": gaps,
            "covariate": list(self.covariate_design.terms) if self.covariate_design else [],
            "term": list(self.feature_design.terms) if self.feature_design else [],
        }
        return {name: labels for name, labels in coords.items() if labels}

    @cached_property
    def variables(self) -> dict[str, tuple[str, ...]]:
        """The dims of every variable that is sampled or follows directly from those that are."""
        settings, coords, by_item, by_pair = self.settings, self.coords, ("item",), ("focal", "item")
        present = {
            "common_discrimination": (settings.slopes == "equal", ()),
            "discrimination": (True, by_item),
            "mean_easiness": ("term" in coords, ()),
            "effects": ("term" in coords, ("term",)),
            "residual_sd": (settings.item_residual, ()),
            "easiness": (True, by_item),
            "gap": ("threshold" in coords, ("threshold_pair",)),
            "step": ("threshold" in coords, ("item", "threshold")),
            "guessing": (settings.guessing is True, by_item),
            "dif_centred": (settings.dif is not None, by_pair),
            "slope_dif_centred": (settings.dif == "nonuniform", by_pair),
            "impact_centred": ("focal" in coords, ("focal",)),
            self.sd_name: ("focal" in coords and not settings.equal_variance, ("focal",)),
            "regression": ("covariate" in coords, ("covariate",)),
        }
        return {name: dims for name, (used, dims) in present.items() if used}

    @property
    def sd_name(self) -> str:
        """The sampled name of the focal SD, which depends on the anchor only when slopes may differ."""
        return "ability_sd_centred" if self.settings.dif == "nonuniform" else "ability_sd"

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(len(self.coords[dim]) for dim in self.variables[name])

    @cached_property
    def constants(self) -> dict[str, NDArray]:
        """Every number that the model's graph takes as data, so that one compiled graph serves any data set."""
        constants = {f"{name}_prior": np.array(scale) for name, scale in asdict(self.settings.priors).items()}
        constants["unit"] = np.array(self.settings.unit)
        if self.settings.dif and not self.grouped.testable.all():
            constants["testable"] = self.grouped.testable.astype(float)
        if "gap" in self.variables:
            constants["gap_index"], constants["gap_weight"] = _gap_map(self.items.n_categories)
        if "guessing" in self.items.families and "guessing" not in self.variables:
            constants["guessing"] = self.floors
        if self.feature_design:
            matrix = self.feature_design.matrix
            constants["feature_design"] = matrix - matrix.mean(axis=0)
            constants["feature_range"] = np.ptp(matrix, axis=0)
        if self.covariate_design:
            matrix, first = self.covariate_design.matrix, self._cells[0]
            constants["cell_design"] = matrix[first] - matrix.mean(axis=0)
            constants["cell_group"] = self.grouped.codes[first].astype(np.int32)
            constants["covariate_sd"] = matrix.std(axis=0)
        return constants

    @cached_property
    def likelihood(self) -> Likelihood:
        cells = self._cells[1] if self.covariate_design else None
        return Likelihood(self.data.scores, self.items, self.grouped.codes, cells, skews=self.skews)

    def parameters(
        self, sampled: Mapping[str, Any], constants: Mapping[str, Any] | None = None, xp: Any = np
    ) -> Parameters:
        """The kernel's parameters, from the values of `variables`: one draw or, with leading dimensions, many."""
        values = {**(constants or self.constants), **{name: sampled[name] for name in self.variables}}
        for name, source in {**CENTRED, "ability_sd": self.sd_name}.items():
            if source in values:
                masked = "testable" in values and "item" in self.variables[source]
                values[name] = centre(values[source], values["testable"]) if masked else values[source]
        return predictors(values, xp)

    @cached_property
    def _cells(self) -> tuple[NDArray, NDArray]:
        """The first person with each combination of group and covariates, and each person's combination."""
        assert self.covariate_design is not None
        rows = np.ascontiguousarray(np.column_stack([self.grouped.codes, self.covariate_design.matrix]))
        keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
        return np.unique(keys, return_index=True, return_inverse=True)[1:]

    def _check_covariates(self, design: "Design") -> None:
        """A covariate that the groups explain would leave impact to the prior."""
        within, codes = design.matrix.astype(float), self.grouped.codes
        for group in range(len(self.grouped.labels)):
            within[codes == group] -= within[codes == group].mean(axis=0)
        within /= design.matrix.std(axis=0) * np.sqrt(len(within))
        spreads, directions = np.linalg.eigh(within.T @ within)
        if spreads[0] < 1e-10:
            terms = np.array(design.terms)[np.abs(directions[:, 0]) > 1e-4]
            raise InputError(
                f"The covariate terms {listing(terms)} only repeat the groups, whose difference is already the impact. "
                "Leave them out of covariates=."
            )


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


def _gap_map(n_categories: NDArray) -> tuple[NDArray, NDArray]:
    """Where each item's gaps are, and the weights that turn them into descending steps with mean zero."""
    n_steps = max(n_categories) - 1
    index = np.zeros((len(n_categories), n_steps - 1), np.int32)
    weight = np.zeros((len(n_categories), n_steps, n_steps - 1))
    first = 0
    for item, size in enumerate(n_categories - 1):
        index[item, : size - 1] = first + np.arange(size - 1)
        passed = np.tri(size, size - 1, -1)
        weight[item, :size, : size - 1] = passed.mean(axis=0) - passed
        first += size - 1
    return index, weight
