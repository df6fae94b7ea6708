"""Speed benchmarks, run by `python -m benchmarks`, and simulation studies."""
