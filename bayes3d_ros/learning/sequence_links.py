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
_LONGEST_GAP = 3  # views
_ANCHORS = 8  # corners whose every possible motion is tried as the common one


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
    """Corners have no marks, so each is followed to the one nearest to where its last step would take it."""
    links = {}
    # The corners being followed: where each was last seen, where it should be now, and its step per view.
    last_view, last_row = np.zeros((2, 0), int)
    place, step = np.zeros((2, 0), complex)
    for view, found in enumerate(features):
        there = found.position @ [1, 1j]
        old, new, shift = _followed(place + step, there)
        for earlier in np.unique(last_view[old]).tolist():
            links[earlier, view] = np.stack([last_row[old], new])[:, last_view[old] == earlier]
        place, steps = place + step + shift, np.zeros(len(there), complex)
        steps[new] = step[old] + (there[new] - place[old]) / (view - last_view[old])
        lost = np.setdiff1d(np.flatnonzero(view - last_view < _LONGEST_GAP), old)
        last_view, last_row = np.r_[np.full(len(there), view), last_view[lost]], np.r_[: len(there), last_row[lost]]
        place, step = np.r_[there, place[lost]], np.r_[steps, step[lost]]
    return links


def essential_matrix(first: Array, second: Array, pixel: float) -> tuple[Array | None, Array]:
    """The essential matrix of matched positions (m, 2), and which matches fit it."""
    matrix, fits = cv2.findEssentialMat(first, second, np.eye(3), cv2.RANSAC, 0.99, _EPIPOLAR_PIXELS * pixel, 200)
    return (None, np.zeros(len(first), bool)) if matrix is None else (matrix[:3], fits.ravel() > 0)


def _rigid(first: Features, second: Features, rows: Array) -> Array:
    return rows[:, essential_matrix(first.position[rows[0]], second.position[rows[1]], first.pixel)[1]]


def _followed(here: Array, there: Array) -> tuple[Array, Array, complex]:
    """Rows of the positions that are clearly each other's nearest, and the shift that most of them share."""
    if min(len(here), len(there)) < 2:
        return np.zeros(0, int), np.zeros(0, int), 0j
    motion, reach = there - here[:, None], _CORNER_STEP * np.std(there)
    shifts = motion[:_ANCHORS].ravel()
    shift = shifts[np.argmin([np.minimum(np.abs(motion - shift).min(1), reach).sum() for shift in shifts])]
    distance = np.abs(motion - shift)
    nearest = distance.argmin(1)
    best = distance[np.arange(len(here)), nearest]
    runner_up = np.minimum(np.sort(distance, 1)[:, 1], np.sort(distance, 0)[1, nearest])
    sure = (best < reach) & (best < _CLEARLY_NEAREST * runner_up)
    return np.flatnonzero(sure), nearest[sure], complex(shift)
