"""Noticing that the object moved during its scan."""

import numpy as np

from bayes3d_ros.errors import LearningError
from bayes3d_ros.geometry.pose import Array, box_corners, invert, perturb, transform, unit
from bayes3d_ros.learning.pairings import Pairings
from bayes3d_ros.learning.placement import Placement
from bayes3d_ros.learning.stage import in_box, padded

_MIN_SIDE = 3  # views before and after the move
_MIN_JUMP = 0.04  # of the box's diagonal
_MIN_EXPLAINED = 0.7  # share of the corrections' variance
_MIN_BROKEN = 40  # matches


def check_object_stayed(placement: Placement, pairings: Pairings) -> None:
    """Raise `LearningError` if the views before some moment agree, and those after it, but not with each other."""
    moment = _jump_in_corrections(placement) or _break_in_matches(placement, pairings)
    if moment:
        raise LearningError(
            f"the object moved during the scan, at about view {moment + 1} of {len(placement.views)}. "
            "Fix it in place and scan again"
        )


def _jump_in_corrections(placement: Placement) -> int | None:
    """With no table to hold on to, the refined poses follow the object, and their corrections jump when it moves."""
    refinement, count = placement.refinement, len(placement.views)
    if not refinement.errors.any() or count < 2 * _MIN_SIDE:
        return None
    given = perturb(np.eye(4), refinement.offset) @ np.array([view.pose for view in placement.views])
    corners = box_corners(placement.box)
    drift = (transform(invert(given) @ refinement.poses, corners) - corners).reshape(count, -1)
    drift -= drift.mean(0)
    before = np.arange(_MIN_SIDE, count - _MIN_SIDE + 1)
    explained = (np.cumsum(drift, 0)[before - 1] ** 2).sum(1) * count / (before * (count - before))
    moment = int(before[explained.argmax()])
    jump = np.linalg.norm(drift[:moment].mean(0) - drift[moment:].mean(0)) / np.sqrt(len(corners))
    sudden = explained.max() > _MIN_EXPLAINED * (drift**2).sum()
    return moment if sudden and jump > _MIN_JUMP * np.linalg.norm(np.ptp(placement.box, axis=0)) else None


def _break_in_matches(placement: Placement, pairings: Pairings) -> int | None:
    """Where the poses keep to the table, the object's own matches stop fitting between earlier and later views."""
    fit = pairings.fit(placement.refinement.poses)
    eye, ray = pairings.rays(placement.refinement.poses)
    on_object = _on_object(placement, eye, ray)
    good, around = pairings.count(fit & on_object), pairings.count(fit & ~on_object)
    radius = np.median(np.ptp(placement.box, axis=0)) / 2
    through_middle = np.linalg.norm(np.cross(placement.box.mean(0) - eye, ray), axis=2) < radius
    bad = pairings.count(~fit & through_middle.any(0))
    moments = np.arange(_MIN_SIDE, len(placement.views) - _MIN_SIDE + 1)[:, None]
    across = (pairings.pairs[:, 0] < moments) & (pairings.pairs[:, 1] >= moments)
    counts = np.column_stack([good, bad, around, np.ones(len(good))])
    (whole, broken, steady, pairs), within = (across @ counts).T, (~across @ counts).T
    misfit = (broken >= _MIN_BROKEN) & (broken > 0.4 * whole) & (within[0] > 12 * (within[1] + 1))
    # After a large turn the object shows other sides, so its matches vanish while the table's go on.
    usual_good, _, usual_around, _ = within * pairs / np.maximum(within[3], 1)
    vanished = (usual_good > 3 * _MIN_BROKEN) & (whole < 0.08 * usual_good) & (placement.table is not None)
    found = misfit | (vanished & (steady > 0.4 * usual_around + _MIN_BROKEN))
    return int(moments[np.argmax(np.where(found, (broken + usual_good) / (whole + 1), 0)), 0]) if found.any() else None


def _on_object(placement: Placement, eye: Array, ray: Array) -> Array:
    normal = np.cross(ray[1], unit(np.cross(ray[0], ray[1])))
    along = np.einsum("mi,mi->m", eye[1] - eye[0], normal) / (np.einsum("mi,mi->m", ray[0], normal) + 1e-12)
    points = eye[0] + along[:, None] * ray[0]
    inside = in_box(points, padded(placement.box, 0.05))
    return inside if placement.table is None else inside & placement.table.clears(points)
