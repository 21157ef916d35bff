"""Recognising training views with a model that was learned without them."""

from collections.abc import Iterable, Sequence

import numpy as np

from bayes3d_ros.geometry.pose import Array, box_corners, invert, transform, unit
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.view_spacing import spread_views
from bayes3d_ros.model.marks import unit_descriptor
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.projection import cone
from bayes3d_ros.model.summary import SelfCheck
from bayes3d_ros.model.symmetry import equivalent_poses, pose_distance
from bayes3d_ros.recognition.recognizer import Recognizer

_CHECKED, _MOST_LEFT_OUT = 9, 0.25  # views in all, and the share that one trial model may lack
_MOST_TRIALS = 3
_RIGHT = 0.1  # of the diameter: the mean error of points halfway to the box's corners
_PASS, _USABLE = 0.85, 0.65
# Texture is so many keypoints to a view, with descriptors whose entries add up to this (an even one's give 11.3),
# of at least this size in the camera's pixels. Fewer and poorer ones do if they would still show from further away.
_ENOUGH_TEXTURE = ((90, 8.8, 0.0), (50, 8.3, 4.5))


def folds(poses: Array) -> list[Array]:
    """Groups of views, from all sides, to leave out in turn. A short scan can spare only a few at a time."""
    most = int(_MOST_LEFT_OUT * len(poses))
    if not most:
        return []
    count = min(-(-_CHECKED // most), _MOST_TRIALS)
    chosen = np.array(spread_views(poses, min(_CHECKED, count * most)))
    return [chosen[start::count] for start in range(count)]


def check(trials: Iterable[tuple[Model, Array]], views: Sequence[View], poses: Array) -> SelfCheck:
    """Look for each trial's model in the views whose rows go with it."""
    count, results = 0, []
    for model, rows in trials:
        count += len(rows)
        recognizer = Recognizer([model])
        for row in rows:
            instances = recognizer.search(views[row].image, views[row].camera)
            # Where the part that tells two poses apart is hidden, to report both is all that a model can do.
            for instance, reading in ((one, reading) for one in instances for reading in one.plausible):
                if _is_right(model, reading.pose, poses[row]):
                    angle, shift = pose_distance(model, reading.pose, poses[row])
                    results.append((shift * model.diameter, angle, instance.log_odds))
                    break
    return SelfCheck(count, len(results), *(np.median(results, axis=0).tolist() if results else ()))


def passed(result: SelfCheck) -> bool:
    """Whether nearly every view was recognised."""
    return result.found >= _PASS * result.views


def is_usable(result: SelfCheck) -> bool:
    """Whether a textured object can do without edges. Trial models are weak, and edges cost every later frame."""
    return result.found >= _USABLE * result.views


def is_textured(model: Model, focal: float) -> bool:
    """Whether a view shows enough keypoints of surface texture.

    The views left out share the scan's light, so a plain object can pass on keypoints of its shading, which other
    light moves. Those have gradients in few directions, and so a sparse descriptor.
    """
    keypoints, eyes = model.components["keypoint"], invert(model.view_poses)[:, :3, 3] - model.centre
    expected = keypoints.weight * cone(unit(eyes) @ keypoints.view_axis.T, keypoints.view_concentration)
    richness = unit_descriptor(keypoints.descriptor).sum(1)
    pixels = keypoints.size * focal / np.median(np.linalg.norm(eyes, axis=1))
    return any(
        np.median(expected @ ((richness > rich) & (pixels > size))) > count for count, rich, size in _ENOUGH_TEXTURE
    )


def _is_right(model: Model, pose: Array, truth: Array) -> bool:
    points = (box_corners(model.box) + model.centre) / 2
    error = transform(equivalent_poses(model, pose, truth)[0] - truth, points)
    return bool(np.linalg.norm(error, axis=1).mean() < _RIGHT * model.diameter)
