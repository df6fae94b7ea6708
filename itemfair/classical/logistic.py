"""The logistic regression test of DIF, fitted to count tables for many items at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc, xlogy

from itemfair.classical.procedure import Columns, Method, compare_groups
from itemfair.classical.strata import DELTA_PER_LOGIT, ORDINAL_NEGLIGIBLE, Strata, pooled_sd
from itemfair.data.responses import Responses
from itemfair.errors import InputError

# How many of the terms (group, score:group) the smaller and the larger model hold.
_MODELS = {"uniform": (0, 1), "nonuniform": (1, 2), "both": (0, 2)}
_MAX_STEPS = 60
# The first step and the stopping rule are those of R's glm, which takes standard errors from its last iterate but one.
# Any other path gives errors and Wald tests that differ from difR's in the fourth decimal place.
_FIRST_STEP = (np.log(3) + 4 / 3) / 2
_TOLERANCE = 1e-8
_RIDGE = 1e-10
_UNBOUNDED_SE = 50


def logistic_dif(
    data: Responses,
    *,
    group: str | Sequence[str],
    reference: Any = None,
    purify: bool = True,
    anchor: str | Sequence[str] | None = None,
    adjust: str = "BH",
    alpha: float = 0.05,
    min_delta: float = 1.0,
    kind: Literal["uniform", "nonuniform", "both"] = "uniform",
    criterion: Literal["lrt", "wald"] = "lrt",
    booklet: str | None = None,
) -> pd.DataFrame:
    """Test whether the group predicts each item's score once the matching score is known.

    The log odds of each category against the one below are ``intercept_k + score + group + score:group``, which for
    a binary item is ordinary logistic regression. Each booklet has its own intercepts and score slope.

    Parameters
    ----------
    data, group, reference, purify, anchor, adjust, alpha, min_delta, booklet
        As in `mantel_haenszel`.
    kind : {"uniform", "nonuniform", "both"}
        Test the group term, the interaction, or the two together.
    criterion : {"lrt", "wald"}
        The likelihood ratio test or Wald's.

    Returns
    -------
    pandas.DataFrame
        A row per item and focal group. `delta_r2` is the change in Nagelkerke's R², classed by `jodoin_gierl` (cuts
        at 0.035 and 0.07) and `zumbo_thomas` (0.13 and 0.26). The larger model's coefficients are `b_intercept`,
        `b_score`, `b_group` and `b_interaction`, each with a standard error (`se_group`, ...). The first two are
        given only where the item has one of each. A negative uniform `b_group` means harder for the focal group.

    References
    ----------
    Swaminathan, H. and Rogers, H. J. (1990). Detecting differential item functioning using logistic regression
    procedures.
    """
    if kind not in _MODELS:
        raise InputError(f"kind must be 'uniform', 'nonuniform' or 'both', not {kind!r}.")
    if criterion not in ("lrt", "wald"):
        raise InputError(f"criterion must be 'lrt' or 'wald', not {criterion!r}.")
    test = partial(_logistic, kind=kind, criterion=criterion, alpha=alpha, min_delta=min_delta)
    return compare_groups(data, group, reference, Method(test, alpha, adjust, purify, anchor, booklet))


@dataclass(frozen=True)
class _Fit:
    deviance: NDArray
    own: NDArray  # (item, form, intercepts and slope)
    shared: NDArray  # (item, group terms)
    own_se: NDArray
    covariance: NDArray  # of the group terms


@np.errstate(divide="ignore", invalid="ignore")
def _logistic(counts: NDArray, *, kind: str, criterion: str, alpha: float, min_delta: float) -> Columns:
    fewer, more = _MODELS[kind]
    small, large = _fit(counts, fewer), _fit(counts, more)
    if criterion == "lrt":
        statistic = np.maximum(small.deviance - large.deviance, 0)
    else:
        terms = large.shared[:, fewer:]
        statistic = np.einsum("ja,jab,jb->j", terms, np.linalg.pinv(large.covariance[:, fewer:, fewer:]), terms)
    # With no overlap, a group term would measure only how far the score's straight line fails to extrapolate.
    overlap = counts.any(axis=-1).all(axis=2) & ((counts.sum(axis=2) > 0).sum(axis=-1) > 1)
    tested = np.where(overlap.sum(axis=(1, 2)) >= more, 1.0, np.nan)
    by_form = counts.sum(axis=(2, 3))
    null = -2 * xlogy(by_form, by_form / by_form.sum(axis=-1, keepdims=True)).sum(axis=(1, 2))
    n = by_form.sum(axis=(1, 2))
    change = np.exp((small.deviance - null) / n) - np.exp((large.deviance - null) / n)
    delta_r2 = tested * np.maximum(change, 0) / -np.expm1(-null / n)
    p = chdtrc(more - fewer, tested * statistic)
    columns = {"statistic": tested * statistic, "df": tested * (more - fewer), "p": p, "delta_r2": delta_r2}
    for name, cuts in (("jodoin_gierl", (0.035, 0.07)), ("zumbo_thomas", (0.13, 0.26))):
        columns[name] = pd.cut(delta_r2, (-np.inf, *cuts, np.inf), labels=list("ABC")).astype("str")

    se = np.sqrt(np.diagonal(large.covariance, axis1=1, axis2=2))
    bounded = (se < _UNBOUNDED_SE).all(axis=1)
    shown = np.where(bounded, tested, np.nan)
    single = shown if large.own.shape[1:] == (1, 2) else np.nan
    for k, name in enumerate(("intercept", "score")):
        columns |= {f"b_{name}": single * large.own[:, 0, k], f"se_{name}": single * large.own_se[:, 0, k]}
    for k, name in enumerate(("group", "interaction")[:more]):
        columns |= {f"b_{name}": shown * large.shared[:, k], f"se_{name}": shown * se[:, k]}
    if criterion == "wald":  # which has no meaning when a coefficient is infinite
        columns |= {name: columns[name] * shown for name in ("statistic", "p")}
    note = np.where(bounded, "", "the group effect is unbounded: matched answers all differ one way")
    size, direction = _effect(counts, large.shared)
    return columns | {"large": size >= min_delta, "direction": direction, "suspect": columns["p"] < alpha, "note": note}


def _effect(counts: NDArray, shared: NDArray) -> tuple[NDArray, NDArray]:
    """The group effect's root mean square over people, in deltas, and its sign if 90% of them share it (else 0)."""
    people = counts.sum(axis=(1, 2, 4))
    people /= people.sum(axis=1, keepdims=True)
    effect = shared @ np.arange(people.shape[1]) ** np.arange(shared.shape[1])[:, None]
    size = np.sqrt((people * effect**2).sum(axis=1))
    if counts.shape[-1] == 2:
        size *= DELTA_PER_LOGIT
    else:  # a log odds ratio per point moves the mean score by that many variances
        strata = Strata(counts)
        size *= strata.average(strata.spread, strata.focal) / pooled_sd(counts) / ORDINAL_NEGLIGIBLE
    lean = (people * np.sign(effect)).sum(axis=1)
    return size, np.where(np.abs(lean) >= 0.8, lean, 0.0)


def _fit(counts: NDArray, n_shared: int) -> _Fit:
    """Newton's method. Forms meet only in the group terms, so each form's own block is eliminated separately."""
    n_items, n_forms, _, n_scores, n_categories = counts.shape
    counts = counts.reshape(n_items, n_forms, 2 * n_scores, n_categories)
    focal, score = np.divmod(np.arange(2.0 * n_scores), n_scores)
    occupied = counts.any(axis=(0, 1, 3))
    counts, focal, score = counts[:, :, occupied], focal[occupied], score[occupied]
    predictors = np.column_stack([score, focal, focal * score])[:, : 1 + n_shared]
    own = n_categories

    estimate = np.zeros((n_items, n_forms, own + n_shared))
    deviance, chances = _deviance(counts, predictors, estimate)
    covariance, own_se = np.empty((n_items, n_shared, n_shared)), np.empty((n_items, n_forms, own))
    active = np.arange(n_items)
    for iteration in range(_MAX_STEPS):
        gradient, information = _derivatives(counts[active], predictors, chances)
        inverse = np.linalg.inv(information[..., :own, :own])
        lean = inverse @ information[..., :own, own:]
        left = (information[..., own:, own:] - information[..., own:, :own] @ lean).sum(axis=1)
        covariance[active] = shared_covariance = np.linalg.inv(left + _RIDGE * np.eye(n_shared))
        own_variance = np.diagonal(inverse + lean @ shared_covariance[:, None] @ lean.mT, axis1=2, axis2=3)
        own_se[active] = np.sqrt(own_variance)
        shared_step = np.matvec(shared_covariance, (gradient[..., own:] - np.vecmat(gradient[..., :own], lean)).sum(1))
        shared_step = np.broadcast_to(shared_step[:, None], (len(active), n_forms, n_shared))
        own_step = np.matvec(inverse, gradient[..., :own]) - np.matvec(lean, shared_step)
        step = np.concatenate([own_step, shared_step], axis=-1) * (1 if iteration else _FIRST_STEP)
        for _ in range(40):
            reached, chances = _deviance(counts[active], predictors, estimate[active] + step)
            if not (worse := reached > deviance[active] + 1e-9).any():
                break
            step[worse] /= 2
        moving = deviance[active] - reached > _TOLERANCE * (reached + 0.1)
        estimate[active] += step
        deviance[active] = reached
        active, chances = active[moving], chances[moving]
        if not len(active):
            break
    return _Fit(deviance, estimate[..., :own], estimate[:, 0, own:], own_se, covariance)


def _deviance(counts: NDArray, predictors: NDArray, estimate: NDArray) -> tuple[NDArray, NDArray]:
    n_categories = counts.shape[-1]
    intercepts = np.pad(estimate[..., : n_categories - 1], ((0, 0), (0, 0), (1, 0)))
    logs = intercepts[:, :, None] + (estimate[..., n_categories - 1 :] @ predictors.T)[..., None] * np.arange(
        n_categories
    )
    logs -= logs.max(axis=-1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=-1, keepdims=True))
    return -2 * (counts * logs).sum(axis=(1, 2, 3)), np.exp(logs)


def _derivatives(counts: NDArray, predictors: NDArray, chances: NDArray) -> tuple[NDArray, NDArray]:
    """Gradient and information for each item and form: the intercepts first, then the predictors."""
    points = np.arange(counts.shape[-1])
    expected = counts.sum(axis=-1, keepdims=True) * chances
    residual = counts - expected
    gradient = np.concatenate([residual.sum(axis=2)[..., 1:], residual @ points @ predictors], axis=-1)
    distance = points - (chances @ points)[..., None]
    intercepts = expected.sum(axis=2)[..., None] * np.eye(len(points)) - expected.mT @ chances
    mixed = (expected * distance).mT[..., 1:, :] @ predictors
    slopes = (predictors.T * (expected * distance**2).sum(axis=-1)[..., None, :]) @ predictors
    information = np.block([[intercepts[..., 1:, 1:], mixed], [mixed.mT, slopes]])
    # The ridge keeps a form with one answer, or an unused category, from making the matrix singular.
    diagonal = np.einsum("...ii->...i", information)
    diagonal += _RIDGE * (1 + diagonal / 100)
    return gradient, information
