"""Error rates of the observed-score tests: python -m benchmarks.second_opinion."""

from dataclasses import replace

import numpy as np

import itemfair as fair

TESTS = {"MH": fair.mantel_haenszel, "logistic": fair.logistic_dif, "P-DIF": fair.standardised_p_dif}
GROUPS = {"group": "group", "reference": "reference"}
CASES = {
    "no DIF": {},
    "no DIF, guessing 0.2": {"guessing": 0.2},
    "no DIF, 4 categories": {"n_categories": 4},
    "no DIF, booklets of 8": {"booklet_items": 8},
    "no DIF, focal group skips 30%": {},
    "6 items shifted 0.4": {"dif": dict.fromkeys(range(6), 0.4)},
    "6 items shifted 0.4, focal group skips 30%": {"dif": dict.fromkeys(range(6), 0.4)},
    "8 items shifted 0.4": {"dif": dict.fromkeys(range(8), 0.4)},
}
REPLICATIONS = 50


def errors() -> None:
    print("20 items, impact -1. Fair items with p < 0.05 / fair items flagged / biased items flagged")
    for case, options in CASES.items():
        for n_people in (2_000, 10_000):
            rates: dict[str, list] = {name: [] for name in TESTS}
            for seed in range(REPLICATIONS):
                rng = np.random.default_rng(seed)
                data = fair.simulate_dif(n_people, impact=-1, seed=rng, **options)
                if "skips" in case:
                    focal = (data.covariates["group"] == "focal").to_numpy()[:, None]
                    skipped = focal & (rng.random(data.scores.shape) < 0.3)
                    data = replace(data, scores=np.where(skipped, np.int8(-1), data.scores))
                is_fair = (data.features["true_dif"] == 0).to_numpy()
                for name, test in TESTS.items():
                    table = test(data, **GROUPS)
                    flagged = table["flagged"].fillna(False)
                    power = flagged[~is_fair].sum() / max(1, (~is_fair).sum())
                    rates[name].append([(table["p"][is_fair] < 0.05).mean(), flagged[is_fair].mean(), power])
            cells = [f"{name} " + " / ".join(f"{x:.1%}" for x in np.mean(each, axis=0)) for name, each in rates.items()]
            print(f"{case}, N = {n_people:,}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    errors()
