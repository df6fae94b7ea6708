"""Draws from a model's prior, and its density, both read from the PyMC declaration."""

from collections.abc import Mapping

import numpy as np
import pymc as pm
from numpy.typing import NDArray
from pytensor.graph.traversal import ancestors

from itemfair.models.declaration import declare_priors
from itemfair.models.specification import Specification

_INTERPRETED = "FAST_COMPILE"  # these graphs are small and run briefly, so compiling them would take far longer


def prior_draws(spec: Specification, count: int, rng: np.random.Generator) -> dict[str, NDArray]:
    """Each of ``spec.variables``, with shape (draw, ...)."""
    model = _declared(spec)
    drawn = pm.draw([model[name] for name in spec.variables], count, random_seed=rng, mode=_INTERPRETED)
    values = {
        name: np.reshape(each, (count, *spec.shape(name))) for name, each in zip(spec.variables, drawn, strict=True)
    }
    # The positive sum is a transform, which forward sampling ignores. The prior is symmetric, so folding it is exact.
    values["discrimination"] = values["discrimination"] * np.sign(values["discrimination"] @ spec.directions)[:, None]
    return values


def log_prior(spec: Specification, sampled: Mapping[str, NDArray]) -> NDArray:
    """The log density, up to a constant, of draws (chain, draw, ...) under the priors whose scales were chosen.

    A prior whose scale is learnt from the data is left out, as is usual in power scaling.
    """
    free = _declared(spec).free_RVs
    chosen = [each for each in free if set(ancestors(each.owner.inputs)).isdisjoint(free)]
    terms = [pm.logp(each, sampled[each.name]).eval(mode=_INTERPRETED) for each in chosen]
    return np.sum([term.reshape(*term.shape[:2], -1).sum(axis=-1) for term in terms], axis=0)


def _declared(spec: Specification) -> pm.Model:
    return declare_priors(spec.terms, spec.coords, spec.constants)[0]
