"""Where in an image, and how finely, recognition looks for features."""

from collections.abc import Collection

import numpy as np

from bayes3d_ros.features.corners import find_corners
from bayes3d_ros.features.edges import EDGE_DETAIL, find_edges
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.features.window import FULL_DETAIL, Window
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, invert
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.hypothesis import FeatureSets

_OVERVIEW_PIXELS = (480 * 360, 1024 * 768)  # at least, and at most
_SMALLEST_DIAGONAL = 125  # working pixels
_FINDERS = {
    "keypoint": (find_keypoints, FULL_DETAIL),
    "edge": (find_edges, EDGE_DETAIL),
    "corner": (find_corners, FULL_DETAIL),
}


def farthest_look(model: Model) -> float:
    """The angle that the box's diagonal spans from twice the scan's usual distance."""
    return float(
        model.diameter / (2 * np.median(np.linalg.norm(invert(model.view_poses)[:, :3, 3] - model.centre, axis=1)))
    )


def overview(image: Array, camera: Camera, smallest: float) -> Window:
    """The whole image, as small as it can be while an object that spans the angle `smallest` shows its texture."""
    least, most = np.sqrt(np.array(_OVERVIEW_PIXELS) / (camera.width * camera.height))
    return Window.of(
        image, camera, min(1.0, float(np.clip(_SMALLEST_DIAGONAL / (smallest * camera.focal), least, most)))
    )


def features_around(image: Array, camera: Camera, model: Model, pose: Array, kinds: Collection[str]) -> FeatureSets:
    """Features of the given kinds around an object, as finely as learning saw them."""
    return {
        kind: find(Window.around_box(image, camera, model.box, pose, detail))
        for kind, (find, detail) in _FINDERS.items()
        if kind in kinds
    }
