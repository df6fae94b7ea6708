"""Error rates of the default verdicts on tests with crossing curves, passages, random responders and more.

python -m benchmarks.verdict_study [CONDITION ...] [--data-sets N] [--out FILE] [--workers N | --scheduler ADDRESS]
"""

from dataclasses import dataclass, field, replace

import numpy as np

import itemfair as fair
from benchmarks import adaptive_tests, hard_tests
from benchmarks.adaptive_tests import AdaptiveTest
from benchmarks.hard_tests import Test
from benchmarks.studies import run_study, short_fit

CLEARED = ("shown to be fair", "flagged but negligible")
REVIEWED = ("review", "review the whole set")
FAIR, LARGE = 0.5, 1.5  # in negligible sizes


@dataclass(frozen=True)
class Condition:
    name: str
    test: Test | AdaptiveTest
    model: dict = field(default_factory=dict)
    data_sets: int = 60


def _passages(name, impact, *passages, data_sets=30):
    test, end, declared = Test(3000, 24, impact=impact, passages=passages), 24, {}
    for length, _ in passages:
        declared[f"P{end}"], end = [f"q{j}" for j in range(end - length, end)], end - length
    yield Condition(f"passages: {name}, declared", test, {"testlets": declared}, data_sets)
    yield Condition(f"passages: {name}, found", test, {}, data_sets)


SHIFTED = Test(biased=3, shift=0.6)
CONDITIONS = [
    Condition("crossing: slopes times 0.4", Test(biased=3, slope_ratio=0.4, focal_sd=1.2)),
    Condition("crossing: N 1,000", Test(1000, biased=4, slope_ratio=0.3)),
    Condition("crossing: keyed wrongly in one group", Test(biased=2, slope_ratio=-1, impact=-0.8)),
    Condition("thresholds: squeezed by half", Test(items=10, categories=5, biased=2, squeeze=0.5)),
    Condition("thresholds: N 1,000, 1.8 times as wide", Test(1000, 10, categories=4, biased=3, squeeze=1.8)),
    Condition("all small: SD 0.15", replace(SHIFTED, ordinary_sd=0.15, shift=0.7), data_sets=100),
    Condition("all small: SD 0.08, N 2,000", replace(SHIFTED, people=2000, ordinary_sd=0.08), data_sets=300),
    Condition("all small: SD 0.08, N 20,000", replace(SHIFTED, people=20_000, ordinary_sd=0.08)),
    Condition("rare endorsement: binary", replace(SHIFTED, easiness=-2.0, impact=0.3, shift=0.7)),
    Condition("rare endorsement: ratings", replace(SHIFTED, items=12, categories=4, easiness=-2.5, impact=0.3)),
    Condition("random responders: 3% and 12%", replace(SHIFTED, easiness=0.4, random=(0.03, 0.12, 0.2))),
    Condition("random responders: 10% and 0, true or false", replace(SHIFTED, random=(0.1, 0.0, 0.5))),
    Condition("guessing on 6 items of 20, impact -1", replace(SHIFTED, impact=-1.0, guessing=(6, 0.3)), data_sets=40),
    Condition("12 groups: no DIF", Test(6000, 15, groups=12), data_sets=40),
    Condition("12 groups: one has DIF", Test(5000, 15, groups=12, biased=2, shift=0.9), data_sets=40),
    Condition("passages: none, impact -1", Test(3000, 24, impact=-1.0), data_sets=100),
    *_passages("two of 5, SD 1.5, impact -1", -1.0, (5, 1.5), (5, 1.5)),
    *_passages("12 and 2, SD 1, impact -1", -1.0, (12, 1.0), (2, 1.0)),
    *_passages(
        "all in 6, SD 0.5 to 1.5, impact -0.5", -0.5, *((4, sd) for sd in (0.5, 0.7, 0.9, 1.1, 1.3, 1.5)), data_sets=150
    ),
    *_passages("8 and 3, SD 0.5, impact -1", -1.0, (8, 0.5), (3, 0.5)),
    *_passages("four of 2, SD 2.5, impact -1", -1.0, *[(2, 2.5)] * 4, data_sets=300),
    *_passages("three of 3, SD 2, impact -1", -1.0, *[(3, 2.0)] * 3),
    *_passages("all in 12 of 2, SD 1.5, impact -0.5", -0.5, *[(2, 1.5)] * 12),
    Condition(
        "question parts: scored 0 to 2, sets of 2 and 3, SD 2",
        Test(2000, 16, categories=3, impact=-1.0, biased=2, shift=0.6, passages=((2, 2.0), (2, 2.0), (3, 2.0))),
        data_sets=40,
    ),
    Condition("half reversed: ratings, N 600", Test(600, 10, categories=5, biased=1, shift=0.6, reversed=5)),
    Condition("half reversed: true or false", replace(SHIFTED, people=2000, reversed=10)),
    Condition("adaptive: 15 of 60 items, no DIF", AdaptiveTest(impact=-0.7), data_sets=40),
    Condition("adaptive: 15 of 60 items, 6 shifted", AdaptiveTest(biased=6, shift=0.6), data_sets=40),
    Condition(
        "adaptive: two stages of 15 items", AdaptiveTest(modules=3, impact=-1.0, biased=6, shift=0.6), data_sets=300
    ),
    Condition("dif_by: a confounder", Test(4000, 24, covariates={"learner": 0.5}), {"dif_by": "learner"}, 40),
    Condition(
        "dif_by: age and a confounder",
        Test(4000, 24, biased=2, shift=0.6, covariates={"learner": 0.5, "age": -0.4}),
        {"dif_by": "learner + age"},
        40,
    ),
]


def trial(condition, seed):
    """Counts for one data set. An item goes to review if any comparison sends it there, alone or with its set."""
    adaptive = isinstance(condition.test, AdaptiveTest)
    simulate = adaptive_tests.simulate if adaptive else hard_tests.simulate
    covariates = {} if adaptive else condition.test.covariates
    data, impact, sizes = simulate(condition.test, np.random.default_rng(seed))
    fit = short_fit(fair.DIFModel(data, group="group", reference=0, **condition.model), seed)
    verdicts = fit.effect_sizes()["verdict"].to_numpy().reshape(sizes.shape)
    review, fair_items, large = np.isin(verdicts, REVIEWED).any(axis=0), (sizes < FAIR).all(axis=0), sizes > LARGE
    flagged, exact = fit.dif()["flagged"].fillna(False).to_numpy(bool).reshape(sizes.shape), sizes < 1e-9
    found, table = flagged[large], fit.impact()
    false = flagged[exact]
    if covariates:
        shape, first = (len(covariates), condition.test.items), condition.test.biased
        planted = (np.arange(shape[1]) - first) // 4 == np.arange(shape[0])[:, None]
        by = fit.dif_by()
        flags = by["flagged"].to_numpy(bool).reshape(shape)
        found, false = np.r_[found, flags[planted]], np.r_[false, flags[~planted]]
        review |= (by["verdict"] == "review").to_numpy().reshape(shape).any(axis=0)
        fair_items &= ~planted.any(axis=0)
    shares = {
        "Fair, to review": review[fair_items],
        "Fair, flagged": false,
        "Large, cleared": np.isin(verdicts[large], CLEARED),
        "Large, to review": np.isin(verdicts[large], REVIEWED),
        "Planted, flagged": found if covariates else found[:0],
        "Impact covered": (table["lower"] < impact) & (impact < table["upper"]),
        "Testlets added": np.array(["testlets" in fit.selection.added]),
    }
    return {
        f"{name}{part}": int(value)
        for name, each in shares.items()
        for part, value in (("", each.sum()), (" of", len(each)))
    }


def table(outcomes):
    """Markdown, in percent."""
    sums = outcomes.drop(columns="number").groupby("condition").sum()
    names = [name for name in sums if not name.endswith(" of")]
    lines = [f"| Condition | Data sets | {' | '.join(names)} |", "|---|" + "--:|" * (len(names) + 1)]
    for name in (each.name for each in CONDITIONS if each.name in sums.index):
        row = sums.loc[name]
        cells = [f"{100 * row[each] / row[f'{each} of']:.1f}" if row[f"{each} of"] else "" for each in names]
        lines.append(f"| {name} | {row['Testlets added of']} | {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(run_study("verdicts", __doc__, CONDITIONS, trial)))
