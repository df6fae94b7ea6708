"""Plots against ability: each item's curves by group, and the whole test's gap."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from itemfair.data.names import choose, listing
from itemfair.errors import InputError
from itemfair.findings import REVIEW
from itemfair.report.page import Plot
from itemfair.report.style import COLOURS, GREY, INK, ShownFigure, inches, literal, panel, styled, svg
from itemfair.report.view import View
from itemfair.report.vocabulary import Words
from itemfair.results.curves import Curves
from itemfair.results.verdicts import WHOLE_SET
from itemfair.results.whole_test import CLEANED, WHOLE

_MARKERS, _DASHES = "os^DvP", ("-", "--", "-.", ":")
_MOST_BANDS = 3  # more shaded intervals than this hide each other
_MOST_PANELS = 150
_UNFLAGGED_PANELS = 6


def plot_items(view: View, items: str | Sequence[str] | None) -> Figure:
    """Curves by group over observed scores: by default of the items for review, or else of the largest shifts."""
    if view.empty:
        raise InputError("There is nothing to plot: a group of so few people could be recognised.")
    grouped, analysed, titles = view.grouped, view.spec.data.items, {}
    chosen = list(analysed[:_UNFLAGGED_PANELS]) if items is None else choose(items, grouped.all_items, "item")
    if view.settings.dif:
        table = view.effects.sort_values("dif", key=abs, ascending=False)
        flagged = list(table.loc[table["verdict"] == REVIEW, "item"].unique())
        in_sets = table.loc[table["verdict"] == WHOLE_SET, "item"]
        titles = dict.fromkeys(in_sets, " (whole set)") | dict.fromkeys(flagged, " (review)")
        if items is None:
            chosen = flagged[:_MOST_PANELS] or list(table.dropna(subset="dif")["item"].unique()[:_UNFLAGGED_PANELS])
    if left_out := [item for item in chosen if item not in analysed]:
        raise InputError(f"{listing(left_out)} was left out of the model, so it has no curve. fit.items() says why.")
    if not 0 < len(chosen) <= _MOST_PANELS:
        raise InputError(f"One figure holds 1 to {_MOST_PANELS} items, not {len(chosen)}. Name some with items=.")
    answers = view.small.answers
    groups = {
        item: [g for g in grouped.labels if answers.loc[g, item] and view.small.shows(g, item=item)] for item in chosen
    }
    if view.many and view.settings.dif:
        pressing = view.pressing.dropna(subset="points").groupby("item")["focal"]
        groups = {item: [*view.baseline_groups(item), *pressing.get_group(item)[:_MOST_BANDS]] for item in chosen}
    warning = "" if view.convergence.ok else "NOT CONVERGED: do not rely on this plot"
    return ItemPlots(view, groups).figure(titles, warning)


class ItemPlots:
    """Model curves over observed mean scores. `groups` maps each item to the groups drawn."""

    def __init__(self, view: View, groups: Mapping[str, Sequence[str]]) -> None:
        self.spec, self.words, curves = view.spec, view.words, Curves(view.posterior, view.anchor)
        items, labels = view.spec.data.items, view.grouped.labels
        self.groups = {items.index(item): sorted(set(map(labels.index, own))) for item, own in groups.items()}
        self.abilities, self.scores = curves.modelled(list(self.groups), view.ci_prob)
        self.points = dict(list(curves.observed(list(self.groups)).groupby(["item", "group"])))

    def figure(self, titles: Mapping[str, str], warning: str) -> Figure:
        """All the items, three across."""
        across, drawn = min(len(self.groups), 3), sorted({g for own in self.groups.values() for g in own})
        down, width = ceil(len(self.groups) / across), max(3.2 * across, 4.6)
        with styled():
            handles, columns = self._key(drawn, width)
            top = 0.2 * (ceil(len(drawn) / columns) + bool(warning)) + 0.15
            figure = ShownFigure(figsize=(width, top + 2.6 * down))
            figure.legend(handles=handles, ncols=columns, loc="upper center", borderaxespad=0.1, title=warning or None)
            for place, item in enumerate(self.groups):
                left, each = place % across * width / across, width / across
                ax = panel(figure, left + 0.65, top + place // across * 2.6 + 0.3, each - 0.8, 1.8)
                name = self.spec.data.items[item]
                ax.set_title(
                    literal(self.words.item(name), 34 - len(titles.get(name, ""))) + titles.get(name, ""),
                    size=9,
                    loc="left",
                    y=1,
                )
                self._draw(ax, item, literal(self.words.axis))
        return figure

    def plots(self) -> dict[str, Plot]:
        """An image per item. Making axes costs more than drawing in them, so one pair serves all."""
        plots = {}
        with styled():
            figure = ShownFigure(figsize=(4.2, 2.75))
            ax = figure.add_subplot()
            for item, groups in self.groups.items():
                for artist in (*ax.lines, *ax.collections, *figure.legends):
                    artist.remove()
                handles, columns = self._key(groups, 4.2)
                height = 2.55 + 0.2 * ceil(len(groups) / columns)
                figure.set_size_inches(4.2, height)
                ax.set_position((0.14, 0.48 / height, 0.84, 1.95 / height))
                figure.legend(handles=handles, ncols=columns, loc="upper right", borderaxespad=0)
                self._draw(ax, item, _axis(self.words, self.spec.grouped.pooled))
                name = self.spec.data.items[item]
                plots[name] = Plot(svg(figure), f"Scores on {name} against {self.words.trait}, by group.")
        return plots

    def _key(self, groups: Sequence[int], width: float) -> tuple[list[Line2D], int]:
        labels = [literal(self.words.in_plots(self.spec.grouped.labels[g])) for g in groups]
        # A legend skips a label that starts with an underscore.
        handles = [Line2D([], [], label=f" {label}", **_look(g)) for g, label in zip(groups, labels, strict=True)]
        return handles, max(int(width / (max(inches(label, 9) for label in labels) + 0.65)), 1)

    def _draw(self, ax: Axes, item: int, label: str) -> None:
        scale = self.spec.data.categories[item]
        step = scale[1] - scale[0]
        for g in self.groups[item]:
            lower, mean, upper = self.scores[:, g, list(self.groups).index(item)] * step + scale[0]
            if len(self.groups[item]) <= _MOST_BANDS:
                ax.fill_between(self.abilities, lower, upper, color=_look(g)["color"], alpha=0.13, lw=0)
            ax.plot(self.abilities, mean, **_look(g, marker=""))
            if (points := self.points.get((item, g))) is not None:
                ax.plot(points["ability"], points["score"] * step + scale[0], **_look(g, ls=""))
        pad = 0.04 * (scale[-1] - scale[0])
        ax.set(xlim=self.abilities[[0, -1]], ylim=(scale[0] - pad, scale[-1] + pad), xlabel=label)
        ax.set_ylabel(f"Chance of scoring {scale[1]}" if scale == (0, 1) else "Expected score")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.set_yticks([scale[0], scale[0] + step / 2, scale[1]] if len(scale) == 2 else scale[:: len(scale) // 7 + 1])


def _look(group: int, **changes: str) -> dict[str, Any]:
    colour, marker, dashes = (options[group % len(options)] for options in (COLOURS, _MARKERS, _DASHES))
    return {"color": colour, "marker": marker, "ls": dashes, "lw": 1.5, "ms": 4.5, "mec": "white", "mew": 0.5} | changes


def _axis(words: Words, pooled: bool = False) -> str:
    return f"{literal(words.axis, 20)} (0 is the {'pool' if pooled else 'reference group'}'s average)"


def whole_test_plots(view: View, span: tuple[float, float]) -> list[Plot]:
    """The gap in total score along the abilities in `span`, with up to three focal groups in an image."""
    test, focal, words = view.whole_test, view.focal, view.words
    curve = test.curve[test.curve["focal"].isin(focal) & test.curve["ability"].between(*span)]
    limit = 1.1 * max(curve[["lower", "upper"]].abs().max().max(), 0.1)
    across, plots = ceil(len(focal) / ceil(len(focal) / 3)), []
    width = 6.4 if across == 1 else 9.4
    looks = (
        {WHOLE: (COLOURS[1], "-"), CLEANED: (COLOURS[0], "--")} if view.shows_dropped else {WHOLE: (COLOURS[1], "-")}
    )
    with styled():
        for start in range(0, len(focal), across):
            figure = ShownFigure(figsize=(width, 3.1))
            for place, name in enumerate(focal[start : start + across]):
                ax = panel(figure, place * width / across + 0.7, 0.3, width / across - 0.85, 2.0)
                for which, (colour, dashes) in looks.items():
                    rows = curve[(curve["focal"] == name) & (curve["test"] == which)]
                    if which == WHOLE:
                        ax.fill_between(rows["ability"], rows["lower"], rows["upper"], color=colour, alpha=0.13, lw=0)
                    else:
                        ax.plot(rows["ability"], rows[["lower", "upper"]].to_numpy(), dashes, color=colour, lw=0.5)
                    ax.plot(rows["ability"], rows["gap"], dashes, color=colour, label=which.capitalize())
                if test.at_cut is not None and test.at_cut["ability"].notna().all():
                    ax.axvline(test.at_cut["ability"].iloc[0], color=GREY, ls=":", label="Cut score")
                ax.axhline(0, color=INK, lw=0.7)
                ax.set(ylim=(-limit, limit), xlabel=_axis(words) if across < 3 else literal(words.axis), xmargin=0)
                ax.set_ylabel("Gap in total score (points)")
                ax.set_title(
                    f"Above zero: {words.favours} {literal(words.in_plots(name), 20)}", size=9, loc="left", y=1
                )
            figure.legend(*ax.get_legend_handles_labels(), loc="lower center", ncols=3, borderaxespad=0.1)
            plots.append(Plot(svg(figure), f"The gap in total score against {words.trait}, with its interval."))
    return plots
