"""Simulated adaptive tests, item by item and in two stages. They share no code with the package.

`python -m benchmarks.adaptive_tests` gives the error rates of the observed-score tests on them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr, softmax

import itemfair as fair
from benchmarks.second_opinion import TESTS

NODES = np.linspace(-6, 6, 121)
REPLICATIONS = 20


@dataclass(frozen=True)
class AdaptiveTest:
    """A bank of binary probit items, chosen by the reference group's true curves. The first `biased` get the DIF."""

    people: int = 3000
    bank: int = 60
    length: int = 15  # the items that each person gets, unless there are modules
    choice: int = 5  # each item is drawn from this many of the most informative. 1 leaves many items rarely used.
    modules: int = 0  # if any: a routing test and this many modules, easy to hard, share the bank equally
    module_gap: float = 1.0  # between neighbouring modules' mean difficulties
    impact: float = -0.5
    focal_sd: float = 1.0
    biased: int = 0
    shift: float = 0.0
    guessing: float = 0.0


def simulate(test, rng):
    """The answers; the focal group's impact; and (focal, item) each item's DIF in negligible sizes."""
    slope = rng.uniform(0.6, 1.4, test.bank)
    module = np.arange(test.bank) % (test.modules + 1)  # 0 is the routing test
    if test.modules:
        centres = np.r_[0, test.module_gap * (np.arange(test.modules) - (test.modules - 1) / 2)]
        difficulty = rng.normal(centres[module], 0.5)
    else:
        difficulty = rng.normal(0, 1.2, test.bank)
    level = -slope * difficulty
    harder = np.where(np.arange(test.bank) < test.biased, test.shift, 0.0)

    group = rng.integers(2, size=test.people)
    ability = rng.normal(np.array([0, test.impact])[group], np.array([1, test.focal_sd])[group])
    chance = ndtr(np.outer(ability, slope) + level - np.outer(group, harder))
    right = rng.random(chance.shape) < test.guessing + (1 - test.guessing) * chance
    given = _routed(right, module) if test.modules else _chosen(right, slope, level, test, rng)

    frame = pd.DataFrame(np.where(given, right, np.nan)).add_prefix("q").assign(group=group)
    data = fair.Responses.from_wide(frame, items="q*", score_range=(0, 1))
    return data, np.array([test.impact]), _sizes(slope, level, harder, test)[None]


def _routed(right, module):
    """Who gets each item when the total on the routing test sends about equal shares to the modules."""
    total, n_modules = right[:, module == 0].sum(axis=1), module.max()
    sent = 1 + np.searchsorted(np.quantile(total, np.arange(1, n_modules) / n_modules), total)
    return (module == 0) | (module == sent[:, None])


def _chosen(right, slope, level, test, rng):
    """Who gets each item when the next one is among the most informative at the posterior mean so far."""
    lines = np.outer(slope, NODES) + level[:, None]
    log_right, log_wrong = log_ndtr(lines), log_ndtr(-lines)
    log_information = (2 * np.log(slope)[:, None] - lines**2 - log_right - log_wrong).T
    people, given = np.arange(len(right)), np.zeros(right.shape, dtype=bool)
    log_posterior = np.tile(-(NODES**2) / 2, (len(right), 1))
    for _ in range(test.length):
        node = np.searchsorted(NODES, softmax(log_posterior, axis=1) @ NODES)
        ranked = np.argsort(np.where(given, np.inf, -log_information[node]), axis=1)
        item = ranked[people, rng.integers(test.choice, size=len(people))]
        given[people, item] = True
        log_posterior += np.where(right[people, item][:, None], log_right[item], log_wrong[item])
    return given


def _sizes(slope, level, harder, test):
    """The larger of the true gap in points, in the whole focal group, and the shift, each over its negligible size."""
    lines = np.outer(slope, NODES) + level[:, None]
    density = softmax(-(((NODES - test.impact) / test.focal_sd) ** 2) / 2)
    points = (1 - test.guessing) * np.abs(ndtr(lines) - ndtr(lines - harder[:, None])) @ density
    return np.maximum(points / 0.05, np.abs(harder) / 0.25)


CASES = {
    "No DIF": AdaptiveTest(impact=-1),
    "No DIF, 12,000 people": AdaptiveTest(impact=-1, people=12_000),
    "No DIF, 8 items each": AdaptiveTest(impact=-1, length=8),
    "No DIF, always the most informative item": AdaptiveTest(impact=-1, choice=1),
    "No DIF, 30 of 200 items": AdaptiveTest(impact=-1, bank=200, length=30),
    "No DIF, guessing 0.2": AdaptiveTest(impact=-1, guessing=0.2),
    "No DIF, two stages of 15 items": AdaptiveTest(impact=-1, modules=3),
    "No DIF, two stages of 5 items": AdaptiveTest(impact=-1, modules=2, bank=15),
    "10 items shifted 0.5": AdaptiveTest(impact=-1, biased=10, shift=0.5),
    "10 items shifted 0.5, two stages of 15 items": AdaptiveTest(impact=-1, modules=3, biased=10, shift=0.5),
}


def errors():
    print("Per cent of fair items with p < 0.05 / of fair items flagged / of biased items flagged")
    print(f"| Case | {' | '.join(TESTS)} |\n{'|---' * (1 + len(TESTS))}|")
    for case, test in CASES.items():
        samples = [simulate(test, np.random.default_rng(seed)) for seed in range(REPLICATIONS)]
        cells = []
        for method in TESTS.values():
            tables = [
                method(data, group="group", reference=0).assign(biased=sizes[0] > 0) for data, _, sizes in samples
            ]
            table = pd.concat(tables).dropna(subset="p")
            unbiased, biased = table[~table["biased"]], table[table["biased"]]
            shares = [unbiased["p"] < 0.05, unbiased["flagged"], biased["flagged"]]
            cells.append(" / ".join(f"{100 * each.mean():.1f}" for each in shares if len(each)))
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    errors()
