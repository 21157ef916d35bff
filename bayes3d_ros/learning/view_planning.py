"""Choosing where the camera should go next during a scan.

A view informs the model about the viewing directions near its own, in proportion to the features that it shows
on the object. The variance left in a direction is the inverse of the information gathered there. The next view
is the one that removes the most variance, summed over all directions, for the time that it costs.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.image import to_grey
from bayes3d_ros.geometry.pose import Array, invert, look_at, sphere_directions, unit
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.view_selection import Convergence

LOWEST_ELEVATION = np.radians(15)
_FEATURE_REACH = np.radians(7)  # how far, as a standard deviation, a view still serves recognition well
_PRIOR_INFORMATION = 0.5  # in typical views
_MOVE_WORTH_A_VIEW = np.radians(100)  # a move this long doubles what a view costs
_SPENT_RADIUS = np.radians(9)  # no goal comes this near to a view taken or a goal skipped
_DOUBT_RADIUS = np.radians(15)  # a goal near a skipped one is probably out of reach too


def _closeness(directions: Array, others: Array, spread: float) -> Array:
    return np.exp((directions @ others.T - 1) / spread**2)


def _central_corners(view: View) -> int:
    """How many corners the middle of the image shows, which is where goals put the object."""
    grey = to_grey(view.image)
    height, width = grey.shape
    half = min(height, width) // 4
    middle = grey[height // 2 - half : height // 2 + half + 1, width // 2 - half : width // 2 + half + 1]
    detector = cv2.FastFeatureDetector_create()  # type: ignore[attr-defined]
    return len(detector.detect(cv2.resize(middle, (160, 160), interpolation=cv2.INTER_AREA)))


class ViewPlanner:
    """Plans views from the hemisphere over an object, in a world frame whose z axis points up."""

    def __init__(self, centre: ArrayLike | None = None, distance: float = 0.4) -> None:
        """Without the object's rough `centre`, it is taken to be `distance` ahead of the first view."""
        self._centre = None if centre is None else np.asarray(centre, float)
        if self._centre is not None and (self._centre.shape != (3,) or not np.isfinite(self._centre).all()):
            raise InputError(f"the object's position must be three finite numbers, got {self._centre.tolist()}")
        if not 0 < distance < np.inf:
            raise InputError(f"the viewing distance must be a positive number of metres, got {distance}")
        self._distance = distance
        sphere = sphere_directions(1000)
        self._directions = sphere[sphere[:, 2] > np.sin(LOWEST_ELEVATION)]
        self._reach = _closeness(self._directions, self._directions, _FEATURE_REACH)
        self._reachable = np.ones(len(self._directions))  # probability; zero once spent
        self._cameras: list[Array] = []  # world_from_camera
        self._convergence = Convergence()
        self._corners: list[int] = []
        self._goal: int | None = None

    @property
    def centre(self) -> Array | None:
        """Where the goals look: as given, or else where the views' optical axes converge."""
        if self._centre is not None or not self._cameras:
            return self._centre
        if len(self._cameras) == 1:
            return self._cameras[0][:3] @ [0, 0, self._distance, 1]
        return self._convergence.seen_from(invert(self._cameras[-1]))[0]

    def add(self, view: View) -> None:
        """Note a view that was taken; its pose is `camera_from_world`."""
        self._cameras.append(invert(view.pose))
        self._convergence.add(view.pose)
        self._corners.append(_central_corners(view))
        self._spend(self._direction_of(self._cameras[-1]))

    def skip(self) -> None:
        """Give up the current goal, which the arm cannot reach."""
        if self._goal is not None:
            direction = self._directions[self._goal]
            self._reachable *= 1 - 0.7 * _closeness(self._directions, direction, _DOUBT_RADIUS)
            self._spend(direction)

    def next_view(self, world_from_camera: Array | None = None) -> Array | None:
        """`world_from_camera` of the best next view, given where the camera is now; the same until `add` or `skip`.

        None if every direction is spent, or if the object's position is unknown and no view has been taken.
        """
        centre = self.centre
        if centre is None or not self._reachable.any():
            return None
        if self._goal is None:
            here = self._cameras[-1] if world_from_camera is None and self._cameras else world_from_camera
            start = np.array([0, 0, 1.0]) if here is None else self._direction_of(here)
            cost = 1 + np.arccos(np.clip(self._directions @ start, -1, 1)) / _MOVE_WORTH_A_VIEW
            self._goal = int(np.argmax(self._reachable * self._variance_removed() / cost))
        return invert(look_at(centre + self._distance * self._directions[self._goal], centre))

    def _variance_removed(self) -> Array:
        seen_from = np.array([self._direction_of(camera) for camera in self._cameras]).reshape(-1, 3)
        corners = np.array(self._corners, float) + 10
        # Bounded, so that a blank side draws more views but not all of them.
        richness = np.clip(corners / (corners.mean() if len(corners) else 1), 0.5, 1.5)
        reach = _closeness(self._directions, seen_from, _FEATURE_REACH)
        information = _PRIOR_INFORMATION + reach @ richness
        expected_richness = information / (_PRIOR_INFORMATION + reach.sum(1))
        return (1 / information - 1 / (information + expected_richness * self._reach)).sum(1)

    def _direction_of(self, world_from_camera: Array) -> Array:
        return unit(world_from_camera[:3, 3] - self.centre)

    def _spend(self, direction: Array) -> None:
        self._reachable[self._directions @ direction > np.cos(_SPENT_RADIUS)] = 0
        self._goal = None
