"""Checking what a user asks of learning, before any view is taken."""

import numpy as np
from numpy.typing import ArrayLike

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.options import MOST_CORNERS, LearnOptions
from bayes3d_ros.model.names import checked_name

_PRESETS = ("default", "paper")
_STARTS, _EXTENSIONS = ("rays", "first-view"), ("view-weights", "priors")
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
    _check_paper_options(options)
    if options.extend:
        if options.previous is None:
            raise InputError("extending needs the object's previous model")
        if not len(options.previous.views):
            raise InputError(f"{options.previous.name} was stored without its views, so it cannot be extended")
        if options.previous.preset != options.preset:
            raise InputError(f"{options.previous.name} can be extended only with its preset, {options.previous.preset}")


def _check_paper_options(options: LearnOptions) -> None:
    if options.start not in _STARTS:
        raise InputError(f"unknown start {options.start!r}; known: {', '.join(_STARTS)}")
    if not set(options.extensions) <= set(_EXTENSIONS):
        raise InputError(f"extensions must be a list of {' or '.join(_EXTENSIONS)}, not {options.extensions!r}")
    matched = options.correspondences is not None
    if options.preset != "paper":
        if matched or options.start != "rays" or options.extensions or not options.background:
            raise InputError("start, background, extensions and correspondences are options of the paper preset only")
    elif not 4 <= (options.components or 4) <= MOST_CORNERS:
        raise InputError(f"the paper preset takes 4 to {MOST_CORNERS} components, not {options.components}")
    elif matched and (options.previous is not None or options.components):
        raise InputError("correspondences set the components and make a new model; give no count, and a new name")


def checked_box(box: ArrayLike | None) -> Array | None:
    """A user's box as its low and high corner (2, 3)."""
    if box is None:
        return None
    try:
        corners = np.array(box, float).reshape(2, 3)
    except (TypeError, ValueError) as error:
        raise InputError(f"a box is six numbers, x0 y0 z0 x1 y1 z1, not {box!s}") from error
    if not np.isfinite(corners).all() or (corners[0] >= corners[1]).any():
        raise InputError(f"a box is its low corner and then its high one, x0 y0 z0 x1 y1 z1, not {corners.tolist()}")
    return corners
