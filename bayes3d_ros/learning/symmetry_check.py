"""Whether a motion leaves an object's look unchanged, judged on its training images.

The moved model must explain each image as the unmoved one does, in every part of the object. A false symmetry
would give confident wrong poses, so one part that differs is enough to refuse it.
"""

from collections.abc import Sequence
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
_SCANNED_WITHIN = np.radians(20)  # of some view: a direction from which the model knows the object
_MIN_TESTABLE = 0.6  # of the views
# A view has helped to make the model, so even a true symmetry explains fewer of its features than no motion does.
_MIN_SHARE, _MIN_LOCAL_SHARE = 0.55, 0.15
_PART = 24  # features, of any views, that make up a part of the object
_IN_PLACE = (Stage(2.0, (0.0,)),)  # one E-step, so the motion is judged as given


class SymmetryCheck:
    """Tries motions on views spread over the scan. A view's features are found when it is first needed."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._directions = self._seen_from(model.view_poses)
        self._views = _spread_out(self._directions, _VIEWS)
        self._unmoved = cache(self._fit_unmoved)

    def fitted(self, motions: Sequence[Array], exact: bool) -> list[Array]:
        """The motion that fits each view best, starting from one of `motions` in turn; empty if they do not fit.

        Unless they are `exact`, they may move far, and only whole views are compared.
        """
        trials = self._trials(np.array(motions))
        fits, parts = [], {kind: (np.zeros((0, 3)), np.zeros(0, bool)) for kind in self._model.components}
        for view, motion in trials if exact else trials[:_ROUGH_VIEWS]:
            unmoved = self._unmoved(view)
            features = {assignment.features.kind: assignment.features for assignment in unmoved.assignments}
            start = unmoved.pose @ motion
            moved = refine(self._model, features, start, _IN_PLACE if exact else FROM_ROUGH)
            shown = []
            for before, after in zip(unmoved.assignments, moved.assignments, strict=True):
                kind, (components, explained) = before.features.kind, matched(before)
                shown.append(np.isin(explained, after.explained))
                points = self._model.components[kind].mean[components]
                parts[kind] = np.concatenate([parts[kind][0], points]), np.concatenate([parts[kind][1], shown[-1]])
            if not sum(map(len, shown)) or np.concatenate(shown).mean() < _MIN_SHARE:
                return []
            fits.append(invert(unmoved.pose) @ moved.pose)
        return [] if exact and any(_worst_part(*part) < _MIN_LOCAL_SHARE for part in parts.values()) else fits

    def _trials(self, motions: Array) -> list[tuple[int, Array]]:
        """A motion for each view that one of them takes to a scanned direction; none if few views have one."""
        trials = []
        for turn, view in enumerate(self._views):
            in_turn = np.roll(motions, -turn, 0)
            nearest = (self._seen_from(self._model.view_poses[view] @ in_turn) @ self._directions.T).max(1)
            trials += [(view, motion) for motion in in_turn[nearest > np.cos(_SCANNED_WITHIN)][:1]]
        return trials if len(trials) >= _MIN_TESTABLE * len(self._views) else []

    def _seen_from(self, poses: Array) -> Array:
        return unit(invert(poses)[:, :3, 3] - self._model.centre)

    def _fit_unmoved(self, index: int) -> Hypothesis:
        model, view, pose = self._model, self._model.views[index], self._model.view_poses[index]
        features = features_around(view.image, view.camera, model, pose, model.components)
        return refine(model, features, pose, FROM_CLOSE)


def _worst_part(points: Array, shown: Array) -> float:
    """The lowest share of features shown again, among those nearest to any one point."""
    return float(shown[cKDTree(points).query(points, _PART)[1]].mean(1).min()) if len(points) >= _PART else 1.0


def _spread_out(directions: Array, count: int) -> list[int]:
    """Rows of directions, each as far as it can be from those before it."""
    chosen = [int((directions @ directions.mean(0)).argmin())]
    while len(chosen) < min(count, len(directions)):
        chosen.append(int((directions @ directions[chosen].T).max(1).argmin()))
    return chosen
