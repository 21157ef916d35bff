"""Finding the turns that leave a learned object's look unchanged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.learning.symmetry_check import SymmetryCheck
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.overlay import overlays
from bayes3d_ros.model.symmetry import pose_distance, turn_about

_MOST_FOLDS = 16
_PRIME_FOLDS = (2, 3, 5, 7)
_SAME_TURN = np.radians(10)
_LARGEST_GROUP = 60  # the icosahedron's
# No two are a simple fraction of a turn apart, so only a round object looks the same at all of them.
_ODD_ANGLES = np.radians([41, -67, 101, -139, 163, -23, 79])
_MOST_NEAR_SYMMETRIES = 4
_REWEIGHTINGS = 6
_AS_WELL = 0.06  # of the features
_FLIP_STEP = np.radians(12)


def with_symmetry(model: Model) -> Model:
    """The model with its `symmetries` and `free_axes`, as its own views confirm them."""
    model = replace(model, symmetries=np.zeros((0, 4, 4)), free_axes=np.zeros((0, 2, 3)))
    if model.preset == "paper":
        return model
    check = SymmetryCheck(model)
    for guess in _guesses(model):
        model = _with_guess(model, guess, check)
    if len(model.symmetries) or len(model.free_axes):
        for guess in _flips(model):
            model = _with_guess(model, guess, check)
    return model


def _with_guess(model: Model, guess: Array, check: SymmetryCheck) -> Model:
    """The model with all that the views confirm about the axis of one guessed motion."""
    fits = [] if _is_known(model, guess) else _most_alike(check.fitted(guess))
    if not fits or _is_known(model, fits[0]):
        return model
    point, direction, angle = _common_axis(fits, model.centre)
    model = _with_near_symmetry(model, turn_about(point, direction, angle))
    # A hexagon is nearly round, so a finer symmetry must fit as well as the guessed one does.
    needed = check.agreement([turn_about(point, direction, angle)]) - _AS_WELL
    if needed <= 0:
        return model
    if check.agreement([turn_about(point, direction, odd) for odd in _ODD_ANGLES]) > needed:
        # An object that is round about two axes is a ball.
        axes = [(point, axis) for axis in np.eye(3)] if len(model.free_axes) else [(point, direction)]
        return replace(model, free_axes=np.array(axes), symmetries=np.zeros((0, 4, 4)))
    for folds in range(_MOST_FOLDS, 1, -1):
        steps, turn = angle * folds / (2 * np.pi), turn_about(point, direction, 2 * np.pi / folds)
        if abs(steps - round(steps)) < 0.01 * folds and check.agreement([turn]) > needed:
            return _closed(model, turn)
    return model


def _with_near_symmetry(model: Model, turn: Array) -> Model:
    """Recognition tries such a turn as a rival. Those of a print it finds from the keypoints."""
    if model.body is None or len(turns := model.body.near_symmetries) >= _MOST_NEAR_SYMMETRIES:
        return model
    for motion in (turn, invert(turn)):
        if not _is_known(replace(model, symmetries=turns), motion):
            turns = np.concatenate([turns, motion[None]])
    return replace(model, body=replace(model.body, near_symmetries=turns))


def _most_alike(motions: Sequence[Array]) -> list[Array]:
    """The two thirds that agree best, since a view that shows little may fit a motion badly."""
    rotations = np.reshape([motion[:3, :3] for motion in motions], (-1, 9))
    order = np.argsort(np.linalg.norm(rotations[:, None] - rotations, axis=2).sum(1))
    return [motions[row] for row in order[: len(order) - len(order) // 3]]


def _is_known(model: Model, motion: Array) -> bool:
    return pose_distance(model, invert(motion), np.eye(4))[0] < _SAME_TURN


def _closed(model: Model, turn: Array) -> Model:
    """The model with one more symmetry and all that follow from it; as it was, if they never come round."""
    generators, larger, waiting = [*model.symmetries, turn], model, [turn]
    while waiting:
        if not _is_known(larger, motion := waiting.pop(0)):
            larger = replace(larger, symmetries=np.concatenate([larger.symmetries, motion[None]]))
            waiting += [motion @ generator for generator in generators]
        if len(larger.symmetries) >= _LARGEST_GROUP:
            return model
    return larger


def _common_axis(motions: Sequence[Array] | Array, near: Array) -> tuple[Array, Array, float]:
    """A point on the axis that motions share, its direction, and their mean angle."""
    stacked = np.array(motions)
    turns = Rotation.from_matrix(stacked[:, :3, :3]).as_rotvec()
    direction = np.linalg.eigh(turns.T @ turns)[1][:, -1]
    # A point on the axis stays where it is. The last row picks the one abreast of `near`.
    rows = np.vstack([(np.eye(3) - stacked[:, :3, :3]).reshape(-1, 3), len(motions) * direction])
    point = np.linalg.lstsq(rows, np.r_[stacked[:, :3, 3].ravel(), rows[-1] @ near], rcond=None)[0]
    return point, direction, float(np.abs(turns @ direction).mean())


def _guesses(model: Model) -> Iterator[Array]:
    """Keypoints say where a print repeats. Edges have no such marks, so the axes of the shape and frame are tried."""
    if len(model.components.get("keypoint", ())):
        yield from overlays(model.components["keypoint"], model.components["keypoint"], model.diameter)
    if len(model.components.get("edge", ())):
        yield turn_about(*_sliding_axis(model.components["edge"]), _ODD_ANGLES[0])
        points, tried = model.components["edge"].mean.astype(float), np.zeros((0, 3))
        for direction in [*np.eye(3)[::-1], *np.linalg.eigh(np.cov(points.T))[1].T]:
            if not (np.abs(tried @ direction) > np.cos(_SAME_TURN / 2)).any():
                tried = np.vstack([tried, direction])
                middle = _middle(points, direction)
                yield from (turn_about(middle, direction, 2 * np.pi / folds) for folds in _PRIME_FOLDS)


def _flips(model: Model) -> Iterator[Array]:
    """Half turns about axes square to the main one, which a prism or a cylinder may have at any bearing."""
    if "edge" in model.components:
        point, direction = (
            model.free_axes[0] if len(model.free_axes) else _common_axis(model.symmetries[:1], model.centre)[:2]
        )
        first, second = _square_to(direction)
        for bearing in np.arange(0, _FLIP_STEP if len(model.free_axes) else np.pi / 2, _FLIP_STEP):
            yield turn_about(point, np.cos(bearing) * first + np.sin(bearing) * second, np.pi)


def _sliding_axis(edges: Components) -> tuple[Array, Array]:
    """A point on, and the direction of, the axis about which a small turn moves the edges least across themselves."""
    centre, across = edges.mean.mean(0), unit(np.cross(edges.tangent, edges.view_axis)).astype(float)
    moment, weight = np.cross(edges.mean - centre, across), np.ones((len(edges), 1))
    for _ in range(_REWEIGHTINGS):
        # For any turn, the shift that best undoes it is linear in the turn. What remains is an eigenproblem.
        shift = np.linalg.lstsq(weight * across, -weight * moment, rcond=None)[0]
        rest = moment + across @ shift
        direction = np.linalg.eigh((weight * rest).T @ (weight * rest))[1][:, 0]
        error = np.abs(rest @ direction)[:, None]
        weight = 1 / np.hypot(error, np.median(error) + 1e-12)
    return centre + np.cross(direction, shift @ direction), direction


def _middle(points: Array, direction: Array) -> Array:
    """The centre of the smallest cylinder along a direction that holds most points."""
    plane, centre = _square_to(direction), points.mean(0)
    flat = ((points - centre) @ plane.T).astype(np.float32)
    distance = np.linalg.norm(flat, axis=1)
    return centre + np.array(cv2.minEnclosingCircle(flat[distance <= np.quantile(distance, 0.98)])[0]) @ plane


def _square_to(direction: Array) -> Array:
    """Two unit vectors (2, 3) at right angles to a direction and to each other."""
    first = unit(np.cross(direction, np.eye(3)[np.abs(direction).argmin()]))
    return np.array([first, np.cross(direction, first)])
