"""A part of an image, resized to the resolution at which features are sought."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from bayes3d_ros.features.colour import exposure_gain
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, box_corners, transform

_MIN_SIDE = 16
_MAX_ENLARGEMENT = 1.5
_MARGIN = 8  # working pixels
# Near and far views are brought to this many pixels along the box's diagonal, so that they show the same features.
FULL_DETAIL = 400


@dataclass(frozen=True, eq=False)
class Window:
    """A working image, and how its pixels map to the camera's."""

    image: Array
    whole: Array  # the camera's image
    camera: Camera
    origin: Array  # (2,) the camera's pixel at the top left of the crop
    scale: Array  # (2,) working pixels per camera pixel

    @classmethod
    def of(cls, image: Array, camera: Camera, scale: float, around: Array | None = None) -> "Window":
        """Resize the image, or the rectangle of it that holds the pixels `around` (n, 2)."""
        low, high = np.zeros(2, int), np.array([camera.width, camera.height])
        if around is not None:
            low = np.clip(around.min(0), 0, np.maximum(high - _MIN_SIDE, 0)).astype(int)
            high = np.minimum(np.maximum(around.max(0) + 1, low + _MIN_SIDE), high).astype(int)
        width, height = np.maximum(np.round((high - low) * scale), _MIN_SIDE).astype(int).tolist()
        crop = image[low[1] : high[1], low[0] : high[0]]
        resized = cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        return cls(resized, image, camera, low, np.array([width, height]) / (high - low))

    @classmethod
    def around_box(cls, image: Array, camera: Camera, box: Array, pose: Array, detail: float = FULL_DETAIL) -> "Window":
        """The part of the image that shows a box, with `detail` working pixels to the length of its diagonal."""
        corners, diagonal = transform(pose, box_corners(box)), float(np.linalg.norm(box[1] - box[0]))
        distance = max(float(corners[:, 2].mean()), diagonal / 2)
        scale = min(detail * distance / (camera.focal * diagonal), _MAX_ENLARGEMENT)
        corners[:, 2] = np.maximum(corners[:, 2], 0.01 * diagonal)
        # A lens's polynomial means nothing far outside the image, where it may fold points back in.
        limits = camera.normalize(np.array([[0.0, 0.0], [camera.width, camera.height]]))
        flat = np.clip(corners[:, :2] / corners[:, 2:], limits.min(0), limits.max(0))
        pixels = camera.project(np.column_stack([flat, np.ones(8)]))
        return cls.of(
            image, camera, scale, np.array([pixels.min(0) - _MARGIN / scale, pixels.max(0) + _MARGIN / scale])
        )

    @cached_property
    def gain(self) -> float:
        """What would make the camera's image a well exposed one."""
        return exposure_gain(self.whole)

    @property
    def pixel(self) -> float:
        """The side of a working pixel on the plane z = 1."""
        return float(1 / (self.camera.focal * self.scale.mean()))

    @cached_property
    def bounds(self) -> Array:
        """The window's low and high corner (2, 2) on the plane z = 1."""
        right, bottom = self.image.shape[1] - 1, self.image.shape[0] - 1
        # The middles of the sides: a wide lens's corners may lie outside what its calibration can undo.
        sides = np.array([[0, bottom / 2], [right / 2, 0], [right, bottom / 2], [right / 2, bottom]])
        middles = self.camera.normalize(self.to_camera(sides))
        return np.array([middles.min(0), middles.max(0)])

    def to_camera(self, points: Array) -> Array:
        """The camera's pixels for working pixels (n, 2)."""
        return (points + 0.5) / self.scale - 0.5 + self.origin
