"""Extrema of the difference of Gaussians, in place and scale (Lowe, 2004)."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from bayes3d_ros.geometry.pose import Array

_STEP = 2 ** (1 / 3)  # between levels
_BLUR, _LEVELS = 1.6, 3
# The image is not enlarged. Instead the first octave starts two levels finer.
_FIRST_BLUR, _FIRST_LEVELS = _BLUR / _STEP**2, _LEVELS + 2
_CAMERA_BLUR = 0.5
_BORDER, _MIN_SIDE = 3, 14  # pixels of an octave
_MAX_CURVATURE_RATIO = 10  # beyond which it is an edge
_CUBE = np.argwhere(np.ones((3, 3, 3))) - 1  # level, y, x


@dataclass(frozen=True, eq=False)
class Blobs:
    """One row per blob, in the pixels of the given image, ordered by level."""

    centre: Array  # (n, 2)
    scale: Array  # (n,) the Gaussian's standard deviation
    level: Array  # (n,) index into `levels`
    levels: list[tuple[Array, int]]  # the image blurred to about that scale, and the side of its pixels

    def __getitem__(self, rows: slice) -> "Blobs":
        return Blobs(self.centre[rows], self.scale[rows], self.level[rows], self.levels)


def find_blobs(grey: Array, contrast: float, most: int) -> Blobs:
    """The `most` strongest blobs whose difference of Gaussians exceeds `contrast` grey levels."""
    found = [np.zeros((0, 5))]
    levels: list[tuple[Array, int]] = []
    for images, blur, stride in _octaves(grey):
        level, y, x, strength, index = _extrema(images, contrast)
        found.append(np.column_stack([x * stride, y * stride, blur * stride * _STEP**level, strength, index]))
        found[-1][:, 4] += len(levels)
        levels += [(image, stride) for image in images]
    rows = np.concatenate(found)
    rows = rows[np.sort(np.argsort(-rows[:, 3])[:most])]
    return Blobs(rows[:, :2], rows[:, 2], rows[:, 4].astype(int), levels)


def _octaves(grey: Array) -> Iterator[tuple[list[Array], float, int]]:
    """Ever more blurred images, the blur of the first, and the side of their pixels."""
    blur, count, stride = _FIRST_BLUR, _FIRST_LEVELS, 1
    base = _blurred(grey.astype(np.float32), _CAMERA_BLUR, blur)
    while min(base.shape) >= _MIN_SIDE:
        images = [base]
        for level in range(count + 2):
            images.append(_blurred(images[-1], blur * _STEP**level, blur * _STEP ** (level + 1)))
        yield images, blur, stride
        base, blur, count, stride = images[count][::2, ::2].copy(), _BLUR, _LEVELS, 2 * stride


def _blurred(image: Array, before: float, after: float) -> Array:
    extra = float(np.sqrt(after**2 - before**2))
    side = 2 * round(3 * extra) + 1
    return cv2.GaussianBlur(image, (side, side), extra)


def _extrema(images: list[Array], contrast: float) -> tuple[Array, ...]:
    """The level, y and x of each to a fraction, its strength, and its whole level."""
    height, width = images[0].shape
    strength = np.empty((len(images) - 1, height, width), np.float32)
    around: list[Array] = []
    peaks = []
    for level, layer in enumerate(strength):
        cv2.absdiff(images[level], images[level + 1], layer)
        around = [*around[-2:], cv2.dilate(layer, None)]
        if level > 1:
            highest = cv2.max(cv2.max(around[0], around[1], around[0]), around[2], around[0])
            peaks.append(np.flatnonzero(strength[level - 1] >= highest) + (level - 1) * height * width)
    flat = np.concatenate(peaks)
    flat = flat[strength.take(flat) > 0.9 * contrast]
    place = np.column_stack(np.unravel_index(flat, strength.shape))
    inner = ((place[:, 1:] >= _BORDER) & (place[:, 1:] < [height - _BORDER, width - _BORDER])).all(1)
    flat, place = flat[inner], place[inner]
    offset, peak, is_round = _fitted(strength.take(flat[:, None] + _CUBE @ [height * width, width, 1]))
    kept = is_round & (peak > contrast) & (np.abs(offset) < 1).all(1)
    return *(place + offset)[kept].T, peak[kept], place[kept, 0]


def _fitted(cubes: Array) -> tuple[Array, Array, Array]:
    """The offset (n, 3) and height of the quadratic's top through cubes (n, 27), and whether it is no ridge."""
    derivatives = cubes @ _STENCILS
    slope, curvature = derivatives[:, :3], derivatives[:, 3:].reshape(-1, 3, 3) - 1e-7 * np.eye(3)
    offset = -np.linalg.solve(curvature, slope[..., None])[..., 0]
    yy, xy, xx = curvature[:, 1, 1], curvature[:, 1, 2], curvature[:, 2, 2]
    is_round = (xx + yy) ** 2 * _MAX_CURVATURE_RATIO < (_MAX_CURVATURE_RATIO + 1) ** 2 * (xx * yy - xy * xy)
    return offset, cubes[:, 13] + 0.5 * np.einsum("ni,ni->n", slope, offset), is_round


def _stencils() -> Array:
    """Finite differences (27, 12): three first derivatives, then nine second ones."""
    steps = np.abs(_CUBE).sum(1)[:, None]
    mixed = (_CUBE[:, :, None] * _CUBE[:, None, :] * (1 - np.eye(3))).reshape(27, 9) * (steps == 2) / 4
    mixed[:, ::4] = np.abs(_CUBE) * (steps == 1) - 2 * (steps == 0)
    return np.hstack([_CUBE * (steps == 1) / 2, mixed])


_STENCILS = _stencils()
