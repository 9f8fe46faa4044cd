"""numba kernels for the steps that torch does slowly on a CPU. Tests hold them to torch."""
