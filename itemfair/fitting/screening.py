"""Looking for guessing and for skewed ability, before a model is fitted.

Where groups differ in ability, a model that lacks either one bends each item's curve to suit a different stretch of the
scale in each group, and reports the difference as DIF. Here every group has its own item parameters, so real DIF cannot
pass for either. What is found is then held fixed: floors that move with the slopes make sampling slow.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, expit

from itemfair.fitting.optimiser import climb
from itemfair.likelihood import Grid, Likelihood, Parameters
from itemfair.likelihood.shapes import MOST_SKEW
from itemfair.models.settings import AUTO
from itemfair.models.specification import Specification

_LEVEL = 1e-5  # of the likelihood-ratio test
# Misfit hardly moves a flag until it costs this much log-likelihood, per item and in all.
_LEAST_GAIN_PER_ITEM, _LEAST_GAIN = 1.0, 20.0
_LEAST_FLOOR, _LEAST_SKEW = 0.04, 0.2
_MOST_FLOOR = 0.45  # for the typical item; others have up to twice this
_SKEW_SD = 0.5  # draws a small group's skew towards none
_NUDGE = 1e-4
_PEOPLE_TO_DECIDE, _PEOPLE_TO_ESTIMATE = 10_000, 250_000

type Point = dict[str, NDArray]


def screened(spec: Specification) -> Specification:
    """The model with "auto" settled, for guessing and for skew."""
    settings = spec.settings
    asked = [name for name in ("guessing", "skew") if getattr(settings, name) == AUTO]
    binary = spec.items.n_categories == 2
    # Whoever asks for equal slopes wants the Rasch model as it is.
    possible = [name for name in asked if settings.slopes == "free" and (name == "skew" or binary.any())]
    found, point = _search(spec, possible) if possible else ((), {})
    values: dict = dict.fromkeys(asked, False)
    if "guessing" in found:
        floors = _floors(point).round(3).tolist()
        values["guessing"] = {item: floors[j] for j, item in enumerate(spec.data.items) if binary[j]}
    if "skew" in found:
        values["skew"] = dict(zip(spec.grouped.labels, point["skew"].round(2).tolist(), strict=True))
    return Specification(spec.grouped, replace(settings, **values, detected=found)) if asked else spec


def _search(spec: Specification, possible: list[str]) -> tuple[tuple[str, ...], Point]:
    """The features that the data show clearly, with their estimates."""
    n_people = len(spec.grouped.codes)
    surface = _Surface.of(spec, max(_PEOPLE_TO_DECIDE, n_people // 20), floors="guessing" in possible)
    freedom = {"guessing": 1, "skew": len(spec.grouped.labels)}
    least = max(_LEAST_GAIN_PER_ITEM * len(spec.data.items), _LEAST_GAIN) * len(surface.likelihood.scores) / n_people
    cost = {name: max(chdtri(freedom[name], _LEVEL) / 2, least) for name in possible}
    plain, point = surface.climb(surface.start(), ())
    fits = {tuple(possible): surface.climb(point, tuple(possible))}
    if fits[tuple(possible)][0] - plain < min(cost[name] for name in possible):
        return (), {}
    fits |= {(name,): surface.climb(point, (name,)) for name in possible if (name,) not in fits}
    gains = {
        names: height - plain - sum(cost[name] for name in names)
        for names, (height, own) in fits.items()
        if ("guessing" not in names or own["floor"][0] >= _LEAST_FLOOR)
        and ("skew" not in names or np.abs(own["skew"]).max() >= _LEAST_SKEW)
    }
    found = max(gains, key=gains.__getitem__, default=())
    if gains.get(found, 0) <= 0:
        return (), {}
    everyone = _Surface.of(spec, _PEOPLE_TO_ESTIMATE, floors="guessing" in found)
    return found, everyone.climb(fits[found][1], found)[1]


def _floors(point: Point) -> NDArray:
    """Items' floors scatter about a typical one, between none and twice that."""
    return 2 * point["floor"] * expit(point["floor_z"])


@dataclass(frozen=True, eq=False)
class _Surface:
    """The log-likelihood, with weak normal priors that keep a small group's estimates finite."""

    spec: Specification
    likelihood: Likelihood

    @classmethod
    def of(cls, spec: Specification, most_people: int, *, floors: bool) -> "_Surface":
        likelihood, n_people = spec.likelihood, len(spec.grouped.codes)
        if n_people > most_people:
            likelihood = likelihood.select(np.random.default_rng(0).choice(n_people, most_people, replace=False))
        return cls(spec, likelihood.with_items(spec.items.with_floors()) if floors else likelihood)

    def start(self) -> Point:
        spec, slope, thresholds = self.spec, self.spec.rough.slope, self.spec.rough.thresholds
        by_group = np.ones((len(spec.grouped.labels), 1))
        return {
            "slope": by_group * slope,
            "top": by_group * thresholds[:, 0],
            "drop": np.maximum(np.nan_to_num(-np.diff(thresholds, axis=1), nan=1.0), 0.05) * by_group[..., None],
            "regression": np.zeros(len(spec.coords.get("covariate", ()))),
            "floor": np.zeros(1),
            "floor_z": np.zeros(len(slope)),
            "skew": spec.skews,
        }

    def parameters(self, point: Point) -> Parameters:
        spec, below = self.spec, np.pad(point["drop"].cumsum(axis=-1), [(0, 0), (0, 0), (1, 0)])
        floor = _floors(point) if spec.settings.guessing == AUTO else spec.floors
        offset = spec.constants["cell_design"] @ point["regression"] if spec.covariate_design else np.empty(0)
        return Parameters(point["slope"], point["top"][..., None] - below, floor, offset)

    def climb(self, point: Point, features: tuple[str, ...]) -> tuple[float, Point]:
        """The greatest height with those features free, and where it is."""
        names = ["slope", "top", "drop", "regression"]
        names += ["floor", "floor_z"] * ("guessing" in features) + ["skew"] * ("skew" in features)
        ends = np.cumsum([point[name].size for name in names])[:-1]
        graded = self.spec.settings.ordinal == "graded"
        limits = {"drop": (0.01 if graded else -np.inf, np.inf), "floor": (0, _MOST_FLOOR)}
        limits["skew"] = (-MOST_SKEW, MOST_SKEW)
        low, high = ({name: limits.get(name, (-np.inf, np.inf))[side] for name in names} for side in (0, 1))

        def join(values: dict) -> NDArray:
            return np.concatenate([np.broadcast_to(values[name], point[name].shape).ravel() for name in names])

        def split(z: NDArray) -> Point:
            parts = zip(names, np.split(z, ends), strict=True)
            return point | {name: part.reshape(point[name].shape) for name, part in parts}

        def height(z: NDArray) -> tuple[float, NDArray]:
            value, gradient = self._height(split(z), grid, features)
            return value, join(gradient)

        grid, bounds = self._grid(point, features), (join(low), join(high))
        end = split(climb(height, join(point), join(self._rough_errors), 0.05, bounds=bounds, most_steps=150))
        # Heights are compared, so each needs a grid that suits its own end.
        return self._height(end, self._grid(end, features), ())[0], end

    def _grid(self, point: Point, features: tuple[str, ...]) -> Grid:
        grid = self.likelihood.with_skews(point["skew"]).choose_grid(self.parameters(point), tolerance=0.05)
        return grid.finer() if features else grid

    @property
    def _rough_errors(self) -> dict:
        spec, likelihood = self.spec, self.likelihood
        people = np.bincount(likelihood.groups, minlength=likelihood.n_groups) + 1
        answers = np.array([(likelihood.scores[likelihood.groups == g] >= 0).sum(axis=0) for g in range(len(people))])
        own = 2 * spec.settings.unit / np.sqrt(answers + 4)
        return {
            "slope": 1.5 * own,
            "top": own,
            "drop": own[..., None] / 2,
            "regression": 1 / np.sqrt(people.sum()) / spec.constants.get("covariate_sd", 1),
            "floor": 1.5 / np.sqrt(answers.sum() + 4),
            "floor_z": np.minimum(15 / np.sqrt(answers.sum(axis=0) + 4), 1),
            "skew": np.minimum(4 / np.sqrt(people), _SKEW_SD),
        }

    def _height(self, point: Point, grid: Grid, features: tuple[str, ...]) -> tuple[float, Point]:
        spec, parameters, likelihood = self.spec, self.parameters(point), self.likelihood.with_skews(point["skew"])
        totals, by = likelihood.group_totals_and_gradient(parameters, grid)
        beyond = by.intercept[..., ::-1].cumsum(axis=-1)[..., ::-1]
        share = expit(point["floor_z"])
        by_floor = by.floor if by.floor.size else 0 * share
        gradient = {
            "slope": by.slope,
            "top": beyond[..., 0],
            "drop": -beyond[..., 1:],
            "regression": by.offset @ spec.constants["cell_design"] if spec.covariate_design else np.empty(0),
            "floor": 2 * by_floor @ share,
            "floor_z": by_floor * _floors(point) * (1 - share),
            "skew": np.zeros(len(totals)),
        }
        if "skew" in features:
            nudged = likelihood.with_skews(point["skew"] + _NUDGE)
            gradient["skew"] = (nudged.group_totals(parameters, grid) - totals) / _NUDGE
        height, unit = totals.sum(), spec.settings.unit
        for name, sd in {"slope": 3 * unit, "top": 5 * unit, "drop": 5 * unit, "floor_z": 1, "skew": _SKEW_SD}.items():
            height -= ((point[name] / sd) ** 2).sum() / 2
            gradient[name] = gradient[name] - point[name] / sd**2
        return float(height), gradient
