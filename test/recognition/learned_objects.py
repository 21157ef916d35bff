"""Generated objects with their models, each learned once per process, and ways to look at them."""

from dataclasses import replace
from functools import cache

import numpy as np

from bayes3d_ros import learn
from bayes3d_ros.geometry.pose import look_at, pose_difference
from bayes3d_ros.simulation import objects
from bayes3d_ros.simulation.scenes import direction, scan

CHI_SQUARE_95, CHI_SQUARE_999 = 12.59, 22.46


def _labelled_prism():
    """A box that is the same after a half turn, but for a small label on its +x face."""
    prism = objects.symmetric_prism(0, "labelled")
    uv = prism.uv * [1, 0.5]
    uv[prism.triangles[..., 0].min(1) > 0.06] += [0, 0.5]
    texture = np.vstack([prism.texture, objects.look_alike(prism, 3, share=0.25).texture])
    return replace(prism, texture=texture, uv=uv, symmetries=np.zeros((0, 4, 4)))


_MAKERS = {
    "box": objects.textured_box,
    "twin": lambda: objects.look_alike(mesh("box"), 1, "twin", face="+x"),
    "card": lambda: objects.textured_box(1, "card", (0.1, 0.07, 0.001)),
    "prism": lambda: objects.symmetric_prism(1, folds=3),
    "labelled": _labelled_prism,
    "spool": objects.plain_cylinder,
    "block": lambda: objects.symmetric_prism(0, "block", textured=False),
    "part": objects.plain_part,
}


@cache
def mesh(name):
    return _MAKERS[name]()


@cache
def model(name):
    return learn(scan(mesh(name), 30), name=name, box=(mesh(name).box + 0.003 * np.array([[-1], [1]])).ravel())


def seen_from(azimuth, elevation=40, distance=0.45, target=(0, 0, 0)):
    """`camera_from_object` for angles in degrees."""
    return look_at(target + distance * direction(*np.radians([azimuth, elevation])), target)


def errors(detection, truth):
    """Millimetres and degrees."""
    error = pose_difference(detection.camera_from_object, truth)
    return 1000 * np.linalg.norm(error[:3]), np.degrees(np.linalg.norm(error[3:]))


def is_near(detection, truth, millimetres=4.0, degrees=2.0):
    shift, angle = errors(detection, truth)
    return shift < millimetres and angle < degrees


def surprise(detection, truth):
    """The error's squared Mahalanobis length."""
    error = pose_difference(detection.camera_from_object, truth)
    return error @ np.linalg.solve(detection.covariance, error)
