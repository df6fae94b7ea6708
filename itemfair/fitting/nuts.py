"""NUTS, through nutpie, in the space where the normal approximation is standard normal."""

import threading
import warnings
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itemfair.backend.callbacks import whitened_table
from itemfair.backend.chains import Watch, run_chain
from itemfair.errors import InputError, SamplingWarning
from itemfair.fitting.accuracy import grid_facts
from itemfair.fitting.causes import likely_cause
from itemfair.fitting.draws import Advance, Draws, Whitened
from itemfair.fitting.effort import Effort, diverges_often
from itemfair.fitting.mode import Approximation
from itemfair.fitting.threads import in_threads

type Run = dict[str, NDArray]  # the whitened points "z" and the statistics, each (chain, draw, ...)

_DISPERSION = 1.5  # chains start this many times further out than a typical draw, so that R-hat means something
_SMALL, _LARGE = 10_000, 100_000  # answers, as `Specification.work` counts them
_SAFER_TARGETS = (0.95, 0.99)
_CAREFUL_TUNE = 400
_MOST_STRAYS = 4  # divergences in a run
_CURABLE_DIVERGENCES = 0.01  # of the draws at a safer target: the safest does not bring more than these to none
# What stands in for a hopeless run, so that there is a result to inspect: at most 15 steps for a draw.
_SKETCH = {"draws": 100, "tune": 50, "maxdepth": 4, "target_accept": 0.75}
# This integrator is exact for a normal posterior, so in large samples only a cap stops the step from growing to half a
# turn, at which every draw would mirror the last.
_INTEGRATOR = {"exact_normal_trajectory": True, "initial_step": 0.625}
# In the whitened space, a path of this length ends at a draw that is nearly independent of its start. Going on to the
# U-turn takes twice the steps, and adds nothing to the ends of an interval.
_SHORT_PATH = {"target_integration_time": 2.2}
_SHORT_RUNS = 2


class _Defaults(NamedTuple):
    """The acceptance rate is below the customary 0.8, at which steps are often too short for a path of three."""

    draws: int
    tune: int
    target_accept: float
    max_step_size: float
    short_paths: bool = True


_USUAL = _Defaults(draws=1000, tune=100, target_accept=0.75, max_step_size=1.0)
# A small sample's posterior can be far from normal, and its steps are cheap. Three of this size just make a U-turn.
_IN_SMALL_SAMPLES = _USUAL._replace(max_step_size=1.25, short_paths=False)
# A large sample's posterior is nearly normal, so it needs little tuning and its draws are nearly independent. With
# fewer of them, or with longer steps, one of its many parameters would often fail R-hat by chance.
_IN_LARGE_SAMPLES = _Defaults(draws=700, tune=30, target_accept=0.7, max_step_size=0.85)


class _HopelessError(Exception):
    """A chain has taken far more steps than its draws can be worth."""


class NUTS:
    """Each chain is a nutpie run of its own, so that it can later go on from where it stopped.

    With `may_adapt`, a chain with a stray divergence is drawn again, and a hopeless run is cut short.
    """

    def __init__(
        self,
        approximation: Approximation,
        rng: np.random.Generator,
        *,
        chains: int = 4,
        cores: int = 1,
        tune: int | None = None,
        target_accept: float | None = None,
        may_adapt: bool = False,
    ) -> None:
        self.approximation, self.rng, self.chains, self.cores = approximation, rng, chains, cores
        work = approximation.density.spec.work
        defaults = _IN_SMALL_SAMPLES if work < _SMALL else _USUAL if work < _LARGE else _IN_LARGE_SAMPLES
        self.default_draws, self.max_step_size = defaults.draws, defaults.max_step_size
        self.short_paths = defaults.short_paths
        self.tune, self.target_accept = tune or defaults.tune, target_accept or defaults.target_accept
        self.may_adapt, self._told, self._safest_used = may_adapt, threading.Lock(), 0.0
        self._runs: list[Run] = []

    def iterations(self, draws: int) -> int:
        return self.chains * (self.tune + draws)

    def extend(self, draws: int, advance: Advance) -> Draws:
        facts: dict[str, Any] = {"method": "nuts"}
        try:
            run = self.sample(draws, advance)
            self._runs.append(self._without_strays(run) if self.may_adapt else run)
        except _HopelessError:
            facts["cut_short"] = True
            # How far the chains had come depends on the clock, so none of that is kept.
            self._runs = self._runs or [self._chains(self._starts(), advance, _unwatched, **_SKETCH)]
        stats = {name: np.concatenate([run[name] for run in self._runs], axis=1) for name in self._runs[0]}
        density = self.approximation.density
        whitened = Whitened(self.approximation, stats.pop("z"), self.cores)
        values = density.values(self.approximation.points(whitened.z))
        facts |= {"tune": self.tune, "target_accept": max(self.target_accept, self._safest_used)}
        return Draws(values, stats, facts | grid_facts(density.spec, density.grid, values, self.cores), whitened)

    def mend(self, failed: Collection[str]) -> bool:
        safer = self._safer_targets()
        if "divergences" in failed:
            share = np.concatenate([run["diverging"] for run in self._runs], axis=1).mean()
            if not safer or (self.target_accept >= _SAFER_TARGETS[0] and share > _CURABLE_DIVERGENCES):
                return False
            self.target_accept, self.tune = safer[0], max(self.tune, _CAREFUL_TUNE)
        elif "quadrature" not in failed:
            return False
        if "quadrature" in failed:
            self.approximation = self.approximation.on_finer_grid()
        self._runs.clear()
        return True

    def sample(self, draws: int, advance: Advance) -> Run:
        """Tune, then draw."""
        return self._watched(self._starts(), draws, self.target_accept, advance)

    def _without_strays(self, run: Run) -> Run:
        """The run, with any chain that had a stray divergence drawn again in full, with smaller steps.

        More than a few point to a part of the posterior that every chain may be missing, and are left for `mend`.
        """
        for target in self._safer_targets():
            if not 0 < run["diverging"].sum() <= _MOST_STRAYS:
                break
            strayed = run["diverging"].any(axis=1)
            starts = [self._off_centre(z) for z in run["z"][strayed, -1]]
            again = self._watched(starts, run["z"].shape[1], target, lambda steps: None)
            for name, values in again.items():
                run[name][strayed] = values
            self._safest_used = max(self._safest_used, target)
        return run

    def _safer_targets(self) -> list[float]:
        return [target for target in _SAFER_TARGETS if target > self.target_accept]

    def _watched(self, starts: list[NDArray], draws: int, target: float, advance: Advance) -> Run:
        effort = Effort.of(self.approximation.density, target)

        def watch(iterations: ArrayLike, steps: ArrayLike, divergences: int) -> None:
            if effort.is_troubled(iterations, steps):
                per_draw = np.asarray(steps).max() / np.asarray(iterations).max(initial=1)
                self._tell(f"a draw takes about {per_draw:,.0f} steps, where 3 to 15 are usual")
            if diverges_often(divergences, max(draws, self.default_draws)):
                self._tell("many draws diverge")
            if self.may_adapt and effort.is_hopeless(iterations, steps):
                raise _HopelessError

        # A posterior that more draws did not cure, or that needs small steps, may have a long direction that the
        # whitening missed. Its paths go on to the U-turn.
        is_hard = len(self._runs) >= _SHORT_RUNS or self.target_accept >= _SAFER_TARGETS[0]
        path = _SHORT_PATH if self.short_paths and not is_hard else {}
        return self._chains(starts, advance, watch, draws=draws, tune=self.tune, target_accept=target, **path)

    def _tell(self, symptom: str) -> None:
        # Never released, so that one chain tells, once.
        if self._told.acquire(blocking=False):
            warnings.warn(f"Sampling is going badly: {symptom}. {self._cause()}", SamplingWarning, stacklevel=1)

    def _cause(self) -> str:
        density = self.approximation.density
        return likely_cause(density.spec, density.values(self.approximation.centre)["discrimination"])

    def _chains(self, starts: list[NDArray], advance: Advance, watch: Watch, **settings: Any) -> Run:
        near, stop = self.approximation, threading.Event()
        settings |= _INTEGRATOR | {"max_step_size": self.max_step_size}

        def chain(task: tuple[NDArray, int]) -> Run:
            table = whitened_table(near.density.table(), near.centre, near.scale)
            return run_chain(table, task[0], advance, watch, stop, seed=task[1], **settings)

        tasks = zip(starts, self.rng.integers(2**63, size=len(starts)).tolist(), strict=True)
        try:
            chains = in_threads(chain, tasks, self.cores, stop)
        except RuntimeError as error:
            if "initialization points failed" not in str(error):
                raise
            raise InputError(f"The sampler found nowhere to start. {self._cause()}") from None
        return {name: np.stack([each[name] for each in chains]) for name in chains[0]}

    def _starts(self) -> list[NDArray]:
        points = self._runs[-1]["z"][:, -1] if self._runs else [self._dispersed() for _ in range(self.chains)]
        return [self._off_centre(z) for z in points]

    def _off_centre(self, z: NDArray) -> NDArray:
        """The point with no coordinate near zero, whose gradient would give nutpie no scale, if that is possible."""
        moved = np.copysign(np.maximum(np.abs(z), 0.5), z)
        return moved if np.isfinite(self.approximation.density.log_density(self.approximation.points(moved))) else z

    def _dispersed(self) -> NDArray:
        # nutpie takes its first scales from the first gradient, so every coordinate starts equally far out.
        z = _DISPERSION * self.rng.choice([-1.0, 1.0], self.approximation.density.size)
        # Where the approximation is poor, that can be absurdly far out. Come in until it is merely far.
        density, points = self.approximation.density, self.approximation.points
        lowest = density.log_density(self.approximation.centre) - _DISPERSION**2 * (len(z) + 10)
        while density.log_density(points(z)) < lowest:
            z *= 0.8
        return z


def _unwatched(iterations: ArrayLike, steps: ArrayLike, divergences: int) -> None:
    pass
