"""Where a pass over the data runs: NumPy or JAX, threads, devices and processes."""
