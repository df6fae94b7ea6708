"""A test's items as the kernel sees them: their families, their parameters and their curves."""

import ctypes
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itemfair.backend.lanes import WIDTH
from itemfair.likelihood import kernel
from itemfair.likelihood.families import FAMILIES
from itemfair.likelihood.links import LINKS


@dataclass(frozen=True, eq=False)
class Parameters:
    """Linear predictors ``slope * z + intercept`` for an ability z of mean `offset` and SD 1 in every group.

    Attributes
    ----------
    slope : (group, item)
    intercept : (group, item, step)
        One per category above the lowest; steps that an item lacks are ignored. Graded intercepts must descend.
        Partial credit intercepts belong to adjacent categories: mirt's are their running sum.
    floor : (item,)
        Guessing floors, read by the "guessing" family only.
    offset : (cell,)
        Mean ability of each covariate cell; empty without covariates.
    """

    slope: Any
    intercept: Any
    floor: Any = 0.0
    offset: Any = field(default_factory=lambda: np.empty(0))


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

    def with_floors(self) -> "Items":
        """The same items, with a guessing floor under the binary ones."""
        pairs = zip(self.n_categories, self.families, strict=True)
        return replace(self, families=tuple("guessing" if size == 2 else family for size, family in pairs))

    def probabilities(self, parameters: Parameters, abilities: ArrayLike) -> NDArray[np.float64]:
        """P(category | z) with shape (..., item, category, ability), 0 for categories that an item lacks.

        The parameters may have any leading dimensions, such as (draw, group); `floor` must broadcast against `slope`.
        """
        abilities = np.asarray(abilities, float)
        shape, n_items = np.shape(parameters.slope), len(self.families)
        n_sets, n_blocks = int(np.prod(shape[:-1])), -(-len(abilities) // WIDTH)
        out = np.zeros((*shape[:-1], n_items, n_blocks, self.n_steps + 1, WIDTH))
        call(
            kernel.curves(),
            np.array([n_sets, n_items, n_blocks, self.n_steps, self.link_code], np.int32),
            self.family_codes,
            np.array(self.n_categories, np.int32),
            floats(parameters.slope, out.shape[:-3]),
            floats(parameters.intercept, (*shape, self.n_steps)),
            floats(parameters.floor, shape),
            np.resize(abilities, n_blocks * WIDTH),
            out,
            np.empty((self.n_steps + 1, WIDTH)),
        )
        return out.swapaxes(-3, -2).reshape(*shape, self.n_steps + 1, -1)[..., : len(abilities)]

    def simulate(
        self, parameters: Parameters, groups: NDArray, z: NDArray, rng: np.random.Generator
    ) -> NDArray[np.int8]:
        """Scores (person, item) of people with the given groups and abilities."""
        scores = np.empty((len(z), len(self.families)), np.int8)
        batch = max(2_000_000 // int(len(self.families) * (self.n_steps + 1)), 1)
        for group in range(len(parameters.slope)):
            own = Parameters(parameters.slope[group], parameters.intercept[group], parameters.floor)
            members = np.flatnonzero(groups == group)
            for people in np.split(members, range(batch, len(members), batch)) if len(members) else []:
                below = self.probabilities(own, z[people])[:, :-1].cumsum(axis=1)
                drawn = (below < rng.random((len(self.families), 1, len(people)))).sum(axis=1)
                scores[people] = np.minimum(drawn.T, self.n_categories - 1)
        return scores


def floats(values: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """The kernel reads raw memory, so every input is brought to its exact shape here or refused."""
    if np.shape(values) != shape:
        values = np.broadcast_to(values, shape)
    return np.ascontiguousarray(values, float)


def call(function: Any, *arrays: NDArray) -> Any:
    """Call a compiled C function on the memory of contiguous arrays. Other threads run meanwhile."""
    prototype = ctypes.CFUNCTYPE(function.ctypes.restype, *[ctypes.c_void_p] * len(arrays))
    return prototype(function.address)(*[array.ctypes.data for array in arrays])
