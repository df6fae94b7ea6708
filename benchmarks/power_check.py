"""Check `itemfair.power` against a direct simulation that shares none of its code.

The test has 20 binary items, four of them shifted by 0.4, and an impact of -0.5. Each data set gets the default NUTS
fit, and the normal approximation that `power` uses to save time.

    python -m benchmarks.power_check                  # ask power() for the size, then check it
    python -m benchmarks.power_check --people 320     # check one size
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

import itemfair as fair
from itemfair.programme.executors import executor
from itemfair.programme.power.trials import normal_posterior
from itemfair.results.dif_tables import shift_table

ITEMS, SHIFTED, SHIFT, IMPACT = 20, 4, 0.4, -0.5


def study(people, seed):
    rng = np.random.default_rng([2718, seed])
    focal = np.repeat([0, 1], people)[:, None]
    slope, easiness = rng.uniform(0.6, 1.4, ITEMS), rng.normal(0, 0.7, ITEMS)
    shifted = np.arange(ITEMS) < SHIFTED
    chance = ndtr(slope * rng.normal(IMPACT * focal, 1) + easiness - SHIFT * shifted * focal)
    frame = pd.DataFrame(rng.binomial(1, chance)).add_prefix("Q").assign(group=np.where(focal[:, 0], "B", "A"))
    model = fair.DIFModel(fair.Responses.from_wide(frame, items="Q*"), group="group", reference="A")
    warnings.simplefilter("ignore", fair.ConvergenceWarning)
    fit, normal = model.fit(seed=seed, cores=1), normal_posterior(model.spec, "robust", seed)
    tables = {"nuts": fit.dif(), "normal": shift_table(normal or fit.posterior, None, 0.95, None)}
    rows, flags = [], {}
    for method, table in tables.items():
        flags[method] = table["flagged"].to_numpy(bool)
        found = (flags[method] & (table["dif"] > 0))[shifted].mean() * (method == "normal" or fit.convergence().ok)
        rows.append({"seed": seed, "method": method, "power": found, "false_flags": flags[method][~shifted].mean()})
    return rows, int((flags["nuts"] != flags["normal"]).sum()), normal is None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int)
    parser.add_argument("--simulations", type=int, default=100)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with executor(options.workers) as pool:
        people = options.people
        if people is None:
            test = {"n_items": ITEMS, "impact": IMPACT}
            answer = fair.power(test, shift=SHIFT, shifted=SHIFTED, simulations=100, seed=1, executor=pool)
            print(answer, end="\n\n")
            people = answer.people
        rows, differing, fallbacks = zip(*pool.map(partial(study, people), range(options.simulations)), strict=True)
    table = pd.DataFrame([row for pair in rows for row in pair]).set_index(["method", "seed"])
    print(f"Direct simulation of {options.simulations} studies with {people} people per group")
    print(table.groupby("method").agg(["mean", "sem"]).round(4))
    print("\nNormal less NUTS, paired", (table.loc["normal"] - table.loc["nuts"]).agg(["mean", "sem"]), sep="\n")
    print(f"\nCalls that differ: {sum(differing)} of {ITEMS * options.simulations}. Left to NUTS: {sum(fallbacks)}.")


if __name__ == "__main__":
    main()
