"""The covariance of a pose."""

import numpy as np

from bayes3d_ros.geometry.pose import Array, cross_matrix, unit
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.regions import REGION_COUNT

# Light and viewpoint shift neighbouring features alike, so this much never averages out within a region.
_REGIONAL_SHIFT = {"keypoint": 0.08, "corner": 0.25, "edge": 0.1}  # working pixels
# A contour is learned, and displaced by light, as a whole. So this many elements share one error, and
# the contours leave a turn open that moves the object's ends this far against each other.
_EDGES_PER_ERROR = 4.0
_CONTOUR_SHIFT = 1.0  # working pixels
# No calibration, and no resampling, places a whole image better than this.
_IMAGE_SHIFT = 0.07  # working pixels
_OUTLINE_SHIFT = 0.4  # working pixels: the same for light, which moves all contours towards the bright side
# Soft assignment gives the furthest features to the background, so a sound fit scatters less than the mixture says.
_SOUND_SCATTER, _LEAST_MISFIT = 0.65, 0.5
# The part, per axis, of the self-check's error that is the model's own. Gloss and inexact poses raise it.
_MODEL_SHARE = 0.33
_FREE_TURN_VARIANCE = np.pi**2 / 3  # of an angle that could be anything


def centre_covariance(hypothesis: Hypothesis) -> Array:
    """What the features leave open about the box's centre and the rotation, (6, 6) in the camera's frame.

    It is the inverse curvature, plus the effect of errors that whole regions share, both scaled by the misfit seen.
    """
    inverse = np.linalg.inv(hypothesis.information)
    shared, scatter = np.zeros((6, 6)), np.zeros((6, 6))
    for a in hypothesis.assignments:
        member = hypothesis.regions.of(a.features.position[a.feature]) == np.arange(REGION_COUNT)[:, None]
        pull = (member @ a.weighted_jacobian.reshape(-1, 12)).reshape(-1, 6)
        shared += (_REGIONAL_SHIFT[a.features.kind] * a.features.pixel) ** 2 * pull.T @ pull
        pulls = np.einsum("pij,pi->jp", a.weighted_jacobian, a.residual)
        by_feature = np.array([np.bincount(a.feature, row) for row in pulls])
        scatter += by_feature @ by_feature.T / a.independence
    misfit = max(np.trace(inverse @ scatter) / 6 / _SOUND_SCATTER, _LEAST_MISFIT)
    # The worse the fit, the more of the error is systematic.
    own = (_EDGES_PER_ERROR if _edge_pixel(hypothesis) else 1) * inverse
    return misfit * (own + misfit * inverse @ shared @ inverse)


def overcounting(hypothesis: Hypothesis) -> float:
    """By what factor the likelihood overstates its evidence on the pose, since features err together."""
    return max(float(np.trace(centre_covariance(hypothesis) @ hypothesis.information) / 6), 1)


def pose_covariance(hypothesis: Hypothesis, pose: Array) -> Array:
    """The covariance (6, 6) of `pose`, which is the hypothesis's own or equivalent to it by symmetry."""
    about_centre = _moving_origin(pose[:3, 3] - hypothesis.centre)
    covariance = about_centre @ (centre_covariance(hypothesis) + _unseen_covariance(hypothesis)) @ about_centre.T
    for point, direction in hypothesis.model.free_axes:
        turn = _moving_origin(-pose[:3, :3] @ point)[:, 3:] @ pose[:3, :3] @ direction
        covariance = covariance + _FREE_TURN_VARIANCE * np.outer(turn, turn)
    return (covariance + covariance.T) / 2


def _unseen_covariance(hypothesis: Hypothesis) -> Array:
    """Errors that move all features as a pose would, so that no residual shows them."""
    summary, sight = hypothesis.model.summary, unit(hypothesis.centre)
    # The poses of the scan define the object's frame. Their errors come from calibration as much as from chance,
    # so they are not taken to average out over the views.
    covariance = np.diag(np.repeat([summary.pose_translation_error, summary.pose_rotation_error], 3) ** 2)
    finest = min(a.features.pixel for a in hypothesis.assignments)
    shift = max(_IMAGE_SHIFT * finest, _OUTLINE_SHIFT * _edge_pixel(hypothesis)) * hypothesis.centre[2]
    covariance[:3, :3] += shift**2 * (np.eye(3) - np.outer(sight, sight))
    by_contours = _CONTOUR_SHIFT * _edge_pixel(hypothesis) * hypothesis.centre[2] / hypothesis.model.diameter
    covariance[3:, 3:] += (by_contours or _MODEL_SHARE * summary.self_check.rotation_error) ** 2 * np.eye(3)
    return covariance


def _edge_pixel(hypothesis: Hypothesis) -> float:
    """The working pixel of the edges if they outnumber the points that are explained, else zero."""
    most = max(hypothesis.assignments, key=lambda a: a.independence * len(a.explained))
    return most.features.pixel if most.features.kind == "edge" else 0.0


def _moving_origin(lever: Array) -> Array:
    """Maps a small change of pose about one point to the same change about a point `lever` away."""
    mapping = np.eye(6)
    mapping[:3, 3:] = -cross_matrix(lever)
    return mapping
