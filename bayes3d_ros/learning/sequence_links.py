"""Features that may show the same point, in views whose poses are unknown. These links only propose poses."""

from collections.abc import Sequence

import cv2
import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.free_matching import match_freely
from bayes3d_ros.learning.options import Progress
from bayes3d_ros.learning.tracks import Links

_NEXT, _SPREAD_OUT = 3, 50  # later views that each is matched with: the next few, and at most so many others
_PARTNERS = 5
_MIN_MATCHES = 12
_EPIPOLAR_PIXELS = 1.5
_CORNER_STEP = 0.35  # the furthest that a corner moves between two views, in radii of the corners
_CLEARLY_NEAREST = 0.6


def link_keypoints(features: Sequence[Features], progress: Progress) -> Links:
    """Rigid matches of each view with those that it has most in common with, wherever they are in the sequence."""
    count = len(features)
    links, strength = {}, np.zeros((count, count))
    for first in range(count):
        progress("matching", first, count)
        later = range(first + 1, count)
        for second in {*later[:_NEXT], *later[:: -(-count // _SPREAD_OUT)]}:
            links[first, second] = match_freely(features[first], features[second])
            strength[first, second] = strength[second, first] = links[first, second].shape[1]
    partners = np.argsort(-strength, 1)[:, :_PARTNERS]
    kept = {
        (min(a, b), max(a, b)) for a in range(count) for b in partners[a].tolist() if strength[a, b] >= _MIN_MATCHES
    }
    return {(a, b): _rigid(features[a], features[b], links[a, b]) for a, b in sorted(kept)}


def link_corners(features: Sequence[Features]) -> Links:
    """Corners have no marks, so each is followed to the nearest one of the next view."""
    return {(view, view + 1): _followed(*features[view : view + 2]) for view in range(len(features) - 1)}


def essential_matrix(first: Array, second: Array, pixel: float) -> tuple[Array | None, Array]:
    """The essential matrix of matched positions (m, 2), and which matches fit it."""
    matrix, fits = cv2.findEssentialMat(first, second, np.eye(3), cv2.RANSAC, 0.99, _EPIPOLAR_PIXELS * pixel, 200)
    return (None, np.zeros(len(first), bool)) if matrix is None else (matrix[:3], fits.ravel() > 0)


def _rigid(first: Features, second: Features, rows: Array) -> Array:
    return rows[:, essential_matrix(first.position[rows[0]], second.position[rows[1]], first.pixel)[1]]


def _followed(first: Features, second: Features) -> Array:
    if min(len(first), len(second)) < 2:
        return np.zeros((2, 0), int)
    here, there = first.position @ [1, 1j], second.position @ [1, 1j]
    motion, reach = there - here[:, None], _CORNER_STEP * np.std(here)
    # The shift that most corners share is the camera's, and says nothing of which is which.
    shifts = motion[:12].ravel()
    shift = shifts[np.argmin([np.minimum(np.abs(motion - shift).min(1), reach).sum() for shift in shifts])]
    distance = np.abs(motion - shift)
    nearest = distance.argmin(1)
    best = distance[np.arange(len(here)), nearest]
    runner_up = np.minimum(np.sort(distance, 1)[:, 1], np.sort(distance, 0)[1, nearest])
    sure = (best < reach) & (best < _CLEARLY_NEAREST * runner_up)
    return np.stack([np.flatnonzero(sure), nearest[sure]])
