"""Corners: positions only, where straight edges end. These are the paper's features.

Edges place a corner however blunt or faint it is, which a detector of small patches cannot do.
"""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros.features.features import Features, located
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.image import to_grey
from bayes3d_ros.geometry.pose import Array, unit

_MOST = 200
# Lengths are in working pixels.
_SHORTEST_EDGE = 8.0
_LONGEST_GAP = 12.0  # between an edge's end and its corner
_OVERSHOOT = 3.0
_APART = 5.0
_LONE_EDGE = 30.0  # an edge this long ends in a corner, even if no other edge shows there
_MIN_SINE = np.sin(np.radians(10))
_SEGMENT_SCALE = 0.7
_FAINTEST_GRADIENT = 0.7  # as the line segment detector's bound on quantisation error


def find_corners(window: Window) -> Features:
    """The corners of a window, those with the longest edges first."""
    detector = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, _SEGMENT_SCALE, 0.6, _FAINTEST_GRADIENT)
    found = detector.detect(to_grey(window.image))[0]
    # The detector scales its result back without regard to pixel centres.
    segments = np.reshape([] if found is None else found, (-1, 2, 2)).astype(float) + 0.5 / _SEGMENT_SCALE - 0.5
    points = _junctions(segments[np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1) > _SHORTEST_EDGE])
    inside = ((points > _APART) & (points < np.array(window.image.shape[1::-1]) - 1 - _APART)).all(1)
    return corners_at(window, points[inside][:_MOST])


def corners_at(window: Window, points: Array) -> Features:
    """Corners at working pixels (n, 2), against a background that is uniform over the camera's image."""
    count, camera = len(points), window.camera
    features = located(
        "corner", window, points, np.zeros((count, 2)), np.zeros(count), np.zeros((count, 0), np.float32)
    )
    return replace(features, density=np.full(count, count * camera.focal**2 / (camera.width * camera.height)))


def _junctions(segments: Array) -> Array:
    """Where the ends of segments (n, 2, 2) meet, or stop alone."""
    end, span = segments.reshape(-1, 2), (segments - segments[:, ::-1]).reshape(-1, 2)
    length, outward = np.linalg.norm(span, axis=1), unit(span)
    a, b = cKDTree(end).query_pairs(2 * _LONGEST_GAP, output_type="ndarray").T
    gap, sine = end[b] - end[a], _cross(outward[a], outward[b])
    crossing = np.abs(sine) > _MIN_SINE
    beyond = np.stack([_cross(gap, outward[b]), _cross(gap, outward[a])]) / np.where(crossing, sine, 1)
    # Edges that meet at a sharp angle blur into one before they get there.
    allowed = np.minimum(_LONGEST_GAP / 2 / np.maximum(np.abs(sine), 0.25), length[np.stack([a, b])])
    meet = crossing & ((beyond > -_OVERSHOOT) & (beyond < allowed)).all(0)
    in_line = ~crossing & (np.sum(outward[a] * outward[b], 1) < 0) & (np.abs(_cross(gap, outward[a])) < 1.5)
    lone = np.setdiff1d(np.flatnonzero(length > _LONE_EDGE), np.r_[a[meet | in_line], b[meet | in_line]])
    junctions = (end[a] + beyond[0, :, None] * outward[a])[meet]
    # A faint edge fades out before it reaches its corner.
    lone = lone[cKDTree(junctions).query(end[lone])[0] > 2 * _LONGEST_GAP]
    points = np.concatenate([junctions, end[lone]])
    strength = np.r_[(np.minimum(length[a], length[b]) * np.abs(sine))[meet], np.ones(len(lone))]
    return _merged(points, strength)


def _merged(points: Array, strength: Array) -> Array:
    """One point for each cluster, the strongest first."""
    free, merged = np.ones(len(points), bool), []
    near = cKDTree(points).query_ball_point(points, _APART)
    for row in np.argsort(-strength):
        if free[row]:
            members = [other for other in near[row] if free[other]]
            merged.append(strength[members] @ points[members] / strength[members].sum())
            free[members] = False
    return np.reshape(merged, (-1, 2))


def _cross(first: Array, second: Array) -> Array:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
