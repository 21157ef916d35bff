"""Rough poses, from correlating an object's templates with the places whose colour suits it, at every scale."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import Array, make_pose, unit
from bayes3d_ros.recognition.edge_field import OCTAVES, EdgeField
from bayes3d_ros.recognition.edge_templates import CELLS_PER_DIAGONAL, SIDE, EdgeTemplates

_SMALLEST_CELL = 2.6  # pixels of the field
_CELL_IN_OCTAVE = 2.6  # pixels, at least
_SCALE_STEP = 1.14
_DISTANCE_MARGIN = 2.1  # beyond the nearest and farthest training view
_PLACES_PER_SCALE = 180
_BELONGING_WEIGHT = 2.0
_OTHER_COLOUR = 0.3  # what an edge counts with none of the object's colour near it
_SHRINKAGE = 1.0  # of the whitening
_CONTRAST_POWER = 0.7  # 1 would make the score a cosine, and favour blank places
_GLANCE_RANK, _GLANCE_STRIDE = 64, 2  # a first pass uses this many axes, and every so many rolls
_BEST_PLACES = 250
_BEST_FITS = 600


def correlate(
    field: EdgeField, channels: Callable[[int], Array], templates: EdgeTemplates, diameter: float
) -> tuple[Array, Array, Array]:
    """Poses of the box's centre, the viewing direction of each, and their scores, of which the best is 1."""
    windows, centres = [], []
    for cell, distance in _scales(field, templates, diameter):
        places, window = _promising_places(channels, cell, templates.blob)
        ray = unit(np.column_stack([field.corner + places * field.pixel, np.ones(len(places))]))
        # Off the axis, perspective stretches things by about this much.
        centres.append(ray * (distance / ray[:, 2:] ** 1.5))
        windows.append(window @ templates.basis)
    if not windows:
        return np.zeros((0, 4, 4)), np.zeros(0, int), np.zeros(0)
    seen = np.concatenate(windows)
    seen = seen - seen.mean(0)
    glance = _matched(seen[:, :_GLANCE_RANK], templates.coefficients[:_GLANCE_RANK, ::_GLANCE_STRIDE], slice(None))
    places = np.argsort(-glance.max(1))[:_BEST_PLACES]
    scores = _matched(seen, templates.coefficients, places)
    sample = scores.ravel()[::7]
    rank = max(len(sample) - _BEST_FITS // 7, 0)
    best = np.flatnonzero(scores > max(np.partition(sample, rank)[rank], 0))
    place, template = np.divmod(best, scores.shape[1])
    centre, score = np.concatenate(centres)[places[place]], scores.ravel()[best]
    if not len(best):
        return np.zeros((0, 4, 4)), template, score
    towards = Rotation.from_rotvec(unit(np.cross([0, 0, 1], centre)) * np.arccos(unit(centre)[:, 2:])).as_matrix()
    return make_pose(towards @ templates.rotation[template], centre), templates.direction[template], score / score.max()


def _scales(field: EdgeField, templates: EdgeTemplates, diameter: float) -> Iterator[tuple[float, float]]:
    """The size of a cell in pixels, and the distance that it stands for."""
    product = diameter / (CELLS_PER_DIAGONAL * field.pixel)
    cell = max(_SMALLEST_CELL, product / (templates.distances[1] * _DISTANCE_MARGIN))
    while cell < min(product / templates.distances[0] * _DISTANCE_MARGIN, field.longest_side / SIDE):
        yield cell, product / cell
        cell *= _SCALE_STEP


def _promising_places(channels: Callable[[int], Array], cell: float, blob: Array) -> tuple[Array, Array]:
    """Pixels (n, 2) where the colour suits the object at one scale, and the cells (n, SIDE * SIDE * 3) around each."""
    octave = int(np.clip(np.log2(cell / _CELL_IN_OCTAVE), 0, OCTAVES - 1))
    shrink, blur = 2**octave / cell, 2 * int(0.5 * cell / 2**octave) + 1
    x, y, belongs = cv2.split(cv2.resize(cv2.blur(channels(octave), (blur, blur)), None, fx=shrink, fy=shrink))
    relevance = (_OTHER_COLOUR + cv2.blur(belongs, (3, 3))) / (_OTHER_COLOUR + 0.5)
    cells = cv2.merge([x * relevance, y * relevance, _BELONGING_WEIGHT * belongs])
    cells = cv2.copyMakeBorder(cells, SIDE // 2, SIDE // 2, SIDE // 2, SIDE // 2, cv2.BORDER_CONSTANT)
    suits = cv2.filter2D(belongs, -1, blob, borderType=cv2.BORDER_CONSTANT).ravel()
    chosen = np.argpartition(-suits, min(_PLACES_PER_SCALE, len(suits) - 1))[:_PLACES_PER_SCALE]
    row, column = np.divmod(chosen, belongs.shape[1])
    window = sliding_window_view(cells.reshape(len(cells), -1), (SIDE, 3 * SIDE))[row, 3 * column]
    return (np.column_stack([column, row]) + 0.5) * cell, window.reshape(len(chosen), -1)


def _matched(windows: Array, templates: Array, rows: Array | slice) -> Array:
    """Scores of some windows (n, r) against templates (r, t), once what all the windows share is whitened away."""
    covariance = windows.T @ windows
    covariance[np.diag_indices(len(covariance))] += _SHRINKAGE * np.trace(covariance) / len(covariance) + 1e-6
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    white = windows[rows] @ whitening
    return white / (np.linalg.norm(white, axis=1)[:, None] + 1e-9) ** _CONTRAST_POWER @ unit(templates.T @ whitening).T
