"""The marginal likelihood of a set of answers, from Python."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from itemfair.backend.symbols import call
from itemfair.likelihood import kernel, shapes
from itemfair.likelihood.items import Items, Parameters, floats, or_zero
from itemfair.likelihood.packing import FLOORS, Packed, pack
from itemfair.likelihood.person_gradients import person_gradients
from itemfair.likelihood.quadrature import MOST_NODES, MOST_TESTLET_NODES, Grid
from itemfair.likelihood.summation import BY_PATTERN

_PER_PERSON = ("scores", "groups", "cells", "weights")
_ARGUMENTS = (*_PER_PERSON, "items", "n_groups", "n_cells", "skews", "testlets", "random_chance")
_PROBIT_INFORMATION, _LOGIT_INFORMATION = 0.64, 0.25  # the most that a right-or-wrong item of slope 1 gives


class Likelihood:
    """Answers, packed once and then evaluated at any `Parameters`, with ability integrated out.

    Methods release the GIL and keep no state, so threads may share one object.

    Parameters
    ----------
    scores : (person, item)
        Category codes from 0, negative where there is no answer.
    items : Items
    groups : (person,), optional
        Row of the parameters that applies to each person. One group by default.
    cells : (person,), optional
        Element of ``Parameters.offset`` that applies to each person.
    n_groups, n_cells : int, optional
        Needed only when the last group or cell has nobody in it.
    skews : (group,), optional
        The skewness of ability. By default it is normal.
    weights : (person,), optional
        They multiply each person's part in totals and their gradients, as given. Results per person are unweighted.
    testlets : (item,), optional
        Items with the same number share a standard normal factor, which is integrated out; -1 is for none.
    random_chance : float, optional
        Lets ``Parameters.random_share`` of each group answer at random: a binary item rightly with this chance, and
        any other item with all its categories equally likely.
    """

    def __init__(
        self,
        scores: NDArray[np.integer],
        items: Items,
        groups: NDArray[np.integer] | None = None,
        cells: NDArray[np.integer] | None = None,
        *,
        n_groups: int | None = None,
        n_cells: int | None = None,
        skews: NDArray | None = None,
        weights: NDArray | None = None,
        testlets: NDArray[np.integer] | None = None,
        random_chance: float | None = None,
    ) -> None:
        self.scores, self.items = scores, items
        self.groups = np.zeros(len(scores), np.int32) if groups is None else groups
        self.cells = np.zeros(len(scores), np.int32) if cells is None else cells
        self.n_groups = int(self.groups.max()) + 1 if n_groups is None else n_groups
        self.n_cells = (0 if cells is None else int(cells.max()) + 1) if n_cells is None else n_cells
        self._set_skews(np.zeros(self.n_groups) if skews is None else skews)
        self.weights = None if weights is None else floats(weights, (len(scores),))
        self.testlets = None if testlets is None or np.max(testlets) < 0 else np.maximum(testlets, -1)
        self.random_chance = random_chance
        if self.testlets is not None and self.testlets.shape != (len(items.families),):
            raise ValueError(f"There are {len(items.families)} items, but testlets for {self.testlets.size}.")
        if random_chance is not None and not 0 < random_chance < 1:
            raise ValueError(f"The chance of a right answer at random must lie between 0 and 1, not {random_chance}.")

    @cached_property
    def packed(self) -> Packed:
        return pack(self)

    @cached_property
    def at_random(self) -> NDArray[np.float64]:
        """Each person's log-likelihood if they answered at random."""
        sizes, chance = np.asarray(self.items.n_categories), self.random_chance
        assert chance is not None
        if_answered = np.log(np.where(sizes == 2, 1 - chance, 1 / sizes))
        if_right = (sizes == 2) * np.log(chance / (1 - chance))
        return np.einsum("pi,i", self.scores >= 0, if_answered) + np.einsum("pi,i", self.scores == 1, if_right)

    def changed(self, **arguments: Any) -> Likelihood:
        """The same likelihood, but for some of the constructor's arguments."""
        return Likelihood(**{name: getattr(self, name) for name in _ARGUMENTS} | arguments)

    def select(self, people: NDArray | slice) -> Likelihood:
        """The likelihood of some of the people, for the same parameters."""
        return self.changed(**{name: own[people] for name in _PER_PERSON if (own := getattr(self, name)) is not None})

    def with_items(self, items: Items) -> Likelihood:
        """The same answers under other families."""
        return self.changed(items=items)

    def with_weights(self, weights: NDArray) -> Likelihood:
        """The same answers, which are not packed again, under other weights."""
        other, packed = copy(self), self.packed
        other.weights = floats(weights, (len(self.scores),))
        other.packed = replace(packed, counts=np.bincount(packed.pattern, other.weights, len(packed.counts)))
        return other

    def with_random_chance(self, chance: float) -> Likelihood:
        """The same answers, which are not packed again, with random responders who are right with this chance."""
        other = self.changed(random_chance=chance)
        other.packed = self.packed.with_random(other.at_random)
        return other

    def with_skews(self, skews: NDArray) -> Likelihood:
        """The same answers, which are not packed again, under other skews."""
        other = copy(self)
        other.packed = self.packed
        other._set_skews(skews)
        return other

    def control(self, grid: Grid, want: int) -> NDArray[np.float64]:
        """The array that directs a call of the kernel."""
        rules = [] if self.testlets is None else grid.testlet_rules(len(self._testlet_members))
        most = max((rule.shape[1] for rule in rules), default=0)
        header = [grid.n_nodes, grid.reach, grid.negligible, want, True, most]
        counted = (part for rule in rules for part in (rule.shape[1], rule))
        return np.concatenate([header, self.shapes, *counted], axis=None)

    def flat_call(self, grid: Grid, want: int) -> tuple[int, NDArray, NDArray, NDArray]:
        """The address of `kernel.marginal` and its first three arguments, for a call that writes derivatives only."""
        control = self.control(grid, want)
        control[BY_PATTERN] = False
        return self._kernel.address, self.packed.layout, control, self.packed.counts

    def batches(self, size: int) -> Iterator[tuple[slice, Likelihood]]:
        """Consecutive people, `size` at a time, to bound the memory of per-person results."""
        for start in range(0, len(self.scores), size):
            people = slice(start, start + size)
            yield people, self if size >= len(self.scores) else self.select(people)

    def total(self, parameters: Parameters, grid: Grid) -> float:
        return self._run(parameters, grid, kernel.TOTAL)[0]

    def total_and_gradient(self, parameters: Parameters, grid: Grid) -> tuple[float, Parameters]:
        total, _, _, gradient = self._run(parameters, grid, kernel.GRADIENT)
        return total, gradient

    def group_totals(self, parameters: Parameters, grid: Grid) -> NDArray[np.float64]:
        return self._by_group(self._run(parameters, grid, kernel.TOTAL)[1])

    def group_totals_and_gradient(self, parameters: Parameters, grid: Grid) -> tuple[NDArray[np.float64], Parameters]:
        _, values, _, gradient = self._run(parameters, grid, kernel.GRADIENT)
        return self._by_group(values), gradient

    def per_person(self, parameters: Parameters, grid: Grid) -> NDArray[np.float64]:
        return self._run(parameters, grid, kernel.TOTAL)[1][self.packed.pattern]

    def per_draw(self, parameters: Parameters, grid: Grid) -> NDArray[np.float64]:
        """`per_person` for parameters with a first dimension of draws: (person, draw)."""
        packed, control, n_draws = self.packed, self.control(grid, kernel.TOTAL), len(parameters.slope)
        flat = np.concatenate([each.reshape(n_draws, -1) for each in self._inputs(parameters, n_draws)], axis=1)
        out = np.empty((n_draws, flat.shape[1] + len(packed.counts)))
        for own in zip(flat, out, strict=True):
            call(self._kernel.address, packed.layout, control, packed.counts, *own)
        return out.T[flat.shape[1] + packed.pattern]

    def posterior(self, parameters: Parameters, grid: Grid) -> NDArray[np.float64]:
        """Each person's posterior probability of each of ``grid.nodes``, with shape (person, node).

        Random answers say nothing of ability, so a person keeps the prior as far as they may be a random responder.
        """
        able, random = self._able_posterior(parameters, grid)
        for group in range(self.n_groups) if random.any() else []:
            own = self.groups == group
            z = grid.nodes - (parameters.offset[self.cells[own], None] if self.n_cells else 0)
            able[own] += random[own, None] * softmax(shapes.log_height(z, self.shapes[group]), axis=-1)
        return able

    def random_responders(self, parameters: Parameters, grid: Grid) -> NDArray[np.float64]:
        """Each person's posterior chance of having answered at random."""
        return self._random_given(parameters, self.per_person(parameters, grid))

    def person_gradients(self, parameters: Parameters, grid: Grid) -> NDArray[np.float64]:
        """Each person's unweighted score function for their own group's parameters.

        The shape is (person, item, parameter): the slope, each step and, with testlets, the testlet slope.
        """
        return person_gradients(self, parameters, grid, self._able_posterior(parameters, grid)[0])

    def simulate(self, parameters: Parameters, rng: np.random.Generator) -> NDArray[np.int8]:
        """Fresh scores (person, item) for the same groups and covariates, with no answer missing."""
        z = shapes.draw(self.shapes[self.groups], rng) + (parameters.offset[self.cells] if self.n_cells else 0)
        scores = self.items.simulate(parameters, self.groups, z, rng, self.testlets)
        if self.random_chance is not None:
            random = rng.random(len(z)) < self._shares(parameters)
            scores[random] = self.items.at_random(int(random.sum()), self.random_chance, rng)
        return scores

    def choose_grid(self, parameters: Parameters, tolerance: float = 1e-3) -> Grid:
        """The cheapest grid whose error in the total is about `tolerance` or less, without luck in the signs.

        Far tails and skipped nodes leave each person a tiny error of one sign, which parameters hardly move. For that,
        the total may be off by a further `tolerance` per 10,000 people.
        """
        counts = self.packed.counts

        @cache
        def values(grid: Grid) -> NDArray:
            return self._run(parameters, grid, kernel.TOTAL)[1]

        def agree(grid: Grid, better: Grid) -> bool:
            error = values(grid) - values(better)
            return abs(counts @ error) < tolerance * (1 + counts.sum() / 1e4) and np.sqrt(counts @ error**2) < tolerance

        margin = np.abs(parameters.offset).max(initial=0) + 2 * np.abs(self.skews).max()
        grid = Grid(24, float(margin), 0.0, self._fewest_testlet_nodes(parameters))
        while True:
            better = []
            if self.testlets is not None and max(grid.testlet_nodes) < MOST_TESTLET_NODES:
                better.append(grid.with_more_testlet_nodes().with_more_testlet_nodes())
            if grid.n_nodes < MOST_NODES:
                # A few people with extreme answers need reach, which costs next to nothing as far nodes are skipped.
                better += [grid.wider(), grid.with_more_nodes()]
            if not (needed := next((each for each in better if not agree(grid, each)), None)):
                break
            grid = needed if needed.testlet_nodes == grid.testlet_nodes else grid.with_more_testlet_nodes()
        # A guessing floor can give a posterior a second peak, and then it may be that no node can be skipped.
        skipping = (replace(grid, negligible=share) for share in (1e-3, 1e-4, 1e-5, 1e-7, 1e-9))
        return next((each for each in skipping if agree(each, grid)), grid)

    def _fewest_testlet_nodes(self, parameters: Parameters) -> tuple[int, ...]:
        """In proportion to how sharply each testlet's answers pin its factor down."""
        if self.testlets is None:
            return Grid.testlet_nodes
        loading = np.abs(self._inputs(parameters)[-1]).max(axis=0)
        information = loading**2 * (_PROBIT_INFORMATION if self.items.link == "probit" else _LOGIT_INFORMATION)
        nodes = 1 + 4 * np.sqrt(1 + self._testlet_members @ information)
        return tuple(np.minimum(nodes, MOST_TESTLET_NODES).astype(int).tolist())

    @cached_property
    def _testlet_members(self) -> NDArray[np.bool_]:
        """(testlet, item)."""
        assert self.testlets is not None
        return np.unique(self.testlets[self.testlets >= 0])[:, None] == self.testlets

    @property
    def _kernel(self) -> Any:
        return kernel.marginal(self.testlets is not None)

    def _set_skews(self, skews: NDArray) -> None:
        """`shapes` is each group's distribution of ability, which every call of the kernel reads."""
        self.skews = floats(skews, (self.n_groups,))
        self.shapes = shapes.skew_normal(self.skews)

    def _by_group(self, values: NDArray) -> NDArray[np.float64]:
        weights = 1 if self.weights is None else self.weights
        return np.bincount(self.groups, weights * values[self.packed.pattern], self.n_groups).astype(float)

    def _shares(self, parameters: Parameters) -> NDArray[np.float64]:
        return floats(or_zero(parameters.random_share), (self.n_groups,))[self.groups]

    def _random_given(self, parameters: Parameters, per_person: NDArray) -> NDArray[np.float64]:
        if self.random_chance is None:
            return np.zeros(len(self.scores))
        return np.minimum(self._shares(parameters) * np.exp(np.minimum(self.at_random - per_person, 700)), 1)

    def _able_posterior(self, parameters: Parameters, grid: Grid) -> tuple[NDArray, NDArray]:
        """Each person's posterior chance of being at each node and not random, and of being random."""
        _, values, posterior, _ = self._run(parameters, grid, kernel.POSTERIOR)
        posterior, random = posterior[self.packed.pattern], self._random_given(parameters, values[self.packed.pattern])
        return posterior * (1 - random[:, None]) if random.any() else posterior, random

    def _inputs(self, parameters: Parameters, *leading: int) -> list[NDArray]:
        """Each field in the shape that the kernel reads, after any leading dimensions."""
        groups, items = (*leading, self.n_groups), len(self.items.families)
        table = (*groups, items)
        if self.random_chance is None and np.any(parameters.random_share):
            raise ValueError("A share of random responders needs a likelihood with `random_chance`.")
        if self.testlets is None and np.any(parameters.testlet_slope):
            raise ValueError("Testlet slopes need a likelihood with `testlets`.")
        return [
            floats(parameters.slope, table),
            floats(parameters.intercept, (*table, self.items.n_steps)),
            floats(or_zero(parameters.floor), (*leading, items)) if self.packed.layout[FLOORS] else np.empty(0),
            floats(parameters.offset, (*leading, self.n_cells)),
            np.empty(0) if self.random_chance is None else floats(or_zero(parameters.random_share), groups),
            np.empty((0, 0)) if self.testlets is None else floats(or_zero(parameters.testlet_slope), table),
        ]

    def _run(self, parameters: Parameters, grid: Grid, want: int) -> tuple[float, NDArray, NDArray, Parameters]:
        packed, inputs = self.packed, self._inputs(parameters)
        flat, n_patterns = np.concatenate(inputs, axis=None), len(packed.counts)
        out = np.zeros(len(flat) + n_patterns * (1 + grid.n_nodes * (want == kernel.POSTERIOR)))
        total = call(self._kernel.address, packed.layout, self.control(grid, want), packed.counts, flat, out)
        gradient = []
        for each in inputs:
            gradient.append(out[: each.size].reshape(each.shape))
            out = out[each.size :]
        return total, out[:n_patterns], out[n_patterns:].reshape(-1, grid.n_nodes), Parameters(*gradient)
