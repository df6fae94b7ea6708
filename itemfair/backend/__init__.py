"""All that compiles, or that touches the internals of numba, PyTensor or nutpie."""
