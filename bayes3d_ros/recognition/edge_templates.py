"""Coarse pictures of a model's edges from every direction and roll, for the search to correlate with."""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes3d_ros.features.colour import colour_bin, histogram
from bayes3d_ros.geometry.pose import Array, invert, look_at, sphere_directions, transform, unit
from bayes3d_ros.model.body import Body
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.edge_marks import side_trust
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.projection import cone, project_points

CELLS_PER_DIAGONAL = 22
SIDE = 19  # cells
SAMPLES = 320  # edge components kept for each direction
_ROLLS = 30
_DIRECTIONS = 160
_RANK = 160
_MIN_EXPOSURE = 0.25  # edge length expected from a direction, against a well seen one
_LIGHT_CHANGE = 2.2  # brightness bins
_INNER_EDGE_WEIGHT = 0.7
_FINE = 3  # drawing pixels to a cell
_SILHOUETTE_WEIGHT = 2.0
_SURROUND = 1.2  # cells


@dataclass(frozen=True, eq=False)
class EdgeTemplates:
    """Templates (t) for viewing directions (d). Each has three channels: two of orientation, and belonging."""

    rotation: Array  # (t, 3, 3) camera_from_object, for an object on the optical axis
    direction: Array  # (t,)
    sight: Array  # (d, 3) unit vector from the camera to the object, in the object's frame
    basis: Array  # (SIDE * SIDE * 3, rank)
    coefficients: Array  # (rank, t)
    blob: Array  # (SIDE, SIDE) the mean of the belonging channel
    points: Array  # (d, SAMPLES, 3) from the box's centre
    tangents: Array  # (d, SAMPLES, 3)
    polarity: Array  # (d, SAMPLES) trust in the first side minus trust in the second
    palette: Array  # the histogram of the object's colours
    in_colour: bool
    distances: tuple[float, float]  # the nearest and farthest training view

    @classmethod
    def of(cls, model: Model, body: Body) -> "EdgeTemplates":
        edges = model.components["edge"]
        trust = side_trust(edges.descriptor)
        distances = np.linalg.norm(invert(model.view_poses)[:, :3, 3] - model.centre, axis=1)
        directions = sphere_directions(_DIRECTIONS)
        length = edges.weight * edges.size * cone(directions @ edges.view_axis.T, edges.view_concentration)
        seen = length.sum(1) > _MIN_EXPOSURE * np.quantile(length.sum(1), 0.95)
        directions, length = directions[seen], length[seen]
        poses = np.array([look_at(model.centre + np.median(distances) * d, model.centre) for d in directions])
        pictures = np.array([_draw(model, body, edges, pose, row) for pose, row in zip(poses, length, strict=True)])
        rolls = 2 * np.pi * np.arange(_ROLLS) / _ROLLS
        templates = np.stack([_rolled(pictures, roll) for roll in rolls], 1).reshape(-1, SIDE, SIDE, 3)
        flat = unit(templates.reshape(len(templates), -1))
        basis = _principal_axes(flat)
        spins = np.array([cv2.Rodrigues(np.array([0, 0, roll]))[0] for roll in rolls])
        # Draws that are even however few are used, with outlines favoured since they do not depend on the light.
        favoured = np.cumsum(length * (_INNER_EDGE_WEIGHT + np.abs(trust[:, 0] - trust[:, 1])), 1)
        drawn = np.array([np.searchsorted(row, row[-1] * (np.arange(SAMPLES) * 0.618034 % 1)) for row in favoured])
        return cls(
            (spins @ poses[:, None, :3, :3]).reshape(-1, 3, 3),
            np.repeat(np.arange(len(directions)), _ROLLS),
            -directions,
            basis,
            np.ascontiguousarray(unit(flat @ basis).T),
            templates[..., 2].mean(0),
            (edges.mean[drawn] - model.centre).astype(np.float32),
            edges.tangent[drawn].astype(np.float32),
            (trust[:, 0] - trust[:, 1])[drawn],
            histogram(colour_bin(body.colours), brightness_blur=_LIGHT_CHANGE),
            bool(edges.descriptor[:, 1].any()),
            (float(distances.min()), float(distances.max())),
        )


def _draw(model: Model, body: Body, edges: Components, pose: Array, length: Array) -> Array:
    """The three channels (fine, fine, 3) of one upright view."""
    rows = np.flatnonzero(length > 0.01 * length.max())
    cell, side = model.diameter / CELLS_PER_DIAGONAL, SIDE * _FINE

    def drawn(points: Array) -> Array:
        return (
            project_points(points, pose)[0] * transform(pose, model.centre[None])[0, 2] / cell * _FINE + (side - 1) / 2
        )

    position = drawn(edges.mean[rows])
    normal = unit(edges.tangent[rows] @ pose[:2, :3].T)[:, ::-1] * [1, -1]
    weight = length[rows] / cell

    def splat(at: Array, values: Array, blur: float) -> Array:
        x, y = np.clip(np.round(at), 0, side - 1).astype(int).T
        counts = np.bincount(y * side + x, weight * values, side * side).reshape(side, side)
        return cv2.GaussianBlur(counts * _FINE**2, (0, 0), blur * _FINE)

    x, y = normal.T
    orientation = np.dstack([splat(position, x * x - y * y, 0.45), splat(position, 2 * x * y, 0.45)])
    orientation /= np.sqrt((orientation**2).sum(2, keepdims=True) + 0.3**2)
    silhouette = np.zeros((side, side), np.uint8)
    x, y = np.clip(np.round(drawn(body.points)), 0, side - 1).astype(int).T
    silhouette[y, x] = 1
    silhouette = cv2.morphologyEx(silhouette, cv2.MORPH_CLOSE, np.ones((3, 3))).astype(np.float32)
    belonging = _SILHOUETTE_WEIGHT * (
        cv2.GaussianBlur(silhouette, (0, 0), 0.4 * _FINE) - cv2.GaussianBlur(silhouette, (0, 0), _SURROUND * _FINE)
    )
    return np.dstack([orientation, belonging]).astype(np.float32)


def _rolled(pictures: Array, roll: float) -> Array:
    """Templates (d, SIDE, SIDE, 3) of upright pictures, as a camera rolled by an angle sees them."""
    cosine, sine = np.cos(roll), np.sin(roll)
    y, x = _FINE * (np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)
    source = np.round([cosine * y - sine * x, cosine * x + sine * y]).astype(int) + SIDE * _FINE // 2
    inside = ((source >= 0) & (source < SIDE * _FINE)).all(0)
    cosine, sine = np.cos(2 * roll), np.sin(2 * roll)
    turn = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]], np.float32)
    rows, columns = source * inside
    return pictures[:, rows, columns] * inside[..., None] @ turn


def _principal_axes(rows: Array) -> Array:
    """An orthonormal basis that nearly spans the rows, strongest axis first, by power iteration."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], _RANK)).astype(np.float32)
    gram = rows.T @ rows
    for _ in range(3):
        basis = np.linalg.qr(gram @ basis)[0]
    return basis @ np.linalg.eigh(basis.T @ gram @ basis)[1][:, ::-1]
