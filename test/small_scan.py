"""Tiny posed views for tests of reading and choosing, which need no object."""

import cv2
import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import look_at
from bayes3d_ros.geometry.view import View

CAMERA = Camera(np.array([[150.0, 0, 81.5], [0, 152.0, 58.25], [0, 0, 1]]), 160, 120)
TARGET = np.array([0.6, -0.2, 0.1])


def patchwork(seed, width=160, height=120):
    """A sharp BGR image."""
    patches = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(patches, (width, height), interpolation=cv2.INTER_NEAREST)


def orbit_pose(degrees, elevation=30.0, distance=0.5):
    """`camera_from_world` of a camera that looks at TARGET."""
    azimuth, elevation = np.radians([degrees, elevation])
    direction = [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    return look_at(TARGET + distance * np.array(direction), TARGET)


def ring_views(count=6, camera=CAMERA):
    return [View(patchwork(i), camera, orbit_pose(360 * i / count)) for i in range(count)]


def assert_same_views(found, expected):
    found = list(found)
    assert len(found) == len(expected)
    points = np.array([[0.0, 0.0, 1.0], [0.3, -0.2, 1.0], [-0.4, 0.3, 1.0]])
    for view, truth in zip(found, expected, strict=True):
        np.testing.assert_array_equal(view.image, truth.image)
        np.testing.assert_allclose(view.camera.project(points), truth.camera.project(points), atol=1e-6)
        np.testing.assert_allclose(view.pose, truth.pose, atol=1e-5)
