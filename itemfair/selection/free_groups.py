"""A quick fit in which every group has its own item parameters, so that real DIF cannot pass for anything else."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from itemfair.backend.optimiser import climb
from itemfair.likelihood import Grid, Items, Likelihood, Parameters
from itemfair.likelihood.shapes import MOST_SKEW
from itemfair.models.specification import Specification

type Point = dict[str, NDArray]

# Floors scatter about their mean as a t with 2 degrees of freedom, so that a few items can have one alone.
_FLOOR_SCALE = 0.08
# A floor near an item's pass rate would leave its curve free to lie anywhere above the ablest person.
_MOST_OF_PASS_RATE = 0.6
_MOST_RANDOM = 0.4
_CHANCES = (0.25, 0.5, 0.33, 0.2, 0.1)
_SKEW_SD = 0.5  # draws a small group's skew towards none
_FIRST_LOADING, _MOST_LOADING = 0.8, 4.0  # of a set, in probits
_NUDGE = 1e-3
_FREED = {"guessing": ["floor"], "skew": ["skew"], "random_responders": ["random_share"]}


@dataclass(frozen=True, eq=False)
class FreeGroups:
    """The log-likelihood, with weak normal priors that keep a small group's estimates finite."""

    spec: Specification
    people: NDArray[np.intp]
    likelihood: Likelihood
    answers: NDArray  # (group, item)

    @classmethod
    def of(cls, spec: Specification, most_people: int) -> FreeGroups:
        likelihood, people = spec.likelihood, np.arange(len(spec.rows))
        if len(people) > most_people:
            people = np.sort(np.random.default_rng(0).choice(people, most_people, replace=False))
            likelihood = likelihood.select(people)
        answers = [(likelihood.scores[likelihood.groups == g] >= 0).sum(axis=0) for g in range(likelihood.n_groups)]
        return cls(spec, people, likelihood, np.array(answers))

    def start(self) -> Point:
        spec, thresholds, by_group = self.spec, self.spec.rough.thresholds, np.ones((self.likelihood.n_groups, 1))
        return {
            "slope": by_group * spec.rough.slope,
            "top": by_group * thresholds[:, 0],
            "drop": np.maximum(np.nan_to_num(-np.diff(thresholds, axis=1), nan=1.0), 0.05) * by_group[..., None],
            "regression": np.zeros(len(spec.coords.get("covariate", ()))),
            "floor": np.zeros(len(thresholds)),
            "skew": spec.skews,
            "loading": np.full(len(spec.testlets), _FIRST_LOADING),
            "random_share": 0.03 * by_group[:, 0] * (self.likelihood.random_chance is not None),
            "chance": np.array(self.likelihood.random_chance or 0.0),
        }

    def climb(self, point: Point, features: tuple[str, ...]) -> tuple[float, Point]:
        """The greatest height with those features free, and where it is."""
        if "random_responders" in features and not point["chance"]:
            point = point | self._random_start(point)
        likelihood = self._with(point, features)
        point = self._ascend(likelihood, point, features)
        if "random_responders" in features and point["random_share"].max() > 0.01:
            point = point | {"chance": self._chance(likelihood, point)}
            likelihood = likelihood.with_random_chance(float(point["chance"]))
            point = self._ascend(likelihood, point, features)
        # Heights are compared, so each needs a grid that suits its own end.
        return self._height(likelihood, point, self._grid(likelihood, point), ())[0], point

    def per_person(self, point: Point, features: tuple[str, ...]) -> NDArray:
        likelihood = self._with(point, features).with_skews(point["skew"])
        return likelihood.per_person(self._parameters(likelihood, point), self._grid(likelihood, point))

    def curves(self, point: Point, features: tuple[str, ...]) -> tuple[Items, Parameters]:
        """Each group's item curves against its own standardised ability, averaged over the sets' factors."""
        likelihood = self._with(point, features)
        return likelihood.items, self._parameters(likelihood, point | {"loading": 0 * point["loading"]})

    def _with(self, point: Point, features: tuple[str, ...]) -> Likelihood:
        likelihood = self._floored if "guessing" in features else self.likelihood
        return likelihood.with_random_chance(float(point["chance"])) if "random_responders" in features else likelihood

    @cached_property
    def _floored(self) -> Likelihood:
        return self.likelihood.with_items(self.spec.items.with_floors())

    @cached_property
    def _highest_floors(self) -> NDArray:
        passed = (self.likelihood.scores == 1).sum(axis=0) / np.maximum(self.answers.sum(axis=0), 1)
        return _MOST_OF_PASS_RATE * passed * (self.spec.items.n_categories == 2)

    def _ascend(self, likelihood: Likelihood, point: Point, features: tuple[str, ...]) -> Point:
        names = ["slope", "top", "drop", "regression", "loading"]
        names += [name for each in features for name in _FREED[each]]
        ends = np.cumsum([point[name].size for name in names])[:-1]
        limits: dict = {"drop": (0.01 if self.spec.settings.ordinal == "graded" else -np.inf, np.inf)}
        limits |= {
            "floor": (0, self._highest_floors),
            "skew": (-MOST_SKEW, MOST_SKEW),
            "random_share": (1e-4, _MOST_RANDOM),
        }
        limits["loading"] = (0.05, _MOST_LOADING)
        low, high = ({name: limits.get(name, (-np.inf, np.inf))[side] for name in names} for side in (0, 1))

        def join(values: dict) -> NDArray:
            return np.concatenate([np.broadcast_to(values[name], point[name].shape).ravel() for name in names])

        def split(z: NDArray) -> Point:
            parts = zip(names, np.split(z, ends), strict=True)
            return point | {name: part.reshape(point[name].shape) for name, part in parts}

        def height(z: NDArray) -> tuple[float, NDArray]:
            value, gradient = self._height(likelihood, split(z), grid, features)
            return value, np.concatenate([gradient[name] for name in names], axis=None)

        grid = self._grid(likelihood, point).with_more_nodes() if features else self._grid(likelihood, point)
        bounds = join(low), join(high)
        return split(climb(height, join(point), join(self._rough_errors), 0.1, bounds=bounds, most_steps=150))

    def _random_start(self, point: Point) -> Point:
        """The chance of a right answer at which random responders would best explain the oddest people."""
        likelihood, usual = self.likelihood, self.per_person(point, ())

        def gain(chance: float) -> float:
            return np.logaddexp(0, np.log(0.02) + likelihood.changed(random_chance=chance).at_random - usual).sum()

        return {"chance": np.array(max(_CHANCES, key=gain)), "random_share": np.full(likelihood.n_groups, 0.005)}

    def _chance(self, likelihood: Likelihood, point: Point) -> NDArray:
        """How often the probable random responders are right, drawn a little towards the present value."""
        likelihood, binary = (
            likelihood.with_skews(point["skew"]),
            likelihood.scores[:, likelihood.items.n_categories == 2],
        )
        random = likelihood.random_responders(self._parameters(likelihood, point), self._grid(likelihood, point))
        right, answered = (random @ each.sum(axis=1) for each in (binary == 1, binary >= 0))
        return np.clip((right + 10 * point["chance"]) / (answered + 10), 0.02, 0.6)

    def _parameters(self, likelihood: Likelihood, point: Point) -> Parameters:
        spec, below = self.spec, point["drop"].cumsum(axis=-1)
        intercept = np.concatenate([point["top"][..., None], point["top"][..., None] - below], axis=-1)
        floor = spec.floors if "guessing" in spec.items.families else point["floor"]
        offset = spec.constants["cell_design"] @ point["regression"] if spec.covariate_design else np.empty(0)
        share = point["random_share"] if likelihood.random_chance else np.empty(0)
        loading, stretch = self._loadings(point)
        testlet_slope = np.broadcast_to(loading * spec.settings.unit * spec.directions, point["slope"].shape)
        return Parameters(point["slope"] * stretch, intercept * stretch[:, None], floor, offset, share, testlet_slope)

    def _loadings(self, point: Point) -> tuple[NDArray, NDArray]:
        """Each item's loading on its set's factor, and how much steeper it is at a given factor than on average."""
        loading = np.r_[point["loading"], 0][self.spec.testlet_codes]
        return loading, np.hypot(1, loading)

    def _grid(self, likelihood: Likelihood, point: Point) -> Grid:
        return likelihood.with_skews(point["skew"]).choose_grid(self._parameters(likelihood, point), tolerance=0.1)

    @property
    def _rough_errors(self) -> dict:
        spec, answers = self.spec, self.answers
        people = np.bincount(self.likelihood.groups, minlength=len(answers)) + 1
        own = 2 * spec.settings.unit / np.sqrt(answers + 4)
        return {
            "slope": 1.5 * own,
            "top": own,
            "drop": own[..., None] / 2,
            "regression": 1 / np.sqrt(people.sum()) / spec.constants.get("covariate_sd", 1),
            "floor": np.minimum(1.5 / np.sqrt(answers.sum(axis=0) + 4), _FLOOR_SCALE),
            "skew": np.minimum(4 / np.sqrt(people), _SKEW_SD),
            "loading": 3 / np.sqrt(answers.sum(axis=0).mean() + 9),
            "random_share": 0.3 / np.sqrt(people + 20),
        }

    def _height(
        self, likelihood: Likelihood, point: Point, grid: Grid, features: tuple[str, ...]
    ) -> tuple[float, Point]:
        spec, parameters = self.spec, self._parameters(likelihood, point)
        likelihood = likelihood.with_skews(point["skew"]) if "skew" in features or point["skew"].any() else likelihood
        totals, by = likelihood.group_totals_and_gradient(parameters, grid)
        loading, stretch = self._loadings(point)
        beyond = by.intercept[..., ::-1].cumsum(axis=-1)[..., ::-1] * stretch[:, None]
        by_log_stretch = by.slope * parameters.slope + np.vecdot(by.intercept, parameters.intercept)
        by_loading = by_log_stretch * loading / stretch**2
        if spec.testlets:
            by_loading += by.testlet_slope * spec.settings.unit * spec.directions
        gradient = {
            "slope": by.slope * stretch,
            "loading": np.bincount(spec.testlet_codes + 1, by_loading.sum(axis=0), len(spec.testlets) + 1)[1:],
            "top": beyond[..., 0],
            "drop": -beyond[..., 1:],
            "regression": by.offset @ spec.constants["cell_design"] if spec.covariate_design else np.empty(0),
            "skew": np.zeros(len(totals)),
            "random_share": by.random_share,
        }
        if "skew" in features:
            nudged = likelihood.with_skews(point["skew"] + _NUDGE)
            gradient["skew"] = (nudged.group_totals(parameters, grid) - totals) / _NUDGE
        height, unit = totals.sum(), spec.settings.unit
        for name, sd in {"slope": 3 * unit, "top": 5 * unit, "drop": 5 * unit, "skew": _SKEW_SD}.items():
            height -= ((point[name] / sd) ** 2).sum() / 2
            gradient[name] = gradient[name] - point[name] / sd**2
        if "guessing" in features:
            binary = spec.items.n_categories == 2
            apart = (point["floor"] - point["floor"][binary].mean()) * binary
            height -= 1.5 * np.log1p(apart**2 / (2 * _FLOOR_SCALE**2)).sum()
            pull = 3 * apart / (2 * _FLOOR_SCALE**2 + apart**2)
            gradient["floor"] = (by.floor - pull + pull[binary].mean()) * binary
        return float(height), gradient
