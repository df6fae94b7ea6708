"""What the search for dependent items finds, rightly and wrongly: python -m benchmarks.structure_study."""

from itertools import combinations

import numpy as np
import pandas as pd

from itemfair.data.groups import split_groups
from itemfair.data.responses import Responses
from itemfair.selection.structure import find_structure


def simulate(
    rng, n=2000, items=24, passages=(), sd=1.0, categories=2, guessing=0.0, random=0.0, booklets=0, skew=False, dif=0.4
):
    """Two groups 0.8 SD apart. A sixth of the items have DIF, a tenth are reversed, and 3% of answers are missing."""
    focal = rng.random(n) < 0.4
    ability = ((rng.gamma(5, size=n) - 5) / np.sqrt(5) if skew else rng.normal(size=n)) - 0.8 * focal
    abilities = np.tile(ability[:, None], items)
    for end, size, spread in zip(np.cumsum(passages), passages, np.broadcast_to(sd, len(passages)), strict=True):
        abilities[:, end - size : end] += spread * rng.normal(size=(n, 1))
    shifts = dif * (rng.random(items) < 1 / 6)
    latent = abilities * rng.uniform(0.5, 1.3, items) + rng.normal(0, 0.7, items) - np.outer(focal, shifts)
    cuts = np.linspace(-2, 2, categories + 1)[1:-1]
    scores = np.searchsorted(cuts, latent + rng.normal(size=latent.shape)).astype(float)
    scores[rng.random(scores.shape) < guessing * rng.uniform(0.5, 1.5, items)] = 1
    idle = rng.random(n) < random * np.where(focal, 1, 0.3)
    shape = idle.sum(), items
    scores[idle] = rng.random(shape) < 0.25 if categories == 2 else rng.integers(categories, size=shape)
    scores = np.where(rng.random(items) < 0.1, categories - 1 - scores, scores)
    scores[rng.random(scores.shape) < 0.03] = np.nan
    if booklets:
        block = np.arange(items) * booklets // items
        scores[(block - rng.integers(booklets, size=(n, 1))) % booklets > 1] = np.nan
    frame = pd.DataFrame(scores).add_prefix("q").assign(group=focal.astype(int))
    return split_groups(Responses.from_wide(frame, items="q*", score_range=(0, categories - 1)), "group", 0)


CONDITIONS = {
    "plain": {},
    "100 people": {"n": 100},
    "300 people": {"n": 300},
    "6 items": {"items": 6, "n": 10_000},
    "10 items": {"items": 10, "n": 10_000},
    "60 items": {"items": 60},
    "guessing": {"guessing": 0.2, "n": 10_000},
    "random responders": {"random": 0.15, "n": 10_000},
    "ratings, random responders": {"random": 0.15, "categories": 5, "n": 5000},
    "ratings, skew": {"categories": 5, "skew": True, "n": 5000},
    "large DIF": {"dif": 1.5, "n": 5000},
    "booklets": {"items": 96, "booklets": 8, "n": 3000},
    "pairs, SD 1": {"passages": [2] * 4},
    "pairs, SD 0.5": {"passages": [2] * 4, "sd": 0.5, "n": 10_000},
    "three of 4, SD 0.5": {"passages": [4] * 3, "sd": 0.5, "n": 4000},
    "all in 4s, SD 0.5": {"passages": [4] * 6, "sd": 0.5, "n": 4000},
    "all in 4s, SD 1.5": {"passages": [4] * 6, "sd": 1.5},
    "all in 12s, SD 0.5": {"passages": [12] * 3, "sd": 0.5, "items": 36},
    "all in 12s, SD 1.5": {"passages": [12] * 3, "sd": 1.5, "items": 36},
    "one of 8, SD 1.3": {"passages": [8], "sd": 1.3},
    "one of 12, SD 1": {"passages": [12]},
    "two halves, SD 1": {"passages": [12, 12]},
    "mixed": {"passages": [12, 4, 4, 2, 2], "sd": [1.5, 0.7, 0.7, 1, 1], "n": 4000},
    "guessing, SD 1": {"passages": [5] * 4, "guessing": 0.2},
    "ratings, SD 0.7": {"passages": [3] * 2, "sd": 0.7, "categories": 5, "n": 1000},
    "booklets, SD 1": {"passages": [4] * 12, "items": 96, "booklets": 8, "n": 3000},
}


def study(replications=100):
    """Shares of data sets with any set and with scales, of true pairs found, and of found pairs that are true."""
    rows = []
    for name, settings in CONDITIONS.items():
        sizes = settings.get("passages", [])
        passages = [
            [f"q{j}" for j in range(end - size, end)] for end, size in zip(np.cumsum(sizes), sizes, strict=True)
        ]
        true = {pair for passage in passages for pair in combinations(passage, 2)}
        for seed in range(replications):
            structure = find_structure(simulate(np.random.default_rng([seed, *name.encode()]), **settings))
            found = {pair for each in structure.sets for pair in combinations(each.items, 2)}
            rows.append(
                {
                    "condition": name,
                    "any set": bool(found),
                    "scales": bool(structure.scales),
                    "found": len(found & true) / len(true) if true else np.nan,
                    "right": len(found & true) / len(found) if found and true else np.nan,
                    "sd": np.mean([each.sd for each in structure.sets]) if found else np.nan,
                }
            )
    return pd.DataFrame(rows).groupby("condition", sort=False).mean()


if __name__ == "__main__":
    print(study().round(2).to_string())
