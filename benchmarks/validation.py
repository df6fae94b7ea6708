"""Error rates of the default analysis and its rivals, on data simulated from known truth.

python -m benchmarks.validation [CONDITION ...] [--data-sets N] [--out FILE] [--workers N | --scheduler ADDRESS]
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import itemfair as fair
from benchmarks.studies import run_study, short_fit

BY_GROUP = {"group": "group", "reference": "reference"}


@dataclass(frozen=True)
class Condition:
    """By default 2,000 people in two equal groups half an SD apart, and 20 items of which 6 are 0.4 harder."""

    name: str
    n_people: int | tuple[int, ...] = 2000
    biased: int = 6
    shift: float = 0.4
    both_ways: bool = False
    slope_dif: float = 0.0
    impact: float | tuple[float, ...] = -0.5
    truth: dict = field(default_factory=dict)  # more arguments of simulate_dif
    model: dict = field(default_factory=dict)  # more arguments of DIFModel
    data_sets: int = 60


VARIED_FLOORS = {"guessing": 0.05 + 0.3 * (np.arange(20) * 7 % 20) / 19}
FOUR_GROUPS = {"n_people": 4000, "biased": 5, "impact": (-0.5, 0.0, 0.5)}
CONDITIONS = [
    *(
        Condition(f"N {n:,}, {biased} biased, SD {sd}", n, biased, truth={"focal_sd": sd}, data_sets=sets)
        for n in (2000, 10_000)
        for biased in (0, 4, 8)
        for sd in (0.7, 1.0, 1.4)
        for sets in [200 if (biased, sd) == (0, 1.4) else 60]  # 60 leave their coverage in doubt
    ),
    Condition("N 500, 4 biased", 500, 4),
    Condition("N 500, 6 biased", 500),
    Condition("N 500, 8 biased", 500, 8, data_sets=400),
    Condition("1,800 against 200", (1800, 200)),
    Condition("N 5,000, small shifts (0.15)", 5000, shift=0.15),
    Condition("8 biased, both ways", biased=8, both_ways=True),
    Condition("no impact", impact=0.0),
    Condition("impact -1.5", impact=-1.5),
    Condition("skewed ability", truth={"skew": 1.0}),
    Condition("skewed ability, N 10,000", 10_000, truth={"skew": 1.0}),
    Condition("guessing 0.2", truth={"guessing": 0.2}),
    Condition("guessing 0.2, N 10,000, impact -1", 10_000, impact=-1.0, truth={"guessing": 0.2}),
    Condition("guessing 0.05 to 0.35, N 10,000, impact -1", 10_000, impact=-1.0, truth=VARIED_FLOORS),
    Condition("guessing 0.2, N 500, impact -1", 500, impact=-1.0, truth={"guessing": 0.2}, data_sets=400),
    Condition("guessing 0.2 and skew -0.6, N 5,000", 5000, truth={"guessing": 0.2, "skew": -0.6}),
    Condition("logistic items, N 10,000", 10_000, shift=0.68, truth={"link": "logit"}),
    Condition("30% missing", truth={"missing": 0.3}),
    Condition("booklets of 10", 4000, truth={"booklet_items": 10}),
    Condition("graded, SD 1.3", biased=5, truth={"n_categories": 4, "focal_sd": 1.3}),
    Condition(
        "partial credit, SD 1.3",
        biased=5,
        shift=0.68,
        truth={"n_categories": 4, "focal_sd": 1.3, "ordinal": "gpcm", "link": "logit"},
        model={"ordinal": "gpcm"},
    ),
    Condition("four groups, unequal SDs", truth={"n_groups": 4, "focal_sd": (0.7, 1.0, 1.4)}, **FOUR_GROUPS),
    Condition("non-uniform, SD 1.3", 4000, 5, slope_dif=-0.5, truth={"focal_sd": 1.3}),
]
METHODS = {"default": "Default", "mean": "Sum-to-zero", "mh": "Mantel-Haenszel", "scaling": "Robust scaling"}


def trial(condition, seed):
    """For one data set: each method's flags among fair and biased items, and whether intervals held the truth."""
    biased = np.arange(20) < condition.biased
    shifts = condition.shift * biased * (-1) ** (np.arange(20) * condition.both_ways)
    planted = {"dif": shifts, "slope_dif": condition.slope_dif * biased, "impact": condition.impact}
    data = fair.simulate_dif(condition.n_people, 20, seed=seed, **planted, **condition.truth)
    fit = short_fit(fair.DIFModel(data, **BY_GROUP, **condition.model), seed)

    flags = {"default": fit.dif()["flagged"], "mean": fit.dif(anchor="mean")["flagged"]}
    flags["mh"] = _in_order(fair.mantel_haenszel(data, **BY_GROUP, adjust="none", min_delta=0), fit)["flagged"]
    flags["scaling"] = _robust_scaling(data)
    if condition.slope_dif:
        flags["slopes"] = fit.slope_dif()["flagged"]
    review = (fit.effect_sizes()["verdict"] == "review").to_numpy().reshape(-1, 20)
    outcome = {"detected": bool(fit.selection.added), "review": review[:, ~biased].any(axis=0).mean()}
    for method, flagged in flags.items():
        if flagged is not None:
            flagged = pd.Series(flagged, dtype="boolean").fillna(False).to_numpy(bool).reshape(-1, 20)
            outcome[f"{method}_false"] = flagged[:, ~biased].mean()
            outcome[f"{method}_power"] = flagged[:, biased].mean() if biased.any() else None
    for method, anchor in (("default", "robust"), ("mean", "mean")):
        impact, truth = fit.impact(anchor=anchor), np.array(condition.impact)
        outcome[f"{method}_covered"] = ((impact["lower"] < truth) & (impact["upper"] > truth)).mean()
    return outcome


def _in_order(table, fit):
    return fit.dif()[["item", "focal"]].merge(table, how="left")


def _robust_scaling(data):
    """The published item test, which has one value per item only for binary items and two groups."""
    if data.n_categories.max() > 2 or data.covariates["group"].nunique() > 2:
        return None
    try:
        return fair.aidif.estimate_robust_scale(fair.calibrate(data, **BY_GROUP)).dif_test["p_val"].to_numpy() < 0.05
    except fair.InputError, fair.ConvergenceWarning:
        return None


def table(outcomes):
    """Markdown: percent of fair items flagged / of biased items found / of impact intervals that cover."""
    lines = [f"| Condition | Data sets | Fair, to review | {' | '.join(METHODS.values())} |"]
    lines.append("|---|--:|--:|" + "--:|" * len(METHODS))
    for condition in CONDITIONS:
        own = outcomes[outcomes["condition"] == condition.name]
        means = 100 * own.drop(columns="condition").astype(float).mean().dropna()
        for title, methods in ((condition.name, METHODS), ("the same, flags on slopes", ["slopes", "", "", ""])):
            if f"{next(iter(methods))}_false" in means:
                review = f"{means['review']:.1f}" if methods is METHODS else ""
                cells = [title, str(len(own)), review, *(_cell(means, method) for method in methods)]
                lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _cell(means, method):
    if f"{method}_false" not in means:
        return ""
    parts = [
        f"{means[f'{method}_false']:.1f}",
        f"{means[f'{method}_power']:.0f}" if f"{method}_power" in means else "-",
    ]
    return " / ".join(parts + ([f"{means[f'{method}_covered']:.0f}"] if f"{method}_covered" in means else []))


if __name__ == "__main__":
    print(table(run_study("validation", __doc__, CONDITIONS, trial)))
