"""Bundle adjustment: the poses and points that best explain some tracks, with wrong matches weighed down."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import bsr_matrix

from bayes3d_ros.geometry.pose import Array, cross_matrix, perturb
from bayes3d_ros.learning.pose_prior import PosePrior
from bayes3d_ros.learning.tracks import Tracks, triangulate
from bayes3d_ros.model.projection import point_jacobian, pose_jacobian, project_points

_OUTLIER, _HOPELESS = 2.5, 50.0  # in typical errors: half weight, and none
_LEAST_TYPICAL_ERROR = 0.3
_DAMPING = 1e-6
_CONVERGED = 0.01  # relative fall of the typical error


@dataclass(frozen=True, eq=False)
class Bundle:
    """The result of an adjustment."""

    poses: Array  # (v, 4, 4)
    points: Array  # (n, 3)
    errors: Array  # (p,) of each sighting, in units of its noise
    prior: PosePrior | None  # with the errors that were found in the given poses

    @property
    def typical_error(self) -> float:
        """About 1 or less where poses and images agree."""
        return float(np.median(self.errors)) if len(self.errors) else 0.0


def adjust_bundle(
    tracks: Tracks,
    poses: Array,
    prior: PosePrior | None = None,
    iterations: int = 10,
    points: Array | None = None,
    anchor: Array | None = None,
) -> Bundle:
    """Gauss-Newton steps from `poses`. The prior fixes frame and scale; without one they stay near the start.

    With no iterations, this only measures the errors. `anchor` is as in `project_points`.
    """
    points = triangulate(tracks, poses) if points is None else points
    system = _System(tracks, poses, points, anchor)
    for iteration in range(iterations):
        information, gradient = system.reduced()
        if prior is None:
            steps = np.linalg.solve(_damped(information), gradient).reshape(-1, 6)
        else:
            steps, prior = prior.combined(information, gradient, poses)
        points = points + system.point_steps(steps)
        poses = np.array([perturb(np.eye(4), step) for step in steps]) @ poses
        before, system = system.typical, _System(tracks, poses, points, anchor)
        if iteration and abs(1 - system.typical / before) < _CONVERGED:
            break
    return Bundle(poses, points, system.errors, prior)


def focal_error(tracks: Tracks, bundle: Bundle) -> tuple[float, float]:
    """The share by which the focal length should be longer, whatever the poses, and its standard deviation."""
    return _System(tracks, bundle.poses, bundle.points, None).zoom()


class _System:
    """The robustly weighted normal equations, by a motion of each camera in its own frame and by each point."""

    def __init__(self, tracks: Tracks, poses: Array, points: Array, anchor: Array | None) -> None:
        self._tracks, self._view_count = tracks, len(poses)
        count = len(tracks)
        residual, by_pose, by_point = np.zeros((count, 2)), np.zeros((count, 2, 6)), np.zeros((count, 2, 3))
        for view, pose in enumerate(poses):
            rows = np.flatnonzero(tracks.view == view)
            seen = points[tracks.point[rows]]
            position, depth = project_points(seen, pose, anchor)
            residual[rows] = tracks.position[rows] - position
            by_point[rows] = point_jacobian(position, depth, pose, anchor)
            jacobian = pose_jacobian(seen, pose, anchor)
            jacobian[..., 3:] -= jacobian[..., :3] @ cross_matrix(pose[:3, 3])
            by_pose[rows] = jacobian
        # A point takes up three of its track's degrees of freedom, which makes short tracks look better than they are.
        freedom = np.maximum(1 - 1.5 / tracks.lengths[tracks.point], 0.25)
        self.errors = np.linalg.norm(residual, axis=1) / (tracks.noise * np.sqrt(freedom))
        self.typical = max(float(np.median(self.errors)) if count else 0.0, _LEAST_TYPICAL_ERROR)
        relative = self.errors / self.typical
        weight = (relative < _HOPELESS) / (tracks.noise * self.typical * np.hypot(1, relative / _OUTLIER))
        self._residual = residual * weight[:, None]
        self._by_zoom = tracks.position * weight[:, None] - self._residual
        self._by_pose, self._by_point = by_pose * weight[:, None, None], by_point * weight[:, None, None]

    def reduced(self) -> tuple[Array, Array]:
        """Information (6v, 6v) and gradient (6v,) of the poses, with the points eliminated."""
        tracks, point_count = self._tracks, len(self._tracks.lengths)
        own = tracks.sum_by_point(self._by_point.transpose(0, 2, 1) @ self._by_point)
        own += np.multiply.outer(_DAMPING * np.einsum("nii->n", own) + 1e-9, np.eye(3))
        self._whiten = np.linalg.inv(np.linalg.cholesky(own))
        whitened = self._by_point @ self._whiten[tracks.point].transpose(0, 2, 1)
        by_pose = _block_rows(self._by_pose, tracks.view, self._view_count)
        by_point = _block_rows(whitened, tracks.point, point_count).T
        self._coupling, self._pull = by_point @ by_pose, by_point @ self._residual.ravel()
        self._blocks = by_pose, by_point
        information = (by_pose.T @ by_pose - self._coupling.T @ self._coupling).toarray()
        return information, by_pose.T @ self._residual.ravel() - self._coupling.T @ self._pull

    def zoom(self) -> tuple[float, float]:
        """One step in a factor on all image positions, with poses and points eliminated, and its spread."""
        information, gradient = self.reduced()
        (by_pose, by_point), by_zoom = self._blocks, self._by_zoom.ravel()
        with_points = by_point @ by_zoom
        with_poses = by_pose.T @ by_zoom - self._coupling.T @ with_points
        follow = np.linalg.solve(_damped(information), with_poses)
        own = max(by_zoom @ by_zoom - with_points @ with_points - follow @ with_poses, 1e-9)
        pull = by_zoom @ self._residual.ravel() - with_points @ self._pull - follow @ gradient
        return float(pull / own), float(own**-0.5)

    def point_steps(self, pose_steps: Array) -> Array:
        """The steps (n, 3) of the points that go with steps (v, 6) solved from `reduced`."""
        return np.einsum("nji,nj->ni", self._whiten, (self._pull - self._coupling @ pose_steps.ravel()).reshape(-1, 3))


def _damped(information: Array) -> Array:
    return information + np.diag(_DAMPING * information.diagonal() + 1e-9)


def _block_rows(blocks: Array, column: Array, column_count: int) -> bsr_matrix:
    shape = (2 * len(blocks), blocks.shape[2] * column_count)
    return bsr_matrix((blocks, column, np.arange(len(blocks) + 1)), shape)
