"""Simulated samples of pupils in schools, with a known truth in the population that they were drawn from."""

import numpy as np
import pandas as pd

IMPACT = -0.4
GROUPS = {"group": "group", "reference": "reference"}
DESIGN = {"weights": "weight", "cluster": "school"}


def school_sample(
    seed: int,
    n_schools: int = 60,
    *,
    pupils: int = 25,
    n_items: int = 20,
    focal_schools: float | None = None,
    informative: bool = False,
    n_biased: int = 0,
    n_categories: int = 2,
    teaching: float = 0.25,
) -> pd.DataFrame:
    """Schools hold a quarter of the variance in ability, and each teaches some items better than others.

    Parameters
    ----------
    pupils
        The mean size of a school, which varies from half to one and a half times that.
    focal_schools
        The share of schools that belong wholly to the focal group. By default both groups are in every school.
    informative
        Abler schools, and abler pupils of the focal group, are likelier to be drawn. The weights undo that.
    n_biased
        The first items are harder for the focal group by 0.5 probits.
    teaching
        The SD of a school's effect on an item, in probits.
    """
    rng = np.random.default_rng(seed)
    school = np.repeat(np.arange(n_schools), rng.integers(pupils // 2, 3 * pupils // 2 + 1, n_schools))
    focal = rng.random(len(school)) < 0.5 if focal_schools is None else school < round(focal_schools * n_schools)
    # Drawing from a normal that is tilted by t is undone by a weight of exp(-t z + t² / 2).
    school_tilt, pupil_tilt = 0.4 * informative, 0.5 * informative * focal
    of_school, own = rng.normal(school_tilt, size=n_schools)[school], rng.normal(pupil_tilt, 1)
    weight = np.exp(-school_tilt * of_school - pupil_tilt * own + pupil_tilt**2 / 2)
    ability = 0.5 * of_school + np.sqrt(0.75) * own + IMPACT * focal
    latent = np.outer(ability, rng.uniform(0.5, 1.3, n_items)) + rng.normal(0, 0.6, n_items)
    latent += rng.normal(0, teaching, (n_schools, n_items))[school] + rng.normal(size=latent.shape)
    latent -= 0.5 * np.outer(focal, np.arange(n_items) < n_biased)
    scores = np.searchsorted(np.arange(n_categories - 1) - (n_categories - 2) / 2, latent)
    frame = pd.DataFrame(scores, columns=[f"Q{j + 1}" for j in range(n_items)])
    return frame.assign(group=np.where(focal, "focal", "reference"), school=school, weight=weight)


def with_fay_weights(frame: pd.DataFrame, n_replicates: int = 80) -> pd.DataFrame:
    """Add replicate weights like PISA's: neighbouring schools are paired, and Fay's factor is 0.5."""
    # Paley's construction, which needs a prime that is one less than a multiple of four.
    prime = n_replicates - 1
    signs = np.where(np.isin(np.arange(prime), np.arange(1, prime) ** 2 % prime), 1, -1)
    balanced = np.c_[signs[(np.arange(prime)[:, None] - np.arange(prime)) % prime], np.ones(prime)]
    pair, side = np.divmod(frame["school"].to_numpy(), 2)
    factors = 1 + 0.5 * (2 * side[:, None] - 1) * balanced[pair % prime]
    return frame.join(pd.DataFrame(factors * frame[["weight"]].to_numpy()).add_prefix("replicate"))
