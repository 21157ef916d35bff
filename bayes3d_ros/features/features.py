"""The features of one kind in one image.

Lengths are on the plane z = 1 with lens distortion removed, so nothing downstream knows the camera.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array, unit

_DENSITY_CELL = 8  # working pixels
_DENSITY_BLUR = 2.5  # cells

# What counts as one unit of distance when looking for a feature near a prediction.
_NEAR_PIXELS = 4.0
_NEAR_LOG_SIZE = 0.3
_NEAR_ANGLE = 0.35
_CORNER_SLACK = 3.0  # an orthographic camera misplaces corners by several pixels


@dataclass(frozen=True, eq=False)
class Features:
    """One row per feature. Marks that a kind lacks are zero or empty."""

    kind: str  # "keypoint", "edge" or "corner"
    position: Array  # (m, 2)
    tangent: Array  # (m, 2) unit vector across the intensity gradient
    size: Array  # (m,)
    descriptor: Array  # (m, d) float32
    density: Array  # (m,) features per unit area around each one
    pixels: Array  # (m, 2) in the camera's image
    pixel: float  # the side of a working pixel
    bounds: Array  # (2, 2) low and high corner of the region searched

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, rows: Array) -> "Features":
        columns = ("position", "tangent", "size", "descriptor", "density", "pixels")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def near(self, position: Array, tangent: Array, size: Array, count: int, reach: float) -> tuple[Array, Array]:
        """Pair each prediction with up to `count` features like it. Returns rows of both."""
        if not len(self) or not len(position):
            return np.zeros(0, int), np.zeros(0, int)
        keys = self._search_keys(position, tangent, size)
        found = self._tree.query(keys, count, distance_upper_bound=reach)[1].reshape(len(position), count)
        prediction, rank = np.nonzero(found < len(self))
        return prediction, found[prediction, rank]

    @cached_property
    def _tree(self) -> cKDTree:
        keys = self._search_keys(self.position, self.tangent, self.size)
        return cKDTree(keys, balanced_tree=False, compact_nodes=False)

    def _search_keys(self, position: Array, tangent: Array, size: Array) -> Array:
        place = position / (_NEAR_PIXELS * self.pixel)
        if self.kind == "keypoint":
            return np.column_stack([place, tangent / _NEAR_ANGLE, np.log(size) / _NEAR_LOG_SIZE])
        if self.kind == "edge":
            # An edge has no direction of travel, so opposite tangents must meet: double the angle.
            x, y = tangent.T
            return np.column_stack([place, (x * x - y * y) / (2 * _NEAR_ANGLE), x * y / _NEAR_ANGLE])
        return place / _CORNER_SLACK


def located(
    kind: str,
    window: Window,
    points: Array,
    tangent: Array,
    size: Array,
    descriptor: Array,
    salience: Array | None = None,
) -> Features:
    """Features from what a detector found, in the pixels of a window's working image.

    `salience` says how much likelier each is to be an object's than its neighbours are.
    """
    pixels = window.to_camera(points)
    position = window.camera.normalize(pixels)
    step = window.camera.normalize(window.to_camera(points + tangent)) - position
    stretch = np.where(tangent.any(1), np.linalg.norm(step, axis=1), window.pixel)
    density = (
        _local_density(points, np.ones(len(points)) if salience is None else salience, window.image.shape) / stretch**2
    )
    return Features(
        kind, position, unit(step), size * stretch, descriptor, density, pixels, window.pixel, window.bounds
    )


def _local_density(points: Array, salience: Array, shape: tuple[int, ...]) -> Array:
    rows, columns = shape[0] // _DENSITY_CELL + 1, shape[1] // _DENSITY_CELL + 1
    x, y = (points / _DENSITY_CELL).astype(int).T
    counts = np.bincount(y * columns + x, salience, rows * columns).reshape(rows, columns).astype(np.float32)
    return cv2.GaussianBlur(counts, (0, 0), _DENSITY_BLUR)[y, x] / (_DENSITY_CELL**2 * salience)
