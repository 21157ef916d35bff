"""Motions that lay the keypoints of one model on those of another, or elsewhere on its own."""

import numpy as np
from scipy.spatial.distance import cdist

from bayes3d_ros.geometry.pose import Array, make_pose, transform
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.marks import unit_descriptor

ALIKE = 0.93  # similarity of two descriptors of the same print
_PROBES, _TARGETS = 200, 2000
_MATCHES_PER_PROBE, _MOST_MATCHES = 3, 300
_MAX_LOG_SIZE_RATIO = 0.25
_TOLERANCE = 0.015  # of the diameter
_ELSEWHERE = 0.06  # of the diameter
_MIN_POINTS = 12
_MOST_OVERLAYS = 6


def best_seen(components: Components, count: int) -> Components:
    """The components that the most views show."""
    return components[np.argsort(-components.weight / (1 + components.view_concentration))[:count]]


def overlays(source: Components, target: Components, diameter: float) -> list[Array]:
    """Each `target_from_source` (4, 4) under which many keypoints agree. A model is not laid on itself unmoved."""
    start, end = _matches(
        best_seen(source, _PROBES), best_seen(target, _TARGETS), _ELSEWHERE * diameter * (source is target)
    )
    tolerance = _TOLERANCE * diameter
    apart = cdist(start, start)
    # A rigid motion keeps distances, so true matches agree pair by pair.
    agree = ((np.abs(apart - cdist(end, end)) < tolerance) & (apart > 2 * tolerance)).astype(np.float32)
    motions: list[Array] = []
    for _ in range(_MOST_OVERLAYS):
        shared = agree * (agree @ agree)
        if shared.max(initial=0) < _MIN_POINTS:
            break
        friends = shared[shared.sum(1).argmax()]
        tried = fitting = friends > 0.6 * friends.max()
        for slack in (3, 1.5, 1):
            motion = rigid_fit(start[fitting], end[fitting])
            fitting = np.linalg.norm(transform(motion, start) - end, axis=1) < slack * tolerance
            if np.count_nonzero(fitting) < _MIN_POINTS:
                break
        else:
            motions.append(motion)
        agree[tried | fitting] = agree[:, tried | fitting] = 0
    return motions


def rigid_fit(start: Array, end: Array) -> Array:
    """The motion (4, 4) that takes points (n, 3) nearest to their partners (Kabsch)."""
    left, _, right = np.linalg.svd((end - end.mean(0)).T @ (start - start.mean(0)))
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return make_pose(rotation, end.mean(0) - rotation @ start.mean(0))


def _matches(probes: Components, targets: Components, least_distance: float) -> tuple[Array, Array]:
    """The places (m, 3) of probes and of targets that look like them."""
    similarity = unit_descriptor(probes.descriptor) @ unit_descriptor(targets.descriptor).T
    probe, target = np.nonzero(similarity > ALIKE)
    possible = np.abs(np.log(probes.size[probe] / targets.size[target])) < _MAX_LOG_SIZE_RATIO
    possible &= np.linalg.norm(probes.mean[probe] - targets.mean[target], axis=1) >= least_distance
    probe, target = probe[possible], target[possible]
    order = np.lexsort((-similarity[probe, target], probe))
    probe, target = probe[order], target[order]
    rank = np.arange(len(probe)) - np.searchsorted(probe, probe)
    kept = np.argsort(rank, kind="stable")[: min(_MOST_MATCHES, np.count_nonzero(rank < _MATCHES_PER_PROBE))]
    return probes.mean[probe[kept]].astype(float), targets.mean[target[kept]].astype(float)
