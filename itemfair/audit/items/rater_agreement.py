"""Agreement between two scorers, against the thresholds of Williamson, Xi and Breyer (2012)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

LEAST_KAPPA = LEAST_CORRELATION = 0.70
MOST_SMD_OVERALL, MOST_SMD_IN_GROUP = 0.15, 0.10


def agreement_table(
    human: np.ndarray,
    ai: np.ndarray,
    lowest: np.ndarray,
    codes: np.ndarray,
    items: Sequence[str],
    groups: Sequence[str],
) -> pd.DataFrame:
    """Agreement of (person, item) codes that count up from each item's `lowest` score: for everyone, then by group."""
    size = int(max(human.max(), ai.max())) + 2
    cells = [(codes * size + first + 1) * size + second + 1 for first, second in zip(human.T, ai.T, strict=True)]
    tables = np.array([np.bincount(each, minlength=len(groups) * size**2) for each in cells])
    tables = tables.reshape(len(items), len(groups), size, size)[..., 1:, 1:]
    tables = np.concatenate([tables.sum(axis=1, keepdims=True), tables], axis=1).reshape(-1, size - 1, size - 1)
    first, second = np.indices(tables.shape[1:])
    n, lowest = tables.sum(axis=(1, 2)), np.repeat(lowest, len(groups) + 1)

    with np.errstate(divide="ignore", invalid="ignore"):

        def mean(values: np.ndarray) -> np.ndarray:
            return np.sum(tables * values, axis=(1, 2)) / n

        human_mean, ai_mean = mean(first), mean(second)
        human_off, ai_off = first - human_mean[:, None, None], second - ai_mean[:, None, None]
        human_var, ai_var, covariance = mean(human_off**2), mean(ai_off**2), mean(human_off * ai_off)
        gap, unbiased = ai_mean - human_mean, n / (n - 1)
        figures = {
            "human_mean": human_mean + lowest,
            "ai_mean": ai_mean + lowest,
            "exact": mean(first == second),
            "adjacent": mean(abs(first - second) <= 1),
            "kappa": 2 * covariance / (human_var + ai_var + gap**2),
            "r": covariance / np.sqrt(human_var * ai_var),
            "smd": gap / np.sqrt(unbiased * (human_var + ai_var) / 2),
        }
    names = pd.MultiIndex.from_product(
        [items, ["(all)" if "all" in groups else "all", *groups]], names=["item", "group"]
    )
    table = pd.DataFrame({"n": n, **figures}, names).reset_index()
    limit = np.tile([MOST_SMD_OVERALL, *[MOST_SMD_IN_GROUP] * len(groups)], len(items))
    margins = {
        "kappa": table["kappa"] - LEAST_KAPPA,
        "r": table["r"] - LEAST_CORRELATION,
        "smd": limit - table["smd"].abs(),
    }
    for name, margin in margins.items():
        table[f"{name}_ok"] = (margin >= -1e-12).astype("boolean").mask(margin.isna())
    table["ok"] = table["kappa_ok"] & table["r_ok"] & table["smd_ok"]
    table["note"] = np.select(
        [n == 0, table["r"].isna()], ["no answer was scored twice", "a scorer's scores do not vary"], ""
    )
    return table
