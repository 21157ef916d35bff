"""Why a scan cannot give a sound model."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

import numpy as np

from bayes3d_ros.errors import LearningError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, invert, make_pose, transform, unit
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.pairings import Pairings
from bayes3d_ros.learning.pose_refinement import Refinement
from bayes3d_ros.learning.stage import Stage
from bayes3d_ros.learning.table import Table

MIN_VIEWS = 3
_NEAREST, _FURTHEST = 0.005, 20.0  # metres from camera to object
_ONE_PLACE = 0.03  # spread of the cameras, over their distance
_BLANK_CONTRAST = 6  # grey levels between the darkest and brightest patch
_MIN_TELLING_PAIRS = 3
_SLACK = 0.04  # radians that a usable calibration may miss by
_GROSS_SHIFT, _GROSS_TURN = 0.05, np.radians(3)  # the shift is a share of the cameras' distance
_GROSS_ZOOM = 0.1
_ON_TARGET, _OFF_TARGET = np.radians(5), np.radians(15)

_LINK = (
    "the poses fit the images only as those of a frame with x forward, such as camera_link. "
    "Stamp the images with the camera's optical frame (z forward, x right, y down)"
)
_INVERTED = (
    "the poses fit the images only when inverted: they are world_from_camera where camera_from_world "
    "(camera_from_object) is wanted, or the reverse"
)
_AXES = "the poses fit the images only if their camera frame has {} forward and {} down. Use the optical frame's axes"
_MISFIT = (
    "the poses do not fit the images. Check the hand-eye calibration, the camera's calibration, that the poses are "
    "in a frame in which the object stands still, and that images and poses share one clock"
)
_STILL_IMAGES = (
    "the images stay the same while the poses move. The camera may be frozen, or the poses may be another frame's"
)
_ONE_PLACE_TEXT = (
    "all views are from one place, which gives no depth. Move the camera round the object; "
    "if the object turns instead, the world frame must be the one that turns with it"
)


def check_scan(views: Sequence[View], pairings: Pairings, box: Array | None) -> None:
    """Refuse a scan that is too short, blank, or posed by another convention than the images need."""
    if len(views) < MIN_VIEWS:
        raise LearningError(
            f"learning needs at least {MIN_VIEWS} views, and about 50 are best; got {len(views)}. "
            "If there were more images, they were all from one place, or blurred, or their poses are inverted"
        )
    if not len(pairings.pair) and all(map(_is_blank, views)):
        raise LearningError("the images are blank. Check the lens cap, the light, the exposure and the image topic")
    given = np.array([view.pose for view in views])
    if pairings.telling.sum() >= _MIN_TELLING_PAIRS and pairings.agreement(given) < 0.5:
        own = pairings.agreement(given, _SLACK)
        for slack, enough in ((0.0, 0.7), (_SLACK, max(0.8, own + 0.4))):
            merits = [(pairings.agreement(poses, slack), cause) for cause, poses in _other_conventions(given)]
            # A camera turned upside down fits nearly as well, so the common mistakes get the benefit of the doubt.
            merit, cause = max(merits, key=lambda each: each[0] + 0.15 * (each[1] in (_INVERTED, _LINK)))
            if merit >= enough:
                raise LearningError(cause)


def judge_poses(
    cameras: Sequence[Camera], given: Array, pairings: Pairings, refinement: Refinement, stage: Stage, box: Array | None
) -> str:
    """Refuse poses that are surely wrong. Returns what may be wrong with them, or nothing if they look sound."""
    confirmed = pairings.telling.sum() >= _MIN_TELLING_PAIRS and pairings.agreement(stage.poses) > 0.5
    convention = _convention_by_aim(cameras, given)
    spread = float(np.linalg.norm(stage.eyes.std(0)))
    if spread <= _ONE_PLACE * stage.distance + 1e-9 or (box is None and not _axes_differ(given) and spread < 0.01):
        raise LearningError(convention or _ONE_PLACE_TEXT)
    if box is None and not _axes_differ(given):
        raise LearningError("the cameras all look the same way, so they single out no object. Give its box")
    _check_units(stage, box)
    _check_calibration(refinement, stage)
    if box is not None and stage.in_frame(stage.centre[None])[0] < 0.5:
        return convention or "the box is outside most of the images. It must be in metres, in the frame of the poses"
    if confirmed:
        return ""
    if pairings.unmoved > 10 * len(pairings.pair) + 100:
        return _STILL_IMAGES
    misaimed = box is None and _aim_error(stage) > _OFF_TARGET
    misfit = pairings.telling.sum() >= 2 * _MIN_TELLING_PAIRS and pairings.agreement(stage.poses, _SLACK / 8) < 0.25
    return convention or (_MISFIT if misfit or misaimed else "")


def nothing_found(table: Table | None) -> str:
    """The message for a scan with sound poses and no object."""
    if table is not None:
        return (
            "nothing stands on the table where the views converge. Aim the camera at the object; "
            "if it is as flat as paper, give its box or lay it on a plain surface"
        )
    return "no object shows where the views converge. Aim the camera at it, move closer, add light, or give its box"


def focal_text(refinement: Refinement) -> str:
    """What the images say about the focal length."""
    change = "longer" if refinement.focal_error > 0 else "shorter"
    return f"the images fit a focal length about {abs(refinement.focal_error):.0%} {change}"


def _is_blank(view: View) -> bool:
    height, width = (side // 8 * 8 for side in view.image.shape[:2])
    patches = view.image[:height, :width].reshape(height // 8, 8, width // 8, 8, -1).mean((1, 3, 4))
    return not patches.size or bool(np.ptp(patches) < _BLANK_CONTRAST)


def _other_conventions(given: Array) -> Iterator[tuple[str, Array]]:
    """Each mistake that poses are often made with, and the poses without it."""
    yield _INVERTED, invert(given)
    for axes, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        optical_from_given = np.eye(3)[list(axes)] * np.array(signs)[:, None]
        if np.linalg.det(optical_from_given) > 0 and np.trace(optical_from_given) < 3:
            down, forward = (f"{'+' if signs[row] > 0 else '-'}{'xyz'[axes[row]]}" for row in (1, 2))
            cause = _LINK if (forward, down) == ("+x", "-z") else _AXES.format(forward, down)
            yield cause, make_pose(optical_from_given, np.zeros(3)) @ given


def _convention_by_aim(cameras: Sequence[Camera], given: Array) -> str:
    """For objects too plain to match: the common mistake without which the cameras would all aim at one point."""
    if _aim_error(Stage.of(cameras, given)) > _ON_TARGET:
        for cause, poses in _other_conventions(given):
            common = cause in (_INVERTED, _LINK)
            if common and _axes_differ(poses) and _aim_error(Stage.of(cameras, poses)) < _ON_TARGET:
                return cause
    return ""


def _aim_error(stage: Stage) -> float:
    """The median angle between the optical axes and the centre."""
    seen = transform(stage.poses, stage.centre[None])[:, 0]
    return float(np.median(np.arccos(np.clip(seen[:, 2] / (np.linalg.norm(seen, axis=1) + 1e-6), -1, 1))))


def _axes_differ(poses: Array) -> bool:
    return bool((poses[:, 2, :3] @ unit(poses[:, 2, :3].mean(0))).min() < np.cos(np.radians(2)))


def _check_units(stage: Stage, box: Array | None) -> None:
    distance = f"the cameras are {stage.distance:.3g} m from the object"
    if stage.distance > _FURTHEST:
        what = "the poses" if box is None else "the poses or the box"
        raise LearningError(f"{distance}, so {what} are probably in millimetres. Give them in metres")
    if stage.distance < _NEAREST:
        raise LearningError(f"{distance}, so poses in metres were probably read as millimetres")
    if box is not None and np.ptp(box, axis=0).min() > 4 * stage.distance:
        raise LearningError(f"{distance} and deep inside the box, which is probably in millimetres. Give it in metres")


def _check_calibration(refinement: Refinement, stage: Stage) -> None:
    if abs(refinement.focal_error) > _GROSS_ZOOM:
        raise LearningError(
            f"the camera's calibration is grossly wrong: {focal_text(refinement)}. "
            "Calibrate it at this resolution and zoom"
        )
    shift, turn = np.linalg.norm(refinement.offset.reshape(2, 3), axis=1)
    if refinement.is_decisive and (shift > _GROSS_SHIFT * stage.distance or turn > _GROSS_TURN):
        raise LearningError(
            f"the hand-eye calibration is grossly wrong: all poses are off by {1000 * shift:.0f} mm and "
            f"{np.degrees(turn):.1f} degrees. Repeat it, and check that images and poses share one clock"
        )
