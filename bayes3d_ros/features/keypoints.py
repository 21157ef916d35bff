"""Blobs with a size, an orientation and a descriptor (SIFT, in its square-root form)."""

import cv2
import numpy as np

from bayes3d_ros.features.features import Features, located
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.image import to_grey
from bayes3d_ros.geometry.pose import unit

SMALLEST_SIZE = 1.8  # working pixels
_MOST = 2500
_CONTRAST = 0.015
# OpenCV doubles the image first, and reports positions a quarter pixel too far right and down.
_DETECTOR_BIAS = 0.25


def find_keypoints(window: Window) -> Features:
    """The keypoints of a window."""
    detector = cv2.SIFT_create(_MOST, contrastThreshold=_CONTRAST / window.gain)  # type: ignore[attr-defined,unused-ignore]
    found, histograms = detector.detectAndCompute(to_grey(window.image), None)
    x, y, size, degrees = np.array([(*k.pt, k.size, k.angle) for k in found]).reshape(-1, 4).T
    gradient = np.radians(degrees)
    tangent = np.column_stack([-np.sin(gradient), np.cos(gradient)])
    descriptor = unit(np.sqrt(histograms)) if len(found) else np.zeros((0, 128), np.float32)
    return located("keypoint", window, np.column_stack([x, y]) - _DETECTOR_BIAS, tangent, size, descriptor)
