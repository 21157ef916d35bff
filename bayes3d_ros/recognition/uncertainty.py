"""The covariance of a pose."""

import numpy as np

from bayes3d_ros.geometry.pose import Array, cross_matrix
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.regions import REGION_COUNT

# Light and viewpoint shift neighbouring features alike, so this much never averages out within a region.
_REGIONAL_SHIFT = 0.25  # working pixels
_FREE_TURN_VARIANCE = np.pi**2 / 3  # of an angle that could be anything


def centre_covariance(hypothesis: Hypothesis) -> Array:
    """The covariance (6, 6) of the box's centre and the rotation, in the camera's frame."""
    inverse = np.linalg.inv(hypothesis.information)
    correlated = np.zeros((6, 6))
    for a in hypothesis.assignments:
        member = hypothesis.regions.of(a.features.position[a.feature]) == np.arange(REGION_COUNT)[:, None]
        pull = (member @ a.weighted_jacobian.reshape(-1, 12)).reshape(-1, 6)
        correlated += (_REGIONAL_SHIFT * a.features.pixel) ** 2 * pull.T @ pull
    model = hypothesis.model
    # The errors of the training poses average out only so far, and what is left moves the whole model.
    frame = np.repeat([model.summary.pose_translation_error, model.summary.pose_rotation_error], 3)
    return inverse + inverse @ correlated @ inverse + np.diag(frame**2 / max(len(model.view_poses), 1))


def overcounting(hypothesis: Hypothesis) -> float:
    """By what factor the likelihood overstates its evidence on the pose, since features err together."""
    return float(np.trace(centre_covariance(hypothesis) @ hypothesis.information) / 6)


def pose_covariance(hypothesis: Hypothesis, pose: Array) -> Array:
    """The covariance (6, 6) of `pose`, which is the hypothesis's own or equivalent to it by symmetry."""
    about_centre = _moving_origin(pose[:3, 3] - hypothesis.centre)
    covariance = about_centre @ centre_covariance(hypothesis) @ about_centre.T
    for point, direction in hypothesis.model.free_axes:
        turn = _moving_origin(-pose[:3, :3] @ point)[:, 3:] @ pose[:3, :3] @ direction
        covariance += _FREE_TURN_VARIANCE * np.outer(turn, turn)
    return (covariance + covariance.T) / 2


def _moving_origin(lever: Array) -> Array:
    """Maps a small change of pose about one point to the same change about a point `lever` away."""
    mapping = np.eye(6)
    mapping[:3, 3:] = -cross_matrix(lever)
    return mapping
