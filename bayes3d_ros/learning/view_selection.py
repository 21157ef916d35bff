"""Which images of a scan become views: those that are steady, sharp and from a new direction."""

from collections.abc import Callable
from enum import Enum

import cv2
import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import to_grey
from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.camera_motion import CameraMotion

# Image motion as a share of the diagonal: 3 and 0.4 pixels at 640x480.
_MAX_SMEAR, _STILL_SMEAR = 0.00375, 0.0005
STOP_SPACING = np.radians(4)  # a stop is deliberate, so it need only differ from the others
_USUAL_DISTANCE = 0.5  # metres to the object, until the optical axes show it
_MIN_DISTANCE = 0.05
_STREAM_SECONDS = 0.25  # images further apart than this are triggered one by one
_OTHER_HEADING = np.radians(10)
# Sharp photographs score 0.34 to 0.64; the same blurred by a Gaussian of 3 pixels, 0.11 to 0.20.
_MIN_SHARPNESS, _MIN_RELATIVE_SHARPNESS = 0.22, 0.65


class Skip(Enum):
    """Why an image was not taken. The value is for users to read."""

    FULL = "the scan has all its views"
    MOVING = "the camera is moving too fast"
    SEEN = "this direction already has a view"
    BLURRED = "the image is blurred or blank"


class Convergence:
    """The point nearest to the optical axes seen so far, which is where the object must be."""

    def __init__(self) -> None:
        self._matrix, self._vector = np.zeros((3, 3)), np.zeros(3)
        self._last_axis = np.zeros(3)

    def add(self, camera_from_world: Array) -> None:
        """Count a camera, unless it looks the same way as the last: standing still adds no evidence."""
        axis, eye = camera_from_world[2, :3], invert(camera_from_world)[:3, 3]
        if axis @ self._last_axis < np.cos(np.radians(1)):
            across, pull = np.eye(3) - np.outer(axis, axis), 1e-5 * np.eye(3)
            self._matrix += across + pull
            self._vector += across @ eye + pull @ (eye + _USUAL_DISTANCE * axis)
            self._last_axis = axis

    def lies_ahead(self, camera_from_world: Array) -> bool:
        """Whether the axes meet within 45 degrees of this camera's own."""
        x, y, depth = camera_from_world[:3] @ [*np.linalg.solve(self._matrix, self._vector), 1]
        return bool(depth > max(np.hypot(x, y), _MIN_DISTANCE))

    def seen_from(self, camera_from_world: Array) -> tuple[Array, float]:
        """The point and its depth. If it does not lie ahead, a point on this camera's axis at the usual distance."""
        if not self.lies_ahead(camera_from_world):
            return invert(camera_from_world)[:3] @ [0, 0, _USUAL_DISTANCE, 1], _USUAL_DISTANCE
        point = np.linalg.solve(self._matrix, self._vector)
        return point, float(camera_from_world[2] @ [*point, 1])


class ViewSelector:
    """Chooses up to `views` views from a stream of images.

    `spacing` is the least angle between viewing directions, in radians. By default any stop is taken that
    is not a repeat, and views on the move are spaced so that one turn of a table completes the scan.
    """

    def __init__(self, views: int = 50, spacing: float | None = None) -> None:
        self._views = views
        self._moving_spacing = spacing or 0.9 * 2 * np.pi / max(views, 8)
        self._stop_spacing = spacing or min(STOP_SPACING, self._moving_spacing)
        self._convergence = Convergence()
        self._eyes: list[Array] = []
        self._axes: list[Array] = []
        self._last_stamp = -np.inf
        self._sharpness: list[float] = []

    def __len__(self) -> int:
        return len(self._eyes)

    @property
    def full(self) -> bool:
        """Whether the scan has all its views."""
        return len(self) >= self._views

    def offer(self, motion: CameraMotion, camera: Camera, decode: Callable[[], Array]) -> View | Skip:
        """Take an image or say why not. `decode` is called only if the pose is worth it."""
        if skip := self.judge_pose(motion, camera):
            return skip
        view = View(decode(), camera, motion.poses[0])
        usual = float(np.median(self._sharpness)) if self._sharpness else 0.0
        if sharpness(view.image) < max(_MIN_SHARPNESS, _MIN_RELATIVE_SHARPNESS * usual):
            return Skip.BLURRED
        self.add(view)
        return view

    def add(self, view: View) -> None:
        """Count a view that was taken on demand, or before a restart."""
        self.add_pose(view.pose)
        self._sharpness.append(sharpness(view.image))

    def add_pose(self, camera_from_world: Array) -> None:
        """Count a view by its pose alone."""
        self._convergence.add(camera_from_world)
        self._eyes.append(invert(camera_from_world)[:3, 3])
        self._axes.append(camera_from_world[2, :3])

    def judge_pose(self, motion: CameraMotion, camera: Camera) -> Skip | None:
        """What speaks against an image before it is looked at."""
        if self.full:
            return Skip.FULL
        pose = motion.poses[0]
        self._convergence.add(pose)
        centre, distance = self._convergence.seen_from(pose)
        smear, earlier_smear = [*motion.smears(camera, distance), 0.0, 0.0][:2]
        still = smear < _STILL_SMEAR
        streaming, self._last_stamp = motion.stamp - self._last_stamp < _STREAM_SECONDS, motion.stamp
        # A streaming camera that is braking will give a better image in a moment.
        if smear > _MAX_SMEAR or (streaming and not still and smear < 0.9 * earlier_smear):
            return Skip.MOVING
        closeness = unit(np.reshape(self._eyes, (-1, 3)) - centre) @ unit(invert(pose)[:3, 3] - centre)
        spacing = self._stop_spacing if still else self._moving_spacing
        repeats = closeness > np.cos(spacing)
        if not self._convergence.lies_ahead(pose):
            # Inverted poses look like a camera that turns on the spot. Learning needs their views to say so.
            repeats &= np.reshape(self._axes, (-1, 3)) @ pose[2, :3] > np.cos(max(spacing, _OTHER_HEADING))
        return Skip.SEEN if repeats.any() else None


def sharpness(image: Array) -> float:
    """The share of the edges' steepness that a slight further blur would take away, in the worst direction."""
    grey = to_grey(image)
    shrink = max(1, round(max(grey.shape) / 640))
    fine = cv2.GaussianBlur(
        cv2.resize(grey, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA).astype("f4"), (3, 3), 0
    )
    coarse = cv2.GaussianBlur(fine, (0, 0), 2)
    shares = []
    for x, y in ((1, 0), (0, 1), (1, 1), (1, -1)):
        step = np.array([[0, 0, 0], [0, -1, 0], [0, 0, 0]], "f4")
        step[1 + y, 1 + x] = 1
        # The fourth power lets the strongest edges speak, and not noise or a defocused background.
        steep, flattened = (cv2.norm(np.square(cv2.filter2D(each, -1, step))) for each in (fine, coarse))
        shares.append(1 - np.sqrt(flattened / steep) if steep else 0.0)
    return float(min(shares))
