"""From the corners of posed views to a model of the paper preset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.errors import LearningError
from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.corner_mixture import corner_sample, fit_corners, with_matching
from bayes3d_ros.learning.corner_seeding import components_at, equal_components, first_view_points, meeting_points
from bayes3d_ros.learning.options import MOST_CORNERS, LearnOptions
from bayes3d_ros.learning.request import checked_box
from bayes3d_ros.learning.stage import Stage, bounding_box, in_box, padded
from bayes3d_ros.learning.table import find_table
from bayes3d_ros.learning.tracks import Tracks, triangulate
from bayes3d_ros.model.anchor import anchor_of
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.summary import LearningSummary

_MOST_CHOSEN = 60
_FEWEST = 4  # three corners fit anything
# A sure corner has this log likelihood ratio, and this share of the best one's.
_SURE_SUPPORT, _SURE_SHARE = 9.0, 0.12
# As shares of the box's diagonal. Corners lie on the box itself, and the orthographic camera moves their means.
_SEED_MARGIN, _MEAN_MARGIN, _FIRST_VIEW_SPREAD = 0.02, 0.1, 0.1


def learn_corner_model(
    features: Sequence[Features], stage: Stage, options: LearnOptions, tracks: Tracks | None = None
) -> Model:
    """Learn in the frame of the stage's poses. `tracks`, if given, says which point each corner shows."""
    poses = stage.poses
    if tracks is None:
        points, box = seed_corners(features, stage, options)
    else:
        points = triangulate(tracks, poses)
        box = bounding_box(points)
    anchor = anchor_of(box, poses)
    if options.start == "rays":
        start = components_at(points, poses, anchor, features[0].pixel)
    else:
        spread = _FIRST_VIEW_SPREAD * float(np.linalg.norm(box[1] - box[0]))
        start = equal_components(first_view_points(features, poses, anchor, len(points)), spread)
    background = options.background and tracks is None
    sample = corner_sample(start, features, poses, anchor, all_pairs=not (background and options.start == "rays"))
    fit = fit_corners(
        start, sample if tracks is None else with_matching(sample, tracks.point), background, options.extensions
    )
    corners = fit.components[in_box(fit.components.mean, padded(box, _MEAN_MARGIN)) & (fit.support > 0.5)]
    _check_count(len(corners))
    if (limits := checked_box(options.box)) is not None:
        corners = replace(corners, mean=np.clip(corners.mean, *limits))
    # The box grows evenly, so that the model's anchor stays where EM had it.
    box = box.mean(0) + np.outer([-1, 1], np.abs(corners.mean - box.mean(0)).max(0))
    return Model(options.name, "paper", {"corner": corners}, box, poses, summary=LearningSummary(fit.objective))


def seed_corners(features: Sequence[Features], stage: Stage, options: LearnOptions) -> tuple[Array, Array]:
    """As many points as there are to be components, and the box of the sure ones."""
    limits = checked_box(options.box)
    region = stage.box if limits is None else padded(limits, _SEED_MARGIN)
    points, support = meeting_points(features, stage.poses, region, MOST_CORNERS)
    sure = support > max(_SURE_SUPPORT, _SURE_SHARE * support.max(initial=0))
    if limits is None and (table := find_table(points[sure], stage)):
        points, sure = points[table.clears(points)], sure[table.clears(points)]
    _check_count(int(sure.sum()))
    count = options.components or min(int(sure.sum()), _MOST_CHOSEN)
    box = bounding_box(points[sure][:count])
    return points[in_box(points, padded(box, _MEAN_MARGIN))][:count], box


def _check_count(count: int) -> None:
    if count < _FEWEST:
        raise LearningError(
            f"only {count} corners keep their place from view to view, and the paper preset needs {_FEWEST}. "
            "It takes an object with straight edges, true poses, and views from several sides"
        )
