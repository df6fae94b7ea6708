"""Each person's score function: the posterior mean of the derivatives of their answers' log probabilities."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from itemfair.likelihood.items import Items, Parameters, floats, or_zero
from itemfair.likelihood.quadrature import Grid, factor_rule

if TYPE_CHECKING:
    from itemfair.likelihood.marginal import Likelihood

_NUDGE, _VALUES_AT_ONCE = 1e-5, 1_000_000


def person_gradients(people: Likelihood, parameters: Parameters, grid: Grid, posterior: NDArray) -> NDArray:
    """(person, item, parameter), from each person's posterior weight on each node as an able responder."""
    items, n_items = people.items, len(people.items.families)
    testlets = np.full(n_items, -1) if people.testlets is None else people.testlets
    loading = floats(or_zero(parameters.testlet_slope), (people.n_groups, n_items))
    floor = floats(or_zero(parameters.floor), (n_items,))
    out = np.zeros((len(people.scores), n_items, items.n_steps + 1 + (people.testlets is not None)))
    for group in np.unique(people.groups):
        curves = Parameters(parameters.slope[group], parameters.intercept[group], floor, testlet_slope=loading[group])
        members, u, weights = np.flatnonzero(people.groups == group), *factor_rule(max(grid.testlet_nodes))
        alone = _tables(items, curves, grid.nodes, np.zeros(grid.n_nodes))
        crossed = grid.nodes.repeat(len(u)), np.tile(u, grid.n_nodes)
        together = alone if people.testlets is None else _tables(items, curves, *crossed)
        for name in np.unique(testlets):
            own = np.flatnonzero(testlets == name)
            log_chance, table = (each[own] for each in (together if name >= 0 else alone))
            table = table[:, :, : out.shape[2]].reshape(-1, table.shape[-1])
            batch = max(_VALUES_AT_ONCE // max(table.shape), 1)
            for some in np.split(members, range(batch, len(members), batch)):
                answers, joint = people.scores[some][:, own].clip(-1) % (items.n_steps + 2), posterior[some]
                if name >= 0:
                    log_joint = sum(log_chance[item, answers[:, item]] for item in range(len(own)))
                    factor = softmax(np.reshape(log_joint, (*joint.shape, -1)) + np.log(weights), axis=-1)
                    joint = (joint[..., None] * factor).reshape(len(some), -1)
                rows = np.arange(answers.size).reshape(answers.shape) * (items.n_steps + 2) + answers
                out[some[:, None], own] = (joint @ table.T).reshape(-1, out.shape[2])[rows]
    return out


def _tables(items: Items, curves: Parameters, z: NDArray, u: NDArray) -> tuple[NDArray, NDArray]:
    """Log probabilities (item, category, node) and their derivatives (item, category, parameter, node).

    A last category of zeros stands for a missing answer.
    """
    nudges = _NUDGE * np.concatenate([np.zeros((1, items.n_steps)), np.eye(items.n_steps), -np.eye(items.n_steps)])
    intercept = curves.intercept + nudges[:, None]
    nudged = replace(curves, slope=np.broadcast_to(curves.slope, intercept.shape[:-1]), intercept=intercept)
    chance = items.given_testlets(nudged, z, np.broadcast_to(u, (len(curves.slope), len(u))))
    logs = np.pad(np.log(np.maximum(chance, 1e-300)), [(0, 0), (0, 0), (0, 1), (0, 0)])
    by_step = np.subtract(*np.split(logs[1:], 2)) / (2 * _NUDGE)
    by_trend = by_step.sum(axis=0, keepdims=True)
    return logs[0], np.concatenate([by_trend * z, by_step, by_trend * u]).transpose(1, 2, 0, 3)
