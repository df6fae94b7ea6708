"""Ways to fit a model: NUTS, Laplace, Gibbs and maximum likelihood."""
