"""Whether a motion leaves an object's look unchanged, judged on its training images.

The moved model must explain each image as the unmoved one does, in every part of the object. A false symmetry
would give confident wrong poses, so one part that differs is enough to refuse it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.looking import features_around
from bayes3d_ros.recognition.matches import matched
from bayes3d_ros.recognition.refinement import FROM_CLOSE, FROM_ROUGH, Stage, refine

_VIEWS, _ROUGH_VIEWS = 12, 6
# A direction is scanned if a view is this near, in radians or in spacings of the views, whichever is more.
_SCANNED_ANGLE, _SCANNED_SPACINGS = np.radians(10), 0.75
_MIN_TESTABLE = 0.6  # of the views
# A view has helped to make the model, so even a true symmetry explains fewer of its features than no motion does.
_MIN_SHARE, _MIN_PART_SHARE = 0.55, {"keypoint": 0.15, "edge": 0.3}
_PART = 24  # features, of any views, that make up a part of the object
_IN_PLACE = (Stage(2.0, (0.0,)),)  # one E-step, so the motion is judged as given


class SymmetryCheck:
    """Tries motions on views spread over the scan. A view's features are found when it is first needed."""

    def __init__(self, model: Model) -> None:
        # On a plain object keypoints mostly follow the shading, which does not turn with it.
        kind = "edge" if "edge" in model.components else "keypoint"
        self._kind, self._model = kind, replace(model, components={kind: model.components[kind]})
        self._directions = self._seen_from(model.view_poses)
        cosines = self._directions @ self._directions.T - 2 * np.eye(len(self._directions))
        spacing = np.median(np.arccos(np.clip(cosines.max(1), -1, 1)))
        self._scanned_cosine = np.cos(max(_SCANNED_ANGLE, _SCANNED_SPACINGS * spacing))
        self._views = _spread_out(self._directions, _VIEWS)
        self._unmoved = cache(self._fit_unmoved)

    def fitted(self, guess: Array) -> list[Array]:
        """The motions near a guess that fit several views best; none if one of the views has no such motion."""
        fits = []
        for view, motion in self._trials(guess[None], _ROUGH_VIEWS / 2)[:_ROUGH_VIEWS]:
            fit, _, shown = self._compare(view, motion, FROM_ROUGH)
            if not _is_enough(shown):
                return []
            fits.append(fit)
        return fits

    def agreement(self, motions: Sequence[Array]) -> float:
        """The share of features that the motions, taken in turn, explain again; zero if any view or part differs."""
        points, shown = [], []
        for view, motion in self._trials(np.array([*motions, *map(invert, motions)]), _MIN_TESTABLE * len(self._views)):
            _, where, again = self._compare(view, motion, _IN_PLACE)
            if not _is_enough(again):
                return 0.0
            points.append(where)
            shown.append(again)
        if not shown or _worst_part(np.concatenate(points), np.concatenate(shown)) < _MIN_PART_SHARE[self._kind]:
            return 0.0
        return float(np.concatenate(shown).mean())

    def _compare(self, view: int, motion: Array, stages: Sequence[Stage]) -> tuple[Array, Array, Array]:
        """The refined motion, where (n, 3) the view's explained features are, and which are explained after it."""
        unmoved = self._unmoved(view)
        (before,) = unmoved.assignments
        moved = refine(self._model, {self._kind: before.features}, unmoved.pose @ motion, stages)
        components, explained = matched(before)
        points = self._model.components[self._kind].mean[components]
        return invert(unmoved.pose) @ moved.pose, points, np.isin(explained, moved.assignments[0].explained)

    def _trials(self, motions: Array, fewest: float) -> list[tuple[int, Array]]:
        """A motion for each view that one of them takes to a scanned direction; none if too few views have one."""
        trials = []
        for turn, view in enumerate(self._views):
            in_turn = np.roll(motions, -turn, 0)
            nearest = (self._seen_from(self._model.view_poses[view] @ in_turn) @ self._directions.T).max(1)
            trials += [(view, motion) for motion in in_turn[nearest > self._scanned_cosine][:1]]
        return trials if len(trials) >= fewest else []

    def _seen_from(self, poses: Array) -> Array:
        return unit(invert(poses)[:, :3, 3] - self._model.centre)

    def _fit_unmoved(self, index: int) -> Hypothesis:
        model, view, pose = self._model, self._model.views[index], self._model.view_poses[index]
        features = features_around(view.image, view.camera, model, pose, model.components)
        return refine(model, features, pose, FROM_CLOSE)


def _is_enough(shown: Array) -> bool:
    return np.count_nonzero(shown) > _MIN_SHARE * len(shown)


def _worst_part(points: Array, shown: Array) -> float:
    """The lowest share of features shown again, among those nearest to any one point."""
    return float(shown[cKDTree(points).query(points, _PART)[1]].mean(1).min()) if len(points) >= _PART else 1.0


def _spread_out(directions: Array, count: int) -> list[int]:
    """Rows of directions, each as far as it can be from those before it."""
    chosen = [int((directions @ directions.mean(0)).argmin())]
    while len(chosen) < min(count, len(directions)):
        chosen.append(int((directions @ directions[chosen].T).max(1).argmin()))
    return chosen
