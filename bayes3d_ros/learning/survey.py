"""The first look at a scan: are its poses right, where is the table, and where is the object?"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.errors import LearningError
from bayes3d_ros.features.features import Features
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning import diagnosis
from bayes3d_ros.learning.bundle import adjust_bundle
from bayes3d_ros.learning.extent import holder_top, object_rows, standing_box
from bayes3d_ros.learning.hull import hull_points, is_pattern
from bayes3d_ros.learning.movement import check_object_stayed
from bayes3d_ros.learning.pairings import Pairings, link_latest
from bayes3d_ros.learning.placement import Placement
from bayes3d_ros.learning.pose_refinement import refine_poses, sound_tracks
from bayes3d_ros.learning.stage import Stage, in_box, padded
from bayes3d_ros.learning.table import find_table, ground_plane
from bayes3d_ros.learning.tracks import parallax
from bayes3d_ros.learning.view_features import training_window
from bayes3d_ros.learning.view_spacing import spread_views

MOST_USED = 300  # views of one scan
# At these numbers of views the object is sought, so that its keypoints are ready when the scan ends.
_EARLY_LOOKS = (25, 40)
_CATCH_UP = 3  # views per view added
_EARLY_MARGIN, _EMPTY_RIM = 0.03, 0.08
_SCALE_TOLERANCE = 1.25
_SPARSE_PER_VIEW, _SPARSE = 15, 700  # fewer points than either may not reach the object's ends
_HULL_MARGIN = 0.015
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
        self._close_ups: list[Features] = []

    def add(self, view: View) -> None:
        """Find a view's keypoints and match them with its neighbours'."""
        given = np.array([each.pose for each in (*self.views, view)])
        self._keypoints.append(find_keypoints(training_window(view, self._box)))
        self._close_ups.append(self._keypoints[-1])
        self.views.append(view)
        self._links.update(link_latest(self._keypoints, given))
        if self._box is None:
            self._look_ahead()

    def finish(self) -> Placement:
        """The scan with refined poses and the object's rough box. Raises `LearningError` if it is unsound."""
        if len(self.views) > MOST_USED:
            self._thin()
        placement = self._look()
        if self._box is None:
            self._find_close_ups(placement.box, len(self.views))
        return replace(placement, keypoints=list(self._close_ups))

    def _thin(self) -> None:
        """Keep only the views that are furthest apart, since adjusting poses takes the cube of their number."""
        logging.getLogger("bayes3d_ros").warning("using %d of the scan's %d views", MOST_USED, len(self.views))
        given = np.array([view.pose for view in self.views])
        rows = spread_views(given, MOST_USED)
        self.views, self._links = [self.views[row] for row in rows], {}
        self._keypoints = [self._keypoints[row] for row in rows]
        self._close_ups = [self._close_ups[row] for row in rows]
        for count in range(1, len(rows) + 1):
            self._links.update(link_latest(self._keypoints[:count], given[rows[:count]]))

    def _look(self) -> Placement:
        cameras, given = [view.camera for view in self.views], np.array([view.pose for view in self.views])
        pairings = Pairings.of(self._keypoints, self._links)
        diagnosis.check_scan(self.views, pairings, self._box)
        refinement = refine_poses(self._keypoints, pairings, given)
        stage = Stage.of(cameras, refinement.poses, None if self._box is None else self._box.mean(0))
        suspicion = diagnosis.judge_poses(cameras, given, pairings, refinement, stage, self._box)
        points = _sharp_points(self._keypoints, pairings, stage)
        table, box = find_table(points, stage, self._box), stage.box if self._box is None else self._box
        placement = Placement(list(self.views), self._keypoints, refinement, stage, table, box, True, None, suspicion)
        if self._box is None:
            placement = self._with_object_found(placement, points)
        check_object_stayed(placement, pairings)
        return placement

    def _with_object_found(self, placement: Placement, points: Array) -> Placement:
        """The placement with a box around the body on which its views converge."""
        stage, table = placement.stage, placement.table
        body = points[object_rows(points, stage, table)]
        is_sparse = len(body) < max(_SPARSE_PER_VIEW * len(self.views), _SPARSE)
        hull = hull_points(self.views, stage, table) if is_sparse else body[:0]
        if table is not None and is_pattern(hull, points, stage, table):
            hull = hull[:0]
        if len(hull):
            # On a plain table, the only points may be those of the object's foot and shadow.
            plane = ground_plane(points, stage)
            if table is None and plane is not None and plane.clears(hull).mean() > 0.6:
                table = plane
            body = np.vstack([body, hull])
            body = body[object_rows(body, stage, table)]
        top = holder_top(body, stage) if self._held and table is None else None
        body = body if top is None else body[body[:, 2] > top]
        if not len(body):
            raise LearningError(placement.suspicion or diagnosis.nothing_found(table))
        if len(hull) and table is not None:
            # Shaded sides may have the table's colours and be missing from the hull, but the object stands on them.
            body = np.vstack([body, table.feet(body)])
        box = padded(standing_box(body, stage, table), _HULL_MARGIN if len(hull) else 0)
        return replace(placement, table=table, box=box, box_is_given=False, holder_top=top, is_outlined=len(hull) > 0)

    def _look_ahead(self) -> None:
        if len(self.views) in _EARLY_LOOKS:
            try:
                self._likely_box = self._look().box
            except LearningError:
                self._likely_box = None  # later views may yet mend it
        if self._likely_box is not None:
            self._find_close_ups(self._likely_box, _CATCH_UP, _EARLY_MARGIN)

    def _find_close_ups(self, box: Array, most: int, margin: float = 0.0) -> None:
        """Find the keypoints around a box anew in up to `most` views, where none at hand will do."""
        for index, view in enumerate(self.views):
            if most and not _serves(self._close_ups[index], training_window(view, box)):
                self._close_ups[index] = find_keypoints(training_window(view, padded(box, margin)))
                most -= 1


def _serves(found: Features, wanted: Window) -> bool:
    """Whether keypoints cover a window, but for its usually empty rim, at about its scale."""
    covered = (found.bounds - wanted.bounds) * [[1], [-1]] < _EMPTY_RIM * np.ptp(wanted.bounds, axis=0)
    return bool(covered.all() and abs(np.log(found.pixel / wanted.pixel)) < np.log(_SCALE_TOLERANCE))


def _sharp_points(features: Sequence[Features], pairings: Pairings, stage: Stage) -> Array:
    """The points on the stage that the matches place best."""
    tracks = sound_tracks(features, pairings, stage.poses)
    bundle = adjust_bundle(tracks, stage.poses, iterations=0)
    lengths = tracks.lengths
    fits = tracks.sum_by_point(bundle.errors) / lengths < _MAX_POINT_ERROR * max(bundle.typical_error, 1)
    blur = tracks.sum_by_point(tracks.noise) / (lengths**1.5 * parallax(tracks, stage.poses))
    usable = np.flatnonzero(fits & in_box(bundle.points, stage.box))
    return bundle.points[usable[np.argsort(blur[usable])[: len(usable) * _SHARP_SHARE // 100]]]
