"""Where in an image, and how finely, recognition looks for features."""

from collections.abc import Iterable

import numpy as np

from bayes3d_ros.features.corners import find_corners
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.recognition.hypothesis import FeatureSets

_OVERVIEW_PIXELS = 400 * 300
_FINDERS = {"keypoint": find_keypoints, "corner": find_corners}


def overview(image: Array, camera: Camera) -> Window:
    """The whole image, small enough to search quickly."""
    return Window.of(image, camera, min(1.0, float(np.sqrt(_OVERVIEW_PIXELS / (camera.width * camera.height)))))


def find_features(window: Window, kinds: Iterable[str]) -> FeatureSets:
    """The window's features of the given kinds."""
    return {kind: _FINDERS[kind](window) for kind in set(kinds)}
