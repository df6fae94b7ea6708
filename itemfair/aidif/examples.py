"""Simulated calibrations with known DIF, scoring bias and impact."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from itemfair.aidif.calibration import FOCAL, REFERENCE, Calibration
from itemfair.aidif.convert import AIDIFData
from itemfair.errors import InputError


def simulate_aidif_data(
    n_items: int = 10,
    n_obs: int = 500,
    *,
    impact: float = 0.5,
    dif_items: int | Sequence[int] | None = 1,
    dif_mag: float = 0.5,
    dasb_items: int | Sequence[int] | None = 3,
    dasb_mag: float = 0.4,
    ai_drift: float = 0.1,
    seed: int | None = 42,
) -> AIDIFData:
    """Simulate four independent 2PL calibrations: two groups, each under human and AI scoring.

    No answers are drawn. Estimates are drawn around the true values with the covariance that is reported for them,
    which is each item's inverse information at known abilities.

    Parameters
    ----------
    n_items, n_obs
        The number of items, named item1, item2, ..., and of people in each group.
    impact
        The focal group's mean ability. It adds ``slope * impact`` to each of that group's intercepts.
    dif_items, dif_mag
        The items, numbered from 1, that are easier for the focal group under both scorers, and by how many logits.
    dasb_items, dasb_mag
        The same, under AI scoring only.
    ai_drift
        Added to every intercept of both groups under AI scoring.
    seed

    Examples
    --------
    >>> made = fair.aidif.simulate_aidif_data(n_items=8, seed=1)
    >>> fit = fair.aidif.fit_aidif(made.human, made.ai)
    """
    if n_items < 1 or n_obs < 1:
        raise InputError(f"n_items={n_items} and n_obs={n_obs} must both be at least 1.")
    rng = np.random.default_rng(seed)
    slope, intercept = rng.uniform(0.8, 1.8, n_items), rng.normal(0, 0.6, n_items)
    dif, dasb = (
        dif_mag * _chosen(dif_items, n_items, "dif_items"),
        dasb_mag * _chosen(dasb_items, n_items, "dasb_items"),
    )
    return _scored_twice(slope, intercept, impact, dif, dasb, ai_drift, n_obs, rng)


def make_aidif_eg() -> AIDIFData:
    """An example of six items: DIF of +0.5 on item1, DASB of +0.4 on item3, impact 0.5 and AI drift 0.1.

    The estimates are the true values, with the covariance of 2,000 people in each group.

    Examples
    --------
    >>> example = fair.aidif.make_aidif_eg()
    >>> fit = fair.aidif.fit_aidif(example.human, example.ai)
    """
    slope, intercept = np.array([1.2, 1.0, 1.1, 1.5, 0.9, 1.3]), np.array([-0.4, 0.6, -0.2, 0.1, -0.8, 0.3])
    return _scored_twice(slope, intercept, 0.5, 0.5 * np.eye(6)[0], 0.4 * np.eye(6)[2], 0.1, 2000, None)


def _chosen(numbers: int | Sequence[int] | None, n_items: int, name: str) -> np.ndarray:
    wanted, known = np.atleast_1d([] if numbers is None else numbers), np.arange(1, n_items + 1)
    if not np.isin(wanted, known).all():
        raise InputError(f"{name}={numbers} names an item that does not exist. Items are numbered 1 to {n_items}.")
    return np.isin(known, wanted)


def _scored_twice(
    slope: np.ndarray,
    intercept: np.ndarray,
    impact: float,
    dif: np.ndarray,
    dasb: np.ndarray,
    drift: float,
    n_obs: int,
    rng: np.random.Generator | None,
) -> AIDIFData:
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    design, names = np.stack([nodes, np.ones(21)]), [f"item{j + 1}" for j in range(len(slope))]

    def calibration(intercepts: list[np.ndarray]) -> Calibration:
        est, var_cov = {}, {}
        for key, own in zip((REFERENCE, FOCAL), intercepts, strict=True):
            true = np.column_stack([slope, own])
            chance = expit(true @ design)
            information = np.einsum("jq,aq,bq->jab", chance * (1 - chance) * weights / weights.sum(), design, design)
            blocks = np.linalg.inv(n_obs * information)
            noise = np.zeros_like(true) if rng is None else rng.normal(size=true.shape)
            drawn = true + np.matvec(np.linalg.cholesky(blocks), noise)
            est[key] = {"item": names, "a1": drawn[:, 0], "d1": drawn[:, 1]}
            var_cov[key] = np.einsum("jk,jab->jakb", np.eye(len(slope)), blocks).reshape(true.size, true.size)
        return Calibration.from_dict({"est": est, "var.cov": var_cov})

    focal = intercept + slope * impact + dif
    return AIDIFData(calibration([intercept, focal]), calibration([intercept + drift, focal + drift + dasb]))
