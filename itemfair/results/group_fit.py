"""RMSD and MD: how far each group's answers lie from the item curves that all groups would share."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.errors import InputError
from itemfair.likelihood import Grid, Likelihood, Parameters
from itemfair.results.anchors import Anchor
from itemfair.results.curves import Curves
from itemfair.results.item_tests import spread_over
from itemfair.results.posterior import Posterior

_CELLS_AT_ONCE = 8_000_000


def group_fit_table(posterior: Posterior, anchor: Anchor | None) -> pd.DataFrame:
    """See `DIFFit.group_fit`."""
    spec, draws = posterior.spec, posterior.spaced(200)
    if not spec.grouped.focal or spec.dif_by:
        raise InputError("RMSD compares groups with one set of item curves. Fit a model with group= and no dif_by=.")
    common = {name: each.mean(axis=0)[0] for name, each in Curves(posterior, anchor).lines(draws).items()}
    mean, sd = (each.mean(axis=0)[:, None] for each in posterior.row_distribution(draws, anchor))
    own = posterior.mean_parameters
    shared = {"slope": common["slope"] * sd, "intercept": common["intercept"] + (common["slope"] * mean)[..., None]}
    if own.testlet_slope.size:
        shared["testlet_slope"] = np.broadcast_to(common["testlet_slope"], own.testlet_slope.shape)
    rmsd, md = deviations(spec.likelihood, replace(own, **shared), posterior.grid)
    table = pd.MultiIndex.from_product([spec.grouped.focal, spec.grouped.all_items], names=["focal", "item"])
    figures = {"rmsd": rmsd, "md": md}
    rows = {name: spread_over(each[1:], spec.data.items, spec.grouped.all_items) for name, each in figures.items()}
    return table.to_frame(index=False)[["item", "focal"]].assign(**rows)


def deviations(likelihood: Likelihood, parameters: Parameters, grid: Grid) -> tuple[NDArray, NDArray]:
    """RMSD and MD, each (group, item), and NaN where a group gave no answer.

    The observed curve spreads each person's answer over the grid by their posterior. Its distance from the model's is
    averaged over the group's abilities: squared and over the categories for RMSD, and as a share of the range for MD.
    """
    chances, sizes = likelihood.items.probabilities(parameters, grid.nodes), likelihood.items.n_categories
    counts, density = np.zeros_like(chances), np.zeros((len(chances), len(grid.nodes)))
    for _, batch in likelihood.batches(_CELLS_AT_ONCE // len(sizes)):
        weights = batch.posterior(parameters, grid) * (1 if batch.weights is None else batch.weights[:, None])
        for group in np.unique(batch.groups):
            scores, own = batch.scores[batch.groups == group].T, weights[batch.groups == group]
            density[group] += own.sum(axis=0)
            for score in range(counts.shape[2]):
                counts[group, :, score] += (scores == score) @ own
    answers = counts.sum(axis=2, keepdims=True)
    gaps = np.divide(counts, answers, out=chances.copy(), where=answers > 0) - chances
    shares = density / np.maximum(density.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    rmsd = np.sqrt(np.einsum("gikn,gn->gi", gaps**2, shares) / sizes)
    md = np.einsum("gikn,k,gn->gi", gaps, np.arange(gaps.shape[2]), shares) / (sizes - 1)
    seen = answers.any(axis=(2, 3))
    return np.where(seen, rmsd, np.nan), np.where(seen, md, np.nan)
