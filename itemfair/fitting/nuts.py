"""NUTS, through nutpie, in the space where the normal approximation is standard normal."""

import threading
from collections.abc import Collection

import numpy as np
import nutpie
import pyarrow
from numpy.typing import NDArray
from nutpie.compile_pymc import CompiledPyMCModel

from itemfair.backend.callbacks import Table, keep_point, whitened_density
from itemfair.fitting.accuracy import grid_facts
from itemfair.fitting.draws import Advance, Draws
from itemfair.fitting.mode import Approximation
from itemfair.fitting.threads import in_threads

# nutpie's statistics, and ArviZ's names for them.
_STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
    "maxdepth_reached": "reached_max_treedepth",
}
_DISPERSION = 2.0  # chains start this many times further out than a typical draw, so that R-hat means something
TARGET_ACCEPT = 0.75  # below the customary 0.8, at which a small sample's steps are just too short to turn in three
_SAFER_TARGETS = (0.95, 0.99)
# The integrator below is exact for a normal posterior, so in large samples only this stops the step from growing to
# half a turn, at which every draw would mirror the last. Three steps of this size just make a U-turn.
_LONGEST_STEP = 1.25


class NUTS:
    """Each chain is a nutpie run of its own, so that it can later go on from where it stopped."""

    default_draws = 1000

    def __init__(
        self,
        approximation: Approximation,
        rng: np.random.Generator,
        *,
        chains: int = 4,
        cores: int = 1,
        tune: int = 100,
        target_accept: float = TARGET_ACCEPT,
    ) -> None:
        self.approximation, self.rng, self.chains, self.cores = approximation, rng, chains, cores
        self.tune, self.target_accept = tune, target_accept
        self._runs: list[dict[str, NDArray]] = []

    def iterations(self, draws: int) -> int:
        return self.chains * (self.tune + draws)

    def extend(self, draws: int, advance: Advance) -> Draws:
        self._runs.append(self.sample(draws, advance))
        stats = {name: np.concatenate([run[name] for run in self._runs], axis=1) for name in self._runs[0]}
        density = self.approximation.density
        values = density.values(self.approximation.points(stats.pop("z")))
        return Draws(
            values, stats, {"tune": self.tune, "target_accept": self.target_accept, **grid_facts(density, values)}
        )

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
        size = self.approximation.density.size
        starts = self._runs[-1]["z"][:, -1] if self._runs else [self._dispersed() for _ in range(self.chains)]
        stop, seeds = threading.Event(), self.rng.integers(2**63, size=self.chains).tolist()
        tasks = zip(starts, seeds, strict=True)
        chains = in_threads(lambda task: self._chain(*task, draws, advance, stop), tasks, self.cores, stop)
        run = {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}
        return run | {"z": run["z"].reshape(self.chains, draws, size)}

    def _dispersed(self) -> NDArray:
        z = _DISPERSION * self.rng.standard_normal(self.approximation.density.size)
        # Where the approximation is poor, that can be absurdly far out. Come in until it is merely far.
        density, points = self.approximation.density, self.approximation.points
        lowest = density.log_density(self.approximation.centre) - _DISPERSION**2 * (len(z) + 10)
        while density.log_density(points(z)) < lowest:
            z *= 0.8
        return z

    def _chain(
        self, start: NDArray, seed: int, draws: int, advance: Advance, stop: threading.Event
    ) -> dict[str, NDArray]:
        finished, told = [0], 0
        run = nutpie.sample(
            self._model(start),
            draws=draws,
            tune=self.tune,
            chains=1,
            cores=1,
            seed=seed,
            target_accept=self.target_accept,
            exact_normal_trajectory=True,
            max_step_size=_LONGEST_STEP,
            initial_step=_LONGEST_STEP / 2,
            blocking=False,
            return_raw_trace=True,
            progress_bar=False,
            progress_callback=lambda chains: finished.__setitem__(0, chains[0].finished_draws),
        )
        while not stop.is_set():
            try:
                (points,), (stats,) = run.wait(timeout=0.1).get_arrow_trace()
            except TimeoutError:
                advance(-told + (told := finished[0]))
                continue
            advance(self.tune + draws - told)
            kept = {ours: stats.column(theirs).to_numpy()[self.tune :] for theirs, ours in _STATS.items()}
            return kept | {"z": pyarrow.array(points.column("z"))[self.tune :].flatten().to_numpy()}
        run.cancel()
        return {}

    def _model(self, start: NDArray) -> CompiledPyMCModel:
        density, centre, scale = self.approximation.density, self.approximation.centre, self.approximation.scale
        table = Table([np.array([density.address, density.table.address]), centre, scale.astype(np.float32, order="C")])
        return CompiledPyMCModel(
            dims={},
            compiled_logp_func=whitened_density(),
            compiled_expand_func=keep_point(),
            initial_point_func=lambda seed: np.array(start),
            user_data=table.entries,
            shared_data={},
            shared_var_keys={"alive while sampling": table},
            n_expanded=density.size,
            shape_info=(["z"], None, [(density.size,)]),
            logp_func=None,
            expand_func=None,
            _n_dim=density.size,
            _shapes={"z": (density.size,)},
            _coords={},
        )
