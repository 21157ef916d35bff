"""The part of a training view, and the resolution, at which its features are sought."""

import numpy as np

from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View

_WHOLE_IMAGE_PIXELS = 640 * 480


def training_window(view: View, box: Array | None) -> Window:
    """The view around the box, or all of it if there is no box."""
    camera = view.camera
    if box is not None:
        return Window.around_box(view.image, camera, box, view.pose)
    return Window.of(view.image, camera, min(1.0, float(np.sqrt(_WHOLE_IMAGE_PIXELS / (camera.width * camera.height)))))
