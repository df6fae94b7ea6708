"""One verdict on whether a fit's draws can be trusted."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from itemfair.diagnostics.mixing import WORSE, at_once, by_arviz
from itemfair.fitting.threads import available_cores, in_threads

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_MCSE = 0.05  # as a share of the posterior SD
MIN_BFMI = 0.3
MAX_PARETO_K = 0.7
MAX_QUADRATURE_ERROR = 0.02  # in the log-likelihood: no draw is then misweighted by more than 2%

_BATCH, _WORTH_THREADS = 32, 1_000  # parameters
MORE_DRAWS = "Draw more, for example draws={more}."
_CUT_SHORT = (
    "Sampling was cut short, since each draw took far too many steps. To run it to the end anyway, pass draws=1000 "
    "(--draws 1000)."
)
# As a multiple of the draws so far: ESS grows in step with them, and R-hat's excess and the squared MCSE fall so.
_DRAWS_NEEDED: dict[str, Callable[[float], float]] = {
    "r_hat": lambda value: (value - 1) / (MAX_RHAT - 1),
    "ess_bulk": lambda value: MIN_ESS / value,
    "ess_tail": lambda value: MIN_ESS / value,
    "mcse": lambda value: (value / MAX_MCSE) ** 2,
}


@dataclass(frozen=True, eq=False, repr=False)
class Convergence:
    """The verdict on a fit.

    Attributes
    ----------
    checks : pandas.DataFrame
        Columns check, value (the worst found), limit, ok, and problem (what it means and what to do, if not ok).
    parameters : pandas.DataFrame
        R-hat, bulk and tail ESS, and MCSE over SD, for every parameter.
    """

    checks: pd.DataFrame
    parameters: pd.DataFrame

    @property
    def ok(self) -> bool:
        """True if every check passed."""
        return bool(self.checks["ok"].all())

    @property
    def failed(self) -> frozenset[str]:
        """The names of the checks that did not pass."""
        return frozenset(self.checks.loc[~self.checks["ok"], "check"])

    @property
    def shortfalls(self) -> dict[str, float]:
        """For each failed check, about how many times the draws it would take to pass. Infinite if none would do."""
        failed = self.checks.loc[~self.checks["ok"]]
        values = dict(zip(failed["check"], failed["value"].to_numpy(float), strict=True))
        return {name: _DRAWS_NEEDED[name](x) if name in _DRAWS_NEEDED else np.inf for name, x in values.items()}

    def __repr__(self) -> str:
        if not self.ok:
            problems = self.checks.loc[~self.checks["ok"], "problem"]
            return "\n".join(["NOT CONVERGED: do not rely on these results.", *(f"- {text}" for text in problems)])
        value = self.checks.set_index("check")["value"]
        phrases = {
            "r_hat": "R-hat at most {:.3f}",
            "pareto_k": "Pareto k {:.2f}",
            "ess_bulk": "bulk ESS at least {:,.0f}",
            "ess_tail": "tail ESS at least {:,.0f}",
            "divergences": "no divergences",
        }
        return f"Converged: {', '.join(text.format(value[name]) for name, text in phrases.items() if name in value)}."


def assess(
    posterior: xr.Dataset, stats: Mapping, facts: Mapping, parameters: pd.DataFrame | None = None
) -> Convergence:
    """Check draws, the sampler's statistics for each, and facts about the run. `parameters` may be known already."""
    if parameters is None:
        parameters = _parameters(posterior, importance="pareto_k" in facts)
    more = MORE_DRAWS.format(more=max(4 * posterior.sizes["draw"], 1000))
    rows = [*_mixing(parameters, more), *_sampler(stats, facts)]
    if facts.get("cut_short"):
        # The few draws that stand in for the run are not worth checking, and the checks' advice would mislead.
        rows = [("cut_short", 1, 0, False, _CUT_SHORT)]
    checks = pd.DataFrame(rows, columns=["check", "value", "limit", "ok", "problem"])
    checks["problem"] = checks["problem"].mask(checks["ok"], "")
    if "cause" in facts and not checks["ok"].all():
        first = checks["ok"].idxmin()
        checks.loc[first, "problem"] = f"{checks.loc[first, 'problem']} The likely cause: {facts['cause']}"
    return Convergence(checks, parameters)


def _parameters(posterior: xr.Dataset, *, importance: bool) -> pd.DataFrame:
    names, places, batches = [], [], []
    for name, variable in posterior.data_vars.items():
        draws = variable.to_numpy().reshape(*variable.shape[:2], -1)
        # Padding and untestable items are constant or NaN by design. Anything else that never moved fails below.
        judged = np.flatnonzero(np.fmax.reduce(np.abs(draws), axis=(0, 1)) >= 1e-9)
        labels = list(product(*(map(str, variable[dim].to_numpy()) for dim in variable.dims[2:])))
        names += [f"{name}[{', '.join(labels[at])}]" if labels[at] else name for at in judged]
        places += [(draws, at) for at in judged]
        batches += [(draws, judged[start : start + _BATCH]) for start in range(0, len(judged), _BATCH)]

    def statistics(batch: tuple[NDArray, NDArray]) -> NDArray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return at_once(np.ascontiguousarray(batch[0][..., batch[1]].transpose(2, 0, 1), float))

    table = np.concatenate(in_threads(statistics, batches, available_cores() if len(names) > _WORTH_THREADS else 1))
    worst = np.unique(np.argsort(table * list(WORSE.values()), axis=0)[-1])
    with np.errstate(invalid="ignore", divide="ignore"):
        table[worst] = by_arviz(np.array([places[row][0][..., places[row][1]] for row in worst], float))
    frame = pd.DataFrame(table, pd.Index(names, name="parameter"), list(WORSE))
    return frame.drop(columns="r_hat") if importance else frame


def _mixing(parameters: pd.DataFrame, more: str) -> Iterator[tuple]:
    for check, title, limit, sign in (
        ("r_hat", "R-hat", MAX_RHAT, 1),
        ("ess_bulk", "Bulk ESS", MIN_ESS, -1),
        ("ess_tail", "Tail ESS", MIN_ESS, -1),
        ("mcse", "MCSE over SD", MAX_MCSE, 1),
    ):
        if check not in parameters:
            continue
        values = parameters[check]
        if values.isna().any():
            problem = f"{title} cannot be computed for {values.isna().sum()} of {len(values)} parameters."
            yield check, np.nan, limit, False, f"{problem} Run at least two chains. {more}"
            continue
        worst, n_bad = (sign * values).idxmax(), int((sign * values > sign * limit).sum())
        value = float(values.to_numpy()[(sign * values).argmax()])
        problem = (
            f"{title} is {'above' if sign > 0 else 'below'} {limit} for {n_bad} of {len(values)} parameters "
            f"(worst: {worst}, {value:.4g}), so flags may change on a rerun. {more}"
        )
        yield check, value, limit, n_bad == 0, problem


def _sampler(stats: Mapping, facts: Mapping) -> Iterator[tuple]:
    weak = "Look for items with extreme slopes, and consider tighter priors."
    if "diverging" in stats:
        count = int(np.sum(stats["diverging"]))
        problem = f"{count} draws diverged, so part of the posterior may be missing. Try target_accept=0.99. {weak}"
        yield "divergences", count, 0, count == 0, problem
    if "reached_max_treedepth" in stats:
        count = int(np.sum(stats["reached_max_treedepth"]))
        yield (
            "tree_depth",
            count,
            0,
            count == 0,
            f"{count} draws reached the greatest tree depth. Try tune=1000. {weak}",
        )
    if "energy" in stats:
        bfmi = float(np.min(array_stats.bfmi(np.asarray(stats["energy"]), 0, 1)))
        yield "bfmi", bfmi, MIN_BFMI, bfmi >= MIN_BFMI, f"BFMI is {bfmi:.2f}, so the tails are poorly explored. {weak}"
    if "pareto_k" in facts:
        k = facts["pareto_k"]
        problem = f"Pareto k is {k:.2f}, so the posterior is too far from normal for this method. Use method='nuts'."
        yield "pareto_k", k, MAX_PARETO_K, k <= MAX_PARETO_K, problem
    if "quadrature_error" in facts:
        error = facts["quadrature_error"]
        problem = (
            f"A finer grid of abilities moves the log-likelihood by {error:.2g}. Some item is nearly a step function, "
            "which a duplicated column can cause. Remove it, or tighten the prior on discrimination."
        )
        yield "quadrature", error, MAX_QUADRATURE_ERROR, error <= MAX_QUADRATURE_ERROR, problem
