"""Detections in another frame than the camera's."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayes3d_ros.geometry.pose import Array, cross_matrix
from bayes3d_ros.recognition.detection import Detection


def in_frame(found: Detection, target_from_camera: Array, tf_error: Callable[[str], tuple[float, float]]) -> Detection:
    """The same detection with its poses and covariance in the target frame.

    `tf_error` gives, for an object's name, the standard deviation per axis of the camera's position and rotation.
    A rotation of the camera also shifts the object, in proportion to its distance.
    """
    by_camera_error = np.eye(6)
    by_camera_error[:3, 3:] = -cross_matrix(found.camera_from_object[:3, 3])
    spread = by_camera_error * np.repeat(tf_error(found.name), 3)
    turn = np.kron(np.eye(2), target_from_camera[:3, :3])
    return replace(
        found,
        camera_from_object=target_from_camera @ found.camera_from_object,
        covariance=turn @ (found.covariance + spread @ spread.T) @ turn.T,
        alternatives=tuple(in_frame(other, target_from_camera, tf_error) for other in found.alternatives),
        equivalent_poses=target_from_camera @ found.equivalent_poses,
    )
