"""The field's measures of agreement and fairness, as RSMTool defines them. All honour sampling weights.

The thresholds and the standardised mean difference are those of Williamson, Xi and Breyer (2012).
"""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from itemfair.audit.influence import Cells
from itemfair.audit.panel import Panel
from itemfair.data.small_groups import FEWEST

LEAST_KAPPA = LEAST_CORRELATION = 0.70
MOST_SMD_OVERALL, MOST_SMD_IN_GROUP = 0.15, 0.10
MOST_DROP = 0.10
MEASURES = ("overall score accuracy", "overall score difference", "conditional score difference")
_MOST_LEVELS, _BANDS = 200, 20

type Figures = dict[str, np.ndarray]


class _Sums:
    """Weighted means of some answers to one item: everyone's, then each group's."""

    def __init__(self, panel: Panel, shown: np.ndarray) -> None:
        self.rows = np.flatnonzero(shown & (panel.variable.codes >= 0))
        self.codes, self.weights = panel.variable.codes[self.rows], panel.weights[self.rows]
        self._n_groups = len(panel.variable.labels)
        self.n, self._total = self._add(None), self._add(self.weights)

    def _add(self, values: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(self.codes, values, self._n_groups)
        return np.append(sums.sum(), sums)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self._add(self.weights * values) / self._total

    def covariance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """With divisor n. What is constant gets exactly zero."""
        first, second = first - self.mean(first)[0], second - self.mean(second)[0]
        covariance = self.mean(first * second) - self.mean(first) * self.mean(second)
        return np.where(np.abs(covariance) < 1e-12, 0.0, covariance)

    def agreement(self, human: np.ndarray, other: np.ndarray) -> Figures:
        """Exact and adjacent agreement take the other's score to the nearest that a human gave, as it is reported."""
        step = next((step for step in (1.0, 0.5) if not (human % step).any()), np.nan)
        rounded = np.round(other / step) * step
        if human.size and (rounded != other).any():
            rounded = rounded.clip(human.min(), human.max())
        apart, unknown = np.abs(rounded - human), 0 * step
        gap, shared = self.mean(other - human), self.covariance(human, other)
        own, others = self.covariance(human, human), self.covariance(other, other)
        return {
            "exact": self.mean(apart == 0) + unknown,
            "adjacent": self.mean(apart <= 1) + unknown,
            "kappa": 2 * shared / (own + others + gap**2),
            "r": shared / np.sqrt(own * others),
        }


def agreement_table(panel: Panel) -> pd.DataFrame:
    """A row for everyone and for each group, on each AI-scored item."""
    scored, groups = np.flatnonzero(panel.ai_scored), panel.variable.labels
    with np.errstate(divide="ignore", invalid="ignore"):
        parts = [_agreement(panel, j) for j in scored.tolist()]
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    limit = np.tile([MOST_SMD_OVERALL, *[MOST_SMD_IN_GROUP] * len(groups)], len(scored))
    margins = {
        "kappa_ok": table["kappa"] - LEAST_KAPPA,
        "r_ok": table["r"] - LEAST_CORRELATION,
        "smd_ok": limit - np.abs(table["smd"]),
    }
    if panel.second is not None:
        margins["drop_ok"] = MOST_DROP - np.maximum(table["kappa_drop"], table["r_drop"])
    checks = {name: pd.arrays.BooleanArray(margin >= -1e-12, np.isnan(margin)) for name, margin in margins.items()}
    ok = checks["kappa_ok"] & checks["r_ok"] & checks["smd_ok"]
    if panel.second is not None:
        ok &= checks["drop_ok"].fillna(True)
    reasons = [f"fewer than {FEWEST} answers were scored by both", "a scorer's scores do not vary"]
    keys = {
        "item": np.repeat(np.array(panel.items)[scored], len(groups) + 1),
        "group": ["(all)" if "all" in groups else "all", *groups] * len(scored),
    }
    note = np.select([table["n"] == 0, np.isnan(table["r"])], reasons, "")
    return pd.DataFrame(keys | table | checks | {"ok": ok, "note": note})


def _agreement(panel: Panel, j: int) -> Figures:
    sums = _Sums(panel, panel.paired[:, j])
    human, ai = (scores[:, j][sums.rows].astype(float) for scores in (panel.human, panel.ai))
    human_mean, ai_mean = sums.mean(human), sums.mean(ai)
    # A group is measured in everyone's SDs, so that the groups can be compared.
    human_sd, ai_sd = (np.sqrt(sums.covariance(each, each) * sums.n / (sums.n - 1))[0] for each in (human, ai))
    figures = {"n": sums.n, "human_mean": human_mean, "ai_mean": ai_mean, **sums.agreement(human, ai)}
    figures["smd"] = (ai_mean - human_mean) / np.sqrt((human_sd**2 + ai_sd**2) / 2)
    figures["dsm"] = (ai_mean - ai_mean[0]) / ai_sd - (human_mean - human_mean[0]) / human_sd
    figures["rmse"] = np.sqrt(sums.mean((ai - human) ** 2))
    if panel.second is None:
        return figures
    twice = _Sums(panel, panel.twice[:, j])
    first, second = (scores[:, j][twice.rows].astype(float) for scores in (panel.human, panel.second))
    figures["n_second"] = twice.n
    figures |= {f"human_{name}": each for name, each in twice.agreement(first, second).items()}
    figures |= {f"{name}_drop": figures[f"human_{name}"] - figures[name] for name in ("kappa", "r")}
    error = twice.mean((first - second) ** 2) / 2
    second = np.where(panel.twice[:, j], panel.second[:, j], np.nan)[sums.rows]
    return figures | {"prmse": _prmse(sums, human, second, ai, error)}


def _prmse(sums: _Sums, human: np.ndarray, second: np.ndarray, ai: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The share of the true scores' variance that the AI accounts for. `error` is a human's error variance."""
    raters = 2.0 - np.isnan(second)
    mean = np.where(raters == 2, (human + second) / 2, human)
    mean, ai = mean - sums.mean(human)[0], ai - sums.mean(human)[0]
    n, each = sums.n, sums.mean(raters)
    between = sums.mean(raters * mean**2) - sums.mean(raters * mean) ** 2 / each
    true = (n * between - (n - 1) * error) / (n * each - sums.mean(raters**2) / each)
    return np.where(true > 0, 1 - (sums.mean(raters * (mean - ai) ** 2) - error) / each / true, np.nan)


def fairness_table(panel: Panel) -> pd.DataFrame:
    """Loukina, Madnani and Zechner's (2019) measures: the adjusted R squared that the group adds, and its F test."""
    rows = []
    for j in np.flatnonzero(panel.ai_scored):
        sums = _Sums(panel, panel.paired[:, j])
        human = panel.human[:, j][sums.rows].astype(float)
        error, (levels, values) = panel.ai[:, j][sums.rows] - human, pd.factorize(human)
        if len(values) > _MOST_LEVELS:
            levels = pd.factorize(np.searchsorted(np.quantile(human, np.arange(1, _BANDS) / _BANDS), human))[0]
        together = np.zeros_like(levels)
        for measure, outcome, given in zip(
            MEASURES, (error**2, error, error), (together, together, levels), strict=True
        ):
            r2, p = _added_by_group(outcome, sums, given)
            note = "" if np.isfinite(r2) else "too few answers were scored by both, or the scorers agree exactly"
            if panel.survey is not None and not note:
                p, note = np.nan, "no p, as the F test does not hold under a survey design"
            rows.append((panel.items[j], measure, r2, p, note))
    return pd.DataFrame(rows, columns=["item", "measure", "r2", "p", "note"])


def _added_by_group(outcome: np.ndarray, sums: _Sums, levels: np.ndarray) -> tuple[float, float]:
    n, n_groups, weights = len(outcome), len(sums.n) - 1, sums.weights
    if n == 0 or np.ptp(outcome) < 1e-12:
        return np.nan, np.nan
    n_levels = levels.max() + 1
    rest = Cells(levels, np.ones(n), weights).deviations(outcome)
    table = np.bincount(levels * n_groups + sums.codes, weights, n_levels * n_groups).reshape(n_levels, n_groups)
    sizes, directions = np.linalg.eigh(np.diag(table.sum(axis=0)) - table.T / table.sum(axis=1) @ table)
    free = sizes > 1e-9 * weights.sum()
    left = n - n_levels - free.sum()
    if not free.any() or left < 1:
        return np.nan, np.nan
    explained = np.sum((np.bincount(sums.codes, weights * rest, n_groups) @ directions)[free] ** 2 / sizes[free])
    before, total = weights @ rest**2, weights.sum() * sums.covariance(outcome, outcome)[0] / (n - 1)
    after = max(before - explained, 1e-300) / left
    return (before / (n - n_levels) - after) / total, fdtrc(free.sum(), left, explained / free.sum() / after)
