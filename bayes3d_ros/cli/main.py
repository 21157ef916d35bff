"""The entry point: runs a subcommand, and turns failures into one message and an exit status."""

import importlib
import logging
import os
import sys
from collections.abc import Sequence

import cv2

from bayes3d_ros.cli.arguments import build_parser
from bayes3d_ros.errors import Bayes3dError

_OUT_OF_MEMORY = "out of memory: use smaller images, fewer views or fewer models"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `bayes3d`. The status is 0 on success, 1 on failure, 2 for wrong usage and 130 if interrupted."""
    options = build_parser().parse_args(arguments)
    logging.basicConfig(format="bayes3d: warning: %(message)s")
    try:
        importlib.import_module(f"bayes3d_ros.cli.{options.command}_command").run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python flushes again at exit, which must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except (Bayes3dError, OSError, UnicodeError) as error:
        return _fail(error)
    except MemoryError:
        return _fail(_OUT_OF_MEMORY)
    except cv2.error as error:
        if error.code != cv2.Error.StsNoMem:
            raise
        return _fail(_OUT_OF_MEMORY)
    return 0


def _fail(cause: object) -> int:
    print(f"bayes3d: error: {cause}", file=sys.stderr)
    return 1
