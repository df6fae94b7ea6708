"""A test's items as the kernel sees them: their families, their parameters and their curves."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itemfair.backend.lanes import WIDTH
from itemfair.backend.symbols import call
from itemfair.likelihood import kernel
from itemfair.likelihood.families import FAMILIES
from itemfair.likelihood.links import LINKS
from itemfair.likelihood.quadrature import MOST_TESTLET_NODES, factor_rule


@dataclass(frozen=True, eq=False)
class Parameters:
    """Linear predictors ``slope * z + intercept`` for an ability z of mean `offset` and SD 1 in every group.

    A field that is not in use is empty.

    Attributes
    ----------
    slope : (group, item)
    intercept : (group, item, step)
        One per category above the lowest; steps that an item lacks are ignored. Graded intercepts must descend.
        Partial credit intercepts belong to adjacent categories: mirt's are their running sum.
    floor : (item,)
        Guessing floors, read by the "guessing" family only.
    offset : (cell,)
        Mean ability of each covariate cell.
    random_share : (group,)
        The share of people who answer at random.
    testlet_slope : (group, item)
        The predictors gain this times the standard normal factor of the item's testlet. Give 0 for an item in none.
    """

    slope: Any
    intercept: Any
    floor: Any = field(default_factory=lambda: np.empty(0))
    offset: Any = field(default_factory=lambda: np.empty(0))
    random_share: Any = field(default_factory=lambda: np.empty(0))
    testlet_slope: Any = field(default_factory=lambda: np.empty((0, 0)))


@dataclass(frozen=True, eq=False)
class Items:
    """Each item's number of categories and family ("graded", also for binary; "gpcm"; "guessing"), and the link."""

    n_categories: NDArray[np.integer]
    families: tuple[str, ...]
    link: str

    @property
    def family_codes(self) -> NDArray[np.int32]:
        return np.array([FAMILIES.index(family) for family in self.families], np.int32)

    @property
    def link_code(self) -> int:
        return LINKS.index(self.link)

    @property
    def n_steps(self) -> int:
        return int(max(self.n_categories)) - 1

    def with_floors(self) -> Items:
        """The same items, with a guessing floor under the binary ones."""
        pairs = zip(self.n_categories, self.families, strict=True)
        return replace(self, families=tuple("guessing" if size == 2 else family for size, family in pairs))

    def probabilities(self, parameters: Parameters, abilities: ArrayLike) -> NDArray[np.float64]:
        """P(category | z) with shape (..., item, category, ability), 0 for categories that an item lacks.

        The parameters may have any leading dimensions, such as (draw, group); `floor` and `testlet_slope` must
        broadcast against `slope`. Curves are averaged over the testlet's factor, and leave out random responders.
        """
        if not np.any(parameters.testlet_slope):
            return self.given_testlets(parameters, abilities)
        loading = np.broadcast_to(parameters.testlet_slope, np.shape(parameters.slope))
        if self.link == "probit" and "gpcm" not in self.families:
            flatter = 1 / np.hypot(1, loading)
            slope, intercept = parameters.slope * flatter, parameters.intercept * flatter[..., None]
            return self.given_testlets(Parameters(slope, intercept, parameters.floor), abilities)
        steepest = np.nanmax(np.abs(loading)) * (1.7 if self.link == "probit" else 1) * self.n_steps**0.5
        rule = factor_rule(min(19 + int(6 * steepest), MOST_TESTLET_NODES))
        moved = (replace(parameters, intercept=parameters.intercept + u * loading[..., None]) for u in rule[0])
        parts = (weight * self.given_testlets(each, abilities) for each, weight in zip(moved, rule[1], strict=True))
        return reduce(np.add, parts)

    def given_testlets(self, parameters: Parameters, abilities: ArrayLike, factors: NDArray | None = None) -> Any:
        """As `probabilities`, but with the testlets' factors fixed: at `factors` (item, ability), or else at 0."""
        abilities = np.asarray(abilities, float)
        shape, n_items = np.shape(parameters.slope), len(self.families)
        n_sets, n_blocks = int(np.prod(shape[:-1])), -(-len(abilities) // WIDTH)
        out = np.zeros((*shape[:-1], n_items, n_blocks, self.n_steps + 1, WIDTH))
        padding = [(0, 0), (0, -len(abilities) % WIDTH)]
        call(
            kernel.curves().address,
            np.array([n_sets, n_items, n_blocks, self.n_steps, self.link_code, factors is not None], np.int32),
            self.family_codes,
            np.array(self.n_categories, np.int32),
            floats(parameters.slope, out.shape[:-3]),
            floats(parameters.intercept, (*shape, self.n_steps)),
            floats(or_zero(parameters.floor), shape),
            np.empty(0) if factors is None else floats(parameters.testlet_slope, shape),
            np.resize(abilities, n_blocks * WIDTH),
            np.empty(0) if factors is None else floats(np.pad(factors, padding), (n_items, n_blocks * WIDTH)),
            out,
            np.empty((self.n_steps + 1, WIDTH)),
        )
        return out.swapaxes(-3, -2).reshape(*shape, self.n_steps + 1, -1)[..., : len(abilities)]

    def simulate(
        self,
        parameters: Parameters,
        groups: NDArray,
        z: NDArray,
        rng: np.random.Generator,
        testlets: NDArray | None = None,
    ) -> NDArray[np.int8]:
        """Scores (person, item) of people with the given groups and abilities, and a fresh factor for each testlet."""
        scores = np.empty((len(z), len(self.families)), np.int8)
        batch = max(2_000_000 // int(len(self.families) * (self.n_steps + 1)), 1)
        for group in range(len(parameters.slope)):
            own = Parameters(parameters.slope[group], parameters.intercept[group], parameters.floor)
            if testlets is not None and np.size(parameters.testlet_slope):
                own = replace(own, testlet_slope=parameters.testlet_slope[group] * (testlets >= 0))
            members = np.flatnonzero(groups == group)
            for people in np.split(members, range(batch, len(members), batch)) if len(members) else []:
                factors = None
                if testlets is not None and own.testlet_slope.size:
                    factors = rng.standard_normal((testlets.max() + 1, len(people)))[testlets]
                below = self.given_testlets(own, z[people], factors)[:, :-1].cumsum(axis=1)
                drawn = (below < rng.random((len(self.families), 1, len(people)))).sum(axis=1)
                scores[people] = np.minimum(drawn.T, self.n_categories - 1)
        return scores

    def at_random(self, n_people: int, chance: float, rng: np.random.Generator) -> NDArray:
        """Scores of people who answer at random, and get a binary item right by this chance."""
        luck = rng.random((n_people, len(self.families)))
        return np.where(self.n_categories == 2, luck < chance, luck * self.n_categories)


def floats(values: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """The kernel reads raw memory, so every input is brought to its exact shape here or refused."""
    if np.shape(values) != shape:
        values = np.broadcast_to(values, shape)
    return np.ascontiguousarray(values, float)


def or_zero(values: ArrayLike) -> ArrayLike:
    """A field of `Parameters` that is not in use acts as zero."""
    return values if np.size(values) else 0.0
