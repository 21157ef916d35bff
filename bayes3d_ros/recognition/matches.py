"""A hypothesis's soft assignment made hard, and poses proposed from such matches."""

import numpy as np

from bayes3d_ros.geometry.pose import Array, make_pose, perturb
from bayes3d_ros.model.projection import pose_jacobian, project_points
from bayes3d_ros.recognition.hypothesis import Assignment


def matched(assignment: Assignment) -> tuple[Array, Array]:
    """The likeliest component of each feature that is explained. Returns rows of both."""
    order = np.argsort(-assignment.responsibility)
    features, first = np.unique(assignment.feature[order], return_index=True)
    pairs = order[first[np.isin(features, assignment.explained)]]
    return assignment.projection.rows[assignment.projected[pairs]], assignment.feature[pairs]


def fitted_pose(pose: Array, points: Array, seen: Array, steps: int, anchor: Array | None = None) -> Array:
    """Robust Gauss-Newton steps that bring points (n, 3) to where they are seen (n, 2), turning about their middle."""
    middle = points.mean(0)
    pose, points = pose @ make_pose(np.eye(3), middle), points - middle
    anchor = None if anchor is None else anchor - middle
    for _ in range(steps):
        residual = seen - project_points(points, pose, anchor)[0]
        squared = np.einsum("ni,ni->n", residual, residual)
        weight = np.repeat(1 / (1 + squared / (4 * np.median(squared) + 1e-20)), 2)
        jacobian = pose_jacobian(points, pose, anchor).reshape(-1, 6)
        weighted = jacobian.T * weight
        pose = perturb(pose, np.linalg.lstsq(weighted @ jacobian, weighted @ residual.ravel(), rcond=None)[0])
    return pose @ make_pose(np.eye(3), -middle)
