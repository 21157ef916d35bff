"""The space that a plain object fills: where nearly every view shows one of its colours."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros.features.colour import colour_bin, opponent, to_colour
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array, transform
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.carving import carve
from bayes3d_ros.learning.extent import object_rows
from bayes3d_ros.learning.stage import Stage, bounding_box, padded
from bayes3d_ros.learning.table import Table
from bayes3d_ros.learning.view_spacing import spread_views

_MOST_VIEWS = 20
_FIRST_GUESS = 0.16  # half the side of a cube, over the cameras' distance
_ROUNDS = ((0.35, 36), (0.15, 44))  # margin around the last box, and cells along a side
_FILM = 0.01  # of that distance: marks and shadows on the table seem to stand this high
_LOW, _MIN_BENEATH = 0.05, 15
_DETAIL = 220
_MIN_AGREEMENT = 0.88  # share of the views
_MAX_ON_BORDER = 0.02  # share of the cells


def hull_points(views: Sequence[View], stage: Stage, table: Table | None) -> Array:
    """Points (n, 3) that fill the object; none if its colours do not set it apart from its surroundings."""
    rows = spread_views(stage.poses, _MOST_VIEWS)
    views, poses = [views[row] for row in rows], stage.poses[rows]
    if table is not None:
        table = replace(table, roughness=max(table.roughness, _FILM * stage.distance))
    box = stage.centre + _FIRST_GUESS * stage.distance * np.array([[-1.0], [1.0]])
    for margin, cells in _ROUNDS:
        space = padded(box, margin)
        windows = [
            Window.around_box(v.image, v.camera, space, pose, _DETAIL) for v, pose in zip(views, poses, strict=True)
        ]
        palette = carve(windows, poses, box).palette
        points = np.stack(np.meshgrid(*np.linspace(space[0], space[1], cells).T), -1).reshape(-1, 3)
        points = _carved(points, windows, poses, palette)
        points = points[object_rows(points, stage, table)]
        if not len(points):
            return points
        box = bounding_box(points)
    on_border = np.isclose(points[:, None], space).any((1, 2))
    return points if on_border.mean() < _MAX_ON_BORDER else points[:0]


def is_pattern(hull: Array, points: Array, stage: Stage, table: Table) -> bool:
    """Whether a low hull is only a patch of the table's colours: an object would hide the table's points beneath."""
    if not len(hull) or np.median(table.height(hull)) > _LOW * stage.distance:
        return False
    foot = table.feet(hull)
    own, cell = points[~table.clears(points)], _FILM * stage.distance
    reach = np.linalg.norm(foot - foot.mean(0), axis=1).max() + cell
    own = own[np.linalg.norm(own - foot.mean(0), axis=1) < reach]
    beneath = cKDTree(foot).query(own)[0] < cell
    covered = len(np.unique(np.round(foot / (2 * cell)), axis=0)) * (2 * cell) ** 2 / (np.pi * reach**2)
    return bool(beneath.sum() >= _MIN_BENEATH and beneath.mean() > 0.5 * covered)


def _carved(points: Array, windows: Sequence[Window], poses: Array, palette: Array) -> Array:
    misses, allowed = np.zeros(len(points)), (1 - _MIN_AGREEMENT) * len(poses)
    for window, pose in zip(windows, poses, strict=True):
        likely = palette[colour_bin(to_colour(opponent(window.image)))].astype(np.float32)
        shows_object = cv2.dilate(cv2.blur(likely, (3, 3)), np.ones((2, 2))) > 0.5
        seen = transform(pose, points)
        seen[:, 2] = np.maximum(seen[:, 2], 1e-9)
        pixel = (window.camera.project(seen) - window.origin + 0.5) * window.scale
        # What lies outside an image is taken to look like the image's rim.
        x, y = np.clip(pixel, 0, np.array(shows_object.shape[::-1]) - 1).astype(int).T
        misses += ~shows_object[y, x]
        points, misses = points[misses <= allowed], misses[misses <= allowed]
    return points
