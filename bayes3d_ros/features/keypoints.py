"""Blobs with a size, an orientation and a descriptor."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bayes3d_ros.features.blobs import Blobs, find_blobs
from bayes3d_ros.features.descriptors import describe, orientations
from bayes3d_ros.features.features import Features, located
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.image import to_grey
from bayes3d_ros.geometry.pose import Array

SMALLEST_SIZE = 2.25  # working pixels
_MOST = 2600  # blobs; some have a second orientation
_CONTRAST = 1.2  # grey levels


def find_keypoints(window: Window) -> Features:
    """The keypoints of a window."""
    blobs = find_blobs(to_grey(window.image), _CONTRAST / window.gain, _MOST)
    half = len(blobs.level) // 2
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(_marked, blobs[:half])
        second = _marked(blobs[half:])
    return located("keypoint", window, *map(np.concatenate, zip(first.result(), second, strict=True)))


def _marked(blobs: Blobs) -> tuple[Array, Array, Array, Array]:
    """The centre, tangent, size and descriptor of each keypoint that the blobs give."""
    rows, angle = orientations(blobs)
    tangent = np.column_stack([-np.sin(angle), np.cos(angle)])
    return blobs.centre[rows], tangent, 2 * blobs.scale[rows], describe(blobs, rows, angle)
