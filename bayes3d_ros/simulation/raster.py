"""Exact scan conversion of triangles: which pixel centres each covers, and what it holds there."""

import numpy as np

from bayes3d_ros.geometry.pose import Array

_NEAREST = 0.005  # metres; triangles that come closer to the camera's plane are dropped


def _ranges(starts: Array, counts: Array) -> Array:
    return np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)


class ProjectedTriangles:
    """The triangles that face a pinhole camera, with values at their corners to interpolate in perspective."""

    def __init__(self, triangles: Array, values: Array, matrix: Array) -> None:
        """`triangles` (n, 3, 3) are in the camera's frame; `values` is (n, 3, k)."""
        ahead = triangles[..., 2].min(1) > _NEAREST
        triangles, values = triangles[ahead], values[ahead]
        inverse_depth = 1 / triangles[..., 2:]
        corners = (triangles * inverse_depth) @ matrix.T
        # Row i is the line opposite corner i. Triangles that share an edge get exactly opposite lines, so no gap opens.
        lines = np.cross(corners[:, [2, 0, 1]], corners[:, [1, 2, 0]])
        area = (lines[:, 0] * corners[:, 0]).sum(1)
        facing = area > 1e-9
        self._lines, self._rows = lines[facing], corners[facing, :, 1]
        over_depth = np.concatenate([inverse_depth, values * inverse_depth], 2)[facing]
        self._planes = np.swapaxes(over_depth, 1, 2) @ self._lines / area[facing, None, None]

    def sample(self, width: int, height: int, offset: tuple[float, float]) -> tuple[Array, Array, Array]:
        """Flat pixel indices (m,), inverse depths (m,) and values (k, m), at `offset` from the pixels' centres."""
        top, bottom = (np.clip(np.ceil(y - offset[1]), 0, height) for y in (self._rows.min(1), self._rows.max(1)))
        heights = (bottom - top).astype(int)
        row = _ranges(top.astype(int), heights)
        y = (row + offset[1])[:, None]
        a, b, c = np.repeat(self._lines, heights, axis=0).transpose(2, 0, 1)
        crossing = -(b * y + c) / np.where(a == 0, 1, a) - offset[0]
        left = np.clip(np.ceil(np.where(a > 0, crossing, -np.inf).max(1)), 0, width)
        right = np.clip(np.ceil(np.where(a < 0, crossing, np.inf).min(1)), left, width)
        widths = (right - left).astype(int)
        slope, rise, constant = np.repeat(self._planes, heights, axis=0).transpose(2, 0, 1)
        first = slope * (left[:, None] + offset[0]) + rise * y + constant
        step = _ranges(np.zeros_like(widths), widths)
        values = np.repeat(slope.T.astype(np.float32), widths, axis=1)
        values *= step.astype(np.float32)
        values += np.repeat(first.T.astype(np.float32), widths, axis=1)
        return np.repeat(row * width + left.astype(int), widths) + step, values[0], values[1:] / values[0]


def depth_test(nearest: Array, pixels: Array, inverse_depth: Array) -> Array:
    """Raise the flat buffer `nearest` to the samples' inverse depths, and mark the samples now in front."""
    waiting = np.flatnonzero(inverse_depth > nearest[pixels])
    while len(waiting):
        nearest[pixels[waiting]] = inverse_depth[waiting]
        waiting = waiting[inverse_depth[waiting] > nearest[pixels[waiting]]]
    return inverse_depth == nearest[pixels]
