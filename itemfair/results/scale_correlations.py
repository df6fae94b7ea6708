"""The correlations between the traits of scales that were fitted one by one.

Each scale's model is held at its posterior mean, and two traits are joined by a normal copula, whose correlation is
found by maximum likelihood. It belongs to the traits themselves, so errors of measurement do not weaken it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import ndtri, softmax, stdtrit

from itemfair.likelihood import Grid
from itemfair.likelihood.shapes import log_height
from itemfair.results.posterior import Posterior

_MOST_PEOPLE, _LEAST_PEOPLE = 20_000, 30
_NODES = np.linspace(-4.5, 4.5, 61)
_MOST_Z = 2.3  # Fisher's z of 0.98, past which the nodes are too far apart
_STEP = 0.02


def correlation_table(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    """A row per pair of scales: scale, other, people, correlation, and its Fisher z's error and degrees of freedom."""
    rows = []
    for (name, one), (other_name, other) in combinations(posteriors.items(), 2):
        position = other.spec.data.persons.get_indexer(one.spec.data.persons)
        shared = np.flatnonzero(position >= 0)
        if len(shared) > _MOST_PEOPLE:
            shared = np.sort(np.random.default_rng(0).choice(shared, _MOST_PEOPLE, replace=False))
        figures = (np.nan,) * 3
        if len(shared) >= _LEAST_PEOPLE:
            figures = _correlation(one, shared, _Traits.of(one, shared), _Traits.of(other, position[shared]))
        rows.append((name, other_name, len(shared), *figures))
    return pd.DataFrame(rows, columns=["scale", "other", "people", "correlation", "error", "freedom"])


def with_intervals(table: pd.DataFrame, ci_prob: float) -> pd.DataFrame:
    z, margin = np.arctanh(table["correlation"]), stdtrit(table["freedom"], (1 + ci_prob) / 2) * table["error"]
    note = np.select(
        [z.isna(), z.abs() > _MOST_Z - _STEP],
        [f"not estimable: fewer than {_LEAST_PEOPLE} people answered both", "at the limit: these may be one trait"],
        "",
    )
    return table.drop(columns=["error", "freedom"]).assign(
        lower=np.tanh(z - margin), upper=np.tanh(z + margin), note=note
    )


@dataclass(frozen=True, eq=False)
class _Traits:
    """Posteriors (person, node) for the trait less its expected value, and each group's nodes as normal scores."""

    posterior: NDArray
    normal_scores: NDArray
    groups: NDArray

    @classmethod
    def of(cls, fitted: Posterior, people: NDArray) -> _Traits:
        parameters, likelihood = fitted.mean_parameters, fitted.spec.likelihood.select(people)
        offset = parameters.offset[likelihood.cells] if likelihood.n_cells else np.zeros(len(people))
        grid = Grid(128, float(np.abs(offset).max()), 0.0, fitted.grid.testlet_nodes)
        place = (_NODES + offset[:, None] - grid.nodes[0]) / (grid.nodes[1] - grid.nodes[0])
        whole, below = likelihood.posterior(parameters, grid), place.astype(int)
        left, right = (np.take_along_axis(whole, below + step, axis=1) for step in (0, 1))
        prior = np.array([softmax(log_height(_NODES, shape)) for shape in likelihood.shapes])
        scores = ndtri((prior.cumsum(axis=1) - prior / 2).clip(1e-7, 1 - 1e-7))
        return cls(left + (right - left) * (place - below), scores, likelihood.groups)


def _correlation(fitted: Posterior, people: NDArray, one: _Traits, other: _Traits) -> tuple[float, float, float]:
    design = fitted.spec.data.design and fitted.spec.data.design.select(people)
    weights = design.weights if design else np.ones(len(people))
    blocks = [
        (
            rows,
            one.posterior[rows],
            other.posterior[rows],
            one.normal_scores[g],
            other.normal_scores[other.groups[rows[0]]],
        )
        for g in np.unique(one.groups)
        for rows in [np.flatnonzero(one.groups == g)]
    ]

    def log_likelihoods(z: float) -> NDArray:
        r, values = np.tanh(z), np.empty(len(people))
        for rows, first, second, u, v in blocks:
            exponent = (2 * r * np.outer(u, v) - r**2 * np.add.outer(u**2, v**2)) / (2 * (1 - r**2))
            values[rows] = np.log(((first @ np.exp(exponent)) * second).sum(axis=1) + 1e-300) - np.log1p(-(r**2)) / 2
        return values

    found = minimize_scalar(
        lambda z: -weights @ log_likelihoods(z), bounds=(-_MOST_Z, _MOST_Z), options={"xatol": 1e-3}
    )
    below, at, above = (log_likelihoods(found.x + step) for step in (-_STEP, 0, _STEP))
    influence = (above - below) * _STEP / 2 / max(weights @ (2 * at - below - above), 1e-12)
    influence -= weights @ influence / len(people)
    variance = design.variance(influence) if design else influence @ influence
    return float(np.tanh(found.x)), float(np.sqrt(variance)), design.degrees_of_freedom if design else len(people) - 3
