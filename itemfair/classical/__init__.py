"""A second opinion from observed scores: Mantel-Haenszel, logistic regression and standardisation."""

from itemfair.classical.contingency import mantel_haenszel, standardised_p_dif
from itemfair.classical.logistic import logistic_dif

__all__ = ["logistic_dif", "mantel_haenszel", "standardised_p_dif"]
