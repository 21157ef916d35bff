"""The mixture as a camera sees it: each 3D Gaussian becomes a 2D one."""

from dataclasses import dataclass

import numpy as np

from bayes3d_ros.features.edges import SPACING
from bayes3d_ros.features.features import Features
from bayes3d_ros.features.keypoints import SMALLEST_SIZE
from bayes3d_ros.geometry.pose import Array, transform, unit
from bayes3d_ros.model.components import Components

PIXEL_NOISE = 0.35  # working pixels
_NEGLIGIBLE = 0.02  # features expected of a component
_NEAREST = 1e-6  # depth, so that what is behind the camera projects far outside the image


@dataclass(frozen=True, eq=False)
class Projection:
    """The components that may be seen in one image."""

    rows: Array  # (n,) which components
    position: Array  # (n, 2)
    jacobian: Array  # (n, 2, 3) of the position, by the point in the object's frame
    covariance: Array  # (n, 2, 2)
    depth: Array  # (n,)
    tangent: Array  # (n, 2)
    size: Array  # (n,)
    expected: Array  # (n,) features that each should give


def project_points(points: Array, pose: Array, anchor: Array | None = None) -> tuple[Array, Array]:
    """Positions (n, 2) and depths (n,) of points in the object's frame.

    The camera is perspective. With an `anchor` (3,) it is scaled orthographic: all points are given the
    anchor's depth, by moving them along the line of sight to it.
    """
    in_camera = transform(pose, points)
    if anchor is None:
        depth = np.maximum(in_camera[..., 2], _NEAREST)
        return in_camera[..., :2] / depth[..., None], depth
    lean, depth = project_points(anchor[None], pose)
    position = lean + (in_camera[..., :2] - lean * in_camera[..., 2:]) / depth[..., None]
    return position, np.broadcast_to(depth, position.shape[:-1])


def point_jacobian(position: Array, depth: Array, pose: Array, anchor: Array | None = None) -> Array:
    """Derivatives (n, 2, 3) of projected positions by the points."""
    lean = position if anchor is None else project_points(anchor[None], pose)[0]
    return (pose[:2, :3] - lean[:, :, None] * pose[2, :3]) / depth[:, None, None]


def pose_jacobian(points: Array, pose: Array, anchor: Array | None = None) -> Array:
    """Derivatives (..., n, 2, 6) of projected points (..., n, 3) by a small change of the pose (..., 4, 4)."""
    position, depth = project_points(points, pose, anchor)
    turn = np.swapaxes(pose[..., :3, :3], -1, -2)
    lever = points @ turn
    if anchor is None:
        return _sliding_jacobian(position, lever, lever) / depth[..., None, None]
    lean, anchor_lever = np.broadcast_to(project_points(anchor[None], pose)[0], position.shape), anchor[None] @ turn
    relief = (lever - anchor_lever)[..., 2] / depth
    # The anchor's own motion swings the line of sight, and changes the scale.
    jacobian = _sliding_jacobian(lean, lever, lever)
    jacobian -= relief[..., None, None] * _sliding_jacobian(lean, anchor_lever, anchor_lever)
    jacobian += _sliding_jacobian(position, lever, anchor_lever) - _sliding_jacobian(lean, lever, anchor_lever)
    return jacobian / depth[..., None, None]


def _sliding_jacobian(position: Array, lever: Array, depth_lever: Array) -> Array:
    """The sideways motion of `lever`, less `position` times the motion in depth of `depth_lever`."""
    jacobian = np.zeros((*position.shape, 6), position.dtype)
    jacobian[..., 0, 0] = jacobian[..., 1, 1] = 1
    jacobian[..., 2] = -position
    jacobian[..., 3] = -position * depth_lever[..., 1:2]
    jacobian[..., 4] = position * depth_lever[..., 0:1]
    jacobian[..., 0, 4] += lever[..., 2]
    jacobian[..., 1, 3] -= lever[..., 2]
    jacobian[..., 0, 5], jacobian[..., 1, 5] = -lever[..., 1], lever[..., 0]
    return jacobian


def image_covariance(jacobian: Array, covariance: Array, pixel: Array | float) -> Array:
    """J K J' plus the detector's noise, (n, 2, 2)."""
    noise = np.multiply.outer((PIXEL_NOISE * pixel) ** 2, np.eye(2))
    return jacobian @ covariance @ jacobian.transpose(0, 2, 1) + noise


def cone(cosine: Array, concentration: Array) -> Array:
    """The share of a component's weight left at an angle to its viewing axis."""
    return np.exp(concentration * (cosine - 1))


def detectability(position: Array, size: Array, features: Features) -> Array:
    """How many features the detector would give for a component of weight one: none off the image."""
    low, high = features.bounds
    x, y = position.T
    inside = (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])
    if features.kind == "keypoint":
        return inside * np.clip(2 * (size / (SMALLEST_SIZE * features.pixel) - 0.9), 0, 1)
    if features.kind == "edge":
        return inside * size / (SPACING * features.pixel)
    return inside * 1.0


def project(components: Components, pose: Array, features: Features, anchor: Array | None = None) -> Projection:
    """Project the components into the image that `features` came from."""
    eye = -pose[:3, 3] @ pose[:3, :3]
    cosine = np.einsum("ni,ni->n", unit(eye - components.mean), components.view_axis)
    expected = components.weight * cone(cosine, components.view_concentration)
    rows = np.flatnonzero(expected > _NEGLIGIBLE)
    position, depth = project_points(components.mean[rows], pose, anchor)
    expected = expected[rows] * detectability(position, components.size[rows] / depth, features)
    seen = expected > _NEGLIGIBLE
    rows, position, depth = rows[seen], position[seen], depth[seen]
    jacobian = point_jacobian(position, depth, pose, anchor)
    return Projection(
        rows,
        position,
        jacobian,
        image_covariance(jacobian, components.covariance[rows], features.pixel),
        depth,
        unit(np.einsum("nij,nj->ni", jacobian, components.tangent[rows])),
        components.size[rows] / depth,
        expected[seen],
    )
