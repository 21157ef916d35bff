"""Checking what a user asks of learning, before any view is taken."""

import numpy as np
from numpy.typing import ArrayLike

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.model.names import checked_name

_PRESETS = ("default", "paper")
_MOST_COMPONENTS = 100_000


def check_options(options: LearnOptions) -> None:
    """Raise `InputError` for options that no scan could satisfy."""
    checked_name(options.name)
    if options.preset not in _PRESETS:
        raise InputError(f"unknown preset {options.preset!r}; known: {', '.join(_PRESETS)}")
    count = options.components
    if count is not None and not (isinstance(count, int | np.integer) and 0 < count <= _MOST_COMPONENTS):
        raise InputError(f"the number of components must be a whole number from 1 to {_MOST_COMPONENTS}, not {count}")
    if options.length is not None and not 0 < options.length < np.inf:
        raise InputError(f"the length must be a positive number of metres, not {options.length}")
    if options.extend:
        if options.previous is None:
            raise InputError("extending needs the object's previous model")
        if not len(options.previous.views):
            raise InputError(f"{options.previous.name} was stored without its views, so it cannot be extended")
        if options.previous.preset != options.preset:
            raise InputError(f"{options.previous.name} can be extended only with its preset, {options.previous.preset}")


def checked_box(box: ArrayLike | None) -> Array | None:
    """A user's box as its low and high corner (2, 3)."""
    if box is None:
        return None
    try:
        corners = np.array(box, float).reshape(2, 3)
    except (TypeError, ValueError) as error:
        raise InputError(f"a box is six numbers, x0 y0 z0 x1 y1 z1, not {box}") from error
    if not np.isfinite(corners).all() or (corners[0] >= corners[1]).any():
        raise InputError(f"a box is its low corner and then its high one, x0 y0 z0 x1 y1 z1, not {corners.tolist()}")
    return corners
