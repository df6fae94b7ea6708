"""Error rates of the observed-score tests: python -m benchmarks.second_opinion."""

from dataclasses import replace
from functools import partial

import numpy as np

import itemfair as fair
from benchmarks.schools import DESIGN, GROUPS, school_sample

TESTS = {
    "Mantel-Haenszel": fair.mantel_haenszel,
    "Logistic, either kind": partial(fair.logistic_dif, kind="either"),
    "P-DIF": fair.standardised_p_dif,
}
REPLICATIONS = 50


def plain(seed: int, n_people: int, *, skipped: float = 0.0, n_reversed: int = 0, **options):
    rng = np.random.default_rng(seed)
    data = fair.simulate_dif(n_people, impact=-1, seed=rng, **options)
    focal = (data.covariates["group"] == "focal").to_numpy()[:, None]
    scores = np.where(np.arange(20) >= 20 - n_reversed, 1 - data.scores, data.scores)
    scores[focal & (rng.random(scores.shape) < skipped)] = -1
    return replace(data, scores=scores), np.isin(range(20), [*options.get("dif", ()), *options.get("slope_dif", ())])


def schools(seed: int, n_people: int, **design):
    frame = school_sample(seed, n_people // 50, pupils=50, focal_schools=0.4, informative=True, n_biased=3)
    return fair.Responses.from_wide(frame, items="Q*", **design), np.arange(20) < 3


SIX = dict.fromkeys(range(6), 0.4)
CASES = {
    "No DIF": plain,
    "No DIF, guessing 0.2": partial(plain, guessing=0.2),
    "No DIF, 4 categories": partial(plain, n_categories=4),
    "No DIF, booklets of 8": partial(plain, booklet_items=8),
    "No DIF, focal group skips 30%": partial(plain, skipped=0.3),
    "6 items shifted 0.4": partial(plain, dif=SIX),
    "6 items shifted 0.4, focal group skips 30%": partial(plain, dif=SIX, skipped=0.3),
    "6 items shifted 0.4, 6 others reversed": partial(plain, dif=SIX, n_reversed=6),
    "8 items shifted 0.4": partial(plain, dif=dict.fromkeys(range(8), 0.4)),
    "3 items with 0.37 of the slope": partial(plain, slope_dif=dict.fromkeys(range(3), -1.0)),
    "Schools, 3 items shifted 0.5, design declared": partial(schools, **DESIGN),
    "The same, design ignored": schools,
}


def errors() -> None:
    print("Per cent of fair items with p < 0.05 / of fair items flagged / of biased items flagged")
    print(f"| Case | People | {' | '.join(TESTS)} |\n{'|---' * (2 + len(TESTS))}|")
    for case, simulate in CASES.items():
        for n_people in (2_000, 10_000):
            rates: dict[str, list] = {name: [] for name in TESTS}
            for seed in range(REPLICATIONS):
                data, biased = simulate(seed, n_people)
                for name, test in TESTS.items():
                    table = test(data, **GROUPS)
                    flagged = table["flagged"].fillna(False)
                    power = [flagged[biased].mean()] if biased.any() else []
                    rates[name].append([(table["p"][~biased] < 0.05).mean(), flagged[~biased].mean(), *power])
            cells = [" / ".join(f"{100 * x:.1f}" for x in np.mean(each, axis=0)) for each in rates.values()]
            print(f"| {case} | {n_people:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    errors()
