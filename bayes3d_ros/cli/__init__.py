"""The `bayes3d` command. Each subcommand is a module with a `run` function, imported only when used."""

import os

# Before NumPy loads. The matrices are small, and idle BLAS threads spin on the cores that other work needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
