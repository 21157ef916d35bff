"""Placing a new scan against the object's old model, so that the old frame is kept."""

import numpy as np

from bayes3d_ros.errors import NotLocatedError
from bayes3d_ros.geometry.pose import Array, cross_matrix, invert, perturb, pose_difference, transform
from bayes3d_ros.learning.placement import Placement
from bayes3d_ros.learning.view_spacing import spread_views
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.symmetry import equivalent_poses, pose_distance
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.recognition.recognizer import Recognizer

_VIEW_COUNTS = (12, 60)  # the second only if few of the first show a side that the model knows
_PLENTY, _ENOUGH = 7, 3  # views that agree
_SAME_POSE = np.radians(6), 0.1  # angle, and shift in diameters
_NEAR = 0.6  # of the diameter, between the old model's centre and the scanned object's


def locate(placement: Placement, previous: Model) -> Array:
    """`object_from_scan`, from the old model's detections in the new views. Raises `NotLocatedError`."""
    recognizer, poses = Recognizer([previous]), placement.refinement.poses
    sightings: list[tuple[Array, Array]] = []
    tried: set[int] = set()
    for count in _VIEW_COUNTS:
        for index in sorted(set(spread_views(poses, count)) - tried):
            tried.add(index)
            view = placement.views[index]
            sightings += [_in_scan(found, poses[index]) for found in recognizer.recognize(view.image, view.camera)]
        # The old object may also be standing somewhere in the background.
        sightings = [each for each in sightings if _is_scanned(each[0], placement, previous)]
        agreeing = max((_near(previous, sightings, pose) for pose, _ in sightings), key=len, default=[])
        if len(agreeing) >= _PLENTY:
            break
    if len(agreeing) < _ENOUGH or len(agreeing) < 0.6 * len(sightings):
        raise NotLocatedError(
            f"the old model of {previous.name} was found alike in only {len(agreeing)} of {len(tried)} new views, "
            "so its frame cannot be kept. Scan the same object with sides showing that the model knows, "
            "or replace the model and teach its grasps again"
        )
    # Of a symmetric object's equal poses, the one nearest to last time's keeps the frame of an unmoved object.
    return invert(equivalent_poses(previous, _fused(previous, agreeing), invert(previous.object_from_scan))[0])


def _in_scan(found: Detection, camera_from_scan: Array) -> tuple[Array, Array]:
    """A detection's `scan_from_object` and covariance."""
    turn = np.kron(np.eye(2), camera_from_scan[:3, :3].T)
    return invert(camera_from_scan) @ found.camera_from_object, turn @ found.covariance @ turn.T


def _is_scanned(scan_from_object: Array, placement: Placement, previous: Model) -> bool:
    centre = transform(scan_from_object, previous.centre[None])[0]
    return bool(np.linalg.norm(centre - placement.box.mean(0)) < _NEAR * previous.diameter)


def _near(model: Model, sightings: list[tuple[Array, Array]], reference: Array) -> list[tuple[Array, Array]]:
    return [each for each in sightings if np.less(pose_distance(model, each[0], reference), _SAME_POSE).all()]


def _fused(model: Model, sightings: list[tuple[Array, Array]]) -> Array:
    """The mean pose by precision. Each view is vague only in depth, which the others see from the side."""
    mean, weights = sightings[0][0], np.ones(len(sightings))
    for _ in range(4):
        differences, precisions = [], []
        for pose, covariance in sightings:
            equal = equivalent_poses(model, pose, mean)[0]
            to_equal = np.eye(6)
            to_equal[:3, 3:] = -cross_matrix(equal[:3, 3] - pose[:3, 3])
            differences.append(pose_difference(equal, mean))
            precisions.append(np.linalg.inv(to_equal @ covariance @ to_equal.T))
        difference, precision = np.array(differences), np.array(precisions)
        weighted = weights[:, None, None] * precision
        step = np.linalg.solve(weighted.sum(0), np.einsum("nij,nj->i", weighted, difference))
        surprise = np.einsum("ni,nij,nj->n", difference - step, precision, difference - step)
        mean, weights = perturb(mean, step), 1 / (1 + surprise / max(np.median(surprise), 6.0))
    return mean
