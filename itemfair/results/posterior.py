"""A model together with its draws: what every diagnostic starts from."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from itemfair.likelihood import Grid, Parameters
from itemfair.models.specification import Specification
from itemfair.results.anchors import Anchor, Anchored, apply_anchor, check_anchor
from itemfair.results.pool_weights import pool_weights


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Array views of the draws in `idata`."""

    spec: Specification
    idata: xr.DataTree

    @cached_property
    def run(self) -> dict[str, Any]:
        """How the draws were made: method, seed, anchor, versions, and the sampler's own settings and facts."""
        return json.loads(self.idata.attrs["itemfair_run"])

    @cached_property
    def sampled(self) -> dict[str, NDArray]:
        """Each of ``spec.variables``, (chain, draw, ...)."""
        return {name: self.idata["posterior"][name].to_numpy() for name in self.spec.variables}

    @property
    def n_draws(self) -> int:
        """Draws in all chains together."""
        return int(np.prod(self.sampled["easiness"].shape[:2]))

    @cached_property
    def grid(self) -> Grid:
        """A grid that is fine enough for these draws."""
        if "grid_nodes" in self.run:
            return Grid(
                self.run["grid_nodes"],
                self.run["grid_margin"],
                self.run["grid_negligible"],
                tuple(np.atleast_1d(self.run.get("grid_testlet_nodes", 31)).tolist()),
            )
        return self.spec.likelihood.choose_grid(self.mean_parameters).finer()

    @cached_property
    def mean_parameters(self) -> Parameters:
        """The kernel's parameters at the posterior mean."""
        return self.spec.predictor(
            {name: each.mean(axis=(0, 1)) for name, each in self.sampled.items()}, **self.pool
        ).parameters()

    @cached_property
    def pool(self) -> dict[str, NDArray]:
        """The constant that says which groups make up the pool's curves, if there is a pool."""
        return pool_weights(self.spec, {name: pooled(each) for name, each in self.sampled.items()})

    def spaced(self, count: int) -> NDArray[np.intp]:
        """Up to `count` evenly spaced draws, numbered through the chains end to end."""
        return np.linspace(0, self.n_draws - 1, min(count, self.n_draws)).astype(np.intp)

    def parameters(self, draws: int | NDArray[np.intp], *, by_group: bool = False) -> Parameters:
        """The kernel's parameters at one draw or, with a leading dimension, at several. See `Predictor.parameters`."""
        values = {name: pooled(each)[draws] for name, each in self.sampled.items()}
        return self.spec.predictor(values, **self.pool).parameters(by_group=by_group)

    def anchor(self, anchor: Anchor | None = None) -> str | tuple[str, ...]:
        """An anchor spelt out, by default the fit's own."""
        return check_anchor(self.run["anchor"] if anchor is None else anchor, self.spec)

    def anchored(self, anchor: Anchor | None = None, camp: int | None = None) -> Anchored:
        """The draws under an anchor. See `apply_anchor`."""
        key = self.anchor(anchor)
        return self.once(
            ("anchor", key, camp), lambda: apply_anchor(self.sampled, self.spec, key, self.run["seed"], camp)
        )

    def once[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result of `compute`, which is kept under `key` for the next caller. Nobody may change it."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def ability_distribution(self, anchor: Anchor | None = None, camp: int | None = None) -> tuple[NDArray, NDArray]:
        """Mean and SD of ability in each group, reference first: (chain, draw, group)."""
        values = self.sampled | self.anchored(anchor, camp).values
        mean = np.zeros((*values["easiness"].shape[:2], len(self.spec.grouped.labels)))
        sd = np.ones_like(mean)
        mean[..., 0] = self.anchored(anchor, camp).reference_mean
        mean[..., 1:], sd[..., 1:] = values.get("impact", 0), values.get("ability_sd", 1)
        return mean, sd

    def row_distribution(self, draws: NDArray[np.intp], anchor: Anchor | None = None) -> tuple[NDArray, NDArray]:
        """The same for each of the kernel's rows, at some draws: (draw, row)."""
        spec, cells = self.spec, self.spec.dif_by
        mean, sd = (pooled(each)[draws][:, spec.row_groups] for each in self.ability_distribution(anchor))
        if cells:
            mean += pooled(self.anchored(anchor).values["impact_by"])[draws] * cells.span @ cells.values.T
            sd *= np.exp(pooled(self.sampled["log_sd_by"])[draws] @ cells.values.T)
        return mean, sd

    @cached_property
    def _kept(self) -> dict[Hashable, Any]:
        return {}


def pooled(draws: NDArray) -> NDArray:
    """Chains end to end."""
    return draws.reshape(-1, *draws.shape[2:])
