"""What a user should rescan or recalibrate."""

from collections.abc import Sequence

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.learning.coverage import DIRECTIONS, served
from bayes3d_ros.learning.diagnosis import focal_text
from bayes3d_ros.learning.placement import Placement
from bayes3d_ros.learning.self_check import passed
from bayes3d_ros.model.model import Model

_FEW_VIEWS = 25
_SMALL_PIXELS = 150  # along the box's diagonal
_NOTABLE_SHIFT, _NOTABLE_TURN = 0.002, np.radians(0.3)
_SIDES = {"+x": (1, 0, 0), "-x": (-1, 0, 0), "+y": (0, 1, 0), "-y": (0, -1, 0), "+z": (0, 0, 1), "-z": (0, 0, -1)}
_SIDE_COSINE = np.cos(np.radians(50))


def advise(model: Model, placements: Sequence[Placement]) -> list[str]:
    """Sentences for a model whose summary is otherwise complete, the most pressing first."""
    calibration = _on_lens(placements[-1]) + _on_poses(model)
    return _on_check(model, placements) + calibration + _on_sides(model) + _on_holder(placements)


def _on_check(model: Model, placements: Sequence[Placement]) -> list[str]:
    result = model.summary.self_check
    if result.views and passed(result):
        return []
    advice = [f"Only {result.found} of {result.views} views left out were recognised."] if result.views else []
    advice += [f"It may be that {placement.suspicion}." for placement in placements if placement.suspicion]
    if len(model.view_poses) < _FEW_VIEWS:
        advice.append(f"Take more views: there are {len(model.view_poses)}, and about 50 are best.")
    focal = np.median([view.camera.focal for placement in placements for view in placement.views])
    pixels = focal * model.diameter / np.median(np.linalg.norm(_eyes(model), axis=1))
    if pixels < _SMALL_PIXELS:
        advice.append(f"Move closer: the object is only about {pixels:.0f} pixels across.")
    return advice


def _on_lens(placement: Placement) -> list[str]:
    refinement = placement.refinement
    return [f"Calibrate the camera again: {focal_text(refinement)}."] if refinement.focal_error else []


def _on_poses(model: Model) -> list[str]:
    shift, turn = np.linalg.norm(np.reshape(model.summary.hand_eye_offset, (2, 3)), axis=1)
    if shift < _NOTABLE_SHIFT and turn < _NOTABLE_TURN:
        return []
    return [
        f"Repeat the hand-eye calibration: it is off by {1000 * shift:.1f} mm and {np.degrees(turn):.1f} degrees. "
        "The model is corrected for that, but poses taken through TF are not."
    ]


def _on_sides(model: Model) -> list[str]:
    good, eyes = served(model, DIRECTIONS), unit(_eyes(model))
    unseen: list[str] = []
    bare: list[str] = []
    for name, side in _SIDES.items():
        if good[DIRECTIONS @ side > _SIDE_COSINE].mean() < 0.4:
            (bare if np.sum(eyes @ side > _SIDE_COSINE) >= 4 else unseen).append(name)
    advice = []
    if unseen:
        advice.append(
            f"Few or no views are from {', '.join(unseen)}. To recognise the object from there, "
            "extend the model with such views, turning the object over if need be."
        )
    if bare:
        advice.append(f"The views from {', '.join(bare)} show few features. Rescan there, closer or in better light.")
    return advice


def _on_holder(placements: Sequence[Placement]) -> list[str]:
    return [
        f"All below z = {placement.holder_top:.3f} m in the world frame was taken for a gripper and left out. "
        "If that is wrong, give the object's box."
        for placement in placements
        if placement.holder_top is not None
    ]


def _eyes(model: Model) -> Array:
    return invert(model.view_poses)[:, :3, 3] - model.centre
