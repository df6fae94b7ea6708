"""Error rates under survey designs.

python -m benchmarks.surveys                       simulated schools
python -m benchmarks.surveys --splits pisa.csv     random halves of the schools in `data.pisaRead` of R's sirt
python -m benchmarks.surveys --jackknife timss.csv a jackknife that refits, on `data.timss11.G4.AUT` of R's CDM
"""

import argparse
import warnings
from functools import cache

import numpy as np
import pandas as pd

import itemfair as fair
from benchmarks.schools import DESIGN, GROUPS, IMPACT, school_sample
from itemfair.backend.optimiser import climb
from itemfair.findings import REVIEW
from itemfair.fitting.mode import approximate

BETWEEN, INFORMATIVE = {"focal_schools": 0.4}, {"informative": True}
CONDITIONS = {
    "30 schools, groups within": ({"n_schools": 30, "pupils": 50} | INFORMATIVE, DESIGN),
    "30 schools, groups between": ({"n_schools": 30, "pupils": 50} | BETWEEN | INFORMATIVE, DESIGN),
    "30 schools, between, equal weights": ({"n_schools": 30, "pupils": 50} | BETWEEN, DESIGN),
    "30 schools, between, five categories": (
        {"n_schools": 30, "pupils": 50, "n_items": 12, "n_categories": 5} | BETWEEN | INFORMATIVE,
        DESIGN,
    ),
    "30 schools, 5 of them focal": ({"n_schools": 30, "pupils": 50, "focal_schools": 1 / 6} | INFORMATIVE, DESIGN),
    "80 schools, groups between": ({"n_schools": 80} | BETWEEN | INFORMATIVE, DESIGN),
    "200 schools, groups within": ({"n_schools": 200} | INFORMATIVE, DESIGN),
    "200 schools, groups between": ({"n_schools": 200} | BETWEEN | INFORMATIVE, DESIGN),
    "80 schools, between, design ignored": ({"n_schools": 80} | BETWEEN | INFORMATIVE, {}),
}
BIASED = 2


def quick_fit(data, **groups):
    """The default model, by a short run: its Monte Carlo error averages out over data sets."""
    with warnings.catch_warnings(action="ignore", category=fair.ConvergenceWarning):
        return fair.DIFModel(data, **groups).fit(chains=2, draws=400, seed=1, cores=1, progress=False)


def simulated(replications: int) -> None:
    columns = ["Fair flagged", "Fair to review", "Biased flagged", "Impact covered", "Feature added"]
    print(f"| Sample | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    for name, (sample, design) in CONDITIONS.items():
        rates = []
        for seed in range(replications):
            frame = school_sample(seed, n_biased=BIASED, **sample)
            fit = quick_fit(fair.Responses.from_wide(frame, items="Q*", **design), **GROUPS)
            items, impact = fit.effect_sizes(), fit.impact().iloc[0]
            flagged, review = items["flagged"].to_numpy(bool), (items["verdict"] == REVIEW).to_numpy()
            of_items = flagged[BIASED:].mean(), review[BIASED:].mean(), flagged[:BIASED].mean()
            rates.append([*of_items, impact["lower"] < IMPACT < impact["upper"], bool(fit.spec.selection.added)])
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in np.mean(rates, axis=0))} |", flush=True)


def splits(path: str, replications: int) -> None:
    frame = pd.read_csv(path)
    schools = frame["idschool"].unique()
    for design in ({"cluster": "idschool"}, {}):
        excluded, flagged = [], []
        for seed in range(replications):
            chosen = np.random.default_rng(seed).permutation(schools)[: len(schools) // 2]
            data = fair.Responses.from_wide(frame.assign(half=frame["idschool"].isin(chosen)), items="R4*", **design)
            fit = quick_fit(data, group="half", reference=False)
            excluded.append(fit.impact().eval("lower * upper > 0").item())
            flagged.append(fit.effect_sizes()["flagged"].mean())
        print(f"{design}: impact excludes zero in {np.mean(excluded):.1%}, and {np.mean(flagged):.1%} are flagged")


def jackknife(path: str) -> None:
    data = fair.read_responses(path, items="M0*", weights="TOTWGT", replicates=["JKCZONE", "JKCREP"])
    fit = fair.DIFModel(data, group="female", reference=0).fit(seed=1, progress=False)
    spec, people = fit.spec, fit.spec.data.covariates
    weights = [np.where(people["JKCZONE"] == zone, 2 * people["JKCREP"], 1) for zone in people["JKCZONE"].unique()]
    whole, *refits = (mode_of(spec, spec.likelihood.weights * each)["impact_centred"].item() for each in (1, *weights))
    print(f"Jackknife: impact {whole:.4f}, standard error {np.linalg.norm(np.array(refits) - whole):.4f}")
    for anchor in ("mean", "robust"):
        impact = fit.impact(anchor=anchor).iloc[0]
        print(f"Fit, {anchor} anchor: impact {impact['impact']:.4f}, SD {impact['sd']:.4f}. {fit.convergence()}")


def mode_of(spec, weights) -> dict[str, np.ndarray]:
    """The model's variables at the posterior mode under other weights."""
    near = _near(spec)
    density = near.density.with_likelihood(spec.likelihood.with_weights(np.asarray(weights)))
    return density.values(climb(density, near.centre, near.scale, slope=1e-3))


@cache
def _near(spec):
    return approximate(spec, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--splits")
    parser.add_argument("--jackknife")
    given = parser.parse_args()
    if given.splits:
        splits(given.splits, given.replications)
    elif given.jackknife:
        jackknife(given.jackknife)
    else:
        simulated(given.replications)
