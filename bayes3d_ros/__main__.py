"""`python -m bayes3d_ros` is the `bayes3d` command."""

import sys

from bayes3d_ros.cli.main import main

sys.exit(main())
