"""Where the rays of two views' features meet."""

from dataclasses import dataclass

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, invert, unit

_MIN_BASELINE_ANGLE = np.radians(4)
_MAX_NEIGHBOUR_ANGLE = np.radians(65)


@dataclass(frozen=True, eq=False)
class Rays:
    """One view's features in the object's frame."""

    eye: Array  # (3,)
    direction: Array  # (m, 3) unit
    tangent: Array  # (m, 3) unit, across the ray

    @classmethod
    def of(cls, features: Features, camera_from_object: Array) -> "Rays":
        rotation = camera_from_object[:3, :3]
        direction = unit(features.position @ rotation[:2] + rotation[2])
        tangent = features.tangent @ rotation[:2]
        tangent = unit(tangent - direction * np.einsum("ni,ni->n", tangent, direction)[:, None])
        return cls(invert(camera_from_object)[:3, 3], direction, tangent)


def neighbours(poses: Array, centre: Array, count: int) -> list[Array]:
    """For each view, the nearest others that are far enough from it to give depth."""
    direction = unit(invert(poses)[:, :3, 3] - centre)
    angle = np.arccos(np.clip(direction @ direction.T, -1, 1))
    usable = (angle > _MIN_BASELINE_ANGLE) & (angle < _MAX_NEIGHBOUR_ANGLE)
    return [order[usable[view, order]][:count] for view, order in enumerate(np.argsort(angle, 1))]


def span_in_box(rays: Rays, box: Array) -> tuple[Array, Array]:
    """The distances at which each ray enters and leaves a box. A ray that misses leaves before it enters."""
    slabs = (box[:, None] - rays.eye) / np.where(rays.direction == 0, 1e-12, rays.direction)
    return np.maximum(slabs.min(0).max(1), 0), slabs.max(0).min(1)


def epipolar_pairs(first: Rays, second: Rays, tolerance: float) -> tuple[Array, Array]:
    """Rows of the rays that lie in one plane through both eyes, to within an angle."""
    if not len(first.direction) or not len(second.direction):
        return np.zeros(0, int), np.zeros(0, int)
    baseline = unit(second.eye - first.eye)
    across = unit(np.cross(baseline, first.direction.mean(0)))
    basis = np.stack([np.cross(across, baseline), across], 1)
    first_flat, second_flat = first.direction @ basis, second.direction @ basis
    first_plane = np.arctan2(first_flat[:, 1], first_flat[:, 0])
    second_plane = np.arctan2(second_flat[:, 1], second_flat[:, 0])
    order = np.argsort(second_plane)
    slack = tolerance / np.maximum(np.hypot(*first_flat.T), 0.1)
    start, stop = np.searchsorted(second_plane[order], [first_plane - slack, first_plane + slack])
    count = stop - start
    rows = np.repeat(np.arange(len(count)), count)
    return rows, order[np.arange(len(rows)) + np.repeat(stop - np.cumsum(count), count)]


def meeting_distances(first: Rays, second: Rays, first_rows: Array, second_rows: Array) -> tuple[Array, Array]:
    """How far along each of two rays they pass closest."""
    baseline = second.eye - first.eye
    cosine = np.einsum("ni,ni->n", first.direction[first_rows], second.direction[second_rows])
    along_first, along_second = (first.direction @ baseline)[first_rows], (second.direction @ baseline)[second_rows]
    sine_squared = np.maximum(1 - cosine**2, 1e-12)
    return (along_first - cosine * along_second) / sine_squared, (cosine * along_first - along_second) / sine_squared
