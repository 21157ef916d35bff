"""Components for keypoints that only one view shows.

A shiny or deeply carved surface looks different from every view, so few of its keypoints recur. The others still
match from near their own view. Their depth comes from the confirmed components around them.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, unit
from bayes3d_ros.learning.mark_updates import with_commonness
from bayes3d_ros.learning.rays import Rays
from bayes3d_ros.learning.seeding import fair_share, keypoint_components
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.projection import project, project_points

_NEIGHBOURS = 6
_NEAREST, _FARTHEST = 14.0, 40.0  # working pixels to the first and to the last of them
_MAX_LOPSIDEDNESS = 0.7  # 1 if all lie to one side, as they do of the table beside the object
_MIN_VIEW_COSINE = np.cos(0.5)
_MIN_SIZE = 2.4  # working pixels
_DEPTH_SPREAD = 8.0  # working pixels, beyond the neighbours' own
_WEIGHT, _CONCENTRATION = 0.25, 16.0


def lone_keypoints(
    features: Sequence[Features], poses: Array, known: Components, surface: Sequence[Components], most: int
) -> list[Components]:
    """Up to `most` components for keypoints that `known` does not explain and that `surface` surrounds."""
    points, axes = (np.concatenate([getattr(group, name) for group in surface]) for name in ("mean", "view_axis"))
    groups = [_in_view(found, pose, known, points, axes) for found, pose in zip(features, poses, strict=True)]
    lone = Components.join(groups)
    if most <= 0 or not len(lone):
        return []
    largest_first = np.argsort(-lone.size)
    view = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    lone = lone[largest_first[fair_share(view[largest_first], most)]]
    return [with_commonness(lone, np.concatenate([found.descriptor for found in features]))]


def _in_view(features: Features, pose: Array, known: Components, points: Array, axes: Array) -> Components:
    seen = project(known, pose, features)
    free = features.size > _MIN_SIZE * features.pixel
    free[features.near(seen.position, seen.tangent, seen.size, 1, 1.0)[1]] = False
    facing = np.einsum("ni,ni->n", unit(-pose[:3, 3] @ pose[:3, :3] - points), axes) > _MIN_VIEW_COSINE
    position, depth = project_points(points[facing], pose)
    features = features[free & (len(position) >= _NEIGHBOURS)]
    apart, near = cKDTree(position).query(features.position, _NEIGHBOURS)
    lopsidedness = np.linalg.norm(unit(position[near] - features.position[:, None]).mean(1), axis=1)
    close = (apart[:, 0] < _NEAREST * features.pixel) & (apart[:, -1] < _FARTHEST * features.pixel)
    kept = close & (lopsidedness < _MAX_LOPSIDEDNESS)
    features, depths = features[kept], depth[near[kept, :4]]
    rays, depth = Rays.of(features, pose), np.median(depths, 1)
    variance = depths.var(1) + (_DEPTH_SPREAD * features.pixel * depth) ** 2
    return keypoint_components(
        features, rays, depth / (rays.direction @ pose[2, :3]), pose, variance, _WEIGHT, _CONCENTRATION
    )
