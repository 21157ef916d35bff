"""Other readings of the features that a hypothesis explains.

A probability is honest only if every reading that fits was tried, and proposals cannot promise that: they favour
whichever of two equal descriptors happens to be nearer. So the rivals are derived from the models.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, make_pose, transform, unit
from bayes3d_ros.model.marks import unit_descriptor
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.overlay import ALIKE, best_seen, overlays
from bayes3d_ros.model.projection import project_points
from bayes3d_ros.recognition.decision import is_same_pose, matched
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.refinement import FROM_CLOSE, refine

_SAMPLE, _SAMPLE_TARGETS, _MIN_SAMPLE_MATCHES = 48, 400, 6
_MAX_MIRROR_SHIFT = 2.5  # working pixels; the mirrored pose cannot fit if most features would move further


class Rivals:
    """Knows which models look alike, and which look nearly the same when turned. Each is worked out on first use."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._textured = [model for model in models if len(model.components.get("keypoint", ()))]
        self._samples = [
            unit_descriptor(best_seen(model.components["keypoint"], _SAMPLE).descriptor) for model in self._textured
        ]
        self._twins: dict[str, list[tuple[Model, Array]]] = {}

    def with_rivals(self, readings: Sequence[Hypothesis]) -> list[Hypothesis]:
        """The readings, and those rivals of the first that are not among them, refined on the same features."""
        features = {assignment.features.kind: assignment.features for assignment in readings[0].assignments}
        tried = list(readings)
        for model, pose in self._starts(readings[0]):
            if not any(is_same_pose(reading, model.name, pose) for reading in tried):
                tried.append(refine(model, features, pose, FROM_CLOSE))
        return tried

    def _starts(self, leader: Hypothesis) -> Iterator[tuple[Model, Array]]:
        if leader.model.name not in self._twins:
            self._twins[leader.model.name] = list(self._find_twins(leader.model))
        for twin, model_from_twin in self._twins[leader.model.name]:
            yield twin, leader.pose @ model_from_twin
        if (mirrored := mirrored_pose(leader)) is not None:
            yield leader.model, mirrored

    def _find_twins(self, model: Model) -> Iterator[tuple[Model, Array]]:
        if model not in self._textured:
            return
        keypoints = model.components["keypoint"]
        own = unit_descriptor(best_seen(keypoints, _SAMPLE_TARGETS).descriptor).T
        for other, sample in zip(self._textured, self._samples, strict=True):
            if np.count_nonzero((sample @ own).max(1) > ALIKE) >= _MIN_SAMPLE_MATCHES:
                for other_from_model in overlays(keypoints, other.components["keypoint"], model.diameter):
                    yield other, invert(other_from_model)


def mirrored_pose(hypothesis: Hypothesis) -> Array | None:
    """The pose that tilts the visible surface the other way, if it is so flat or far that the two look alike."""
    model, pose = hypothesis.model, hypothesis.pose
    means = [model.components[a.features.kind].mean[matched(a)[0]] for a in hypothesis.assignments]
    points = transform(pose, np.concatenate(means))
    if len(points) < 3:
        return None
    middle = points.mean(0)
    normal = np.linalg.eigh((points - middle).T @ (points - middle))[1][:, 0]
    rotation = _reflection(unit(middle)) @ _reflection(normal)
    motion = make_pose(rotation, middle - rotation @ middle)
    anchor = None if model.anchor is None else transform(pose, model.anchor)
    shift = project_points(points, motion, anchor)[0] - project_points(points, np.eye(4), anchor)[0]
    pixel = max(assignment.features.pixel for assignment in hypothesis.assignments)
    return motion @ pose if np.median(np.linalg.norm(shift, axis=1)) < _MAX_MIRROR_SHIFT * pixel else None


def _reflection(normal: Array) -> Array:
    return np.eye(3) - 2 * np.outer(normal, normal)
