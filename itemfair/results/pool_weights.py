"""Which groups make up the pool's curve for each item."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from itemfair.models.specification import Specification

_APART = 3.0  # SDs from the median group
_SD_PER_MAD = 1.483
_DRAWS = 200


def pool_weights(spec: Specification, flat: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """From draws (draw, ...), equal weights (focal, item) on the groups that do not stand apart from the rest.

    In a plain mean of a few groups, one group's DIF would show as DIF the other way in all the others.
    """
    if not (spec.grouped.pooled and spec.settings.dif):
        return {}
    step, usual = len(flat["easiness"]) // _DRAWS + 1, spec.grouped.testable
    curves = spec.predictor({name: each[::step] for name, each in flat.items()})
    for part in (curves.intercept, curves.slope) if spec.settings.dif == "nonuniform" else (curves.intercept,):
        own = np.where(spec.grouped.testable, part[:, 1:] - part[:, :1], np.nan)
        distance = np.abs(own.mean(axis=0) - np.nanmedian(own.mean(axis=0), axis=0))
        usual = usual & (distance <= _APART * np.maximum(_SD_PER_MAD * np.nanmedian(distance, axis=0), own.std(axis=0)))
    usual = np.where(usual.sum(axis=0) > 1, usual, spec.grouped.testable)
    return {"pool_weight": usual / usual.sum(axis=0)}
