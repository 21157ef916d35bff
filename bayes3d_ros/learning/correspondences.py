"""Points that the user has matched across the views."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bayes3d_ros.errors import InputError
from bayes3d_ros.features.corners import corners_at
from bayes3d_ros.features.features import Features
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.options import MOST_CORNERS
from bayes3d_ros.learning.tracks import Tracks


def given_tracks(views: Sequence[View], correspondences: ArrayLike) -> tuple[list[Features], Tracks]:
    """Each view's corners, and their tracks in the same order, from rows of view, point, pixel x and pixel y."""
    try:
        table = np.array(correspondences, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"correspondences must be a table of numbers: {error}") from error
    if table.ndim != 2 or table.shape[1] != 4 or not len(table) or not np.isfinite(table).all():
        raise InputError("correspondences must be rows of four numbers: view, point, pixel x and pixel y")
    if not np.isin(table[:, 0], np.arange(len(views))).all():
        raise InputError(f"a correspondence names a view that is not one of 0 to {len(views) - 1}")
    if len(np.unique(table[:, :2], axis=0)) < len(table):
        raise InputError("the correspondences give one point twice in one view")
    table = table[np.argsort(table[:, 0], kind="stable")]
    names, point, sightings = np.unique(table[:, 1], return_inverse=True, return_counts=True)
    if len(names) > MOST_CORNERS:
        raise InputError(f"the correspondences name {len(names)} points, and the limit is {MOST_CORNERS}")
    if sightings.min() < 2:
        raise InputError(f"point {names[sightings.argmin()]:g} is given in one view only, so it has no depth")
    features = []
    for number, view in enumerate(views):
        pixels = table[table[:, 0] == number, 2:]
        if (pixels < -0.5).any() or (pixels > np.array([view.camera.width, view.camera.height]) - 0.5).any():
            raise InputError(f"a correspondence lies outside the image of view {number}")
        features.append(corners_at(Window(view.image, view.image, view.camera, np.zeros(2), np.ones(2)), pixels))
    position = np.concatenate([found.position for found in features])
    noise = np.concatenate([np.full(len(found), found.pixel) for found in features])
    return features, Tracks(table[:, 0].astype(int), point, position, noise)
