"""Whether two sets of draws come from the same posterior."""

from itertools import product

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from itemfair.models.terms.shifts import centre
from itemfair.results.posterior import Posterior

AGREES_WITHIN = 4  # Monte Carlo standard errors; not 2, because every parameter is a comparison


def differences(one: Posterior, other: Posterior) -> pd.DataFrame:
    """Each sampled parameter's two posterior means, and their difference in Monte Carlo standard errors."""
    spec, names = one.spec, []
    for name, dims in spec.variables.items():
        labels = product(*(map(str, spec.coords[dim]) for dim in dims))
        names += [f"{name}[{', '.join(each)}]" if each else name for each in labels]
    first, second = _columns(one), _columns(other)
    moves = first.std(axis=(0, 1)) > 0  # not padding, nor the shift of an item that a group never saw
    first, second = first[..., moves], second[..., moves]
    methods = [one.run["method"], other.run["method"]]
    if methods[0] == methods[1]:
        methods = [f"{methods[0]}_1", f"{methods[1]}_2"]
    means = first.mean(axis=(0, 1)), second.mean(axis=(0, 1))
    table = pd.DataFrame({"parameter": np.array(names)[moves], **dict(zip(methods, means, strict=True))})
    table["difference"] = means[0] - means[1]
    table["mcse"] = np.hypot(array_stats.mcse(first, 0, 1), array_stats.mcse(second, 0, 1))
    table["z"] = table["difference"] / table["mcse"]
    return table.assign(agrees=table["z"].abs() < AGREES_WITHIN)


def _columns(posterior: Posterior) -> NDArray:
    """(chain, draw, parameter). Samplers treat unseen items differently, so shifts are centred over the seen ones."""
    spec = posterior.spec
    zero_sum = [name for name, dims in spec.variables.items() if dims == ("focal", "item")]
    centred = {name: centre(posterior.sampled[name], spec.grouped.testable) for name in zero_sum}
    parts = [values.reshape(*values.shape[:2], -1) for values in (posterior.sampled | centred).values()]
    return np.concatenate(parts, axis=-1)
