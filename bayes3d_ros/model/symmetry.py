"""Poses that look the same because the object is symmetric."""

import cv2
import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, make_pose, transform, unit
from bayes3d_ros.model.model import Model


def turn_about(point: Array, direction: Array, angle: float) -> Array:
    """The motion (4, 4) that turns about an axis."""
    rotation = cv2.Rodrigues(angle * np.asarray(direction, float))[0]
    return make_pose(rotation, point - rotation @ point)


def equivalent_poses(model: Model, pose: Array, reference: Array) -> Array:
    """All poses (s + 1, 4, 4) that look like `pose`, the nearest in rotation to `reference` first.

    About a free axis, each is turned as near to `reference` as it can come.
    """
    if len(model.free_axes) > 1:  # a ball
        point = model.free_axes[0, 0]
        return make_pose(reference[:3, :3], transform(pose, point) - reference[:3, :3] @ point)[None]
    poses = pose @ np.concatenate([np.eye(4)[None], model.symmetries])
    for point, direction in model.free_axes:
        for i, wanted in enumerate(poses[:, :3, :3].transpose(0, 2, 1) @ reference[:3, :3]):
            sine = direction @ (wanted - wanted.T)[[2, 0, 1], [1, 2, 0]]
            cosine = np.trace(wanted) - direction @ wanted @ direction
            poses[i] = poses[i] @ turn_about(point, direction, np.arctan2(sine, cosine))
    return poses[np.argsort(-np.einsum("sij,ij->s", poses[:, :3, :3], reference[:3, :3]), kind="stable")]


def usual_pose(model: Model) -> Array:
    """The pose in the middle view of the scan. Seen poses are seldom opposite to it, where "nearest" would jump."""
    directions = unit(invert(model.view_poses)[:, :3, 3] - model.centre)
    return model.view_poses[(directions @ directions.sum(0)).argmax()] if len(directions) else np.eye(4)


def pose_distance(model: Model, pose: Array, reference: Array) -> tuple[float, float]:
    """The angle between two poses, and the shift of the box's centre in diameters, with symmetry allowed for."""
    nearest = equivalent_poses(model, pose, reference)[0]
    cosine = (np.sum(nearest[:3, :3] * reference[:3, :3]) - 1) / 2
    shift = np.linalg.norm(transform(nearest - reference, model.centre[None]))
    return float(np.arccos(np.clip(cosine, -1, 1))), float(shift / model.diameter)
