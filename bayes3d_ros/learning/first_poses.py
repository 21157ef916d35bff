"""Guesses at the poses of a few views, from nothing but the points that they share."""

from collections.abc import Iterator

import cv2
import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, look_at, make_pose
from bayes3d_ros.learning.sequence_links import essential_matrix
from bayes3d_ros.learning.tracks import Tracks

Guess = dict[int, Array]  # poses by view

_TRIED = 3  # triples of views
_FEWEST, _PLENTY = 4, 30  # shared points
_MIRROR = np.diag([1.0, 1.0, -1.0, 1.0])


def first_poses(tracks: Tracks, view_count: int) -> Iterator[Guess]:
    """Several guesses, from the triples of views that show most depth."""
    position = np.full((view_count, len(tracks.lengths), 2), np.nan)
    position[tracks.view, tracks.point] = tracks.position
    seen = np.isfinite(position[..., 0])
    triples = sorted(_triples(position, seen), reverse=True)
    used: set[int] = set()
    for _, views in triples:
        if used.isdisjoint(views) and len(used) < 3 * _TRIED:
            used.update(views)
            shared = position[views][:, seen[views].all(0)]
            for poses in _factorised(shared):
                yield dict(zip(views, poses, strict=True))
            if shared.shape[1] >= _PLENTY / 2:
                yield from _epipolar(views[0], views[2], shared[0], shared[2], float(np.median(tracks.noise)))


def mirrored(poses: Array, centre: Array) -> Array:
    """The poses from which a point's mirrored surroundings look the same to an orthographic camera."""
    origin = make_pose(np.eye(3), centre)
    facing = np.array([look_at(np.zeros(3), place) for place in (poses @ origin)[:, :3, 3]])
    turned = facing @ poses @ origin
    flipped = make_pose((_MIRROR @ turned @ _MIRROR)[:, :3, :3], turned[:, :3, 3])
    return invert(facing) @ flipped @ invert(origin)


def _triples(position: Array, seen: Array) -> Iterator[tuple[float, list[int]]]:
    """Each view with two ever further partners, scored by what a flat scene cannot explain."""
    common = seen.astype(np.float32) @ seen.T
    for view, order in enumerate(np.argsort(-common + np.abs(np.subtract.outer(*[np.arange(len(seen))] * 2)) / 1e3, 1)):
        order = order[order != view]
        for rank in (1, 2, 4, 8, 16):
            if rank < len(order):
                views = [view, int(order[rank // 2]), int(order[rank])]
                shared = position[views][:, seen[views].all(0)]
                if (count := shared.shape[1]) >= _FEWEST:
                    relief = np.linalg.svd(_centred(shared), compute_uv=False)[2] / np.sqrt(count)
                    yield float(relief * (min(count, _PLENTY) - 3)), views


def _centred(shared: Array) -> Array:
    return (shared - shared.mean(1, keepdims=True)).transpose(0, 2, 1).reshape(-1, shared.shape[1])


def _factorised(shared: Array) -> Iterator[Array]:
    """Scaled orthographic cameras for positions (3, n, 2), by factorisation, and their mirror images."""
    left, stretch, _ = np.linalg.svd(_centred(shared), full_matrices=False)
    affine = (left[:, :3] * stretch[:3]).reshape(-1, 2, 3)
    x, y = affine[:, 0], affine[:, 1]
    # The metric under which each camera's two rows are equally long and at right angles.
    equal, square = x[:, :, None] * x[:, None] - y[:, :, None] * y[:, None], x[:, :, None] * y[:, None]
    upper = np.triu_indices(3)
    conditions = np.concatenate([equal, square])
    metric = np.zeros((3, 3))
    metric[upper] = np.linalg.svd((conditions + conditions.transpose(0, 2, 1))[:, upper[0], upper[1]])[2][-1]
    variance, axes = np.linalg.eigh(metric + metric.T)
    left, scale, right = np.linalg.svd(affine @ axes * np.sqrt(np.abs(variance)), full_matrices=False)
    rows, depth = left @ right, scale.mean() / np.maximum(scale.mean(1), 1e-30)
    rotation = np.concatenate([rows, np.cross(rows[:, 0], rows[:, 1])[:, None]], 1)
    poses = make_pose(rotation, np.column_stack([shared.mean(1), np.ones(len(shared))]) * depth[:, None])
    yield poses
    yield mirrored(poses, np.zeros(3))


def _epipolar(first: int, second: int, here: Array, there: Array, pixel: float) -> Iterator[Guess]:
    """For scenes too deep for an orthographic camera."""
    matrix, fits = essential_matrix(here, there, pixel)
    if matrix is not None:
        _, rotation, shift, _ = cv2.recoverPose(matrix, here[fits], there[fits], np.eye(3))
        yield {first: np.eye(4), second: make_pose(rotation, shift.ravel())}
