"""The test of differential AI scoring bias (DASB) on two calibrations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from itemfair.aidif.arguments import as_matrix, check_alpha, check_anchor, check_covariance
from itemfair.aidif.bisquare import Bisquare
from itemfair.aidif.calibration import FOCAL, REFERENCE
from itemfair.aidif.contrasts import Thresholds, critical_value, sandwich, wald
from itemfair.aidif.convert import AIDIFData, Mle, read_ai_scored
from itemfair.aidif.linking import link, median_shift
from itemfair.checks import check_choice
from itemfair.errors import InputError
from itemfair.multiplicity import p_adjust

DESIGNS = ("independent", "paired")
METRICS = ("trait", "common", "linked")
_CROSS_REMEDY = "cross_covariance(human, ai) computes it from two results of calibrate()."


def scoring_bias_test(
    human_mle: Mle,
    ai_mle: Mle,
    *,
    design: str = "independent",
    cross_cov: Mapping[str, Any] | None = None,
    metric: str = "trait",
    adjust: str = "none",
    alpha: float = 0.05,
    tune: float | None = None,
) -> pd.DataFrame:
    """Test whether AI scoring moves an item's intercept more in one group than in the other.

    DASB is the focal group's shift from human to AI scoring minus the reference group's, in logits. Positive DASB
    means that the AI scorer favours the focal group.

    Parameters
    ----------
    human_mle, ai_mle : Calibration or mapping
    design : {"independent", "paired"}
        Whether different people were scored, or the same answers twice. "independent" is conservative on paired data.
    cross_cov : mapping
        For "paired": Cov(human estimates, AI estimates) under "group.1" and "group.2", both ordered like the human
        covariance. "trait" uses all of it, and the other metrics its diagonal.
    metric : {"trait", "common", "linked"}
        "trait" first takes from each scorer's intercepts the item's slope times the difference in ability, found from
        the majority of items. "common" compares raw intercepts, which is right only if all four calibrations are
        already on one scale. "linked" removes one robust constant from those. Only "common" can show a bias that
        all items share.
    adjust
        A method of `itemfair.multiplicity.p_adjust`, applied to the rows of this table.
    alpha
        The intervals cover ``1 - alpha``.
    tune
        The bi-square constant for "linked"; ``z(1 - alpha / 2)`` by default.

    Returns
    -------
    DataFrame
        A row per item, or per threshold if any item has several: shift_g1, shift_g2 (raw shifts), DASB, se, lower,
        upper, z, p_val and, if adjusted, p_adj. ``attrs`` holds design, metric, adjust and alpha; for "linked",
        offset and offset_weights; for "trait", the differences in ability human_impact and ai_impact.

    Examples
    --------
    >>> example = fair.aidif.make_aidif_eg()
    >>> len(fair.aidif.scoring_bias_test(example.human, example.ai))
    6
    """
    return dasb_table(read_ai_scored(human_mle, ai_mle), design, cross_cov, metric, adjust, alpha, tune)


def dasb_table(
    data: AIDIFData,
    design: str,
    cross_cov: Mapping[str, Any] | None,
    metric: str,
    adjust: str,
    alpha: float,
    tune: float | None = None,
) -> pd.DataFrame:
    check_choice("design", design, DESIGNS)
    check_choice("metric", metric, METRICS)
    check_alpha(alpha)
    if tune is not None and not tune > 0:
        raise InputError(f"tune={tune} is not positive. Leave it out for z(1 - alpha / 2).")
    human, ai = Thresholds(data.human), Thresholds(data.ai)
    cross = _cross_matrix(data, cross_cov, metric == "trait") if design == "paired" else None
    free = ~(human.tied & ai.tied)
    if metric != "common":
        check_anchor(len(data.human.items) if metric == "trait" else len(np.unique(human.item[free])))
    names = human.names if len(human.names) > len(data.human.items) else pd.Index(data.human.items, name="item")
    attrs: dict[str, Any] = {"design": design, "metric": metric, "adjust": adjust, "alpha": alpha}

    if metric == "trait":
        dasb, variance, (attrs["human_impact"], attrs["ai_impact"]) = _on_trait(human, ai, cross)
    else:
        dasb, variance = ai.gap - human.gap, _raw_variance(human, ai, cross)
    if metric == "linked":
        estimator = Bisquare(dasb[free], variance[None, free], critical_value(alpha) if tune is None else tune)
        offset = estimator.solve(maxit=1000)[0]
        dasb = dasb - offset
        # A plain dict, because pandas compares attrs when it joins tables.
        weights = dict(zip(names[free], estimator.weights(offset).tolist(), strict=True))
        attrs |= {"offset": offset, "offset_weights": weights}

    dasb = np.where(free, dasb, np.nan)
    se, z, p = wald(dasb, np.where(free, variance, np.nan))
    shift, margin = ai.intercept - human.intercept, critical_value(alpha) * se
    columns = {"shift_g1": shift[0], "shift_g2": shift[1], "DASB": dasb, "se": se}
    table = pd.DataFrame(columns | {"lower": dasb - margin, "upper": dasb + margin, "z": z, "p_val": p}, names)
    table.attrs = attrs
    return with_adjustment(table, adjust)


def with_adjustment(table: pd.DataFrame, adjust: str) -> pd.DataFrame:
    """A DASB table with p_adj recomputed from the unadjusted values."""
    table = table.drop(columns="p_adj", errors="ignore")
    table.attrs["adjust"] = adjust
    return table if adjust == "none" else table.assign(p_adj=p_adjust(table["p_val"], adjust))


def _cross_matrix(data: AIDIFData, cross_cov: Mapping[str, Any] | None, whole: bool) -> np.ndarray:
    if not isinstance(cross_cov, Mapping) or not {REFERENCE, FOCAL} <= set(cross_cov):
        raise InputError(f"design='paired' needs cross_cov, with a matrix for group.1 and group.2. {_CROSS_REMEDY}")
    blocks = []
    for key in (REFERENCE, FOCAL):
        human, ai = data.human.var_cov[key], data.ai.var_cov[key]
        block = as_matrix(cross_cov[key], human.shape, f"cross_cov of {key}")
        if whole:
            joint = np.block([[human, block], [block.T, ai]])
            remedy = f"metric='trait' needs the whole of cross_cov, not only its diagonal. {_CROSS_REMEDY}"
            check_covariance(joint, f"With cross_cov, the covariance of both scorers' estimates in {key}", remedy)
        else:
            possible = np.diag(block) ** 2 <= np.diag(human) * np.diag(ai) * (1 + 1e-6)
            for row in np.flatnonzero(~possible)[:1]:
                raise InputError(
                    f"cross_cov of {key} is {block[row, row]:g} for {data.human.par_names[row]}, which is no "
                    f"correlation between -1 and 1: the joint covariance is not positive semi-definite. {_CROSS_REMEDY}"
                )
            block = np.diag(np.diag(block))
        blocks.append(block)
    zeros = np.zeros_like(blocks[0])
    return np.block([[blocks[0], zeros], [zeros, blocks[1]]])


def _raw_variance(human: Thresholds, ai: Thresholds, cross: np.ndarray | None) -> np.ndarray:
    covariance = human.covariance + ai.covariance - (0 if cross is None else 2 * cross)
    return np.diag(sandwich(human.jacobian(), covariance))


def _on_trait(
    human: Thresholds, ai: Thresholds, cross: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, tuple[float, float]]:
    """DASB as the change in ``gap - impact * mean slope``, with its variance and the two impacts.

    For a fair item both slopes are the same multiples of one true slope, so this is zero whatever the groups' means
    and variances. The AI's impact is found from the changes, which are more precise than its own gaps if paired.
    """
    human_slope, ai_slope = human.slope.mean(axis=0), ai.slope.mean(axis=0)
    if not (np.median(np.abs(human_slope)) and np.median(np.abs(ai_slope))):
        raise InputError("Most slopes are 0, so the items say nothing about ability. Check the column a1.")
    human_rows = human.jacobian(-median_shift(human.gap, human_slope) / 2)
    human_cov = sandwich(human_rows, human.covariance)
    first = link(human.gap, human_slope, human_cov, human.item)

    change = ai.gap - first.remove(human.gap)
    ai_rows = ai.jacobian(-median_shift(ai.gap, ai_slope) / 2)
    covariance = sandwich(ai_rows, ai.covariance) + first.remove_from_covariance(human_cov)
    if cross is not None:
        shared = first.remove(sandwich(human_rows, cross, ai_rows))
        covariance = covariance - shared - shared.T
    second = link(change, ai_slope, covariance, ai.item)
    return second.remove(change), np.diag(second.remove_from_covariance(covariance)), (first.shift, second.shift)
