"""Items that point the wrong way, in all groups or in one, and items that hardly point at all."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from itemfair.findings import Finding
from itemfair.results.posterior import Posterior

_CLEAR = 2.5  # posterior SDs
_WEAK = 0.2  # a slope in probits: an item-rest correlation of about 0.15
_DRAWS = 400


def miskeyed(posterior: Posterior) -> NDArray[np.bool_]:
    """(focal, item), or (1, item) with one group: the slope is clearly negative in that group or in the reference."""
    falls = _slopes(posterior)[0]
    return falls[1:] | falls[:1] if len(falls) > 1 else falls


def keying(posterior: Posterior) -> tuple[NDArray, NDArray, NDArray]:
    """Which items are reversed, which are keyed wrongly for a group only (group, item), and which are weak."""
    falls, rises, slope = _slopes(posterior)
    reverse = falls.any(axis=0) & ~rises.any(axis=0) & (slope < -_WEAK / 2)
    weak = (slope < _WEAK) & ~reverse & ~(falls.any(axis=0) & rises.any(axis=0))
    return reverse, falls & rises.any(axis=0), weak


def keying_findings(posterior: Posterior) -> Iterator[Finding]:
    items, (reverse, in_group, weak) = np.array(posterior.spec.data.items), keying(posterior)
    if reverse.any():
        yield Finding("reversed_items", "caution", items=items[reverse])
    for group, own in zip(posterior.spec.grouped.labels, in_group, strict=True):
        if own.any():
            yield Finding("miskeyed_in_group", "caution", items=items[own], groups=[group])
    if weak.any():
        yield Finding("weak_slopes", "note", items=items[weak])


def _slopes(posterior: Posterior) -> tuple[NDArray, NDArray, NDArray]:
    """Where a slope (group, item) is clearly negative and clearly positive, and each item's mean slope, in probits."""

    def compute() -> tuple[NDArray, NDArray, NDArray]:
        spec = posterior.spec
        draws = posterior.parameters(posterior.spaced(_DRAWS), by_group=True).slope / spec.settings.unit
        mean, sd = draws.mean(axis=0), draws.std(axis=0)
        seen = spec.grouped.answers > 0
        falls, rises = (seen & (side * mean > np.maximum(_CLEAR * sd, _WEAK / 2)) for side in (-1, 1))
        return falls, rises, np.average(mean, axis=0, weights=seen / sd**2)

    return posterior.once("slopes", compute)
