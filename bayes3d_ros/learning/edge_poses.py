"""Correcting a scan's poses by its edges, where there are too few keypoints to adjust a bundle.

Each view is located against the components that other views seeded. Learning the edges again from the
corrected poses sharpens them, so the two steps take turns.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from bayes3d_ros.geometry.pose import Array, cross_matrix, make_pose, perturb, pose_difference, unit
from bayes3d_ros.learning.edge_mixture import EdgeFit
from bayes3d_ros.learning.pose_prior import PosePrior
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.refinement import FROM_ROUGH, refine
from bayes3d_ros.recognition.uncertainty import centre_covariance

_NOTABLE_SHIFT = 0.2  # working pixels, in the median view; exact poses give less
_MOST_ROUNDS, _LEAST_PROGRESS = 6, 0.8
# Edges leave some motions nearly open, such as a round object's turn, so only a robot's usual errors are allowed.
_LIMITS = (0.005, 0.015, 0.004, 0.01)
_PRECISION_GAIN = 4.0  # a view shares the scan's light and camera, which recognition's covariance does not assume
_OUTLIER = 12.0  # squared standard deviations, beyond the usual, at which a view counts half


class EdgePoses:
    """A scan's poses, as corrected so far."""

    def __init__(self, given: Array, box: Array) -> None:
        self.poses, self._prior = given, PosePrior(given, variances=np.square(_LIMITS), limits=_LIMITS)
        self._model = Model("", "default", {}, box, given)
        self._shifts: list[float] = []

    def improve(self, fit: EdgeFit) -> bool:
        """Correct the poses that `fit` was learned with. False if they fit as they are, or get no better."""
        if len(self._shifts) == _MOST_ROUNDS:
            return False
        rows, found = list(fit.features), [self._located(fit, row) for row in fit.features]
        centred = self.poses[rows] @ make_pose(np.eye(3), self._model.centre)
        misfit = np.array(
            [pose_difference(make_pose(h.pose[:3, :3], h.centre), pose) for h, pose in zip(found, centred, strict=True)]
        )
        sight = unit(centred[:, :3, 3])
        metres_per_pixel = centred[:, 2, 3] * [fit.features[row].pixel for row in rows]
        shift = float(np.median(np.linalg.norm(np.cross(misfit[:, :3], sight), axis=1) / metres_per_pixel))
        if not _NOTABLE_SHIFT < shift < _LEAST_PROGRESS * min(self._shifts, default=np.inf):
            return False
        self._shifts.append(shift)
        # A distance that all views get wrong alike is the outlines' own bias, and would only rescale the object.
        misfit[:, :3] -= np.median(np.einsum("vi,vi->v", misfit[:, :3], sight)) * sight
        information, gradient = np.zeros((len(self.poses), 6, 6)), np.zeros((len(self.poses), 6))
        information[rows], gradient[rows] = _normal_equations(found, misfit)
        steps, self._prior = self._prior.combined(block_diag(*information), gradient.ravel(), self.poses)
        self.poses = np.array([perturb(np.eye(4), step) for step in steps]) @ self.poses
        return True

    def _located(self, fit: EdgeFit, row: int) -> Hypothesis:
        others = replace(self._model, components={"edge": fit.seeds[fit.seed_view != row]})
        return refine(others, {"edge": fit.features[row]}, self.poses[row], FROM_ROUGH)


def _normal_equations(found: list[Hypothesis], misfit: Array) -> tuple[Array, Array]:
    """The information (v, 6, 6) and gradient (v, 6) of each camera's motion, from the misfits of the box's centre."""
    precision = _PRECISION_GAIN * np.linalg.inv([centre_covariance(hypothesis) for hypothesis in found])
    surprise = np.einsum("vi,vij,vj->v", misfit, precision, misfit)
    precision /= (1 + surprise / (_OUTLIER + 3 * np.median(surprise)))[:, None, None]
    jacobian = np.tile(np.eye(6), (len(found), 1, 1))
    jacobian[:, :3, 3:] = -cross_matrix(np.array([hypothesis.centre for hypothesis in found]))
    weighted = jacobian.transpose(0, 2, 1) @ precision
    return weighted @ jacobian, np.einsum("vij,vj->vi", weighted, misfit)
