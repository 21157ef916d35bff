"""A model of the paper preset, from posed views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.errors import LearningError
from bayes3d_ros.features.corners import find_corners
from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.corner_mixture import corner_sample, fit_corners, with_matching
from bayes3d_ros.learning.corner_seeding import components_at, equal_components, first_view_points, meeting_points
from bayes3d_ros.learning.correspondences import given_tracks
from bayes3d_ros.learning.extent import bounding_box
from bayes3d_ros.learning.options import MOST_CORNERS, LearnOptions
from bayes3d_ros.learning.stage import Stage
from bayes3d_ros.learning.table import find_table
from bayes3d_ros.learning.tracks import triangulate
from bayes3d_ros.learning.view_features import training_window
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.summary import LearningSummary

_MOST_CHOSEN = 60
_FEWEST = 4  # three corners fit anything
# A sure corner has this log likelihood ratio, and this share of the best one's.
_SURE_SUPPORT, _SURE_SHARE = 9.0, 0.12
_MARGIN = 0.1  # of the box's diagonal: corners lie on the box itself
_FIRST_VIEW_SPREAD = 0.1  # of the box's diagonal


def learn_corner_model(views: Sequence[View], options: LearnOptions) -> Model:
    """Learn in the frame of the views' poses."""
    poses = np.array([view.pose for view in views])
    stage = Stage.of([view.camera for view in views], poses)
    limits = stage.box if options.box is None else np.reshape(np.asarray(options.box, float), (2, 3))
    if options.correspondences is None:
        features = [find_corners(training_window(view, None)) for view in views]
        points, box = _seeds(features, stage, limits, options)
    else:
        features, tracks = given_tracks(views, options.correspondences)
        points = triangulate(tracks, poses)
        box = bounding_box(points)
    anchor, diagonal = box.mean(0), float(np.linalg.norm(box[1] - box[0]))
    if options.start == "rays":
        start = components_at(points, poses, anchor, features[0].pixel)
    else:
        start = equal_components(first_view_points(features, poses, anchor, len(points)), _FIRST_VIEW_SPREAD * diagonal)
    unmatched = options.correspondences is None
    is_near = unmatched and options.start == "rays" and options.background
    sample = corner_sample(start, features, poses, anchor, all_pairs=not is_near)
    if not unmatched:
        sample = with_matching(sample, tracks.point)
    fit = fit_corners(start, sample, options.background and unmatched, options.extensions)
    corners = fit.components[_inside(fit.components.mean, box) & (fit.support > 0.5)]
    _check_count(len(corners))
    corners = replace(corners, mean=np.clip(corners.mean, *limits))
    # The box stays centred on the anchor that EM used.
    box = anchor + np.outer([-1, 1], np.abs(corners.mean - anchor).max(0))
    summary = LearningSummary(objective=fit.objective)
    if len(corners) < (options.components or 0):
        summary.advice.append(
            f"The views support only {len(corners)} of the {options.components} components asked for."
        )
    return Model(options.name, "paper", {"corner": corners}, box, poses, summary=summary, views=views)


def _seeds(features: Sequence[Features], stage: Stage, limits: Array, options: LearnOptions) -> tuple[Array, Array]:
    """As many points as there are to be components, and the box of the sure ones."""
    points, support = meeting_points(features, stage.poses, _padded(limits, _MARGIN / 5), MOST_CORNERS)
    sure = support > max(_SURE_SUPPORT, _SURE_SHARE * support.max(initial=0))
    if options.box is None and (table := find_table(points[sure], stage)):
        points, sure = points[table.clears(points)], sure[table.clears(points)]
    _check_count(int(sure.sum()))
    count = options.components or min(int(sure.sum()), _MOST_CHOSEN)
    box = bounding_box(points[sure][:count])
    return points[_inside(points, box)][:count], box


def _check_count(count: int) -> None:
    if count < _FEWEST:
        raise LearningError(
            f"only {count} corners hold still over the views, and the paper preset needs {_FEWEST}. "
            "It needs an object with straight edges, true poses, and views from several sides"
        )


def _padded(box: Array, margin: float) -> Array:
    return box + margin * np.linalg.norm(box[1] - box[0]) * np.array([[-1], [1]])


def _inside(points: Array, box: Array) -> Array:
    low, high = _padded(box, _MARGIN)
    return ((points >= low) & (points <= high)).all(1)
