"""Rigid poses as 4x4 matrices, named `target_from_source`.

A small change of pose is six numbers: a shift of the source's origin, then a rotation about the
target's fixed axes. Covariances use the same order, as in `geometry_msgs/PoseWithCovariance`.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes3d_ros.errors import InputError

Array = NDArray[Any]

# Rounded or annotated rotations are off by a percent or so; a scaled or sheared matrix by far more.
_ROTATION_TOLERANCE = 0.05


def make_pose(rotation: ArrayLike, translation: ArrayLike) -> Array:
    """Join rotations (..., 3, 3) and translations (..., 3) into poses (..., 4, 4)."""
    rotation = np.asarray(rotation)
    pose = np.zeros((*rotation.shape[:-2], 4, 4))
    pose[..., :3, :3] = rotation
    pose[..., :3, 3] = translation
    pose[..., 3, 3] = 1
    return pose


def checked_pose(matrix: ArrayLike) -> Array:
    """Validate a user's 4x4 pose, and make its rotation exactly orthonormal."""
    pose = np.asarray(matrix, float)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise InputError(f"a pose must be a 4x4 matrix of finite numbers, got {pose.tolist()}")
    if not np.allclose(pose[3], [0, 0, 0, 1], atol=1e-6):
        raise InputError("a pose's last row must be 0 0 0 1; is the matrix transposed?")
    left, stretch, right = np.linalg.svd(pose[:3, :3])
    if np.abs(stretch - 1).max() > _ROTATION_TOLERANCE or np.linalg.det(pose[:3, :3]) < 0:
        raise InputError("a pose's 3x3 block is not a rotation: it is scaled, sheared or mirrored")
    return make_pose(left @ right, pose[:3, 3])


def invert(pose: Array) -> Array:
    """Invert poses (..., 4, 4)."""
    rotation = np.swapaxes(pose[..., :3, :3], -1, -2)
    return make_pose(rotation, -(rotation @ pose[..., :3, 3:])[..., 0])


def transform(pose: Array, points: Array) -> Array:
    """Move points (n, 3) by a pose (4, 4), or by each of several (..., 4, 4)."""
    return points @ np.swapaxes(pose[..., :3, :3], -1, -2) + pose[..., None, :3, 3]


def perturb(pose: Array, step: Array) -> Array:
    """Apply a small change (6,) to a pose."""
    return make_pose(cv2.Rodrigues(np.asarray(step[3:], float))[0] @ pose[:3, :3], pose[:3, 3] + step[:3])


def pose_difference(pose: Array, reference: Array) -> Array:
    """The change (6,) that `perturb` needs to take `reference` to `pose`."""
    turn = cv2.Rodrigues(pose[:3, :3] @ reference[:3, :3].T)[0].ravel()
    return np.concatenate([pose[:3, 3] - reference[:3, 3], turn])


def cross_matrix(vectors: Array) -> Array:
    """Matrices (..., 3, 3) that multiply as `vectors x`."""
    matrix = np.zeros((*vectors.shape, 3))
    matrix[..., 2, 1], matrix[..., 0, 2], matrix[..., 1, 0] = np.moveaxis(vectors, -1, 0)
    return matrix - np.swapaxes(matrix, -1, -2)


def unit(vectors: Array) -> Array:
    """Scale vectors (..., d) to length one; a zero vector stays zero."""
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(length, np.sqrt(np.finfo(length.dtype).tiny))[..., None]


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0.0, 0.0, 1.0)) -> Array:
    """`camera_from_world` of an optical frame at `eye` that looks at `target`."""
    eye = np.asarray(eye, float)
    forward = unit(np.asarray(target, float) - eye)
    right = np.cross(forward, np.asarray(up, float))
    if np.linalg.norm(right) < 1e-6:
        right = np.cross(forward, np.eye(3)[np.abs(forward).argmin()])
    rotation = np.array([unit(right), np.cross(forward, unit(right)), forward])
    return make_pose(rotation, -rotation @ eye)


def box_corners(box: Array) -> Array:
    """The eight corners (8, 3) of a box given as its low and high corner (2, 3)."""
    return np.stack(np.meshgrid(*box.T, indexing="ij"), -1).reshape(8, 3)


def sphere_directions(count: int) -> Array:
    """Unit vectors (count, 3) spread evenly over the sphere, from +z down to -z."""
    index = np.arange(count) + 0.5
    height, azimuth = 1 - 2 * index / count, np.pi * (1 + 5**0.5) * index
    radius = np.sqrt(1 - height**2)
    return np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), height], 1)
