"""Moves of an arm that keep clear of the table (the plane z = 0), the objects and the arm itself."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, look_at
from bayes3d_ros.simulation.arm import Arm

LINK_RADIUS = 0.05  # the arm is taken as a tube through its joints' origins
_STEP_SECONDS = 0.02
_CHECK_ANGLE = 0.04  # radians between the postures checked along a move
_FOLD_LENGTH = 0.35  # parts of the arm closer than this along it cannot touch


@dataclass(frozen=True, eq=False)
class MotionPlanner:
    """Plans straight moves in joint space around a ball that holds the objects."""

    arm: Arm
    centre: Array
    radius: float

    @property
    def overhead(self) -> Array:
        """`world_from_camera` of a view from well above the objects."""
        return invert(look_at(self.centre + np.array([0, 0, self.radius + 0.3]), self.centre))

    def is_clear(self, angles: Array) -> Array:
        """Whether each of the postures (n, j) touches nothing."""
        pose, origins, _ = self.arm.forward(angles)
        # The first joint stands on the table.
        chain = np.concatenate([origins[:, 1:], pose[:, None, :3, 3]], 1)
        share = np.linspace(0, 1, 7)[:, None]
        points = (chain[:, :-1, None] * (1 - share) + chain[:, 1:, None] * share).reshape(len(angles), -1, 3)
        along = np.cumsum(np.linalg.norm(np.diff(points[0], axis=0, prepend=points[0, :1]), axis=1))
        first, second = np.nonzero(along[:, None] - along > _FOLD_LENGTH)
        return (
            (points[..., 2] > LINK_RADIUS).all(1)
            & (np.linalg.norm(points - self.centre, axis=2) > self.radius + LINK_RADIUS).all(1)
            & (np.linalg.norm(points[:, first] - points[:, second], axis=2) > 2 * LINK_RADIUS).all(1)
        )

    def plan(self, start: Array, world_from_camera: Array) -> list[Array] | None:
        """Postures from `start` to one with this view, joined by clear straight moves; None if none is found."""
        goals = self._postures(world_from_camera, start)
        for goal in goals:
            if self._is_clear_move(start, goal):
                return [start, goal]
        for between in self._postures(self.overhead, start) if len(goals) else ():
            for goal in goals:
                if self._is_clear_move(start, between) and self._is_clear_move(between, goal):
                    return [start, between, goal]
        return None

    def _postures(self, world_from_camera: Array, near: Array) -> Array:
        """A few clear postures with this view, the nearest first."""
        low, high = np.clip(self.arm.limits, -2.5, 2.5)
        others = np.random.default_rng(0).uniform(low, high, (15, len(near)))
        found = self.arm.inverse(world_from_camera, np.vstack([near, others]))
        found = found[self.is_clear(found)] if len(found) else found
        return found[np.argsort(np.linalg.norm(found - near, axis=1))[:5]]

    def _is_clear_move(self, start: Array, end: Array) -> bool:
        steps = int(np.abs(end - start).max() / _CHECK_ANGLE) + 2
        return bool(self.is_clear(np.linspace(start, end, steps)[1:]).all())


def timed(postures: list[Array], speed: float) -> tuple[Array, Array]:
    """Times (n,) and angles (n, j) that ease from posture to posture, with no joint above `speed` in rad/s.

    The points are dense because Gazebo's controller does not interpolate between them.
    """
    angles = []
    for start, end in pairwise(postures):
        steps = int(np.abs(end - start).max() * np.pi / 2 / speed / _STEP_SECONDS) + 5
        angles.append(start + (end - start) * (1 - np.cos(np.linspace(0, np.pi, steps + 1)[1:, None])) / 2)
    path = np.concatenate(angles)
    return _STEP_SECONDS * np.arange(1, len(path) + 1), path
