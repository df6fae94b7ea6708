"""Marginal maximum likelihood for one group, whose ability is standard normal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit

from itemfair.backend.optimiser import climb
from itemfair.data.direction import directions
from itemfair.fitting.threads import in_threads, useful_cores
from itemfair.likelihood import Grid, Items, Likelihood, Parameters

# Past this an item is a step function, and the likelihood is all but flat in its slope.
STEEPEST = 10.0
_NUDGE = 1e-5
_SETTLED = 0.01  # the longest Newton step, in standard errors, that counts as converged
_BATCH_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Surface:
    """The log-likelihood as a function of one vector that runs item by item: the slope, then each intercept."""

    likelihood: Likelihood
    grid: Grid

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """Which cells of an (item, slope then each step) table the vector holds."""
        items = self.likelihood.items
        return np.arange(items.n_steps + 1) < items.n_categories[:, None]

    @cached_property
    def is_slope(self) -> NDArray[np.bool_]:
        return np.nonzero(self.present)[1] == 0

    def table(self, point: NDArray, fill: float = 0.0) -> NDArray[np.float64]:
        table = np.full(self.present.shape, fill)
        table[self.present] = point
        return table

    def parameters(self, point: NDArray) -> Parameters:
        table = self.table(point)
        return Parameters(table[None, :, 0], table[None, :, 1:])

    def __call__(self, point: NDArray) -> tuple[float, NDArray[np.float64]]:
        total, gradient = self.likelihood.total_and_gradient(self.parameters(point), self.grid)
        return total, np.column_stack([gradient.slope[0], gradient.intercept[0]])[self.present]

    def refined(self, point: NDArray) -> Surface:
        """The same surface on a grid that is fine enough at this point."""
        grid = self.likelihood.choose_grid(self.parameters(point), tolerance=2e-4)
        return Surface(self.likelihood, grid) if grid.n_nodes > self.grid.n_nodes else self


@dataclass(frozen=True, eq=False)
class GroupFit:
    """Estimates for one group. Partial credit intercepts belong to adjacent categories, as in `Parameters`.

    Attributes
    ----------
    point : (parameter,)
        Item by item: the slope, then each intercept.
    covariance : (parameter, parameter)
        The inverse observed information, with runaway slopes held fixed. NaN if no maximum was found.
    runaway : bool (item,)
        Slopes that reached `STEEPEST`.
    at_maximum : bool
        Whether the other parameters converged.
    """

    surface: Surface
    point: NDArray[np.float64]
    covariance: NDArray[np.float64]
    log_likelihood: float
    runaway: NDArray[np.bool_]
    at_maximum: bool

    @property
    def slope(self) -> NDArray[np.float64]:
        return self.point[self.surface.is_slope]

    def posterior(self) -> NDArray[np.float64]:
        """Each person's posterior over ``surface.grid.nodes``."""
        return self.surface.likelihood.posterior(self.surface.parameters(self.point), self.surface.grid)

    def curves(self, abilities: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Probabilities (item, category, ability) and their derivatives (item, category, slope then steps, ability)."""
        items, table = self.surface.likelihood.items, self.surface.table(self.point)
        nudges = _NUDGE * np.eye(table.shape[1])
        tables = table + np.concatenate([0 * nudges[:1], nudges, -nudges])[:, None]
        chance = items.probabilities(Parameters(tables[..., 0], tables[..., 1:]), abilities)
        up, down = np.split(chance[1:], 2)
        return chance[0], np.moveaxis(up - down, 0, 2) / (2 * _NUDGE)

    def influence(self, jacobian: NDArray | None = None) -> NDArray[np.float64]:
        """Each person's unweighted influence on the estimates, or on functions with Jacobian (function, parameter)."""
        effect = self.covariance if jacobian is None else self.covariance @ jacobian.T
        surface, parameters = self.surface, self.surface.parameters(self.point)
        out = np.empty((len(surface.likelihood.scores), effect.shape[1]))
        for people, batch in surface.likelihood.batches(max(_BATCH_CELLS // surface.present.size, 1)):
            out[people] = batch.person_gradients(parameters, surface.grid)[:, surface.present] @ effect
        return out


def category_counts(scores: NDArray[np.int8], n_categories: int) -> NDArray[np.int64]:
    """How many people have each code, with shape (item, category)."""
    return np.array([np.count_nonzero(scores == code, axis=0) for code in range(n_categories)]).T


def recode(scores: NDArray[np.int8], kept: NDArray[np.bool_]) -> NDArray[np.int8]:
    """Number the kept (item, category) cells from 0. Any other category joins the kept one below, or the lowest."""
    codes = np.pad(np.maximum(np.cumsum(kept, axis=1) - 1, 0), [(0, 0), (0, 1)], constant_values=-1).astype(np.int8)
    out = scores.copy()
    for item in np.flatnonzero((codes[:, :-1] != np.arange(kept.shape[1])).any(axis=1)):
        out[:, item] = codes[item, scores[:, item]]
    return out


def maximise(
    scores: NDArray[np.int8], family: str, cores: int = 1, weights: NDArray | None = None, signs: NDArray | None = None
) -> GroupFit:
    """Fit logit items of one family, "graded" or "gpcm". Every code from 0 to an item's highest must occur.

    `weights` should have a mean near 1. Ability points the way of the items whose `signs` are positive, by default
    the majority.
    """
    items = Items(scores.max(axis=0).astype(np.int64) + 1, (family,) * scores.shape[1], "logit")
    surface = Surface(Likelihood(scores, items, weights=weights), Grid(24))
    counts = category_counts(scores, items.n_steps + 1)
    signs = directions(scores) if signs is None else signs
    point = _start(counts, family)[surface.present]
    point[surface.is_slope] *= signs
    # The coarse first grid gets near the maximum cheaply.
    point = _climb(surface, point, counts, tolerance=0.05)
    surface = surface.refined(point)
    for _ in range(4):
        point = _climb(surface, point, counts, tolerance=1e-4)
        coarser, surface = surface, surface.refined(point)
        if surface is coarser:
            break
    if np.clip(point[surface.is_slope], -1, 1) @ signs < 0:
        point = np.where(surface.is_slope, -point, point)

    held = surface.is_slope & (np.abs(point) >= STEEPEST * (1 - 1e-9))
    total, gradient = surface(point)
    covariance = _covariance(surface, point, gradient, ~held, useful_cores(scores.size, cores))
    step = covariance @ gradient
    at_maximum = bool(step @ gradient < _SETTLED**2)
    if at_maximum:
        point, total = point + step, total + float(step @ gradient) / 2
    else:
        covariance[:] = np.nan
    return GroupFit(surface, point, covariance, total, held[surface.is_slope], at_maximum)


def _start(counts: NDArray, family: str) -> NDArray[np.float64]:
    counts = np.maximum(counts, 0.5)
    if family == "gpcm":
        return np.column_stack([np.ones(len(counts)), np.diff(np.log(counts))])
    at_least = 1 - np.cumsum(counts, axis=1)[:, :-1] / counts.sum(axis=1, keepdims=True)
    return np.column_stack([np.full(len(counts), 1.2), 1.25 * logit(at_least)])


def _climb(surface: Surface, point: NDArray, counts: NDArray, tolerance: float) -> NDArray[np.float64]:
    """Go uphill until every gradient is below `tolerance`, in units of about one standard error."""
    # Graded intercepts must descend, so the search runs over the first one and the drops, which it can bound.
    graded = surface.likelihood.items.families[0] == "graded"
    is_drop = (np.nonzero(surface.present)[1] > 1) & graded
    to_table = np.eye(surface.present.shape[1])
    if graded:
        to_table[1:, 1:] = np.triu(np.ones_like(to_table[1:, 1:]))
    people = counts.sum(axis=1)
    unit = surface.table(np.zeros(len(point))) + 2.5 / np.sqrt(people)[:, None]
    start = surface.table(point) @ np.linalg.inv(to_table)
    if graded:
        unit[:, 2:] = np.maximum(-start[:, 2:], 1e-3) / np.sqrt(np.maximum(counts[:, 1:-1], 1))

    def natural(z: NDArray) -> NDArray:
        return (surface.table(z) @ to_table)[surface.present]

    def height(z: NDArray) -> tuple[float, NDArray]:
        total, gradient = surface(natural(z))
        return total, (surface.table(gradient) @ to_table.T)[surface.present]

    limit = np.where(surface.is_slope, STEEPEST, np.inf)
    bounds = -limit, np.where(is_drop, -1e-7, limit)
    return natural(climb(height, start[surface.present], unit[surface.present], tolerance, bounds=bounds))


def _covariance(surface: Surface, point: NDArray, gradient: NDArray, free: NDArray, cores: int) -> NDArray[np.float64]:
    """The inverse observed information of the free parameters, from differences of the exact gradient."""
    nudged = (point + _NUDGE * (np.arange(len(point)) == i) for i in np.flatnonzero(free))
    information = np.array(in_threads(lambda each: (gradient - surface(each)[1])[free], nudged, cores)) / _NUDGE
    sizes, directions = np.linalg.eigh((information + information.T) / 2)
    covariance = np.zeros((len(point), len(point)))
    # Below this the curvature is lost in the error of the differences: the data do not identify the parameters.
    identified = sizes[0] > 1e-7 * sizes[-1]
    covariance[np.ix_(free, free)] = (directions / sizes) @ directions.T if identified else np.nan
    return covariance
