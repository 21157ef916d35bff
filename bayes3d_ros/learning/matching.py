"""Keypoints of two posed views that could be one point. These matches only seed EM."""

from dataclasses import dataclass

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.rays import Rays, epipolar_pairs, meeting_distances

MIN_SIMILARITY = 0.8
_MAX_SIZE_RATIO = 1.45
_MIN_TANGENT_COSINE = np.cos(np.radians(30))


@dataclass(frozen=True, eq=False)
class Matches:
    """Rows of two views' keypoints, how far along their rays they meet, and their descriptors' similarity."""

    rows: Array  # (2, p)
    distance: Array  # (2, p)
    similarity: Array  # (p,)

    def reversed(self) -> "Matches":
        return Matches(self.rows[::-1], self.distance[::-1], self.similarity)


def match_keypoints(
    first: Features, second: Features, first_rays: Rays, second_rays: Rays, tolerance_pixels: float = 2.5
) -> Matches:
    """Mutually best pairs, of those that agree in epipolar plane, orientation and size."""
    a, b = epipolar_pairs(first_rays, second_rays, tolerance_pixels * max(first.pixel, second.pixel))
    baseline = second_rays.eye - first_rays.eye
    agree = np.cos(_angle_to(baseline, first_rays)[a] - _angle_to(baseline, second_rays)[b]) > _MIN_TANGENT_COSINE
    rows = np.stack([a[agree], b[agree]])
    distance = np.stack(meeting_distances(first_rays, second_rays, *rows))
    first_size, second_size = first.size[rows[0]] * distance[0], second.size[rows[1]] * distance[1]
    agree = (first_size < _MAX_SIZE_RATIO * second_size) & (second_size < _MAX_SIZE_RATIO * first_size)
    rows, distance = rows[:, agree], distance[:, agree]
    similarity = np.einsum("ni,ni->n", first.descriptor[rows[0]], second.descriptor[rows[1]])
    order = np.argsort(-similarity)
    order = order[similarity[order] > MIN_SIMILARITY]
    best = order[np.intersect1d(*(np.unique(side[order], return_index=True)[1] for side in rows))]
    return Matches(rows[:, best], distance[:, best], similarity[best])


def _angle_to(baseline: Array, rays: Rays) -> Array:
    """Each tangent's angle to its epipolar line, which two views of one feature roughly share."""
    across = np.cross(rays.direction, rays.tangent)
    return np.arctan2(across @ baseline, rays.tangent @ baseline).astype(np.float32)
