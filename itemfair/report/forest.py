"""The forest plot: every item's effect with its interval."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from itemfair.errors import InputError
from itemfair.report.page import Plot
from itemfair.report.style import COLOURS, GREY, INK, PALE, ShownFigure, inches, literal, panel, styled, svg


@dataclass(frozen=True)
class _Scale:
    label: str
    verb: str
    focal_sign: int  # of the values that go the focal group's way


# By the column that holds the effect.
_SCALES = {
    "share": _Scale("Gap at equal ability, as a share of the item's points", "favours", 1),
    "points": _Scale("Gap at equal ability, in score points", "favours", 1),
    "bias": _Scale("Scoring bias, in score points", "AI favours", 1),
    "dif": _Scale("Shift in difficulty (DIF)", "favours", -1),
    "slope_dif": _Scale("Log ratio of slopes", "steeper for", 1),
}
_MOST_ROWS, _MOST_ACROSS = 50, 3
_TOP, _BOTTOM = 0.3, 0.85  # inches around a panel, besides its title
_LEGEND = 0.25


def forest(table: pd.DataFrame, reference: str) -> Figure:
    """Plot each item's effect and interval, with a panel per focal group. Long tests wrap into several panels.

    Parameters
    ----------
    table : pandas.DataFrame
        From `fit.dif`, `fit.slope_dif`, `fit.effect_sizes` or `audit.items`.
    reference : str
        The reference group's name.
    """
    with styled():
        plan = _Plan(table, reference, None)
        return plan.figure(plan.bands)


def forest_plots(table: pd.DataFrame, reference: str, *, negligible: float | None = None) -> list[Plot]:
    """The same as images that each fit a printed page, with effects under `negligible` shaded."""
    with styled():
        plan = _Plan(table.drop(columns="converged", errors="ignore"), reference, negligible)
        description = f"Forest plot: {plan.scale.label.lower()}, with intervals. The tables have the same figures."
        return [Plot(svg(plan.figure([band])), description) for band in plan.bands]


class _Plan:
    """The panels, in bands across the page, and the scale that they share."""

    def __init__(self, table: pd.DataFrame, reference: str, negligible: float | None) -> None:
        column = next((name for name in _SCALES if name in table), None)
        if column is None or table.empty:
            raise InputError(f"A forest plot needs a table with rows and one of the columns {', '.join(_SCALES)}.")
        self.table = table = table.assign(value=table[column], label=table["item"].map(literal))
        self.reference, self.negligible, self.scale = reference, negligible, _SCALES[column]
        groups = [own for _, own in table.groupby("focal", sort=False)]
        pieces = ceil(len(groups[0]) / _MOST_ROWS)
        self.titled, self.rows = len(groups) > 1, ceil(len(groups[0]) / pieces)
        panels = [own.iloc[start : start + self.rows] for own in groups for start in range(0, len(own), self.rows)]
        self.size = 9 if len(panels) == 1 else 8
        self.margin = max(inches(label, self.size) for label in table["label"].unique()) + 0.15
        most = _MOST_ACROSS if self.margin < 1.1 else 2
        self.across = ceil(len(panels) / ceil(len(panels) / most))
        self.bands = [panels[start : start + self.across] for start in range(0, len(panels), self.across)]
        tested = table[table["flagged"].notna()]
        # One wild interval must not squeeze all the others, so it may run off the edge.
        ends = tested[["lower", "upper"]].abs().max(axis=1)
        reach = [min(ends.max(), 4 * ends.median()), tested["value"].abs().max(), 1.5 * (negligible or 0), 0.01]
        self.limit = 1.06 * float(np.nanmax(reach))

    def figure(self, bands: list[list[pd.DataFrame]]) -> Figure:
        width = 8.0 if self.across == 1 else 9.4
        height = self.rows * (0.3 if self.rows <= 10 else 0.2 if self.rows <= 30 else 0.16) + 0.1
        top = _TOP + 0.22 * self.titled
        pitch, each = top + height + _BOTTOM - 0.2, width / self.across
        figure = ShownFigure(figsize=(width, pitch * len(bands) + _LEGEND - 0.1 * (self.across == 1)))
        for down, band in enumerate(bands):
            for across, rows in enumerate(band):
                left = across * each + self.margin
                self._draw(panel(figure, left, down * pitch + top, each - self.margin - 0.2, height), rows)
        handles: list = [
            Line2D([], [], color=COLOURS[1], marker="D", ms=5, label="Flagged"),
            Line2D([], [], color=GREY, marker="o", ms=4, mfc="white", label="Not flagged"),
        ]
        if self.negligible:
            handles.append(Patch(color=PALE, label="Negligible"))
        if not np.all(self.table.get("converged", True)):
            handles.append(Patch(color="none", label="NOT CONVERGED: do not rely on this plot"))
        figure.legend(handles=handles, loc="lower center", ncols=len(handles), borderaxespad=0.2)
        return figure

    def _draw(self, ax: Axes, rows: pd.DataFrame) -> None:
        y, focal = np.arange(len(rows)), rows["focal"].iloc[0]
        flagged, tested = rows["flagged"].fillna(False).to_numpy(bool), rows["flagged"].notna().to_numpy()
        ax.set(xlim=(-self.limit, self.limit), ylim=(self.rows - 0.4, -0.6), yticks=[])
        ax.spines["left"].set_visible(False)
        ax.xaxis.set_major_locator(MaxNLocator(8 if self.across == 1 else 4, steps=[1, 2, 5, 10], symmetric=True))
        ax.tick_params(labelsize=self.size)
        label = self.scale.label if self.across == 1 else self.scale.label.replace(", ", ",\n")
        ax.set_xlabel(label, fontsize=self.size)
        if self.negligible:
            ax.axvspan(-self.negligible, self.negligible, color=PALE, lw=0, zorder=0)
        ax.hlines(y, -self.limit, self.limit, color=PALE, lw=0.5, zorder=0)
        ax.axvline(0, color=INK, lw=0.7)
        for chosen, colour, marker, face in ((tested & ~flagged, GREY, "o", "white"), (flagged, COLOURS[1], "D", None)):
            ax.hlines(y[chosen], rows["lower"][chosen], rows["upper"][chosen], color=colour, lw=1.1 if face else 1.7)
            ax.plot(rows["value"][chosen], y[chosen], marker, color=colour, mfc=face, ms=4 if face else 4.5)
        # Plain text is several times quicker than tick labels.
        for row, name, bold, known in zip(y.tolist(), rows["label"], flagged, tested, strict=True):
            colour = "#9a3f00" if bold else INK
            ax.text(-1.03 * self.limit, row, name, ha="right", va="center", size=self.size, color=colour)
            if not known:
                ax.text(0.04 * self.limit, row, "no result", va="center", size=self.size, color=GREY, style="italic")
        longest = {1: 24, 2: 12, 3: 9}[self.across]
        left, right = [literal(name, longest) for name in (self.reference, focal)][:: self.scale.focal_sign]
        above = {"xycoords": "axes fraction", "textcoords": "offset points", "size": self.size - (self.across > 2)}
        ax.annotate(f"← {self.scale.verb} {left}", (0.5, 1), (-5, 5), ha="right", **above)  # type: ignore[arg-type]
        ax.annotate(f"{self.scale.verb} {right} →", (0.5, 1), (5, 5), ha="left", **above)  # type: ignore[arg-type]
        if self.titled:
            ax.set_title(literal(focal), size=9, weight="bold", y=1, pad=20)
