"""Running a sampler until its draws pass."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from itemfair.checks import check_choice, check_whole
from itemfair.data.survey import refuse_design
from itemfair.errors import InputError
from itemfair.fitting.causes import likely_cause
from itemfair.fitting.draws import Draws, Sampler
from itemfair.fitting.progress import progress
from itemfair.fitting.threads import available_cores, single_blas
from itemfair.models.specification import Specification

type Method = Literal["auto", "nuts", "laplace", "gibbs"]
type Failures = Mapping[str, float]  # each failed check, and how many times the draws it would take to pass
type Judge[R] = Callable[[Draws], tuple[R, Failures]]

SHORTAGES = frozenset({"r_hat", "ess_bulk", "ess_tail", "mcse"})  # the checks that more draws can cure
_MOST_DOUBLINGS = 3
_MOST_RESTARTS = 3
_LUCK = 2.0  # the worst of many parameters overstates the draws that are needed, by up to about this factor
# From this many answers for each parameter, and in all, the posterior is so near normal that NUTS has nothing to add.
_NORMAL_PER_PARAMETER, _NORMAL_ANSWERS = 30_000, 10_000_000
_MOST_VALUES = 250_000_000  # 2 GB of draws


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """See `DIFModel.fit`. Without a seed, one is drawn."""

    method: Method = "auto"
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    cores: int | None = None
    target_accept: float | None = None
    seed: Any = None
    anchor: Any = "robust"
    progress: bool = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("auto", "nuts", "laplace", "gibbs"))
        if self.seed is None:
            object.__setattr__(self, "seed", secrets.randbits(32))
        least = {"draws": 100 if self.method == "laplace" else 10, "tune": 10, "chains": 1, "cores": 1, "seed": 0}
        for name in least:
            if getattr(self, name) is not None:
                object.__setattr__(self, name, check_whole(name, getattr(self, name), least[name]))
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(f"target_accept={self.target_accept!r} must lie between 0 and 1, such as 0.9.")


def run[R](spec: Specification, options: RunOptions, judge: Judge[R]) -> R:
    """Sample. Unless `draws` was given, repeat the run with safer settings or extend it, up to a cap, until it passes.

    `judge` gives the result of some draws, and the checks that they fail. A run that cannot pass ends early, and its
    draws' facts then hold the likely cause.
    """
    n_values = sum(map(spec.size, spec.variables))
    if options.method == "auto":
        # Options that only NUTS reads ask for NUTS.
        plain = not (options.draws or options.tune or options.target_accept)
        if plain and spec.answers.sum() >= max(_NORMAL_ANSWERS, _NORMAL_PER_PARAMETER * n_values):
            result, failed = _until_passed(spec, replace(options, method="laplace"), judge, _MOST_VALUES // n_values)
            if not failed:
                return result
        options = replace(options, method="nuts")
    most_draws = _MOST_VALUES // (options.chains * n_values)
    if (options.draws or 0) > most_draws:
        raise InputError(
            f"draws={options.draws:,} is more than memory allows: the limit for this model is {most_draws:,}."
        )
    return _until_passed(spec, options, judge, most_draws)[0]


def _until_passed[R](spec: Specification, options: RunOptions, judge: Judge[R], most_draws: int) -> tuple[R, Failures]:
    with single_blas(), progress(options.progress) as stage:
        stage("Preparing (a first run also compiles)", None)
        sampler = _sampler(spec, options)
        batch = first = options.draws or sampler.default_draws
        restarts, most_draws = 0, min(first << _MOST_DOUBLINGS, most_draws)
        while True:
            draws = sampler.extend(batch, stage("Sampling", sampler.iterations(batch)))
            length, (result, failed) = draws.values["easiness"].shape[1], judge(draws)
            if not failed:
                return result, failed
            # A first failure is mostly a near miss.
            batch = min(length // 2 if length == first else length, most_draws - length)
            only_short = failed.keys() <= SHORTAGES
            if options.draws or "cut_short" in failed:
                break
            if restarts < _MOST_RESTARTS and sampler.mend(failed):
                batch, restarts = first, restarts + 1
            elif not (only_short and options.chains > 1 and batch > 0 and _within_reach(failed, most_draws / length)):
                break
            del draws, result  # a large model's take much memory
        # The user's own short run, a single chain or an approximation can fail with nothing wrong in the data.
        if options.method == "laplace" or (only_short and (options.draws or options.chains == 1)):
            return result, failed
        del result
        cause = likely_cause(spec, np.median(draws.values["discrimination"], axis=(0, 1)))
        return judge(replace(draws, facts=draws.facts | {"cause": cause}))


def _within_reach(failed: Failures, times: float) -> bool:
    """Whether so many times the draws could pass. A check that cannot be computed is out of reach."""
    return all(needed <= _LUCK * times for needed in failed.values())


def _sampler(spec: Specification, options: RunOptions) -> Sampler:
    rng, cores = np.random.default_rng([options.seed, 1]), options.cores or available_cores()
    tuning: dict[str, Any] = {
        "chains": options.chains,
        "cores": cores,
        **({"tune": options.tune} if options.tune else {}),
    }
    if options.method == "gibbs":
        refuse_design(spec.data.design, "The Gibbs sampler", "Use method='nuts' or 'laplace'.")
        from itemfair.fitting.gibbs import Gibbs

        return Gibbs(spec, rng, **tuning)
    from itemfair.fitting.mode import approximate

    if options.method == "laplace":
        from itemfair.fitting.laplace import Laplace

        return Laplace(approximate(spec, cores), rng, cores=cores)
    from itemfair.fitting.nuts import NUTS

    tuning |= {"target_accept": options.target_accept, "may_adapt": not options.draws}
    return NUTS(approximate(spec, cores), rng, **tuning)
