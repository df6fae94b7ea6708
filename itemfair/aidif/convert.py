"""Turning fitted models into calibrations, and pairing the human with the AI one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from itemfair.aidif.arguments import check_same
from itemfair.aidif.calibration import FOCAL, REFERENCE, Calibration
from itemfair.aidif.mirt import read_mirt
from itemfair.errors import InputError

type Mle = Calibration | Mapping[str, Any]
CONDITIONS = ("the human calibration", "the AI calibration")


@dataclass(frozen=True, eq=False)
class AIDIFData(Mapping[str, Calibration]):
    """The human and the AI calibration of the same items and groups: ``data.human`` or ``data["human"]``."""

    human: Calibration
    ai: Calibration

    def __getitem__(self, condition: str) -> Calibration:
        return vars(self)[condition]

    def __iter__(self) -> Iterator[str]:
        return iter(("human", "ai"))

    def __len__(self) -> int:
        return 2


def as_aidif(object: Any, groups: Sequence[Any] | None = None, *, vcov: Any = None) -> Calibration:
    """Convert a fitted model into the calibration of a reference and a focal group.

    Parameters
    ----------
    object
        A result of `calibrate`; a fit of `DIFModel`; a mapping for `Calibration.from_dict`; or, from R's mirt, the
        table ``mod2values(model)`` as a CSV file or DataFrame, or a folder with mod2values.csv and vcov.csv.
    groups : (reference, focal)
        The two groups' names. Required for mirt, which stores groups alphabetically, and with more than two groups.
    vcov
        mirt's ``vcov(model)``, as a CSV file or DataFrame.

    Examples
    --------
    >>> human = fair.calibrate(fair.datasets.verbal_aggression(), group="gender", reference="F")
    >>> swapped = fair.aidif.as_aidif(human, groups=["M", "F"])
    """
    if groups is not None and (isinstance(groups, str) or len(groups) != 2):
        raise InputError(f"groups={groups!r} must name two groups: (reference, focal).")
    if isinstance(object, str | PathLike | pd.DataFrame):
        return read_mirt(object, vcov, groups)
    if hasattr(object, "to_calibration"):
        object = _from_fit(object, groups)
    if isinstance(object, Mapping):
        object = Calibration.from_dict(object)
    if not isinstance(object, Calibration):
        raise InputError(
            f"A {type(object).__name__} is not a calibration. Use calibrate(data, group=, reference=) on raw scores, "
            "or as_aidif on a fit or on files exported from mirt."
        )
    if groups is None and len(object.est) > 2:
        names = ", ".join(object.groups.get(key, key) for key in object.est)
        raise InputError(f"The groups are {names}. Choose two with as_aidif(..., groups=(reference, focal)).")
    return object if groups is None else object.pair(*groups)


def _from_fit(fit: Any, groups: Sequence[Any] | None) -> Mapping[str, Any]:
    if groups is None:
        return fit.to_calibration()
    try:
        return fit.to_calibration(focal=groups[1])
    except InputError:  # the fit's own reference group may be wanted as the focal one
        return fit.to_calibration(focal=groups[0])


def checked(mle: Mle, name: str) -> Calibration:
    """A calibration of two groups that is fit to be tested."""
    calibration = as_aidif(mle)
    calibration.check(name[0].upper() + name[1:])
    return calibration


def read_ai_scored(human_mle: Mle, ai_mle: Mle) -> AIDIFData:
    """Validate a human and an AI calibration, and put the AI's items and groups in the human's order.

    Examples
    --------
    >>> example = fair.aidif.make_aidif_eg()
    >>> both = fair.aidif.read_ai_scored(example.human, example.ai)
    """
    human, ai = checked(human_mle, CONDITIONS[0]), checked(ai_mle, CONDITIONS[1])
    if human.groups and ai.groups:
        check_same(human.groups.values(), ai.groups.values(), "groups", CONDITIONS)
        ai = ai.pair(human.groups[REFERENCE], human.groups[FOCAL])
    check_same(human.items, ai.items, "items", CONDITIONS)
    ai = ai.select(human.items)
    human.check_thresholds(ai.est[REFERENCE], CONDITIONS)
    return AIDIFData(human, ai)


def cross_covariance(human_mle: Calibration, ai_mle: Calibration) -> dict[str, np.ndarray]:
    """The `cross_cov` of two results of `calibrate`: Cov(human estimates, AI estimates) in each group.

    It is the cross-product of the influence functions of the people in both, matched by id. Each set is first
    rescaled to reproduce its own calibration's covariance. Otherwise the variance of a difference between scorers
    who nearly always agree would be swamped by the disagreement of two estimators of variance, and could be negative.

    Examples
    --------
    >>> human, ai = (fair.calibrate(each, group="sex", reference="F") for each in (by_human, by_ai))  # doctest: +SKIP
    >>> cross_cov = fair.aidif.cross_covariance(human, ai)  # doctest: +SKIP
    """
    data, cross = read_ai_scored(human_mle, ai_mle), {}
    for key in (REFERENCE, FOCAL):
        human, ai = (_rescaled(each.influence(key), each.var_cov[key]) for each in data.values())
        human, ai = human.align(ai, join="inner", axis=0)
        if human.empty:
            raise InputError(
                f"No person id of group {data.human.groups[key]!r} is in both calibrations. If different people "
                "were scored, use design='independent'; otherwise read both with the same person column."
            )
        cross[key] = human.to_numpy().T @ ai.to_numpy()
    return cross


def _rescaled(influence: pd.DataFrame, covariance: np.ndarray) -> pd.DataFrame:
    root = np.linalg.cholesky(covariance)
    white = np.linalg.solve(root, influence.to_numpy().T).T
    left, size, right = np.linalg.svd(white, full_matrices=False)
    return pd.DataFrame((left * (size > 1e-3)) @ right @ root.T, influence.index)
