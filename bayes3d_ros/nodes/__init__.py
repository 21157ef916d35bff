"""The ROS 2 nodes. No other package imports ROS."""

import os

# Before NumPy loads. The matrices are small, and idle BLAS threads spin on the cores that other work needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
