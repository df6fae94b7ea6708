"""Simulated tests that depart from the plain model as real ones do. They share no code with the package."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtr, softmax

import itemfair as fair

NODES = np.linspace(-6, 6, 121)


@dataclass(frozen=True)
class Test:
    """Probit items. The first `biased` items get the DIF, and the last ones the passages."""

    people: int = 5000
    items: int = 20
    groups: int = 2
    categories: int = 2
    impact: float = -0.5  # of the last group; the others are spaced evenly
    focal_sd: float = 1.0
    biased: int = 0
    shift: float = 0.0
    slope_ratio: float = 1.0
    squeeze: float = 1.0  # the factor on the distances between thresholds
    ordinary_sd: float = 0.0  # of every other item's own shift
    easiness: float = 0.0  # of the average item
    random: tuple[float, float, float] = (0.0, 0.0, 0.25)  # the share in the reference group, in the others, and luck
    guessing: tuple[int, float] = (0, 0.0)  # how many items, from the last, have a floor, and that floor
    passages: tuple[tuple[int, float], ...] = ()  # each one's length and SD
    reversed: int = 0  # how many items, from the last, are scored the other way
    covariates: dict = field(default_factory=dict)  # for "learner" and "age", the shift on four more items each


def simulate(test, rng):
    """The answers; each focal group's impact; and for each focal group and item, its size in negligible sizes."""
    n, n_items, steps = test.people, test.items, test.categories - 1
    biased = np.arange(n_items) < test.biased
    slope = np.tile(rng.uniform(0.6, 1.4, n_items), (test.groups, 1))
    level = np.tile(rng.normal(test.easiness, 0.6, n_items), (test.groups, 1))
    if test.slope_ratio != 1:
        slope[:, biased], level[:, biased] = rng.uniform(1.1, 1.4, test.biased), -slope[0, biased] * test.impact / 2
    apart = np.tile(np.linspace(1, -1, steps) * 0.45 * (steps - 1), (test.groups, n_items, 1))
    # With many groups, only the last has the DIF.
    slope[-1, biased] *= test.slope_ratio
    apart[-1, biased] *= test.squeeze
    level[-1, biased] -= test.shift
    level[1:, ~biased] -= rng.normal(0, test.ordinary_sd, (test.groups - 1, (~biased).sum()))
    intercept = level[..., None] + apart
    means, sds = np.linspace(0, test.impact, test.groups), np.r_[1, np.full(test.groups - 1, test.focal_sd)]

    group = rng.integers(test.groups, size=n)
    people = {
        "learner": 1 * (rng.random(n) < np.where(group > 0, 0.55, 0.15)),
        "age": rng.normal(40 + 6 * (group > 0), 12),
    }
    ability, harder = rng.normal(means[group], sds[group]), np.zeros((n, n_items))
    for k, (name, shift) in enumerate(test.covariates.items()):
        values = (people[name] - people[name].mean()) / (1 if name == "learner" else 24)
        ability -= 0.3 * values
        harder[:, test.biased + 4 * k : test.biased + 4 * k + 4] = shift * values[:, None]
    ability, end = np.tile(ability[:, None], n_items), n_items
    for length, sd in test.passages:
        ability[:, end - length : end] += rng.normal(0, sd, (n, 1))
        end -= length
    latent = slope[group] * ability - harder + rng.normal(size=(n, n_items))
    scores = (latent[..., None] + intercept[group] > 0).sum(axis=-1)
    scores[rng.random((n, n_items)) < test.guessing[1] * (np.arange(n_items) >= n_items - test.guessing[0])] = 1
    idle = rng.random(n) < np.where(group > 0, test.random[1], test.random[0])
    luck = rng.random((idle.sum(), n_items))
    scores[idle] = luck < test.random[2] if steps == 1 else luck * test.categories

    scores[:, n_items - test.reversed :] = steps - scores[:, n_items - test.reversed :]

    frame = pd.DataFrame(scores).add_prefix("q").assign(group=group, **people)
    negligible = np.full(n_items, 0.05) if steps == 1 else 0.17 * scores.std(axis=0)
    sizes = _sizes(slope, intercept, means, sds, negligible)
    return fair.Responses.from_wide(frame, items="q*", score_range=(0, steps)), means[1:], sizes


def _sizes(slope, intercept, means, sds, negligible):
    """The larger of the true gap in points and on the latent scale, each over its negligible size."""
    lines = slope[..., None, None] * NODES + intercept[..., None]
    chance, density = ndtr(lines), softmax(-(((NODES - means[:, None]) / sds[:, None]) ** 2) / 2, axis=1)
    points = np.einsum("gika,ga->gi", np.abs(chance[1:] - chance[0]), density[1:])
    doubt = chance * (1 - chance)
    weights = (doubt[1:] + doubt[0]) * (density[1:] + density[0])[:, None, None]
    latent = (np.abs(lines[1:] - lines[0]) * weights).sum(axis=(2, 3)) / weights.sum(axis=(2, 3))
    return np.maximum(points / negligible, latent / 0.25)
