"""The marginal likelihood that every model, sampler and diagnostic shares."""

from itemfair.likelihood.items import Items, Parameters
from itemfair.likelihood.marginal import Likelihood
from itemfair.likelihood.quadrature import Grid

__all__ = ["Grid", "Items", "Likelihood", "Parameters"]
