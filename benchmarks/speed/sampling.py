"""Samplers side by side on one posterior, by least bulk ESS per CPU second. benchmarks/README.md gives the rules."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import itemfair as fair
from benchmarks.speed.inputs import Data
from benchmarks.speed.measuring import Figures, Run, apart, peak_mb, program
from benchmarks.speed.peering import PEERS

if TYPE_CHECKING:
    from numpy.typing import NDArray

CHAINS = 2
_SEEDS = (1, 2, 3)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def _model(data: Data, lltm: bool) -> Any:
    if lltm:
        return fair.LLTM(data.responses(), data.features)
    model = fair.DIFModel(data.responses(), **data.grouping, equal_variance=True)
    # The peers' textbook model has a fixed prior on the slopes, as ours has where the items show no trait.
    fixed_prior = replace(model.selection, has_trait=False)
    return fair.DIFModel(data.responses(), **data.grouping, equal_variance=True, selection=fixed_prior)


def _judged(lltm: bool) -> tuple[str, ...]:
    if lltm:
        return ("common_discrimination", "easiness", "mean_easiness", "effects", "residual_sd")
    return ("discrimination", "easiness", "dif_centred", "impact_centred")


def _columns(values: Any, lltm: bool) -> NDArray:
    """(chain, draw, parameter)."""
    import numpy as np

    parts = [np.asarray(values[name]) for name in _judged(lltm)]
    return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=-1)


def _ess(draws: NDArray) -> NDArray:
    from arviz_stats.base import array_stats

    return array_stats.ess(draws, 0, 1, method="bulk")


def ours(run: Run, data: Data, lltm: bool = False) -> None:
    """Our defaults under three seeds, of which the one with the middle rate is recorded."""
    import numpy as np

    from itemfair.fitting.mode import approximate
    from itemfair.fitting.nuts import NUTS
    from itemfair.fitting.threads import available_cores, single_blas

    data, cores = data.sized(run), available_cores()

    def sampling(model: Any, seed: int) -> tuple[Any, Any]:
        with single_blas():
            near = approximate(model.spec, cores)
            sampler = NUTS(near, np.random.default_rng(seed), cores=cores)
            chains = sampler.sample(sampler.default_draws, lambda steps: None)
            return near.density.values(near.points(chains["z"])), chains

    def whole_fit(model: Any, seed: int) -> tuple[Any, Any]:
        idata = model.fit(seed=seed, progress=False).idata
        return idata["posterior"], idata["sample_stats"]

    for step, sample in (("sampling", sampling), ("whole fit", whole_fit)):
        runs = []
        for seed in _SEEDS[: 1 if run.tiny else None]:
            model = _model(data, lltm)
            _ = model.spec  # the search for guessing and the like, which no peer makes
            wall, cpu = time.perf_counter(), time.process_time()
            values, stats = sample(model, seed)
            figures: Figures = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
            draws = _columns(values, lltm)
            figures |= {"ess": float(_ess(draws).min()), "chains": draws.shape[0], "draws": draws.shape[1]}
            figures |= {"steps": float(stats["n_steps"].mean()), "divergences": int(stats["diverging"].sum())}
            runs.append(figures | {"rate": figures["ess"] / figures["cpu"]})
        run.record(step, **sorted(runs, key=lambda each: each["rate"])[len(runs) // 2], peak_mb=peak_mb())


def theirs(
    run: Run, data: Data, peer: str, tune: int, draws: int, head_start: bool = False, lltm: bool = False
) -> None:
    """A peer's chains, a process each."""
    data = data.sized(run)
    tune, draws = (min(tune, 100), min(draws, 200)) if run.tiny else (tune, draws)
    problem = run.folder / f"{data.name}-{'lltm' if lltm else 'dif'}.npz"
    if not problem.exists():
        apart(_write_problem, data, lltm, problem)
    outs = [run.folder / f"{run.case}-{chain}.npz" for chain in range(CHAINS)]

    def sample(chain: int) -> Figures:
        order = {"problem": str(problem), "out": str(outs[chain]), "peers": str(run.peers), "chain": chain}
        order |= {"tune": tune, "draws": draws, "head_start": head_start}
        return program([*PEERS[peer].command(run.peers), json.dumps(order)], env=_ONE_THREAD)[0]

    with ThreadPoolExecutor(CHAINS) as pool:
        processes = list(pool.map(sample, range(CHAINS)))
    whole = {name: max(each[name] for each in processes) for name in ("wall", "peak_mb")}
    run.record("sampling", **whole, **_judge(outs, problem, head_start, lltm), head_start=head_start)


def _judge(outs: list[Path], problem: Path, head_start: bool, lltm: bool) -> Figures:
    import numpy as np

    files, reference = [np.load(out) for out in outs], np.load(problem)["draws"]
    chains = {name: np.stack([file[name] for file in files]) for name in files[0]}
    draws = _columns(chains, lltm)
    ess = _ess(draws)
    cpu = float((chains["cpu"] * (1 - head_start * chains["tuning_share"])).sum())
    # A short chain's ESS is mostly too high, but can be too low by chance, which would flatter us. So it is raised by
    # about its own standard error.
    credited = ess.min() + head_start * 3 * np.sqrt(ess.min())
    # Only a sampler of the same posterior is a peer.
    error = reference.std(axis=(0, 1)) * np.sqrt(1 / ess + 1 / _ess(reference))
    gap = np.abs(draws.mean(axis=(0, 1)) - reference.mean(axis=(0, 1))) / error
    return {
        "cpu": cpu,
        "ess": float(ess.min()),
        "credited_ess": float(credited),
        "rate": float(credited) / cpu,
        "chains": draws.shape[0],
        "draws": draws.shape[1],
        "steps": float(chains["steps"].mean()),
        "divergences": int(chains["divergences"].sum()),
        "gap": float(gap.max()),
    }


def _write_problem(data: Data, lltm: bool, path: Path) -> None:
    """The file that `peers.chain.Order` describes."""
    import numpy as np

    fit = _model(data, lltm).fit(seed=0, anchor="mean", progress=False)
    posterior, abilities = fit.idata["posterior"], fit.abilities()
    arrays = {"scores": fit.spec.data.scores, "focal": fit.spec.grouped.codes.astype(float), **fit.spec.constants}
    arrays |= {"ability_mean": abilities["ability"], "ability_sd": abilities["sd"], "draws": _columns(posterior, lltm)}
    for name in _judged(lltm):
        arrays[f"{name}_mean"] = posterior[name].mean(("chain", "draw")).squeeze()
        arrays[f"{name}_sd"] = posterior[name].std(("chain", "draw")).squeeze()
    np.savez(path, **arrays)
