"""Keypoints of two views that look alike, found without their poses, so that the poses can be tested on them."""

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array

_MOST_KEYPOINTS = 700
_MOST_MATCHES = 200
_MAX_DISTANCE_RATIO = 0.85  # of the best descriptor to the second best
_WITNESSES, _MIN_AGREEING = 6, 2
_SLACK = 0.4  # how far a match may misplace a neighbour, per unit of distance to it


def match_freely(first: Features, second: Features) -> Array:
    """Rows (2, m) of distinctive matches whose neighbours move as their own size and orientation predict."""
    if min(len(first), len(second)) < 2:
        return np.zeros((2, 0), int)
    a, b = _prominent(first), _prominent(second)
    similarity = first.descriptor[a] @ second.descriptor[b].T
    each, best = np.arange(len(a)), similarity.argmax(1)
    top = similarity[each, best]
    mutual = top >= similarity.max(0)[best]
    similarity[each, best] = -1
    ratio = (1 - top) / np.maximum(1 - similarity.max(1), 1e-6)
    kept = np.flatnonzero(mutual & (ratio < _MAX_DISTANCE_RATIO**2))
    kept = kept[np.argsort(ratio[kept])[:_MOST_MATCHES]]
    rows = np.stack([a[kept], b[best[kept]]])
    return rows[:, _coherent(first, second, rows)]


def _prominent(features: Features) -> Array:
    """Large keypoints last over a change of view, and those near the middle are likelier the object's."""
    half = np.ptp(features.bounds, axis=0).min() / 2
    off_centre = np.linalg.norm(features.position - features.bounds.mean(0), axis=1) / half
    return np.argsort((1 + off_centre**2) / features.size)[:_MOST_KEYPOINTS]


def _coherent(first: Features, second: Features, rows: Array) -> Array:
    """Which matches have near neighbours that agree. In complex numbers, a match's turn and zoom are one factor."""
    a, b = rows
    here, there = first.position[a] @ [1, 1j], second.position[b] @ [1, 1j]
    factor = second.size[b] / first.size[a] * (second.tangent[b] @ [1, 1j]) / (first.tangent[a] @ [1, 1j])
    apart = np.abs(here - here[:, None])
    apart[apart < 2 * first.pixel] = np.inf
    witness = np.argsort(apart, 1)[:, :_WITNESSES]
    step = here[witness] - here[:, None]
    miss = np.abs(there[witness] - there[:, None] - factor[:, None] * step)
    return (miss < _SLACK * np.abs(factor[:, None] * step)).sum(1) >= _MIN_AGREEING
