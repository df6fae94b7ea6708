"""Cross-validation that leaves out one person, whose ability is integrated out, by importance sampling.

Vehtari, A., Gelman, A. and Gabry, J. (2017). Practical Bayesian model evaluation using leave-one-out cross-validation
and WAIC.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import arviz_stats
import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO, ELPDDataLOOSubsample
from numpy.typing import NDArray

from itemfair.checks import check_whole
from itemfair.diagnostics.psis import pointwise_loo
from itemfair.errors import InputError
from itemfair.fitting.threads import available_cores, in_threads
from itemfair.likelihood import Likelihood, kernel
from itemfair.results.posterior import Posterior

MOST_PEOPLE_IN_FULL, DEFAULT_SUBSAMPLE = 5_000, 2_000
MOST_STORED = 125_000_000  # 1 GB of log-likelihoods, of which ArviZ makes several copies
_VALUES_AT_ONCE, _PEOPLE_AT_ONCE, _DRAWS_AT_ONCE = 10_000_000, 32, 100
_LEAST_DRAWS, _LEAST_SUBSAMPLE = 100, 30


def loo(posterior: Posterior, *, subsample: int | None = None, seed: int = 0, converged: bool = True) -> ELPDDataLOO:
    """PSIS-LOO for everyone or, in a large sample, for `subsample` people and an approximation for the rest.

    The approximation is each person's log-likelihood at the posterior mean, and the subsample measures its error
    (Magnusson, Andersen, Jonasson and Vehtari, 2020). The importance weights are not kept.
    """
    spec, n_people, n_draws = posterior.spec, len(posterior.spec.data.persons), posterior.n_draws
    if n_draws < _LEAST_DRAWS:
        raise InputError(f"LOO needs at least {_LEAST_DRAWS} draws, and this fit has {n_draws}. Fit it with more.")
    people = _chosen(n_people, subsample, seed)
    elpd, pareto_k, p = _pointwise(posterior, people)
    good_k = min(1 - 1 / np.log10(n_draws), 0.7)

    def by_person(values: NDArray, name: str, rows: NDArray | slice = people) -> xr.DataArray:
        full = np.full(n_people, np.nan)
        full[rows] = values
        return xr.DataArray(full, coords={"person": posterior.idata["observed_data"]["person"]}, name=name)

    common: dict[str, Any] = {
        "n_samples": n_draws,
        "n_data_points": n_people,
        "scale": "log",
        "warning": not (converged and (pareto_k <= good_k).all()),
        "good_k": good_k,
        "elpd_i": by_person(elpd, "elpd_i"),
        "pareto_k": by_person(pareto_k, "pareto_k"),
        "p_loo_i": by_person(p, "p_loo_i"),
    }
    if len(people) == n_people:
        total, se, p_total, _ = array_stats.loo_summary(elpd, p)
        return ELPDDataLOO(elpd=total, se=se, p=p_total, **common)
    mean = spec.parameters({name: values.mean(axis=(0, 1)) for name, values in posterior.sampled.items()})
    rough = spec.likelihood.per_person(mean, posterior.grid)
    total, subsampling_se, se = array_stats.diff_srs_estimator(elpd, rough[people], rough, n_people)
    return ELPDDataLOOSubsample(
        elpd=total,
        se=se,
        p=n_people * p.mean(),
        subsample_size=len(people),
        subsampling_se=subsampling_se,
        loo_subsample_observations=people,
        elpd_loo_approx=by_person(rough, "elpd_loo_approx", slice(None)),
        **common,
    )


def add_log_likelihood(posterior: Posterior) -> xr.DataTree:
    """Put the group "log_likelihood", with one value per draw and person, in the fit's `idata`."""
    idata, n_people = posterior.idata, len(posterior.spec.data.persons)
    if "log_likelihood" in idata.children:
        return idata
    if (size := n_people * posterior.n_draws) > MOST_STORED:
        raise InputError(
            f"The log-likelihood of {n_people:,} people at {posterior.n_draws:,} draws takes {8e-9 * size:.1f} GB, "
            f"and the limit is {8e-9 * MOST_STORED:.0f} GB. Use fit.loo() or compare(), which do not store it."
        )
    coords = {dim: idata["posterior"][dim] for dim in ("chain", "draw")} | {"person": idata["observed_data"]["person"]}
    values = _by_chain(posterior, _log_likelihood(posterior, posterior.spec.likelihood))
    idata["log_likelihood"] = xr.Dataset({"response": (tuple(coords), values)}, coords=coords)
    return idata


def rank(results: Mapping[str, ELPDDataLOO]) -> pd.DataFrame:
    """ArviZ's comparison of results for the same people and the same subsample."""
    filled = {name: _filled(result) for name, result in results.items()}
    # Stacking exponentiates each person's elpd, which underflows on a long test. Only differences between models count.
    level = np.max(list(filled.values()), axis=0)
    levelled = {}
    for name, result in results.items():
        if isinstance(result, ELPDDataLOOSubsample):
            result = replace(result, elpd_loo_approx=result.elpd_loo_approx - level)
        levelled[name] = replace(result, elpd_i=filled[name] - level)
    return arviz_stats.compare(levelled, round_to="none")


def _filled(result: ELPDDataLOO) -> xr.DataArray:
    """Everyone's elpd, which stacking needs: outside a subsample, the approximation less its mean error."""
    if not isinstance(result, ELPDDataLOOSubsample):
        return result.elpd_i
    return result.elpd_i.fillna(result.elpd_loo_approx + (result.elpd_i - result.elpd_loo_approx).mean())


def _chosen(n_people: int, subsample: int | None, seed: int) -> NDArray[np.intp]:
    if subsample is None:
        subsample = n_people if n_people <= MOST_PEOPLE_IN_FULL else DEFAULT_SUBSAMPLE
    check_whole("subsample", subsample, min(_LEAST_SUBSAMPLE, n_people))
    return np.sort(np.random.default_rng(seed).choice(n_people, min(subsample, n_people), replace=False))


def _pointwise(posterior: Posterior, people: NDArray) -> NDArray:
    """Three rows: each person's elpd, Pareto k and share of the effective number of parameters."""
    parts, efficiency = [], None
    for batch in np.array_split(people, -(-len(people) * posterior.n_draws // _VALUES_AT_ONCE)):
        values = _log_likelihood(posterior, posterior.spec.likelihood.select(batch))
        if efficiency is None:
            # It only sets the length of the tail that is smoothed, so a few people's will do for all.
            some = _by_chain(posterior, values[:: -(-len(batch) // 20)])
            efficiency = array_stats.ess(some, 0, 1, method="mean", relative=True).mean()
        few = np.array_split(values, -(-len(batch) // _PEOPLE_AT_ONCE))
        parts += in_threads(partial(pointwise_loo, efficiency=efficiency), few, available_cores())
    return np.concatenate(parts, axis=1)


def _log_likelihood(posterior: Posterior, likelihood: Likelihood) -> NDArray:
    """(person, draw)."""
    values, grid = np.empty((len(likelihood.scores), posterior.n_draws)), posterior.grid
    likelihood.flat_call(grid, kernel.TOTAL)  # packs and compiles before the threads start

    def fill(start: int) -> None:
        draws = np.arange(start, min(start + _DRAWS_AT_ONCE, posterior.n_draws))
        values[:, start : start + len(draws)] = likelihood.per_draw(posterior.parameters(draws), grid)

    in_threads(fill, range(0, posterior.n_draws, _DRAWS_AT_ONCE), available_cores())
    return values


def _by_chain(posterior: Posterior, values: NDArray) -> NDArray:
    """From (person, draw) to (chain, draw, person)."""
    return values.T.reshape(posterior.idata["posterior"].sizes["chain"], -1, len(values))
