"""Finding the poses that a scan lacks."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.errors import InputError, LearningError
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.correspondences import given_tracks
from bayes3d_ros.learning.diagnosis import MIN_VIEWS
from bayes3d_ros.learning.extent import object_rows
from bayes3d_ros.learning.first_poses import mirrored
from bayes3d_ros.learning.gauge import in_known_frame, in_own_frame
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.learning.paper_preset import corners_of
from bayes3d_ros.learning.reconstruction import Reconstruction, reconstruct
from bayes3d_ros.learning.sequence_links import link_corners, link_keypoints
from bayes3d_ros.learning.stage import Stage
from bayes3d_ros.learning.table import find_table
from bayes3d_ros.learning.tracks import Tracks, link_tracks
from bayes3d_ros.learning.view_features import training_window
from bayes3d_ros.model.model import Model

MOST_UNPOSED_VIEWS = 300
_MIN_PLACED = 0.6  # share of the views without a pose
_MIRROR_RIVALS = 0.97  # share of the merit at which the mirror image explains the views as well
_LONG_TRACK = 0.15  # of the views; a shorter track of a corner may be an accident of the viewpoint

_log = logging.getLogger(__name__)


def with_poses(
    views: Sequence[View], options: LearnOptions, learn: Callable[..., Model]
) -> tuple[list[View], list[str]]:
    """The views with their poses found, and what the user must know about those. Unplaced views are left out.

    `learn` makes a first model where the object's size must be known better than the matches tell it.
    """
    known = np.array([view.camera_from_object is not None for view in views])
    _check_request(known, options)
    tracks = _tracks(views, options)
    options.progress("poses", 0, 1)
    found = reconstruct(tracks, len(views)) if len(tracks) else None
    placed = 0 if found is None else int(np.sum(found.placed & ~known))
    wanted = np.sum(~known) * (_MIN_PLACED if options.correspondences is None else 1)
    if found is None or placed < wanted:
        step = "5 degrees, in order" if options.preset == "paper" else "20 degrees, and the object needs texture"
        raise LearningError(
            f"{np.sum(~known)} views have no pose, and the images gave the poses of only {placed}. Give the poses, "
            f"or take views that go round the object in steps of at most about {step}"
        )
    found, is_ambiguous = _better_handed(found)
    advice = ["The model may be the object's mirror image: take the views from closer, or give poses."] * is_ambiguous
    if known.any():
        poses = in_known_frame(found, views)
    else:
        poses = in_own_frame(found.poses, found.placed, _object_points(found, views, options), options.length)
        if options.length is None:
            advice.append("The views have no poses, so the model's scale is arbitrary. Give its length to set it.")
        elif options.preset != "paper":
            first = learn(_posed(views, poses, found.placed), progress=options.progress)
            poses = in_own_frame(poses, found.placed, _sharp_means(first), options.length)
    if not (usable := found.placed | known).all():
        _log.warning("left out %d views whose poses could not be found", np.sum(~usable))
    return _posed(views, poses, usable), advice


def _posed(views: Sequence[View], poses: Array, usable: Array) -> list[View]:
    return [replace(views[row], camera_from_object=poses[row]) for row in np.flatnonzero(usable)]


def _sharp_means(model: Model) -> Array:
    components = max(model.components.values(), key=len)
    spread = np.einsum("nii->n", components.covariance)
    return components.mean[spread <= np.median(spread)]


def _check_request(known: Array, options: LearnOptions) -> None:
    if len(known) < MIN_VIEWS:
        raise LearningError(f"learning needs at least {MIN_VIEWS} views, and about 50 are best; got {len(known)}")
    if len(known) > MOST_UNPOSED_VIEWS:
        raise InputError(f"poses can be found for a scan of at most {MOST_UNPOSED_VIEWS} views, not {len(known)}")
    if not known.any() and options.box is not None:
        raise InputError("a box is given in the frame of the poses, but the views have none; leave the box out")
    if not known.any() and options.previous is not None and options.length is None:
        raise InputError("views with no poses have no scale, so the old frame can be kept only if the length is given")


def _tracks(views: Sequence[View], options: LearnOptions) -> Tracks:
    if options.correspondences is not None:
        return given_tracks(views, options.correspondences)[1]
    if options.preset == "paper":
        features = corners_of(views, options)
        return link_tracks(features, link_corners(features))
    features = []
    for view in views:
        options.progress("keypoints", len(features), len(views))
        features.append(find_keypoints(training_window(view, None)))
    links = link_keypoints(features, options.progress)
    return link_tracks(features, links)


def _better_handed(found: Reconstruction) -> tuple[Reconstruction, bool]:
    """This or its mirror image, which only perspective tells apart, and whether the two fit alike."""
    centre = np.nanmedian(found.structure()[0], axis=0)
    rival = replace(found, poses=mirrored(found.poses, centre)).adjusted(100.0).adjusted()
    worse, better = sorted((found, rival), key=Reconstruction.merit)
    return better, worse.merit() > _MIRROR_RIVALS * better.merit()


def _object_points(found: Reconstruction, views: Sequence[View], options: LearnOptions) -> Array:
    points, rows = found.structure()
    sightings = np.bincount(found.tracks.point[rows], minlength=len(points))
    if options.correspondences is not None:
        return points[sightings > 0]
    if options.preset == "paper":
        return points[sightings >= min(_LONG_TRACK * len(views), np.median(sightings[sightings > 0]))]
    points = points[sightings >= 3]
    stage = Stage.of([views[row].camera for row in np.flatnonzero(found.placed)], found.poses[found.placed])
    points = points[object_rows(points, stage, find_table(points, stage))]
    if not len(points):
        raise LearningError("the views' poses were found, but no object shows where they converge")
    return points
