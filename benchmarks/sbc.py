"""Simulation-based calibration of NUTS for each model family: python -m benchmarks.sbc [DATA_SETS [FAMILY ...]].

If the truth is drawn from the prior and answers from the truth, the truth's rank among the posterior draws is uniform.
The prior is the model's own PyMC declaration. The answers are generated here, with no code from the likelihood.

Talts, S., Betancourt, M., Simpson, D., Vehtari, A. and Gelman, A. (2018). Validating Bayesian inference algorithms with
simulation-based calibration.
"""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from scipy.special import ndtri

import itemfair as fair
from itemfair.api.model import Model
from itemfair.data.direction import directions
from itemfair.diagnostics.prior import prior_draws
from itemfair.models.specification import Specification
from itemfair.results.posterior import pooled
from itemfair.selection.record import Selection

type Values = dict[str, NDArray]

PEOPLE, MISSING_SHARE = 400, 0.1
CHAINS, DRAWS, RANKED = 2, 250, 99
LEVEL = 0.01  # the chance that a correct family fails
SCALES = {"easiness": 0.7, "dif": 0.3, "slope_dif": 0.2, "impact": 0.5, "ability_sd": 0.2, "regression": 0.3}
PROBIT = fair.Priors(discrimination=0.8, gap=0.8, testlet_sd=0.7, effects=0.7, residual_sd=0.4, **SCALES)
LOGIT = replace(PROBIT, discrimination=1.4, easiness=1.2, dif=0.5)
MIXED = (2, 2, 3, 3, 4, 5)


@dataclass(frozen=True)
class Family:
    options: dict[str, Any] = field(default_factory=dict)
    categories: tuple[int, ...] = (2,) * 8
    groups: int = 2

    def declare(self, data: fair.Responses) -> Model:
        options = {"priors": LOGIT if self.options.get("link") == "logit" else PROBIT}
        options |= {"guessing": False, "skew": False, "testlets": False, "selection": Selection()} | self.options
        if self.groups == 1:
            return fair.LLTM(data, "kind + length", **options)
        fixed = {"reference": 0, "random_responders": False, "dif": "nonuniform"}  # nothing may depend on the answers
        return fair.DIFModel(data, group="group", **fixed | options)


FAMILIES = {
    "probit": Family(),
    "logit": Family({"link": "logit"}, groups=3),
    # Threshold DIF is centred with weights that come from the answers, so it has no prior to draw from.
    "graded": Family({"dif": "uniform"}, categories=MIXED),
    "gpcm": Family({"link": "logit", "ordinal": "gpcm", "dif": "uniform"}, categories=MIXED),
    "guessing": Family({"guessing": True}),
    "regression": Family({"slopes": "equal", "dif": "uniform", "covariates": "age + school"}),
    "uniform": Family({"dif": "uniform"}),
    "lltm": Family(categories=(2,) * 10, groups=1),
    "testlets": Family(
        {"testlets": {"P": "Q1:Q3", "R": "Q4:Q5"}, "dif": "uniform"}, categories=(2, 2, 3, 2, 2, 2, 3, 2)
    ),
    "dif_by": Family({"dif_by": "age + school"}),
    "random responders": Family({"random_responders": 0.25}, categories=(2,) * 12),
    "pooled": Family({"pooled": True, "reference": None}, groups=4),
}


def blank_test(family: Family, rng: np.random.Generator) -> fair.Responses:
    """The people and items that every data set shares, with answers that only fix each item's categories."""
    items = [f"Q{j + 1}" for j in range(len(family.categories))]
    frame = pd.DataFrame(rng.integers(family.categories, size=(PEOPLE, len(items))), columns=items)
    frame["group"] = np.arange(PEOPLE) % family.groups
    frame["age"], frame["school"] = rng.normal(40, 10, PEOPLE), rng.integers(2, size=PEOPLE)
    features = pd.DataFrame({"kind": np.arange(len(items)) % 2, "length": rng.uniform(5, 30, len(items))}, index=items)
    return fair.Responses.from_wide(frame, items=items, features=features)


def answer(truth: Values, spec: Specification, rng: np.random.Generator) -> NDArray:
    """Scores (person, item), by the formulas in the models' docstrings."""
    group, sizes, settings = spec.grouped.codes, spec.data.n_categories, spec.settings

    def own(name: str, reference: float) -> Any:
        focal = truth.get(name)
        return reference if focal is None else np.insert(focal, 0, reference, axis=0)[group]

    ability = own("impact_centred", 0) + own(spec.sd_name, 1) * rng.standard_normal(len(group))
    if "regression" in truth:
        covariates = spec.data.covariates[["age", "school"]]
        ability = ability + (covariates - covariates.mean()).to_numpy() @ truth["regression"]
    slope = truth["discrimination"] + truth["discrimination"].mean() * own("slope_dif_centred", 0)
    trend = truth["easiness"] - own("dif_centred", 0)
    if "dif_by_centred" in truth:
        # Each person's exact age, where the model has the mean of a band.
        covariates = spec.data.covariates[["age", "school"]]
        spans = ((covariates - covariates.mean()) / [2 * covariates["age"].std(ddof=0), 1]).to_numpy()
        ability = ability + (np.exp(spans @ truth["log_sd_by"]) - 1) * (ability - own("impact_centred", 0))
        trend = (
            trend
            + np.outer(spans @ truth["impact_by_centred"], truth["discrimination"])
            - spans @ truth["dif_by_centred"]
        )
    trend, stretch = trend + slope * ability[:, None], np.ones(len(sizes))
    for items, usual in zip(spec.testlets.values(), truth.get("testlet_loading", ()), strict=True):
        departures = dict(zip(spec.coords["testlet_item"], truth["loading_departure"], strict=True))
        loading, own_items = (
            usual * np.exp([departures.get(item, 0) for item in items]),
            np.isin(spec.data.items, items),
        )
        stretch[own_items] = np.hypot(1, loading)
        trend[:, own_items] += rng.standard_normal((len(group), 1)) * loading / stretch[own_items]
    noise = rng.logistic if settings.link == "logit" else rng.normal
    scores = np.empty(trend.shape, np.int8)
    for item, size in enumerate(sizes):
        steps = trend[:, [item]] + (truth["step"][item, : size - 1] if size > 2 else 0)
        steps = steps * stretch[item]
        if size > 2 and settings.ordinal == "gpcm":
            utility = np.insert(steps.cumsum(axis=1), 0, 0, axis=1)
            scores[:, item] = (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)
        else:
            scores[:, item] = (steps > noise(size=(len(group), 1))).sum(axis=1)
    scores[rng.random(scores.shape) < truth.get("guessing", 0)] = 1
    if "random_share" in truth:
        idle = rng.random(len(group)) < truth["random_share"][group]
        scores[idle] = rng.random((idle.sum(), len(sizes))) < settings.random_responders
    return np.where(rng.random(scores.shape) < MISSING_SHARE, np.int8(-1), scores)


def usable(scores: NDArray, sizes: NDArray) -> bool:
    """Whether a data set is kept. A rule that reads only the answers leaves the ranks uniform.

    Every item must use both ends of its scale, or the model fitted would not be the one drawn from. And the items must
    hang together, as a real test's do: slopes that may sum to zero do not say which way ability points. None may
    run clearly backwards, since the model would then count its DIF the other way.
    """
    seen = scores >= 0
    if not (seen.any(axis=1).all() and (scores == 0).any(axis=0).all() and (scores == sizes - 1).any(axis=0).all()):
        return False
    if directions(scores).min() < 0:
        return False
    centred = (scores - scores.mean(axis=0, where=seen)) * seen
    return bool(np.corrcoef(centred.T)[np.triu_indices(len(sizes), 1)].mean() > 0.08)


def data_sets(family: Family, rng: np.random.Generator) -> Iterator[tuple[Values, fair.Responses]]:
    spec = family.declare(blank_test(family, rng)).spec
    while True:
        drawn = prior_draws(spec, 200, rng)
        for draw in range(200):
            truth = {name: values[draw] for name, values in drawn.items()}
            scores = answer(truth, spec, rng)
            if usable(scores, spec.data.n_categories):
                yield truth, replace(spec.data, scores=scores)


def trial(family: Family, truth: Values, data: fair.Responses, seed: int) -> tuple[Values, bool]:
    """Each quantity as an array (1 + draw, element) with the truth first, and whether any draw diverged."""
    with warnings.catch_warnings(action="ignore", category=fair.ConvergenceWarning):  # the chains are short on purpose
        fit = family.declare(data).fit(draws=DRAWS, chains=CHAINS, cores=1, seed=seed, anchor="mean", progress=False)
    spec, posterior = fit.spec, fit.posterior
    kept = posterior.spaced(RANKED)
    values = {name: np.insert(pooled(each)[kept], 0, truth[name], axis=0) for name, each in posterior.sampled.items()}
    # The log-likelihood depends on all parameters and on the data, so it shows faults that each margin can hide.
    points = ({name: each[row] for name, each in values.items()} for row in range(RANKED + 1))
    total = np.array([spec.likelihood.total(spec.parameters(point), posterior.grid) for point in points])
    repeats = {"step", "discrimination"} if spec.settings.slopes == "equal" else {"step"}
    quantities = {name: each for name, each in values.items() if name not in repeats} | {"log-likelihood": total}
    diverged = bool(fit.idata["sample_stats"]["diverging"].any())
    return {name: each.reshape(RANKED + 1, -1) for name, each in quantities.items()}, diverged


def simulate(name: str, count: int, seed: int = 0) -> tuple[Values, int]:
    """Each quantity as an array (data set, 1 + draw, element), and the number of fits with a divergence."""
    family, rng = FAMILIES[name], np.random.default_rng([seed, list(FAMILIES).index(name)])
    trials = [
        trial(family, *drawn, number) for number, drawn in zip(range(count), data_sets(family, rng), strict=False)
    ]
    quantities = {name: np.array([values[name] for values, _ in trials]) for name in trials[0][0]}
    return quantities, sum(diverged for _, diverged in trials)


def judge(quantities: Values) -> pd.DataFrame:
    """For each quantity, tests that its ranks are centred, are of the right spread, and are uniform."""
    scores = ndtri((np.arange(RANKED + 1) + 0.5) / (RANKED + 1))
    scores /= scores.std()
    rows, rng = {}, np.random.default_rng(0)
    for name, values in quantities.items():
        ranks = (values[:, 1:] < values[:, :1]).sum(axis=1)
        # Ranks within a data set are correlated, so the test of uniformity takes one from each, in rotation.
        one_each = ranks[np.arange(len(ranks)), np.arange(len(ranks)) % ranks.shape[1]]
        rows[name] = {
            "ranks": ranks.size,
            "covered": ((ranks >= 5) & (ranks < 95)).mean(),
            "spread": np.sqrt((scores[ranks] ** 2).mean()),
            "p_centre": _p_of_zero_mean(scores[ranks], 1),
            "p_spread": _p_of_zero_mean(np.abs(scores[ranks]) - np.abs(scores).mean(), np.abs(scores).std()),
            "p_uniform": stats.kstest((one_each + rng.random(len(ranks))) / (RANKED + 1), "uniform").pvalue,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def adjusted_p(table: pd.DataFrame) -> float:
    """The smallest p of a family's tests, times their number."""
    p = table.filter(like="p_").to_numpy()
    return min(p.min() * p.size, 1)


def _p_of_zero_mean(values: NDArray, sd: float) -> float:
    """Values (data set, element) of known SD. Correlation within a data set can only be learnt from the values."""
    error = sd / np.sqrt(values.size)
    if values.shape[1] > 1:
        error = max(error, stats.sem(values.mean(axis=1)))
    return 2 * stats.t.sf(abs(values.mean()) / error, len(values) - 1)


def main(count: str = "200", *names: str) -> int:
    rows = {}
    for name in names or FAMILIES:
        quantities, diverged = simulate(name, int(count))
        table = judge(quantities)
        print(f"{name}\n{table.round(3).to_string()}\n", flush=True)
        rows[name] = {
            "data sets": int(count),
            "90% intervals cover": np.average(table["covered"], weights=table["ranks"]),
            "spread": np.average(table["spread"], weights=table["ranks"]),
            "with a divergence": diverged,
            "adjusted p": adjusted_p(table),
        }
    summary = pd.DataFrame.from_dict(rows, orient="index")
    print(summary.round(3).to_string())
    return int((summary["adjusted p"] < LEVEL).any())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
