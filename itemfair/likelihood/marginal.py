"""The marginal likelihood of a set of answers, from Python."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from itemfair.likelihood import kernel
from itemfair.likelihood.families import SINGLE_PEAKED
from itemfair.likelihood.items import Items, Parameters, call, floats
from itemfair.likelihood.packing import Packed, pack
from itemfair.likelihood.quadrature import MOST_NODES, Grid
from itemfair.likelihood.shapes import skew_normal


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
    ) -> None:
        self.scores, self.items = scores, items
        self.groups = np.zeros(len(scores), np.int32) if groups is None else groups
        self.cells = np.zeros(len(scores), np.int32) if cells is None else cells
        self.n_groups = int(self.groups.max()) + 1 if n_groups is None else n_groups
        self.n_cells = (0 if cells is None else int(cells.max()) + 1) if n_cells is None else n_cells
        self._set_skews(np.zeros(self.n_groups) if skews is None else skews)

    @cached_property
    def packed(self) -> Packed:
        items = self.items
        arguments = items.n_categories, items.family_codes, items.link_code, self.n_groups, self.n_cells
        return pack(self.scores, self.groups, self.cells, *arguments)

    def select(self, people: NDArray | slice) -> "Likelihood":
        """The likelihood of some of the people, for the same parameters."""
        arguments = self.scores[people], self.items, self.groups[people], self.cells[people]
        return Likelihood(*arguments, n_groups=self.n_groups, n_cells=self.n_cells, skews=self.skews)

    def with_items(self, items: Items) -> "Likelihood":
        """The same answers under other families."""
        arguments = self.scores, items, self.groups, self.cells
        return Likelihood(*arguments, n_groups=self.n_groups, n_cells=self.n_cells, skews=self.skews)

    def with_skews(self, skews: NDArray) -> "Likelihood":
        """The same answers, which are not packed again, under other skews."""
        other = copy(self)
        other.packed = self.packed
        other._set_skews(skews)
        return other

    def control(self, grid: Grid, want: int) -> NDArray[np.float64]:
        """The array that directs a call of the kernel."""
        return np.concatenate([[grid.n_nodes, grid.reach, grid.negligible, want], self.shapes.ravel()])

    def batches(self, size: int) -> Iterator[tuple[slice, "Likelihood"]]:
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

    def posterior(self, parameters: Parameters, grid: Grid) -> NDArray[np.float64]:
        """Each person's posterior probability of each of ``grid.nodes``, with shape (person, node)."""
        return self._run(parameters, grid, kernel.POSTERIOR)[2][self.packed.pattern]

    def person_gradients(self, parameters: Parameters, grid: Grid) -> NDArray[np.float64]:
        """Each person's score function for their own group's parameters: (person, item, slope then each step)."""
        n_items, n_steps, nudge = len(self.items.families), self.items.n_steps, 1e-5
        nudged = parameters.intercept + nudge * np.multiply.outer([1, -1], np.eye(n_steps))[:, :, None, None, :]
        slopes = np.broadcast_to(parameters.slope, nudged.shape[:-1])
        chance = self.items.probabilities(Parameters(slopes, nudged, parameters.floor), grid.nodes)
        by_step = np.subtract(*np.log(np.maximum(chance, 1e-300))) / (2 * nudge)
        # (group, item, category, parameter, node), with a last category of zeros that a missing answer selects.
        table = np.concatenate([by_step.sum(axis=0, keepdims=True) * grid.nodes, by_step]).transpose(1, 2, 3, 0, 4)
        table = np.pad(table, [(0, 0), (0, 0), (0, 1), (0, 0), (0, 0)])
        posterior = self.posterior(parameters, grid)
        out = np.empty((len(self.scores), n_items, n_steps + 1))
        batch = max(1_000_000 // table[0, ..., 0].size, 1)
        for group in range(self.n_groups):
            members = np.flatnonzero(self.groups == group)
            for people in np.split(members, range(batch, len(members), batch)):
                expected = (posterior[people] @ table[group].reshape(-1, grid.n_nodes).T).reshape(-1, n_steps + 1)
                rows = np.arange(len(people) * n_items).reshape(-1, n_items) * (n_steps + 2)
                out[people] = expected[rows + self.scores[people] % (n_steps + 2)]
        return out

    def choose_grid(self, parameters: Parameters, tolerance: float = 1e-3) -> Grid:
        """The smallest grid whose error in the total log-likelihood is below `tolerance`, without luck in the signs."""
        skip = Grid.negligible if set(self.items.families) <= set(SINGLE_PEAKED) else 0.0
        grid = Grid(24, float(np.abs(parameters.offset).max(initial=0)), skip)
        counts, values = self.packed.counts, self._run(parameters, grid, kernel.TOTAL)[1]
        # Skipped nodes leave each person a tiny error that no finer grid removes and that parameters hardly move.
        allowed = tolerance + skip * len(self.scores)
        while grid.n_nodes < MOST_NODES:
            better = self._run(parameters, grid.finer(), kernel.TOTAL)[1]
            error = values - better
            if abs(counts @ error) < allowed and np.sqrt(counts @ error**2) < tolerance:
                break
            grid, values = grid.finer(), better
        return grid

    def _set_skews(self, skews: NDArray) -> None:
        """`shapes` is each group's distribution of ability, which every call of the kernel reads."""
        self.skews, self.shapes = skews, skew_normal(floats(skews, (self.n_groups,)))

    def _by_group(self, values: NDArray) -> NDArray[np.float64]:
        return np.bincount(self.groups, values[self.packed.pattern], self.n_groups)

    def _run(self, parameters: Parameters, grid: Grid, want: int) -> tuple[float, NDArray, NDArray, Parameters]:
        packed, n_items = self.packed, len(self.items.families)
        shapes = [(self.n_groups, n_items), (self.n_groups, n_items, self.items.n_steps), (n_items,), (self.n_cells,)]
        given = [parameters.slope, parameters.intercept, parameters.floor, parameters.offset]
        inputs = [floats(values, shape) for values, shape in zip(given, shapes, strict=True)]
        values = np.empty(len(packed.counts))
        posterior = np.zeros((len(values), grid.n_nodes if want == kernel.POSTERIOR else 0))
        gradient = [np.zeros(shape) for shape in shapes]
        arguments: list[NDArray] = [packed.layout, self.control(grid, want), *inputs, packed.counts, values, posterior]
        return call(kernel.marginal(), *arguments, *gradient), values, posterior, Parameters(*gradient)
