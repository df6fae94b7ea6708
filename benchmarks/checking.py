"""Speed and false alarms of the model checks: python -m benchmarks.checking [speed | alarms]."""

import sys
import time
import tracemalloc
import warnings

import pandas as pd

import itemfair as fair

GROUPS = {"group": "group", "reference": "reference"}
CASES = {
    "binary": {},
    "binary, 20% missing": {"missing": 0.2},
    "4 categories, booklets of 6": {"n_categories": 4, "booklet_items": 6},
}
REPLICATIONS = 50


def speed() -> None:
    fits = {"316 x 24": fair.DIFModel(fair.datasets.verbal_aggression(), group="gender", reference="F").fit(seed=1)}
    for n_people, n_items in ((5_000, 40), (50_000, 60)):
        data = fair.simulate_dif(n_people, n_items, dif={0: 0.4}, impact=-0.5, seed=1)
        fits[f"{n_people:,} x {n_items}"] = fair.DIFModel(data, **GROUPS).fit(method="laplace", draws=4000, seed=1)
    for size, fit in fits.items():
        for check in (fit.loo, fit.posterior_predictive, fit.sensitivity):
            tracemalloc.start()
            result = check()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            start = time.process_time()
            check()
            error = f", subsampling SE {result.subsampling_se:.1f}" if hasattr(result, "subsampling_se") else ""
            print(f"{size}, {check.__name__}: {time.process_time() - start:.1f} CPU s, {peak / 1e6:.0f} MB{error}")


def alarms() -> None:
    """The share of data sets, drawn from the model that is fitted, with any flag in each table."""
    for name, options in CASES.items():
        rows = []
        for seed in range(REPLICATIONS):
            data = fair.simulate_dif(1000, 12, dif={0: 0.4}, impact=-0.5, seed=seed, **options)
            with warnings.catch_warnings(action="ignore", category=fair.ConvergenceWarning):  # 200 draws are used
                fit = fair.DIFModel(data, **GROUPS).fit(seed=seed, chains=2, draws=200, anchor="mean", progress=False)
            check = fit.posterior_predictive(seed=seed)
            rows.append({table: getattr(check, table)["flagged"].any() for table in ("groups", "items", "pairs")})
        print(name, pd.DataFrame(rows).mean().to_dict(), flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "alarms"]:
        {"speed": speed, "alarms": alarms}[part]()
