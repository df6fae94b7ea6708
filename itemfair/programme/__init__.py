"""Work that takes many fits: batches of analyses and power simulations, on any executor."""
