"""Whether a fit can be trusted: convergence, LOO, predictive checks, sensitivity and other methods."""
