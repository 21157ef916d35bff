"""Other readings of the features that a hypothesis explains.

A probability is honest only if every reading that fits was tried, and proposals cannot promise that: they favour
whichever of two equal descriptors happens to be nearer. So the rivals are derived from the models.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert
from bayes3d_ros.model.marks import unit_descriptor
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.overlay import ALIKE, best_seen, overlays
from bayes3d_ros.recognition.decision import is_same_pose
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.mirroring import mirrored
from bayes3d_ros.recognition.refinement import FROM_CLOSE, refine

_SAMPLE, _SAMPLE_TARGETS, _MIN_SAMPLE_MATCHES = 48, 400, 6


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
        leader, tried = readings[0], list(readings)
        features = {assignment.features.kind: assignment.features for assignment in leader.assignments}
        if leader.model.name not in self._twins:
            self._twins[leader.model.name] = list(self._find_twins(leader.model))
        for twin, model_from_twin in self._twins[leader.model.name]:
            if not any(is_same_pose(reading, twin.name, leader.pose @ model_from_twin) for reading in tried):
                tried.append(refine(twin, features, leader.pose @ model_from_twin, FROM_CLOSE))
        return tried + mirrored(leader)

    def _find_twins(self, model: Model) -> Iterator[tuple[Model, Array]]:
        if model.body:
            yield from ((model, turn) for turn in model.body.near_symmetries)
        if model not in self._textured:
            return
        keypoints = model.components["keypoint"]
        own = unit_descriptor(best_seen(keypoints, _SAMPLE_TARGETS).descriptor).T
        for other, sample in zip(self._textured, self._samples, strict=True):
            if np.count_nonzero((sample @ own).max(1) > ALIKE) >= _MIN_SAMPLE_MATCHES:
                for other_from_model in overlays(keypoints, other.components["keypoint"], model.diameter):
                    yield other, invert(other_from_model)
