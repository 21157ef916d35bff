"""Blobs with a size, an orientation and a descriptor."""

import numpy as np

from bayes3d_ros.features.blobs import find_blobs
from bayes3d_ros.features.descriptors import describe, orientations
from bayes3d_ros.features.features import Features, located
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.image import to_grey

SMALLEST_SIZE = 2.25  # working pixels
_MOST = 2100  # blobs; some have a second orientation
_CONTRAST = 1.2  # grey levels


def find_keypoints(window: Window) -> Features:
    """The keypoints of a window."""
    blobs = find_blobs(to_grey(window.image), _CONTRAST / window.gain, _MOST)
    rows, angle = orientations(blobs)
    tangent = np.column_stack([-np.sin(angle), np.cos(angle)])
    return located("keypoint", window, blobs.centre[rows], tangent, 2 * blobs.scale[rows], describe(blobs, rows, angle))
