"""NUTS, through nutpie, in the space where the normal approximation is standard normal."""

import threading
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from itemfair.backend.callbacks import whitened_table
from itemfair.backend.chains import run_chain
from itemfair.errors import InputError
from itemfair.fitting.accuracy import grid_facts
from itemfair.fitting.draws import Advance, Draws, Whitened
from itemfair.fitting.mode import Approximation
from itemfair.fitting.threads import in_threads

_DISPERSION = 1.5  # chains start this many times further out than a typical draw, so that R-hat means something
TARGET_ACCEPT = 0.75  # below the customary 0.8, at which a small sample's steps are just too short to turn in three
_LARGE = 500_000  # answers
_SAFER_TARGETS = (0.95, 0.99)
# The integrator below is exact for a normal posterior, so in large samples only this stops the step from growing to
# half a turn, at which every draw would mirror the last. Three steps of this size just make a U-turn.
_INTEGRATOR = {"exact_normal_trajectory": True, "max_step_size": 1.25, "initial_step": 0.625}


class NUTS:
    """Each chain is a nutpie run of its own, so that it can later go on from where it stopped."""

    usual_draws = 1000

    def __init__(
        self,
        approximation: Approximation,
        rng: np.random.Generator,
        *,
        chains: int = 4,
        cores: int = 1,
        tune: int | None = None,
        target_accept: float = TARGET_ACCEPT,
    ) -> None:
        self.approximation, self.rng, self.chains, self.cores = approximation, rng, chains, cores
        # A large sample's posterior is nearly normal, so it needs little tuning and its draws are nearly independent.
        # With fewer than these, one of its many parameters would often fail R-hat by chance.
        large = approximation.density.spec.answers.sum() >= _LARGE
        self.default_draws = 700 if large else self.usual_draws
        self.tune, self.target_accept = tune or (30 if large else 100), target_accept
        self._runs: list[dict[str, NDArray]] = []

    def iterations(self, draws: int) -> int:
        return self.chains * (self.tune + draws)

    def extend(self, draws: int, advance: Advance) -> Draws:
        self._runs.append(self.sample(draws, advance))
        stats = {name: np.concatenate([run[name] for run in self._runs], axis=1) for name in self._runs[0]}
        density = self.approximation.density
        whitened = Whitened(self.approximation, stats.pop("z"), self.cores)
        values = density.values(self.approximation.points(whitened.z))
        facts = {"method": "nuts", "tune": self.tune, "target_accept": self.target_accept}
        return Draws(values, stats, facts | grid_facts(density.spec, density.grid, values, self.cores), whitened)

    def mend(self, failed: Collection[str]) -> bool:
        safer = [target for target in _SAFER_TARGETS if target > self.target_accept]
        if "quadrature" in failed:
            self.approximation = self.approximation.on_finer_grid()
        elif "divergences" in failed and safer:
            self.target_accept, self.tune = safer[0], max(self.tune, 400)
        else:
            return False
        self._runs.clear()
        return True

    def sample(self, draws: int, advance: Advance) -> dict[str, NDArray]:
        """Tune, then draw: the whitened points "z" and the statistics, each (chain, draw, ...)."""
        near, stop = self.approximation, threading.Event()
        starts = self._runs[-1]["z"][:, -1] if self._runs else [self._dispersed() for _ in range(self.chains)]
        starts = np.copysign(np.maximum(np.abs(starts), 0.5), starts)
        settings = {"draws": draws, "tune": self.tune, "target_accept": self.target_accept, **_INTEGRATOR}

        def chain(task: tuple[NDArray, int]) -> dict[str, NDArray]:
            table = whitened_table(near.density.table(), near.centre, near.scale)
            return run_chain(table, task[0], advance, stop, seed=task[1], **settings)

        tasks = zip(starts, self.rng.integers(2**63, size=self.chains).tolist(), strict=True)
        try:
            chains = in_threads(chain, tasks, self.cores, stop)
        except RuntimeError as error:
            if "initialization points failed" not in str(error):
                raise
            raise InputError(
                "The sampler found nowhere to start, as happens if the items share no trait. Check the key and the "
                "scoring, or fit shifts alone with dif='uniform' (--uniform)."
            ) from None
        return {name: np.stack([each[name] for each in chains]) for name in chains[0]}

    def _dispersed(self) -> NDArray:
        # nutpie takes its first scales from the first gradient, so every coordinate starts equally far out.
        z = _DISPERSION * self.rng.choice([-1.0, 1.0], self.approximation.density.size)
        # Where the approximation is poor, that can be absurdly far out. Come in until it is merely far.
        density, points = self.approximation.density, self.approximation.points
        lowest = density.log_density(self.approximation.centre) - _DISPERSION**2 * (len(z) + 10)
        while density.log_density(points(z)) < lowest:
            z *= 0.8
        return z
