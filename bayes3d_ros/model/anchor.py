"""The point whose depth sets the scale of the paper's orthographic camera."""

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, unit

_NEARER = 0.15  # of the box's diagonal


def anchor_of(box: Array, view_poses: Array) -> Array:
    """The box's centre, moved towards the cameras: the corners that show are the nearer ones."""
    towards_cameras = unit(invert(view_poses)[:, :3, 3] - box.mean(0)).mean(0)
    return box.mean(0) + _NEARER * np.linalg.norm(box[1] - box[0]) * towards_cameras
