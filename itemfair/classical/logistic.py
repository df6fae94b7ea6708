"""The logistic regression test of DIF."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import xlogy

from itemfair.checks import check_choice
from itemfair.classical.design_effects import Sample, p_value
from itemfair.classical.procedure import MIN_DELTA, Columns, Method, compare_groups
from itemfair.classical.regression import Regression, regress
from itemfair.classical.strata import DELTA_PER_LOGIT, ORDINAL_NEGLIGIBLE, Strata, item_sd
from itemfair.data.responses import Responses

# How many of the terms (group, score:group) the smaller and the larger model hold.
_MODELS = {"uniform": (0, 1), "nonuniform": (1, 2), "both": (0, 2)}
# Under "either", the group term's share of the error rate. One test of both terms misses many plain shifts.
_UNIFORM_SHARE = 0.8
# Log odds are not straight in the total score. Where the groups differ in ability, the interaction takes up the bend.
_CURVE_DEGREE = 3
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
    min_delta: float = MIN_DELTA,
    kind: Literal["uniform", "nonuniform", "both", "either"] = "uniform",
    criterion: Literal["lrt", "wald"] = "lrt",
    booklet: str | None = None,
    turn: bool = True,
) -> pd.DataFrame:
    """Test whether the group predicts each item's score once the matching score is known.

    This is the procedure of Swaminathan and Rogers (1990).

    The log odds of each category against the one below are ``intercept_k + score + group + score:group``, which for
    a binary item is ordinary logistic regression. Each booklet has its own intercepts and score slope.

    Parameters
    ----------
    data, group, reference, purify, anchor, adjust, alpha, min_delta, booklet, turn
        As in `mantel_haenszel`.
    kind : {"uniform", "nonuniform", "both", "either"}
        Test the group term, the interaction, or the two together. The textbook's straight line in the score makes fair
        items look non-uniform when the groups differ in ability. "either" fits a cubic instead, tests each term, with
        80% and 20% of `alpha`, and gives the row of the one that tells, named in `kind`.
    criterion : {"lrt", "wald"}
        The likelihood ratio test or Wald's.

    Returns
    -------
    pandas.DataFrame
        A row per item and focal group. `delta_r2` is the change in Nagelkerke's R², classed by `jodoin_gierl` (cuts
        at 0.035 and 0.07; A unless p < 0.05) and `zumbo_thomas` (0.13 and 0.26; A unless p <= 0.01). The larger model's
        coefficients are `b_intercept`, `b_score`, `b_group` and `b_interaction`, each with a standard error
        (`se_group`, ...). The first two are given only where the item has one of each, and under a survey design have
        no standard error. A negative uniform `b_group` means harder for the focal group.

    Examples
    --------
    >>> import itemfair as fair
    >>> table = fair.logistic_dif(fair.datasets.verbal_aggression(), group="gender", reference="F", purify=False)
    >>> int(table["flagged"].sum())
    4
    """
    check_choice("kind", kind, (*_MODELS, "either"))
    check_choice("criterion", criterion, ("lrt", "wald"))
    method = logistic_method(
        alpha, kind, criterion, min_delta, adjust=adjust, purify=purify, anchor=anchor, booklet=booklet, turn=turn
    )
    return compare_groups(data, group, reference, method)


def logistic_method(
    alpha: float, kind: str, criterion: str = "lrt", min_delta: float = MIN_DELTA, **options: Any
) -> Method:
    test = partial(_logistic, kind=kind, criterion=criterion, alpha=alpha, min_delta=min_delta)
    # A total from fewer answers is less reliable, which flattens every item's curve against it.
    return Method(test, alpha, if_uneven=partial(test, slope_margin=2.0), **options)


@np.errstate(divide="ignore", invalid="ignore")
def _logistic(
    counts: NDArray,
    sample: Sample | None,
    *,
    kind: str,
    criterion: str,
    alpha: float,
    min_delta: float,
    slope_margin: float = 1.0,
) -> Columns:
    fitted = cache(partial(regress, counts, degree=_CURVE_DEGREE if kind == "either" else 1))
    test = partial(_nested, counts, sample, fitted, criterion)
    if kind == "either":
        columns = _either(test("uniform", min_delta), test("nonuniform", slope_margin * min_delta), alpha)
    else:
        columns = test(kind, min_delta)
    return columns | {"suspect": columns["p"] < alpha}


def _either(uniform: Columns, nonuniform: Columns, alpha: float) -> Columns:
    shift, slope = uniform["p"] / _UNIFORM_SHARE, nonuniform["p"] / (1 - _UNIFORM_SHARE)
    # A trifling shift, however significant, must not hide a large difference in slope.
    telling = [(p < alpha) & each["large"] for p, each in ((shift, uniform), (slope, nonuniform))]
    crossing = np.where(telling[0] == telling[1], slope < shift, telling[1])
    columns = {name: np.where(crossing, values, uniform.get(name, np.nan)) for name, values in nonuniform.items()}
    p = np.minimum(np.where(crossing, slope, shift), 1)
    return {"kind": np.where(crossing, "nonuniform", "uniform")} | columns | {"p": p}


def _nested(
    counts: NDArray,
    sample: Sample | None,
    fitted: Callable[[int], Regression],
    criterion: str,
    kind: str,
    min_delta: float,
) -> Columns:
    fewer, more = _MODELS[kind]
    small, large = fitted(fewer), fitted(more)
    terms = large.shared[:, fewer:]
    if criterion == "lrt":
        statistic = np.maximum(small.deviance - large.deviance, 0)
    else:
        statistic = np.einsum("ja,jab,jb->j", terms, np.linalg.pinv(large.covariance[:, fewer:, fewer:]), terms)
    se = np.sqrt(np.diagonal(large.covariance, axis1=1, axis2=2))
    bounded = (se < _UNBOUNDED_SE).all(axis=1)
    # With no overlap, a group term would measure only how far the score's straight line fails to extrapolate.
    overlap = counts.any(axis=-1).all(axis=2) & ((counts.sum(axis=2) > 0).sum(axis=-1) > 1)
    tested = np.where(overlap.sum(axis=(1, 2)) >= more, 1.0, np.nan)
    shown = np.where(bounded, tested, np.nan)
    statistic *= shown if criterion == "wald" else tested  # Wald's has no meaning when a coefficient is infinite
    design = {}
    if sample:
        influence = large.influence(counts)
        each = np.column_stack([sample.design_effect(influence[..., [k]]) for k in range(more)])
        design["design_effect"] = tested * (sample.design_effect(influence, terms) if kind == "both" else each[:, -1])
        statistic, se = statistic / design["design_effect"], se * np.sqrt(each)
    p, delta_r2 = p_value(statistic, more - fewer, sample), tested * _nagelkerke(counts, small, large)
    columns = {"statistic": statistic, "df": tested * (more - fewer), "p": p, **design, "delta_r2": delta_r2}
    columns["jodoin_gierl"] = _size_class(delta_r2, (0.035, 0.07), p < 0.05)
    columns["zumbo_thomas"] = _size_class(delta_r2, (0.13, 0.26), p <= 0.01)

    single = shown if large.own.shape[1:] == (1, 2) else np.nan
    for k, name in enumerate(("intercept", "score")):
        own_se = large.own_se[:, 0, k] * (np.nan if sample else 1)
        columns |= {f"b_{name}": single * large.own[:, 0, k], f"se_{name}": single * own_se}
    for k, name in enumerate(("group", "interaction")[:more]):
        columns |= {f"b_{name}": shown * large.shared[:, k], f"se_{name}": shown * se[:, k]}
    note = np.where(bounded, "", "the group effect is unbounded: matched answers all differ one way")
    size, direction = _effect(counts, large.shared)
    return columns | {"large": size >= min_delta, "direction": direction, "note": note}


def _nagelkerke(counts: NDArray, small: Regression, large: Regression) -> NDArray:
    by_form = counts.sum(axis=(2, 3))
    null = -2 * xlogy(by_form, by_form / by_form.sum(axis=-1, keepdims=True)).sum(axis=(1, 2))
    n = by_form.sum(axis=(1, 2))
    change = np.exp((small.deviance - null) / n) - np.exp((large.deviance - null) / n)
    return np.maximum(change, 0) / -np.expm1(-null / n)


def _size_class(delta_r2: NDArray, cuts: tuple[float, float], significant: NDArray) -> NDArray:
    rank = np.where(np.isnan(delta_r2), 3, significant * np.searchsorted(cuts, delta_r2))
    return np.array(["A", "B", "C", None])[rank]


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
        size *= strata.average(strata.spread, strata.focal) / item_sd(counts) / ORDINAL_NEGLIGIBLE
    lean = (people * np.sign(effect)).sum(axis=1)
    return size, np.where(np.abs(lean) >= 0.8, lean, 0.0)
