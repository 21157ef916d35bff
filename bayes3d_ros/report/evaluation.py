"""Detections against the truth: which are right, how far off they are, and what they were taken for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayes3d_ros.geometry.pose import Array, box_corners, pose_difference, transform, unit
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.symmetry import equivalent_poses
from bayes3d_ros.recognition.detection import Detection

NOTHING = "(nothing)"
UNKNOWN = "(unknown)"

# ADD, the mean shift of the object's points, as shares of its diameter.
RECALL_ADD = 0.1
TIGHT_ADD = 0.02
# A detection further off than either of these is false.
_FALSE_ADD = 0.25
_FALSE_TURN = np.radians(20)
_CHI_SQUARE_95 = 12.5916  # six degrees of freedom
_MAX_POINTS = 500


@dataclass(frozen=True, eq=False)
class Truth:
    """An object that is in the image. One that is not scored may be found or missed at no cost."""

    name: str  # UNKNOWN if no model is of it
    camera_from_object: Array
    scored: bool = True


@dataclass(frozen=True, eq=False)
class Match:
    """How far a detection is from a true pose."""

    add: float  # share of the diameter
    error: Array  # (6,) in the covariance's order
    distance: float  # the error's squared Mahalanobis length under the reported covariance

    @property
    def inside_95(self) -> bool:
        """Whether the reported 95% ellipsoid holds the error."""
        return self.distance < _CHI_SQUARE_95

    @property
    def is_right(self) -> bool:
        """Whether this is the same pose at all."""
        return bool(self.add <= _FALSE_ADD and np.linalg.norm(self.error[3:]) <= _FALSE_TURN)


class Evaluation:
    """Collects results image by image."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self.models = models
        self.instances: dict[str, list[Match | None]] = {name: [] for name in models}  # None for a miss
        self.verdicts: list[tuple[str, float, bool]] = []  # each detection's name, score, and whether it is right
        self.confusion: Counter[tuple[str, str]] = Counter()  # by true and reported class
        self.seconds: list[float] = []
        self._shapes = {name: _points_and_diameter(model) for name, model in models.items()}

    def add(self, detections: Sequence[Detection], truths: Sequence[Truth], seconds: float) -> None:
        """Score one image. Surer detections choose first, and each true instance is matched once."""
        self.seconds.append(seconds)
        missed, false = list(truths), []
        for detection in sorted(detections, key=lambda detection: -detection.score):
            matches = {truth: self._match(detection, truth) for truth in missed if truth.name == detection.name}
            right = [truth for truth, match in matches.items() if match.is_right]
            self.verdicts.append((detection.name, detection.score, bool(right)))
            if right:
                missed.remove(truth := min(right, key=lambda truth: matches[truth].add))
                self._record(truth, detection.name, matches[truth])
            else:
                false.append(detection)
        for detection in false:
            if near := [truth for truth in missed if self._is_in_same_place(detection, truth)]:
                missed.remove(near[0])
                self._record(near[0], detection.name, None)
            else:
                self.confusion[NOTHING, detection.name] += 1
        for truth in missed:
            self._record(truth, NOTHING, None)

    def _record(self, truth: Truth, reported: str, match: Match | None) -> None:
        if truth.scored:
            self.confusion[truth.name, reported] += 1
            if truth.name in self.instances:
                self.instances[truth.name].append(match)

    def _match(self, detection: Detection, truth: Truth) -> Match:
        (points, diameter), pose = self._shapes[detection.name], detection.camera_from_object
        candidates = equivalent_poses(self.models[truth.name], truth.camera_from_object, pose)
        adds = np.linalg.norm(transform(candidates, points) - transform(pose, points), axis=-1).mean(-1)
        error = pose_difference(pose, candidates[adds.argmin()])
        distance = error @ np.linalg.pinv(detection.covariance) @ error
        return Match(float(adds.min() / diameter), error, float(distance))

    def _is_in_same_place(self, detection: Detection, truth: Truth) -> bool:
        """Whether they overlap in the image; a wrong class or pose may well have a wrong distance."""
        model = self.models[detection.name]
        true_centre = self.models[truth.name].centre if truth.name in self.models else np.zeros(3)
        found, true = (
            transform(detection.camera_from_object, model.centre),
            transform(truth.camera_from_object, true_centre),
        )
        return bool(np.linalg.norm(unit(found) - unit(true)) * np.linalg.norm(found) < _FALSE_ADD * model.diameter)


def _points_and_diameter(model: Model) -> tuple[Array, float]:
    """The component means stand in for a mesh."""
    points = np.concatenate([components.mean for components in model.components.values()])
    points = points[:: len(points) // _MAX_POINTS + 1] if len(points) > 1 else box_corners(model.box)
    return points, float(np.linalg.norm(points[:, None] - points, axis=-1).max())
