"""Sample sizes, by simulation."""
