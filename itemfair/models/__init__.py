"""What a model is: its settings, priors and linear predictors, and their declaration in PyMC."""
