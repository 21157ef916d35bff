"""Two starts of EM for corners: where rays meet, and the paper's own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, invert, transform, unit
from bayes3d_ros.learning.rays import Rays, epipolar_pairs, meeting_distances
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.projection import project_points

_PARTNERS = 2  # views that each one's rays are crossed with
_BEST_PARALLAX, _LEAST_PARALLAX = np.radians(35), np.radians(4)
_MOST_CROSSED_VIEWS = 50
_STRONGEST = 80  # corners of a view whose rays are crossed
_MOST_CANDIDATES = 4000
_SPREAD = 2.0  # working pixels
_REACH = 3 * _SPREAD
_CROWD = 4  # neighbours that tell how easily a corner is hit by chance
_START_WEIGHT = 0.5


def meeting_points(features: Sequence[Features], poses: Array, box: Array, most: int) -> tuple[Array, Array]:
    """Up to `most` points where two views' rays meet in a box, and their log likelihood ratios in all views.

    The best comes first, and each is scored only on the corners that no better one explains.
    """
    points = _crossings(features, poses, box)
    nearest, gain = (
        np.stack(part, 1) for part in zip(*map(_hits, [points] * len(poses), features, poses), strict=True)
    )
    best = np.argsort(-gain.sum(1))[:_MOST_CANDIDATES]
    points, nearest, gain = points[best], nearest[best], gain[best]
    chosen: list[int] = []
    support = []
    while len(chosen) < most and gain.any():
        row = gain.sum(1).argmax()
        chosen.append(row)
        support.append(gain[row].sum())
        gain[(nearest == nearest[row]) & (gain[row] > 0)] = 0
    return points[chosen], np.array(support)


def first_view_points(features: Sequence[Features], poses: Array, anchor: Array, count: int) -> Array:
    """The first view's corners at the anchor's depth; if it has too few, those of the next views too."""
    points = []
    for found, pose in zip(features, poses, strict=True):
        depth = transform(pose, anchor[None])[0, 2]
        points.append(transform(invert(pose), depth * np.column_stack([found.position, np.ones(len(found))])))
    return np.concatenate(points)[:count]


def components_at(points: Array, poses: Array, anchor: Array, pixel: float) -> Components:
    """Components that describe true points (n, 3) as the orthographic camera sees them.

    Perspective moves a point out from the anchor when it is near and in when it is far, so each is a needle.
    """
    depth = project_points(anchor[None], poses)[1]
    stretch, lever = depth / project_points(points, poses)[1], points - anchor
    round_ones = equal_components(anchor + lever * stretch.mean(0)[:, None], pixel * float(np.median(depth)))
    needles = stretch.var(0)[:, None, None] * lever[:, :, None] * lever[:, None, :]
    return replace(round_ones, covariance=round_ones.covariance + needles)


def equal_components(mean: Array, spread: float) -> Components:
    """Components at points (n, 3), with equal round covariances and uniform weights."""
    count = len(mean)
    return Components(
        mean=mean,
        covariance=np.tile(spread**2 * np.eye(3), (count, 1, 1)),
        weight=np.full(count, _START_WEIGHT),
        view_axis=np.tile([0.0, 0.0, 1.0], (count, 1)),
        view_concentration=np.zeros(count),
        tangent=np.zeros((count, 3)),
        size=np.zeros(count),
        descriptor=np.zeros((count, 0), np.uint8),
        commonness=np.zeros(count),
    )


def _crossings(features: Sequence[Features], poses: Array, box: Array) -> Array:
    rays = [
        Rays.of(found[np.arange(len(found))[:_STRONGEST]], pose) for found, pose in zip(features, poses, strict=True)
    ]
    direction = unit(np.array([r.eye for r in rays]) - box.mean(0))
    crossings = [np.zeros((0, 3))]
    for view in range(0, len(rays), -(-len(rays) // _MOST_CROSSED_VIEWS)):
        parallax = np.arccos(np.clip(direction @ direction[view], -1, 1))
        order = np.argsort(np.abs(parallax - _BEST_PARALLAX))
        for other in order[parallax[order] > _LEAST_PARALLAX][:_PARTNERS]:
            rows = epipolar_pairs(rays[view], rays[other], 2 * _SPREAD * features[view].pixel)
            distance = meeting_distances(rays[view], rays[other], *rows)[0]
            crossings.append((rays[view].eye + distance[:, None] * rays[view].direction[rows[0]])[distance > 0])
    points = np.concatenate(crossings)
    return points[((points >= box[0]) & (points <= box[1])).all(1)]


def _hits(points: Array, features: Features, pose: Array) -> tuple[Array, Array]:
    """For each point, the nearest corner of one view and the log likelihood ratio that it gives."""
    tree = cKDTree(features.position / features.pixel)
    distance, nearest = tree.query(project_points(points, pose)[0] / features.pixel, distance_upper_bound=_REACH)
    room = np.minimum(tree.query(tree.data, [_CROWD + 1])[0][:, 0], 100) ** 2 * np.pi / _CROWD
    density = np.exp(-0.5 * (distance / _SPREAD) ** 2) / (2 * np.pi * _SPREAD**2)
    return nearest, np.log1p(_START_WEIGHT * density * np.append(room, 0)[nearest])
