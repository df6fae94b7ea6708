"""The forest plot: every item's effect with its interval."""

from math import ceil
from typing import Any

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
from itemfair.report.vocabulary import Words

# By the column that holds the effect: the axis, what a side means, and the sign that goes the focal group's way.
_SCALES = {
    "dif": ("Shift at equal {w.trait} (DIF)", "{w.favours}", -1),
    "share": ("Gap at equal {w.trait}, as a share of the item's points", "{w.favours}", 1),
    "points": ("Gap at equal {w.trait}, in score points", "{w.favours}", 1),
    "bias": ("Scoring bias, in score points", "AI favours", 1),
    "threshold_dif": ("Shift of the threshold, beyond the item's own", "more often in", -1),
    "dif_by": ("Shift as the covariate rises, at equal {w.trait}", "", -1),
    "slope_dif": ("Log ratio of slopes", "steeper for", 1),
}
_QUIET: dict[str, Any] = {"color": GREY, "marker": "o", "ms": 4, "mfc": "white"}
_LOUD: dict[str, Any] = {"color": COLOURS[1], "marker": "D", "ms": 4.5}
_LOOKS = {
    "review": _LOUD,
    "flagged": _LOUD,
    "review the whole set": _LOUD | {"marker": "s"},
    "flagged but negligible": _LOUD | {"mfc": "white", "ms": 4},
    "anchor in doubt": _QUIET | {"marker": "s"},
    "shown to be fair": _QUIET | {"color": COLOURS[0], "mfc": COLOURS[0]},
    "check the key": _LOUD | {"color": INK, "marker": "X"},
    "no shift, curve not examined": _QUIET | {"color": COLOURS[5], "mfc": COLOURS[5]},
    "assumed fair": _QUIET | {"color": COLOURS[0]},
}
_TESTS = Words()
_MOST_ROWS, _MOST_ACROSS = 50, 3
_TOP, _BOTTOM = 0.3, 0.85  # inches around a panel, besides its title
_LEGEND = 0.25
_AMONG_FOCAL = "\N{DAGGER}"


def forest(table: pd.DataFrame, reference: str, words: Words = _TESTS, *, remark: str = "") -> Figure:
    """Plot each item's effect and interval, with a panel per focal group. Long tests wrap into several panels.

    Parameters
    ----------
    table : pandas.DataFrame
        From `fit.dif`, `fit.slope_dif`, `fit.effect_sizes` or `audit.items`. Markers show its verdicts, or its flags.
    reference : str
        The reference group's name.
    """
    with styled():
        plan = _Plan(table, reference, words, None)
        return plan.figure(plan.bands, remark)


def forest_plots(
    table: pd.DataFrame, reference: str, words: Words = _TESTS, *, negligible: float | None = None
) -> list[Plot]:
    """The same as images that each fit a page, with effects under `negligible`, or a `cutoff` column, shaded."""
    with styled():
        plan = _Plan(table.drop(columns="converged", errors="ignore"), reference, words, negligible)
        description = f"Forest plot: {plan.label.lower()}, with intervals. The tables have the same figures."
        return [Plot(svg(plan.figure([band])), description) for band in plan.bands]


class _Plan:
    """The panels, in bands across the page, and the scale that they share."""

    def __init__(self, table: pd.DataFrame, reference: str, words: Words, negligible: float | None) -> None:
        column = next((name for name in _SCALES if name in table), None)
        if column is None or table.empty:
            raise InputError(f"A forest plot needs a table with rows and one of the columns {', '.join(_SCALES)}.")
        label, side, self.focal_sign = _SCALES[column]
        self.label, self.side = literal(label.format(w=words), 120), side.format(w=words)
        self.reference, self.words = reference, words
        n_items, n_groups = table["item"].nunique(), table["focal"].nunique()
        pieces = ceil(n_items / _MOST_ROWS)
        self.titled, self.rows, alone = n_groups > 1 or not side, ceil(n_items / pieces), pieces * n_groups == 1
        flags = table["flagged"].map({True: "flagged", False: "not flagged"})
        against = table.get("against", pd.Series(reference, table.index)).fillna(reference)
        # A caller may give the reference group a name of their own, which no row has.
        among_focal = (against != reference) & (against == reference).any()
        name = literal(words.in_plots(reference))
        self.footnote = (
            f"{_AMONG_FOCAL} Never seen by {name}: for these items, read the other groups that saw them in its place."
            if among_focal.any()
            else ""
        )
        self.table = table = table.assign(
            value=table[column],
            cutoff=table.get("cutoff", negligible or np.nan) if column in ("share", "points", "bias") else np.nan,
            label=[
                _label(item, words.texts.get(item), 48 if alone else 24) + (_AMONG_FOCAL if marked else "")
                for item, marked in zip(table["item"], among_focal, strict=True)
            ],
            look=table.get("verdict", flags).where(flags.notna() & table[column].notna()),
        )
        groups = [own for _, own in table.groupby("focal", sort=False)]
        panels = [own.iloc[start : start + self.rows] for own in groups for start in range(0, len(own), self.rows)]
        self.size = 9 if alone else 8
        self.margin = max(inches(label, self.size) for label in table["label"].unique()) + 0.15
        most = _MOST_ACROSS if self.margin < 1.1 else 2
        self.across = ceil(len(panels) / ceil(len(panels) / most))
        self.bands = [panels[start : start + self.across] for start in range(0, len(panels), self.across)]
        tested = table[table["look"].notna()]
        # One wild interval must not squeeze all the others, so it may run off the edge.
        ends = tested[["lower", "upper"]].abs().max(axis=1)
        widest = max(4 * ends.median(), 1.5 * tested["value"].abs().max())
        reach = [min(ends.max(), widest), 1.5 * table["cutoff"].max(), 0.01]
        self.limit = 1.06 * float(np.nanmax(reach))

    def figure(self, bands: list[list[pd.DataFrame]], remark: str = "") -> Figure:
        width = 8.0 if self.across == 1 and self.margin < 2 else 9.4
        height = self.rows * (0.3 if self.rows <= 10 else 0.2 if self.rows <= 30 else 0.16) + 0.1
        top = _TOP + 0.22 * self.titled
        pitch, each = top + height + _BOTTOM - 0.2, width / self.across
        if not np.all(self.table.get("converged", True)):
            remark = f"NOT CONVERGED: do not rely on this plot. {remark}"
        remarks = [each for each in (remark, self.footnote) if each]
        below = _LEGEND - 0.1 * (self.across == 1) + 0.2 * len(remarks) + 0.2 * (self.table["look"].nunique() > 4)
        figure = ShownFigure(figsize=(width, pitch * len(bands) + below))
        for down, band in enumerate(bands):
            for across, rows in enumerate(band):
                left = across * each + self.margin
                self._draw(panel(figure, left, down * pitch + top, each - self.margin - 0.2, height), rows)
        present = set(self.table["look"].dropna())
        looks = [name for name in dict.fromkeys([*_LOOKS, *sorted(present)]) if name in present]
        handles: list = [Line2D([], [], label=name.capitalize(), **_LOOKS.get(name, _QUIET)) for name in looks]
        handles += [Patch(color=PALE, label="Negligible in points")] if self.table["cutoff"].count() else []
        spacing: dict = {"borderaxespad": 0.2, "columnspacing": 1.2, "fontsize": 8.5}
        figure.legend(
            handles=handles,
            loc="lower center",
            ncols=min(len(handles) or 1, 5),
            title="\n".join(remarks) or None,
            **spacing,
        )
        return figure

    def _draw(self, ax: Axes, rows: pd.DataFrame) -> None:
        y, focal = np.arange(len(rows)), rows["focal"].iloc[0]
        ax.set(xlim=(-self.limit, self.limit), ylim=(self.rows - 0.4, -0.6), yticks=[])
        ax.spines["left"].set_visible(False)
        ax.xaxis.set_major_locator(MaxNLocator(8 if self.across == 1 else 4, steps=[1, 2, 5, 10], symmetric=True))
        ax.tick_params(labelsize=self.size)
        ax.set_xlabel(self.label if self.across == 1 else self.label.replace(", ", ",\n"), fontsize=self.size)
        if rows["cutoff"].count():
            edges, band = np.arange(len(rows) + 1) - 0.5, np.append(rows["cutoff"].fillna(0), 0)
            ax.fill_betweenx(edges, -band, band, step="post", color=PALE, lw=0, zorder=0)
        ax.hlines(y, -self.limit, self.limit, color=PALE, lw=0.5, zorder=0)
        ax.axvline(0, color=INK, lw=0.7)
        for name, own in rows.assign(y=y).groupby("look"):
            look = _LOOKS.get(str(name), _QUIET)
            ax.hlines(own["y"], own["lower"], own["upper"], color=look["color"], lw=1.7 if look is _LOUD else 1.1)
            ax.plot(own["value"], own["y"], ls="", label=name, **look)
        # Plain text is several times quicker than tick labels.
        for row, name, shown in zip(y.tolist(), rows["label"], rows["look"], strict=True):
            colour = "#9a3f00" if _LOOKS.get(shown) is _LOUD else INK
            ax.text(-1.03 * self.limit, row, name, ha="right", va="center", size=self.size, color=colour)
            if pd.isna(shown):
                ax.text(0.04 * self.limit, row, "no result", va="center", size=self.size, color=GREY, style="italic")
        longest = {1: 24, 2: 12, 3: 9}[self.across]
        sides = [f"{self.side} {literal(self.words.in_plots(name), longest)}" for name in (self.reference, focal)]
        left, right = (sides if self.side else [self.words.harder, self.words.easier])[:: self.focal_sign]
        above = {"xycoords": "axes fraction", "textcoords": "offset points", "size": self.size - (self.across > 2)}
        ax.annotate(f"← {left}", (0.5, 1), (-5, 5), ha="right", **above)  # type: ignore[arg-type]
        ax.annotate(f"{right} →", (0.5, 1), (5, 5), ha="left", **above)  # type: ignore[arg-type]
        if self.titled:
            ax.set_title(literal(self.words.in_plots(focal)), size=9, weight="bold", y=1, pad=20)


def _label(item: str, text: str | None, longest: int) -> str:
    room = longest - len(item)
    return literal(f"{text[:room]}{'…' * (len(text) > room)}  {item}", 99) if text and room > 8 else literal(item)
