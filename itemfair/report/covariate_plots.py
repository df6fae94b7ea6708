"""An item's score along a continuous covariate, among people of equal ability."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.report.page import Plot
from itemfair.report.style import COLOURS, INK, ShownFigure, literal, panel, styled, svg
from itemfair.report.view import View
from itemfair.results.curves import BAND_ANSWERS

_MOST_BANDS, _PEOPLE = 10, 40_000


def along_covariates(view: View, rows: pd.DataFrame, most: int) -> dict[tuple[str, str], Plot]:
    """A plot for each of the first rows of `View.by_terms` whose term is continuous."""
    cells, plots = view.spec.dif_by, {}
    assert cells is not None
    rows = rows[rows["term"].isin(np.array(cells.terms)[cells.continuous])].head(most)
    people = np.arange(0, len(cells.members), len(cells.members) // _PEOPLE + 1)
    residuals = _residuals(view, people, list(map(view.spec.data.items.index, rows["item"]))) if len(rows) else ()
    for row, residual in zip(rows.to_dict("records"), residuals, strict=True):
        values = cells.design.matrix[people, cells.terms.index(row["term"])]
        known, per_shift = ~np.isnan(residual), row["points"] / row["dif"] / row["span"]
        centre, order = values.mean(), np.argsort(values[known], kind="stable")
        bands = np.array_split(order, max(min(len(order) // BAND_ANSWERS, _MOST_BANDS), 1))
        x, left = (np.array([each[known][band].mean() for band in bands]) for each in (values, residual))
        # The line stops at the outer bands, since the extremes are single people's values.
        ends = np.array([x[0], centre, x[-1]])
        lower, line, upper = (per_shift * row[name] * (ends - centre) for name in ("lower", "dif", "upper"))
        with styled():
            figure = ShownFigure(figsize=(4.2, 2.6))
            ax = panel(figure, 0.85, 0.1, 3.25, 2.0)
            ax.axhline(0, color=INK, lw=0.7)
            ax.fill_between(ends, lower, upper, color=COLOURS[1], alpha=0.13, lw=0)
            ax.plot(ends, line, color=COLOURS[1])
            ax.plot(x, per_shift * row["dif"] * (x - centre) + left, "o", color=COLOURS[0], ms=4)
            ax.set(xlabel=literal(row["term"]), ylabel="Gap in points")
            text = f"The score on {row['item']} against {row['term']}, at equal {view.words.trait}."
            plots[row["item"], row["term"]] = Plot(svg(figure), text)
    return plots


def _residuals(view: View, people: NDArray, items: list[int]) -> NDArray:
    """(item, person): points above what the model expects, and NaN for no answer."""
    spec, parameters, grid = view.spec, view.posterior.mean_parameters, view.posterior.grid
    weights, rows = spec.likelihood.select(people).posterior(parameters, grid), spec.rows[people]
    chances = spec.items.probabilities(parameters, grid.nodes)[:, items]
    curves = np.einsum("rikn,k->rin", chances, np.arange(chances.shape[2]))
    expected = np.array([(curves[rows, j] * weights).sum(axis=1) for j in range(len(items))])
    scores, steps = spec.data.scores[people][:, items].T, [np.diff(spec.data.categories[j])[:1] for j in items]
    return np.where(scores >= 0, (scores - expected) * steps, np.nan)
