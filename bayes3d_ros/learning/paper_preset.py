"""Learning with the paper preset: the checks, the old frame and the self-check around `learn_corner_model`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.errors import LearningError
from bayes3d_ros.features.corners import find_corners
from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning import diagnosis, self_check
from bayes3d_ros.learning.corner_model import learn_corner_model
from bayes3d_ros.learning.correspondences import given_tracks
from bayes3d_ros.learning.locating import locate
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.learning.pairings import Pairings
from bayes3d_ros.learning.placement import Placement
from bayes3d_ros.learning.pose_refinement import Refinement
from bayes3d_ros.learning.request import checked_box
from bayes3d_ros.learning.stage import Stage
from bayes3d_ros.learning.tracks import Tracks
from bayes3d_ros.learning.view_features import training_window
from bayes3d_ros.model.model import Model

_log = logging.getLogger(__name__)


def learn_paper_preset(views: Sequence[View], options: LearnOptions) -> tuple[Model, list[Placement]]:
    """The checked model of posed views, and the placements that it was learned from."""
    tracks = None
    if options.correspondences is None:
        features = corners_of(views, options)
    else:
        features, tracks = given_tracks(views, options.correspondences)
    model, placement = _placed(views, features, tracks, options)
    placements = [placement]
    if (previous := options.previous) is not None:
        options.progress("locating", 0, 1)
        placements = [replace(placement, object_from_scan=locate(placement, previous))]
        if options.extend:
            old = list(previous.views)
            placements.insert(0, _placement(old, corners_of(old, options), previous.box))
        views = [view for placement in placements for view in placement.stored_views(0)]
        features = [found for placement in placements for found in placement.keypoints]
        options = replace(options, box=None)  # it was in the scan's frame
        model = learn_corner_model(features, _stage(views), options, tracks)
    if (count := len(model.components["corner"])) < (options.components or 0):
        _log.warning("the views support only %d of the %d components asked for", count, options.components)
    # Given points need not be ones that the corner detector finds, so images cannot check them.
    if tracks is None:
        result = self_check.check(_trials(views, features, options), views, model.view_poses)
        model = replace(model, summary=replace(model.summary, self_check=result))
    return model, placements


def corners_of(views: Sequence[View], options: LearnOptions) -> list[Features]:
    """The corners of each whole image."""
    features: list[Features] = []
    for view in views:
        options.progress("corners", len(features), len(views))
        features.append(find_corners(training_window(view, None)))
    return features


def _placed(
    views: Sequence[View], features: Sequence[Features], tracks: Tracks | None, options: LearnOptions
) -> tuple[Model, Placement]:
    """A model in the scan's own frame. A fault in the poses is named in place of its consequence."""
    box, unmatched = checked_box(options.box), Pairings.of(features, {})
    if tracks is None:
        diagnosis.check_scan(views, unmatched, box)
    stage = _stage(views, None if box is None else box.mean(0))
    cameras = [view.camera for view in views]
    suspicion = diagnosis.judge_poses(cameras, stage.poses, unmatched, _as_given(stage.poses), stage, box)
    options.progress("EM", 0, 1)
    try:
        model = learn_corner_model(features, stage, options, tracks)
    except LearningError as error:
        raise LearningError(suspicion or str(error)) from error
    return model, replace(_placement(views, features, model.box), suspicion=suspicion)


def _trials(
    views: Sequence[View], features: Sequence[Features], options: LearnOptions
) -> Iterator[tuple[Model, Array]]:
    for left_out in self_check.folds(np.array([view.pose for view in views])):
        options.progress("self-check", 0, 1)
        rows = np.setdiff1d(np.arange(len(views)), left_out)
        try:
            yield learn_corner_model([features[r] for r in rows], _stage([views[r] for r in rows]), options), left_out
        except LearningError:
            continue  # the scan can spare no views


def _placement(views: Sequence[View], features: Sequence[Features], box: Array) -> Placement:
    stage = _stage(views, box.mean(0))
    return Placement(views, features, _as_given(stage.poses), stage, None, box, box_is_given=False)


def _stage(views: Sequence[View], centre: Array | None = None) -> Stage:
    return Stage.of([view.camera for view in views], np.array([view.pose for view in views]), centre)


def _as_given(poses: Array) -> Refinement:
    return Refinement(poses, np.zeros((len(poses), 6)))
