"""The frame and the scale of poses that were found from images, which show neither."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from bayes3d_ros.errors import LearningError
from bayes3d_ros.geometry.pose import Array, invert, make_pose, unit
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.bundle import adjust_bundle
from bayes3d_ros.learning.pose_prior import PosePrior
from bayes3d_ros.learning.reconstruction import Reconstruction

_ASSUMED_LENGTH = 0.1  # metres
_MIN_BASELINE = 0.02  # spread of the known cameras, over their distance from the points
_MAX_DISAGREEMENT = np.radians(10)
_STRAY = 0.3  # percent of the points, at each end of each axis
_TRIED_TURNS, _MOST_POINTS = 1500, 1000


def in_known_frame(found: Reconstruction, views: Sequence[View]) -> Array:
    """Poses (v, 4, 4) for all views: the given ones, and those found, fitted to them."""
    given = np.array([np.eye(4) if view.camera_from_object is None else view.pose for view in views])
    known = np.array([view.camera_from_object is not None for view in views])
    both, (points, rows) = known & found.placed, found.structure()
    eyes, true_eyes = invert(found.poses[both])[:, :3, 3], invert(given[both])[:, :3, 3]
    if both.sum() < 2 or _spread(eyes) < _MIN_BASELINE * np.linalg.norm(eyes[0] - np.nanmedian(points, axis=0)):
        raise LearningError(
            "the given poses set no scale: it takes two from different places, on views that overlap with the others. "
            "Give more poses, or none and the object's length"
        )
    turns = Rotation.from_matrix(given[both, :3, :3].transpose(0, 2, 1) @ found.poses[both, :3, :3])
    if np.median((turns * turns.mean().inv()).magnitude()) > _MAX_DISAGREEMENT or not _spread(true_eyes):
        raise LearningError("the given poses disagree with the motion that the images show, so the others are unknown")
    rotation, scale = turns.mean().as_matrix(), _spread(true_eyes) / _spread(eyes)
    poses = _scaled(found.poses, scale) @ invert(
        make_pose(rotation, true_eyes.mean(0) - scale * rotation @ eyes.mean(0))
    )
    prior = PosePrior(np.where(known[:, None, None], given, poses), known)
    poses = adjust_bundle(found.part(rows)[1], np.where(found.placed[:, None, None], poses, prior.given), prior).poses
    return np.where(known[:, None, None], given, poses)


def in_own_frame(poses: Array, placed: Array, points: Array, length: float | None) -> Array:
    """The poses in the frame of the smallest box round the object's points, with its longest side `length`.

    The z axis is the one that points most towards the cameras, and x is the longer of the others.
    """
    axes = _tightest_axes(points)
    low, high = _extent(points @ axes.T)
    centre = (low + high) / 2 @ axes
    towards_cameras = axes @ unit(invert(poses[placed])[:, :3, 3] - centre).mean(0)
    up = int(np.abs(towards_cameras).argmax())
    z, x = axes[up] * (1 if towards_cameras[up] > 0 else -1), axes[np.argmax((high - low) * (np.arange(3) != up))]
    frame = make_pose(np.column_stack([x, np.cross(z, x), z]), centre)
    return _scaled(poses @ frame, (length or _ASSUMED_LENGTH) / (high - low).max())


def _tightest_axes(points: Array) -> Array:
    points = points[:: len(points) // _MOST_POINTS + 1]

    def volume(turn: Array) -> float:
        sides = np.ptp(_extent(points @ Rotation.from_rotvec(turn).as_matrix().T), axis=0)
        return float(np.log(sides + 0.01 * sides.max()).sum())

    # A box looks the same after a quarter turn, so turns up to about one radian cover all.
    start = min(np.random.default_rng(0).uniform(-0.8, 0.8, (_TRIED_TURNS, 3)), key=volume)
    return Rotation.from_rotvec(minimize(volume, start, method="Nelder-Mead").x).as_matrix()


def _extent(points: Array) -> Array:
    stray = int(_STRAY / 100 * len(points))
    return np.sort(points, axis=0)[[stray, -1 - stray]]


def _scaled(poses: Array, scale: float) -> Array:
    return make_pose(poses[:, :3, :3], scale * poses[:, :3, 3])


def _spread(points: Array) -> float:
    return float(np.linalg.norm(points.std(0)))
