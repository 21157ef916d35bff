"""Spreading a limited number of views over a scan whose poses are all known in advance."""

from collections.abc import Iterable

import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.learning.camera_motion import CameraMotion
from bayes3d_ros.learning.view_selection import STOP_SPACING, Convergence, ViewSelector

_SAME_PLACE = 0.005  # in metres and radians alike


def spacing_for_whole_scan(scan: Iterable[tuple[CameraMotion, Camera]], views: int) -> float | None:
    """The widest spacing at which a `ViewSelector` still fills up, or None if its default lasts the whole scan."""
    path: list[tuple[CameraMotion, Camera]] = []
    for motion, camera in scan:
        # Keeping only the steadiest of many images from one place keeps a long pause out of memory.
        if len(path) > 1 and all(_is_near(motion, earlier) for earlier, _ in path[-2:]):
            path[-1] = min(path[-1], (motion, camera), key=lambda each: np.ptp(each[0].poses, axis=0).max())
        else:
            path.append((motion, camera))

    def fills(spacing: float | None) -> bool:
        selector = ViewSelector(views, spacing)
        for motion, camera in path:
            if selector.judge_pose(motion, camera) is None:
                selector.add_pose(motion.poses[0])
                if selector.full:
                    return True
        return False

    if len(path) <= views or not fills(None):
        return None
    low, high = min(STOP_SPACING, np.pi / views), np.pi / 2
    while high > 1.02 * low:
        middle = float(np.sqrt(low * high))
        low, high = (middle, high) if fills(middle) else (low, middle)
    return low


def _is_near(motion: CameraMotion, other: CameraMotion) -> bool:
    return bool(np.abs(motion.poses[0] - other.poses[0]).max() < _SAME_PLACE)


def spread_views(poses: Array, count: int) -> list[int]:
    """The positions, in order, of `count` poses (n, 4, 4) whose viewing directions are furthest apart."""
    if len(poses) <= count:
        return list(range(len(poses)))
    convergence = Convergence()
    for pose in poses:
        convergence.add(pose)
    directions = unit(invert(poses)[:, :3, 3] - convergence.seen_from(poses[0])[0])
    closeness, chosen = np.full(len(poses), -1.0), []
    for _ in range(count):
        chosen.append(int(closeness.argmin()))
        closeness = np.maximum(closeness, directions @ directions[chosen[-1]])
        closeness[chosen[-1]] = np.inf
    return sorted(chosen)
