from functools import cache

import numpy as np

from itemfair.fitting.mode import approximate
from itemfair.fitting.optimiser import climb


@cache
def _near(spec):
    return approximate(spec, 1)


def mode_of(spec, weights) -> dict[str, np.ndarray]:
    """The model's variables at the posterior mode under other weights."""
    near = _near(spec)
    density = near.density.with_likelihood(spec.likelihood.with_weights(np.asarray(weights)))
    return density.values(climb(density, near.centre, near.scale, slope=1e-3))
