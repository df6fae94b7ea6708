"""Tests that compare the groups within each matching score: Mantel-Haenszel and standardisation."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.classical.design_effects import Sample, p_value, quantile
from itemfair.classical.procedure import MIN_DELTA, Columns, Method, compare_groups
from itemfair.classical.strata import DELTA_PER_LOGIT, ORDINAL_NEGLIGIBLE, Strata, item_sd
from itemfair.data.responses import Responses
from itemfair.errors import InputError

_ETS_LEVEL = 0.05


def mantel_haenszel(
    data: Responses,
    *,
    group: str | Sequence[str],
    reference: Any = None,
    purify: bool = True,
    anchor: str | Sequence[str] | None = None,
    adjust: str = "BH",
    alpha: float = 0.05,
    min_delta: float = MIN_DELTA,
    correct: bool = True,
    booklet: str | None = None,
    turn: bool = True,
) -> pd.DataFrame:
    """The Mantel-Haenszel test of each item (Holland and Thayer, 1988), or Mantel's (1963) for an ordinal item.

    Parameters
    ----------
    data : Responses
    group : str or list of str
        The covariate that holds the groups. Each focal group is compared with the reference group on its own.
    reference : label
    purify : bool
        Leave items with an unadjusted p below `alpha` out of the matching score, and repeat until the set settles.
    anchor : str or list of str, optional
        Items known to be fair. They make the matching score, in place of purification, and are not tested.
    adjust : str
        The adjustment of p over one focal group's items, by its name in R's `p.adjust`.
    alpha : float
        An item is flagged if its adjusted p is below this and it is `large`.
    min_delta : float
        The least `large` effect, on the ETS delta scale; for an ordinal item, 0.17 item SDs count as one delta.
        A total score is an imperfect match, so with many people and a real group difference even fair items are
        significant. 0 flags on significance alone.
    correct : bool
        Use the continuity correction for binary items.
    booklet : str, optional
        A covariate within whose values people are matched. People who answered the same items are matched together
        without it.
    turn : bool
        Turn the items that run against most others, as `reverse` would have. False leaves them as they were scored,
        in the matching score too, as difR does. Either way `note` names them.

    Returns
    -------
    pandas.DataFrame
        A row per item and focal group. `alpha_mh` is the common odds ratio, `delta_mh` is -2.35 times its log, with
        standard error `se_delta`, and `smd` is the focal group's mean item score less that of matched reference
        members (`smd_sd` in item SDs). Negative `delta_mh`, `smd` and `ets_class` mean harder for the focal group.
        ``attrs["matched_on"]`` lists the items in each focal group's matching score. Under a survey design,
        counts are weighted, and tests and standard errors allow for `design_effect`.

    Examples
    --------
    >>> import itemfair as fair
    >>> table = fair.mantel_haenszel(fair.datasets.verbal_aggression(), group="gender", reference="F")
    >>> table.set_index("item").loc["S2DoScold", "favours"]
    'M'
    """
    method = mantel_haenszel_method(
        alpha, min_delta, correct, adjust=adjust, purify=purify, anchor=anchor, booklet=booklet, turn=turn
    )
    return compare_groups(data, group, reference, method)


def mantel_haenszel_method(alpha: float, min_delta: float = MIN_DELTA, correct: bool = True, **options: Any) -> Method:
    return Method(partial(_mantel_haenszel, correct=correct, alpha=alpha, min_delta=min_delta), alpha, **options)


def standardised_p_dif(
    data: Responses,
    *,
    group: str | Sequence[str],
    reference: Any = None,
    purify: bool = True,
    anchor: str | Sequence[str] | None = None,
    adjust: str = "BH",
    alpha: float = 0.05,
    threshold: float = 0.1,
    weights: Literal["focal", "reference", "total"] = "focal",
    booklet: str | None = None,
    turn: bool = True,
) -> pd.DataFrame:
    """The difference between the groups' proportions correct at equal matching scores (Dorans and Kulick, 1986).

    Parameters
    ----------
    data, group, reference, anchor, adjust, alpha, booklet, turn
        As in `mantel_haenszel`.
    purify : bool
        Leave items past `threshold` out of the matching score, and repeat until the set settles.
    threshold : float
        An item is `large` past this difference, and flagged if its adjusted p is also below `alpha`.
    weights : {"focal", "reference", "total"}
        Whose distribution of matching scores weights the differences.

    Returns
    -------
    pandas.DataFrame
        `p_dif` is focal less reference, as a share of the item's range, so negative is harder for the focal group.
        `se` is its standard error under no DIF. `alpha_std` and `delta_std` restate the focal-weighted difference
        as an odds ratio and on the delta scale.

    Examples
    --------
    >>> import itemfair as fair
    >>> table = fair.standardised_p_dif(fair.datasets.verbal_aggression(), group="gender", reference="F")
    >>> bool(table.set_index("item").loc["S2DoScold", "large"])
    True
    """
    if weights not in ("focal", "reference", "total"):
        raise InputError(f"weights must be 'focal', 'reference' or 'total', not {weights!r}.")
    if not 0 <= threshold < 1:
        raise InputError(f"threshold is a difference in proportions, from 0 to below 1, not {threshold!r}.")
    test = partial(_standardised, threshold=threshold, weights=weights)
    return compare_groups(data, group, reference, Method(test, alpha, adjust, purify, anchor, booklet, turn))


@np.errstate(divide="ignore", invalid="ignore")
def _mantel_haenszel(
    counts: NDArray, sample: Sample | None, *, correct: bool, alpha: float, min_delta: float
) -> Columns:
    strata, binary = Strata(counts), counts.shape[-1] == 2
    excess, variance = strata.excess, strata.variance
    tested = np.where(variance > 0, 1.0, np.nan)
    corrected = np.abs(excess) - (0.5 if correct and binary else 0.0)
    statistic = tested * corrected**2 / variance
    # With almost no information the correction overshoots zero, and would make a significant result from nothing.
    statistic = np.where((corrected < 0) & (statistic > 1), 0.0, statistic)
    effect: Any = 1.0
    if sample:
        effect = tested * sample.design_effect(
            strata.influence(strata.precision, strata.shift()[:, None] * strata.spread)
        )
    p = p_value(statistic / effect, 1, sample)
    smd = tested * strata.average(strata.gap, strata.focal)
    smd_sd = smd / item_sd(counts)
    odds_ratio, se_log = _odds_ratio(strata) if binary else np.full((2, len(p)), np.nan)
    delta, se_delta = -DELTA_PER_LOGIT * np.log(odds_ratio), DELTA_PER_LOGIT * se_log * np.sqrt(effect)
    critical = quantile(1 - _ETS_LEVEL, sample)
    return {
        "statistic": statistic / effect,
        "p": p,
        **({"design_effect": effect} if sample else {}),
        "alpha_mh": odds_ratio,
        "delta_mh": delta,
        "se_delta": se_delta,
        "smd": smd,
        "smd_sd": smd_sd,
        "ets_class": ets_class(delta, critical * se_delta, p) if binary else ordinal_class(smd_sd, p),
        "large": np.abs(delta if binary else smd_sd / ORDINAL_NEGLIGIBLE) >= min_delta,
        "direction": excess,
        "suspect": p < alpha,
        "note": np.where(np.isinf(delta), "the odds ratio is unbounded: matched answers all differ one way", ""),
    }


def _odds_ratio(strata: Strata) -> tuple[NDArray, NDArray]:
    """The common odds ratio and the Robins-Breslow-Greenland standard error of its log."""
    (reference_wrong, reference_right), (focal_wrong, focal_right) = np.moveaxis(strata.cells, -1, 1)
    concordant, discordant = reference_right * focal_wrong / strata.n, reference_wrong * focal_right / strata.n
    ratio = concordant.sum(axis=-1) / discordant.sum(axis=-1)
    shares = (reference_right + focal_wrong + ratio[:, None] * (reference_wrong + focal_right)) / strata.n
    variance = ((concordant + ratio[:, None] * discordant) * shares).sum(axis=-1) / (2 * concordant.sum(axis=-1) ** 2)
    return ratio, np.sqrt(variance)


def ets_class(delta: NDArray, margin: NDArray, p: NDArray) -> NDArray:
    """A if |delta| < 1 or not significant; C if |delta| >= 1.5 and above 1 by more than `margin`; otherwise B.

    An infinite odds ratio has no standard error, and is C if it is significant.
    """
    size = np.abs(delta)
    large = np.isinf(size) | ((size >= 1.5) & (size - 1 > margin))
    return _signed(delta, p, size < 1, large, ("A", "B", "C"))


def ordinal_class(smd_sd: NDArray, p: NDArray) -> NDArray:
    """AA if the difference is at most 0.17 item SDs or not significant; CC if it is over 0.25; otherwise BB."""
    return _signed(smd_sd, p, np.abs(smd_sd) <= ORDINAL_NEGLIGIBLE, np.abs(smd_sd) > 0.25, ("AA", "BB", "CC"))


def _signed(effect: NDArray, p: NDArray, small: NDArray, large: NDArray, names: tuple[str, str, str]) -> Any:
    signed = np.strings.add(np.where(large, names[2], names[1]), np.where(effect < 0, "-", "+"))
    return np.where(np.isnan(p), None, np.where(small | (p >= _ETS_LEVEL), names[0], signed))  # type: ignore[call-overload]


@np.errstate(divide="ignore", invalid="ignore")
def _standardised(counts: NDArray, sample: Sample | None, *, threshold: float, weights: str) -> Columns:
    strata, top = Strata(counts), counts.shape[-1] - 1
    weight = {"focal": strata.focal, "reference": strata.reference, "total": strata.sizes.sum(axis=0)}[weights]
    se = np.sqrt((weight**2 * strata.gap_variance).sum(axis=-1)) / weight.sum(axis=-1) / top
    tested = np.where(se > 0, 1.0, np.nan)
    p_dif = tested * strata.average(strata.gap, weight) / top
    effect: Any = tested * sample.design_effect(strata.influence(weight, top * p_dif[:, None])) if sample else 1.0
    se = se * np.sqrt(effect)
    reference, focal = tested * strata.average(strata.means, strata.focal) / top
    odds_ratio = reference * (1 - focal) / (focal * (1 - reference))
    return {
        "p_dif": p_dif,
        "se": tested * se,
        "p": p_value((p_dif / se) ** 2, 1, sample),
        **({"design_effect": effect} if sample else {}),
        "alpha_std": odds_ratio,
        "delta_std": -DELTA_PER_LOGIT * np.log(odds_ratio),
        "large": np.abs(p_dif) > threshold,
        "direction": p_dif,
        "suspect": np.abs(p_dif) > threshold,
        "note": np.full(len(counts), ""),
    }
