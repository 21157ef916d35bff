"""The first look at a scan: are its poses right, where is the table, and where is the object?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.errors import LearningError
from bayes3d_ros.features.features import Features
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning import diagnosis
from bayes3d_ros.learning.bundle import adjust_bundle
from bayes3d_ros.learning.extent import holder_top, object_rows, standing_box
from bayes3d_ros.learning.movement import check_object_stayed
from bayes3d_ros.learning.pairings import Pairings, link_latest
from bayes3d_ros.learning.placement import Placement
from bayes3d_ros.learning.pose_refinement import refine_poses, sound_tracks
from bayes3d_ros.learning.stage import Stage, in_box
from bayes3d_ros.learning.table import find_table
from bayes3d_ros.learning.tracks import parallax
from bayes3d_ros.learning.view_features import training_window

_EARLY_LOOKS = (16, 32)  # numbers of views at which the object is sought, so that its keypoints can be found early
_CATCH_UP = 3  # views per view added
_SCALE_TOLERANCE = 1.2
_MAX_POINT_ERROR = 3.0  # in units of the noise
_SHARP_SHARE = 70  # percent of the points


class Survey:
    """Gathers one scan's views. `held` says that the poses' frame may be that of a gripper."""

    def __init__(self, box: Array | None, held: bool = False) -> None:
        self.views: list[View] = []
        self._box, self._held = box, held
        self._keypoints: list[Features] = []
        self._links: dict[tuple[int, int], Array] = {}
        self._likely_box: Array | None = None
        self._close_ups: dict[int, Features] = {}

    def add(self, view: View) -> None:
        """Find a view's keypoints and match them with its neighbours'."""
        given = np.array([each.pose for each in (*self.views, view)])
        self._keypoints.append(find_keypoints(training_window(view, self._box)))
        self.views.append(view)
        self._links.update(link_latest(self._keypoints, given))
        if self._box is None:
            self._look_ahead()

    def finish(self) -> Placement:
        """The scan with refined poses and the object's rough box. Raises `LearningError` if it is unsound."""
        placement = self._look()
        if placement.box_is_given:
            return placement
        close_ups = [self._close_up(index, placement.box) for index in range(len(self.views))]
        return replace(placement, keypoints=close_ups)

    def _look(self) -> Placement:
        cameras, given = [view.camera for view in self.views], np.array([view.pose for view in self.views])
        pairings = Pairings.of(self._keypoints, self._links)
        diagnosis.check_scan(self.views, pairings, self._box)
        refinement = refine_poses(self._keypoints, pairings, given)
        stage = Stage.of(cameras, refinement.poses, None if self._box is None else self._box.mean(0))
        suspicion = diagnosis.judge_poses(cameras, given, pairings, refinement, stage, self._box)
        points = _sharp_points(self._keypoints, pairings, stage)
        table = find_table(points, stage, self._box)
        box, top = self._box, None
        if box is None:
            points = points[object_rows(points, stage, table)]
            top = holder_top(points, stage) if self._held and table is None else None
            points = points if top is None else points[points[:, 2] > top]
            if not len(points):
                raise LearningError(suspicion or diagnosis.nothing_found(table))
            box = standing_box(points, stage, table)
        placement = Placement(
            list(self.views), self._keypoints, refinement, stage, table, box, self._box is not None, top, suspicion
        )
        check_object_stayed(placement, pairings)
        return placement

    def _look_ahead(self) -> None:
        if len(self.views) in _EARLY_LOOKS:
            try:
                self._likely_box = self._look().box
            except LearningError:
                self._likely_box = None  # later views may yet mend it
        if self._likely_box is not None:
            for index in [i for i in range(len(self.views)) if i not in self._close_ups][:_CATCH_UP]:
                self._close_up(index, self._likely_box)

    def _close_up(self, index: int, box: Array) -> Features:
        """A view's keypoints around a box, found anew only if none at hand cover it at about the right scale."""
        view = self.views[index]
        window = training_window(view, box)
        slack = 0.06 * np.ptp(window.bounds, axis=0)
        for found in (self._close_ups.get(index), self._keypoints[index]):
            if found is not None and abs(np.log(found.pixel / window.pixel)) < np.log(_SCALE_TOLERANCE):
                if ((found.bounds - window.bounds) * [[1], [-1]] < slack).all():
                    break
        else:
            found = find_keypoints(window)
        self._close_ups[index] = found
        return found


def _sharp_points(features: Sequence[Features], pairings: Pairings, stage: Stage) -> Array:
    """The points on the stage that the matches place best."""
    tracks = sound_tracks(features, pairings, stage.poses)
    bundle = adjust_bundle(tracks, stage.poses, iterations=0)
    lengths = tracks.lengths
    fits = tracks.sum_by_point(bundle.errors) / lengths < _MAX_POINT_ERROR * max(bundle.typical_error, 1)
    blur = tracks.sum_by_point(tracks.noise) / (lengths**1.5 * parallax(tracks, stage.poses))
    usable = np.flatnonzero(fits & in_box(bundle.points, stage.box))
    return bundle.points[usable[np.argsort(blur[usable])[: len(usable) * _SHARP_SHARE // 100]]]
