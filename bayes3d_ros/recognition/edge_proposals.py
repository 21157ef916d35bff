"""Poses proposed by edges, for objects that descriptors cannot find.

Places whose colour suits the object are correlated with its templates at every scale. The best are aligned
to the image's edges, and fewer are kept after each round.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import Array, make_pose, unit
from bayes3d_ros.model.body import Body
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.edge_alignment import EdgeAligner
from bayes3d_ros.recognition.edge_field import OCTAVES, EdgeField
from bayes3d_ros.recognition.edge_templates import CELLS_PER_DIAGONAL, SIDE, EdgeTemplates
from bayes3d_ros.recognition.proposal import Proposal

_SMALLEST_CELL = 2.6  # pixels of the field
_SCALE_STEP = 1.14
_DISTANCE_MARGIN = 2.1  # beyond the nearest and farthest training view
_PLACES_PER_SCALE = 200
_BELONGING_WEIGHT = 2.0
_BEST_PLACES = 200
_BEFORE_THINNING = 900
_NMS_SHIFT = 0.08
_NMS_ANGLE = 17
_OTHER_COLOUR = 0.3
_ROUNDS = ((160, (60, 70), 80), (50, (80, 100), 160), (16, (120, 140), 384))  # poses kept, and their steps per diagonal
_MOST_PROPOSALS = 16


class EdgeProposer:
    """Proposes poses for one object."""

    def __init__(self, model: Model, body: Body) -> None:
        self.model = model
        self._templates = EdgeTemplates.of(model, body)

    def propose(self, field: EdgeField) -> list[Proposal]:
        """Proposals, strongest first."""
        belonging = field.belonging(self._templates.palette, self._templates.in_colour)
        poses, template, coarse = self._correlate(field, belonging)
        if not len(poses):
            return []
        aligner = EdgeAligner(field, belonging, self._templates, self.model.diameter)
        direction = self._templates.direction[template]
        for count, steps, samples in _ROUNDS:
            poses, direction, score = aligner.align(poses[:count], direction[:count], steps, samples)
            score = score / max(score.max(), 1e-6) + coarse[:count]
            kept = _distinct(poses, score, self.model.diameter)
            coarse = coarse[kept]
            poses, direction, score = poses[kept], direction[kept], score[kept]
        uncentre = make_pose(np.eye(3), -self.model.centre)
        return [
            Proposal(self.model, pose @ uncentre, s) for pose, s in zip(poses[:_MOST_PROPOSALS], score, strict=False)
        ]

    def _correlate(self, field: EdgeField, belonging: list[Array]) -> tuple[Array, Array]:
        """Rough poses of the box's centre, best first, and the template behind each."""
        templates = self._templates
        cell_by_distance = self.model.diameter / (CELLS_PER_DIAGONAL * field.pixel)
        windows, centres = [np.zeros((0, SIDE * SIDE * 3), np.float32)], [np.zeros((0, 3))]
        cell = max(_SMALLEST_CELL, cell_by_distance / (templates.distances[1] * _DISTANCE_MARGIN))
        while cell < min(cell_by_distance / templates.distances[0] * _DISTANCE_MARGIN, max(belonging[0].shape) / SIDE):
            places, window = _promising_places(field, belonging, cell, templates.blob)
            ray = unit(np.column_stack([field.corner + places * field.pixel, np.ones(len(places))]))
            # Off the axis, perspective stretches things by about this much.
            centres.append(ray * (cell_by_distance / cell / ray[:, 2:] ** 1.5))
            windows.append(window)
            cell *= _SCALE_STEP
        if len(windows) == 1:
            return np.zeros((0, 4, 4)), np.zeros(0, int), np.zeros(0)
        scores = _matched(np.concatenate(windows) @ templates.basis, templates.coefficients)
        place = np.argsort(-scores.max(1))[:_BEST_PLACES]
        best = scores[place]
        row, template = np.nonzero(
            best >= np.partition(best[:, ::3].ravel(), -_BEFORE_THINNING // 3)[-_BEFORE_THINNING // 3]
        )
        centre, score = np.concatenate(centres)[place[row]], best[row, template]
        axis = np.cross([0, 0, 1], unit(centre))
        towards = Rotation.from_rotvec(unit(axis) * np.arccos(unit(centre)[:, 2:])).as_matrix()
        poses = make_pose(towards @ templates.rotation[template], centre)
        kept = _distinct(poses, score, self.model.diameter, _NMS_SHIFT, _NMS_ANGLE)
        return poses[kept], template[kept], score[kept] / max(score.max(), 1e-6)


_SHRINKAGE = 1.0
NP = 0.7


def _matched(windows: Array, templates: Array) -> Array:
    """The cosine (n, t) between windows (n, r) and templates (r, t), once what is common in this image is whitened away."""
    windows = windows - windows.mean(0)
    covariance = windows.T @ windows / len(windows)
    covariance += np.float32(_SHRINKAGE * np.trace(covariance) / len(covariance) + 1e-6) * np.eye(
        len(covariance), dtype=np.float32
    )
    whitening = np.linalg.cholesky(np.linalg.inv(covariance))
    w = windows @ whitening
    return w / (np.linalg.norm(w, axis=1)[:, None] + 1e-6) ** NP @ unit(templates.T @ whitening).T


def _promising_places(field: EdgeField, belonging: list[Array], cell: float, blob: Array) -> tuple[Array, Array]:
    """Pixels (n, 2) where the colour suits the object at one scale, and the cells (n, SIDE * SIDE * 3) around each."""
    octave = int(np.clip(np.log2(cell / _SMALLEST_CELL), 0, OCTAVES - 1))
    shrink = 2**octave / cell
    orientation, belongs = (
        cv2.resize(cv2.blur(channels[octave], (k := 2 * int(0.5 / shrink) + 1, k)), None, fx=shrink, fy=shrink)
        for channels in (field.orientation, belonging)
    )
    orientation *= ((_OTHER_COLOUR + cv2.blur(belongs, (3, 3))) / (_OTHER_COLOUR + 0.5))[..., None]
    half = SIDE // 2
    cells = cv2.copyMakeBorder(np.dstack([orientation, _BELONGING_WEIGHT * belongs]), *[half] * 4, cv2.BORDER_CONSTANT)
    suits = cv2.filter2D(belongs, -1, blob, borderType=cv2.BORDER_CONSTANT).ravel()
    chosen = np.argpartition(-suits, min(_PLACES_PER_SCALE, len(suits) - 1))[:_PLACES_PER_SCALE]
    y, x = np.divmod(chosen, belongs.shape[1])
    window = sliding_window_view(cells.reshape(len(cells), -1), (SIDE, 3 * SIDE))[y, 3 * x]
    return (np.column_stack([x, y]) + 0.5) * cell, window.reshape(len(chosen), -1)


def _distinct(poses: Array, score: Array, diameter: float, shift: float = 0.04, degrees: float = 10) -> Array:
    """Rows by falling score, without those that have converged on a better one."""
    order = np.argsort(-score)
    rotation, centre = poses[order, :3, :3].reshape(-1, 9), poses[order, :3, 3]
    key = np.column_stack(
        [centre[:, :2] / centre[:, 2:] * np.median(centre[:, 2]) / diameter, 0.5 * np.log(np.abs(centre[:, 2]))]
    )
    better, worse = cKDTree(key).query_pairs(shift, output_type="ndarray").T
    same = np.einsum("ni,ni->n", rotation[better], rotation[worse]) > 1 + 2 * np.cos(np.radians(degrees))
    beaten = csr_matrix((np.ones(same.sum(), bool), (better[same], worse[same])), (len(order),) * 2)
    kept = np.ones(len(order), bool)
    for row in np.flatnonzero(np.diff(beaten.indptr)).tolist():
        if kept[row]:
            kept[beaten.indices[beaten.indptr[row] : beaten.indptr[row + 1]]] = False
    return order[kept]
