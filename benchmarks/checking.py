"""False alarms of the predictive checks: python -m benchmarks.checking."""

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
    alarms()
