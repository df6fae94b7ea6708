"""Error rates with two traits, and false alarms of the default checks of fit: python -m benchmarks.scales_study."""

import warnings

import numpy as np
import pandas as pd

import itemfair as fair

GROUPS = {"group": "group", "reference": "reference"}
MISFIT = {"several_traits", "item_misfit", "dependence_misfit", "score_misfit"}
RIGHT_MODELS = {
    "500 x 20": {"n_people": 500, "n_items": 20},
    "5,000 x 20": {"n_people": 5000, "n_items": 20},
    "2,000 x 10 ratings, three groups": {"n_people": 2000, "n_items": 10, "n_categories": 5, "n_groups": 3},
    "3,000 x 30 in booklets": {"n_people": 3000, "n_items": 30, "booklet_items": 10},
}


def _fit(data, seed, **options):
    with warnings.catch_warnings(action="ignore", category=fair.ConvergenceWarning):
        return fair.DIFModel(data, **GROUPS, **options).fit(draws=250, chains=2, seed=seed, progress=False)


def two_traits(rng, correlation, n=4000):
    """Sixteen fair items on a trait with an impact of -0.5, and eight on one with none."""
    focal = rng.random(n) < 0.4
    traits = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n) - np.outer(focal, [0.5, 0])
    latent = traits[:, [0] * 16 + [1] * 8] * rng.uniform(0.5, 1.3, 24) + rng.normal(0, 0.7, 24)
    frame = pd.DataFrame(latent > rng.normal(size=latent.shape), dtype=int).add_prefix("q")
    return fair.Responses.from_wide(frame.assign(group=np.where(focal, "focal", "reference")), items="q*")


def scales(replications=50):
    rows = []
    for seed in range(replications):
        correlation = (0.3, 0.6)[seed % 2]
        data = two_traits(np.random.default_rng(seed), correlation)
        declared, undeclared = _fit(data, seed, scales={"a": "q0:q15", "b": "q16:q23"}), _fit(data, seed)
        impact, found, effects = declared.impact(), declared.correlations().iloc[0], declared.effect_sizes()
        rows.append(
            {
                "shift flagged": declared.dif()["flagged"].mean(),
                "flagged": effects["flagged"].mean(),
                "sent to review": (effects["verdict"] == "review").mean(),
                "impact covered": ((impact["lower"] < [-0.5, 0]) & (impact["upper"] > [-0.5, 0])).mean(),
                "correlation covered": found["lower"] < correlation < found["upper"],
                "undeclared: traits named": any(each.kind == "several_traits" for each in undeclared.findings()),
                "undeclared: sent to review": (undeclared.effect_sizes()["verdict"] == "review").mean(),
            }
        )
    return pd.DataFrame(rows).astype(float).mean()


def false_alarms(replications=10):
    """The share of data sets from the model itself that get any finding of misfit."""
    shares = {}
    for name, settings in RIGHT_MODELS.items():
        tests = (fair.simulate_dif(**settings, impact=-1, dif={0: 0.5}, seed=seed) for seed in range(replications))
        shares[name] = np.mean([any(each.kind in MISFIT for each in _fit(data, 1).findings()) for data in tests])
    return pd.Series(shares)


if __name__ == "__main__":
    print(scales().round(3).to_string(), false_alarms().round(2).to_string(), sep="\n\n")
