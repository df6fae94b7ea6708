"""Running a sampler until its draws pass, and putting them in a DataTree."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal

import numpy as np
import xarray as xr

import itemfair
from itemfair.checks import check_choice, check_whole
from itemfair.diagnostics.convergence import SHORTAGES, Convergence, assess
from itemfair.errors import InputError
from itemfair.fitting.draws import Advance, Draws, Sampler
from itemfair.fitting.threads import available_cores, single_blas
from itemfair.models.specification import Specification
from itemfair.results.anchors import Anchor, apply_anchor, check_anchor

type Method = Literal["nuts", "laplace", "gibbs"]

_MOST_DOUBLINGS = 3
_MOST_RESTARTS = 3
_MOST_VALUES = 250_000_000  # 2 GB of draws


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """See `DIFModel.fit`."""

    method: Method = "nuts"
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    cores: int | None = None
    target_accept: float | None = None
    seed: int | None = None
    anchor: Anchor = "robust"
    progress: bool = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("nuts", "laplace", "gibbs"))
        least = {"draws": 100 if self.method == "laplace" else 10, "tune": 10, "chains": 1, "cores": 1, "seed": 0}
        for name in least:
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), least[name])
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(f"target_accept={self.target_accept!r} must lie between 0 and 1, such as 0.9.")


def run(spec: Specification, options: RunOptions) -> tuple[xr.DataTree, Convergence]:
    """Sample. Unless `draws` was given, mend or extend the run, up to a cap, until it passes."""
    anchor = check_anchor(options.anchor, spec)
    seed = secrets.randbits(32) if options.seed is None else int(options.seed)
    most_draws = _MOST_VALUES // (options.chains * sum(int(np.prod(spec.shape(name))) for name in spec.variables))
    if (options.draws or 0) > most_draws:
        raise InputError(
            f"draws={options.draws:,} is more than memory allows: the limit for this model is {most_draws:,}."
        )
    with single_blas(), _progress(options.progress) as stage:
        stage("Preparing (a first run also compiles)", None)
        sampler = _sampler(spec, options, seed)
        batch = first = int(options.draws or sampler.default_draws)
        restarts = 0
        while True:
            draws = sampler.extend(batch, stage("Sampling", sampler.iterations(batch)))
            posterior = _posterior(spec, draws, anchor, seed)
            verdict = assess(posterior, draws.stats, draws.facts)
            batch = posterior.sizes["draw"]
            if verdict.ok or options.draws:
                break
            if restarts < _MOST_RESTARTS and sampler.mend(verdict.failed):
                batch, restarts = first, restarts + 1
            elif (
                not verdict.failed <= SHORTAGES
                or options.chains == 1
                or 2 * batch > min(first << _MOST_DOUBLINGS, most_draws)
            ):
                break
    libraries = {"itemfair": itemfair.__version__} | {
        name: version(name) for name in ("pymc", "nutpie", "arviz", "numba", "numpy")
    }
    record = {"method": options.method, "seed": seed, "anchor": anchor, "versions": libraries}
    record |= {"chains": posterior.sizes["chain"], "draws": posterior.sizes["draw"], **draws.facts}
    return _tree(spec, posterior, draws, record), verdict


def _sampler(spec: Specification, options: RunOptions, seed: int) -> Sampler:
    rng, cores = np.random.default_rng([seed, 1]), options.cores or available_cores()
    tuning: dict[str, Any] = {"chains": options.chains, "cores": cores} | (
        {"tune": int(options.tune)} if options.tune else {}
    )
    if options.method == "gibbs":
        from itemfair.fitting.gibbs import Gibbs

        return Gibbs(spec, rng, **tuning)
    from itemfair.fitting.mode import approximate

    if options.method == "laplace":
        from itemfair.fitting.laplace import Laplace

        return Laplace(approximate(spec, cores), rng, cores=cores)
    from itemfair.fitting.nuts import NUTS, TARGET_ACCEPT

    return NUTS(approximate(spec, cores), rng, **tuning, target_accept=options.target_accept or TARGET_ACCEPT)


def _posterior(spec: Specification, draws: Draws, anchor: Anchor, seed: int) -> xr.Dataset:
    variables = {name: (("chain", "draw", *spec.variables[name]), values) for name, values in draws.values.items()}
    for name, values in apply_anchor(draws.values, spec, anchor, seed).values.items():
        variables[name] = (("chain", "draw", "focal", "item")[: values.ndim], values)
    chains, length = draws.values["easiness"].shape[:2]
    return xr.Dataset(variables, coords={"chain": np.arange(chains), "draw": np.arange(length), **spec.coords})


def _tree(spec: Specification, posterior: xr.Dataset, draws: Draws, record: dict[str, Any]) -> xr.DataTree:
    people = {"person": spec.data.persons.to_flat_index().rename("person"), "item": spec.coords["item"]}
    groups = {
        "/": xr.Dataset(attrs={"itemfair_run": json.dumps(record)}),
        "posterior": posterior,
        "observed_data": xr.Dataset({"response": (("person", "item"), spec.data.scores)}, coords=people),
    }
    if draws.stats:
        stats = {name: (("chain", "draw"), values) for name, values in draws.stats.items()}
        groups["sample_stats"] = xr.Dataset(stats, coords={dim: posterior[dim] for dim in ("chain", "draw")})
    return xr.DataTree.from_dict(groups)


@contextmanager
def _progress(shown: bool) -> Iterator[Any]:
    """Yields a function that starts a named stage of so many steps, and returns the way to advance it."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not (shown and (console.is_terminal or console.is_jupyter))
    ) as bar:

        def stage(title: str, total: int | None) -> Advance:
            for old in bar.task_ids:
                bar.remove_task(old)
            task = bar.add_task(title, total=total)
            return lambda steps: bar.advance(task, steps)

        yield stage
