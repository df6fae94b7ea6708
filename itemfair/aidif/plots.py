"""The four plots of an `AIDIF`."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes

from itemfair.aidif.scaling import RobustScale
from itemfair.checks import check_choice
from itemfair.errors import InputError

# Okabe and Ito's blue and vermilion; shape repeats what colour says.
_SCORERS = {"Human": ("#0072B2", "o"), "AI": ("#D55E00", "s")}
_ROW_INCHES = 0.22
_LONGEST_LABEL = 40


def plot(fits: dict[str, RobustScale], dasb: pd.DataFrame | None, alpha: float, kind: str, ax: Axes | None) -> Axes:
    draw = {
        "dif_forest": lambda ax: _forest(fits, alpha, ax),
        "dasb": lambda ax: _dasb(dasb, alpha, ax),
        "weights": lambda ax: _weights(fits, ax),
        "rho": lambda ax: _objective(fits["Human"], ax),
    }
    check_choice("type", kind, list(draw))
    if kind == "dasb" and dasb is None:
        raise InputError("There is no scoring bias to plot. Give fit_aidif an AI calibration too.")
    if ax is None:
        height = 3.6 if kind == "rho" else max(3.2, 1.3 + _ROW_INCHES * len(fits["Human"].y))
        ax = pyplot.figure(figsize=(7, height), layout="constrained").add_subplot()
    draw[kind](ax)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1.0), borderaxespad=1.4 * _tall(ax), ncols=3, frameon=False)
    return ax


def _tall(ax: Axes) -> bool:
    return len(ax.get_yticks()) > 40


def _rows(ax: Axes, names: pd.Index, label: str) -> np.ndarray:
    rows, half = np.arange(len(names)), _LONGEST_LABEL // 2
    shown = [name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[-half:]}" for name in names]
    ax.set_yticks(rows, shown, parse_math=False, fontsize=9)
    ax.set(ylim=(len(names) - 0.4, -0.6), xlabel=label, axisbelow=True)
    ax.tick_params(labeltop=_tall(ax))
    ax.grid(axis="y", color="0.93")
    return rows


def _offsets(fits: dict[str, RobustScale]) -> dict[str, float]:
    return {"Human": -0.17, "AI": 0.17} if "AI" in fits else {"Human": 0.0}


def _forest(fits: dict[str, RobustScale], alpha: float, ax: Axes) -> None:
    label = f"DIF in SDs of ability, with {100 * (1 - alpha):g}% interval (positive: easier for the focal group)"
    rows = _rows(ax, fits["Human"].y.index, label)
    ax.axvline(0, color="0.3", linewidth=0.8)
    for scorer, offset in _offsets(fits).items():
        scale, (colour, marker) = fits[scorer], _SCORERS[scorer]
        delta, margin = scale.dif_test["delta"], scale.k * scale.dif_test["se"]
        ax.errorbar(
            delta, rows + offset, xerr=margin, fmt=marker, color=colour, ms=4, lw=1.2, label=f"{scorer} scoring"
        )


def _dasb(table: pd.DataFrame, alpha: float, ax: Axes) -> None:
    label = f"DASB in logits, with {100 * (1 - alpha):g}% interval (positive: AI favours the focal group)"
    rows = _rows(ax, table.index, label)
    flagged = (table.get("p_adj", table["p_val"]) < alpha).to_numpy()
    for chosen, colour, name in [(flagged, _SCORERS["AI"][0], "Flagged"), (~flagged, "0.8", "Not flagged")]:
        if chosen.any():
            ax.barh(rows[chosen], table["DASB"][chosen], height=0.65, color=colour, label=name)
    ax.hlines(rows, table["lower"], table["upper"], color="0.1", linewidth=1)
    ax.axvline(0, color="0.3", linewidth=0.8)


def _weights(fits: dict[str, RobustScale], ax: Axes) -> None:
    rows = _rows(ax, fits["Human"].y.index, "Anchor weight (0: took no part in the scale)")
    ax.set_xlim(-0.04, 1.04)
    for scorer, offset in _offsets(fits).items():
        colour, marker = _SCORERS[scorer]
        ax.plot(fits[scorer].weights.to_numpy(), rows + offset, marker, color=colour, ms=5, label=f"{scorer} scoring")


def _objective(scale: RobustScale, ax: Axes) -> None:
    low, high = np.quantile(scale.estimator.y, [0.02, 0.98])
    margin = 1.5 * scale.k * np.sqrt(np.median(scale.estimator.variance(scale.est)))
    grid = np.union1d(np.linspace(low - margin, high + margin, 600), scale.est + np.linspace(-margin, margin, 101))
    ax.plot(grid, scale.estimator.objective(grid), color=_SCORERS["Human"][0], label="Human scoring")
    ax.axvline(scale.est, color="0.3", linestyle="--", linewidth=1, label=f"Estimate {scale.est:.3f}")
    ax.set(xlabel="Difference in ability, focal minus reference (SDs)", ylabel="Bi-square objective")
