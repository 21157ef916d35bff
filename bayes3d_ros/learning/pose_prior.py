"""Given poses as a prior: each is off by an error of its own, and all by one hand-eye offset.

Both are small motions of the camera in its own frame, a shift and then a turn. Their four variances are those
under which the images are likeliest, so poses that are exact are held fast.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, pose_difference

_ROUNDS = 3
_LEAST_VARIANCE, _UNKNOWN_VARIANCE = 1e-12, 1e2


@dataclass(frozen=True, eq=False)
class PosePrior:
    """The given `camera_from_object` (v, 4, 4), and what has been found out about their errors."""

    given: Array
    known: Array | None = None  # (v,) false where the pose is only a guess; None if all are known
    # Of a view's own shift and turn, then of the offset's. They start wide.
    variances: Array = field(default_factory=lambda: np.full(4, 0.02**2))
    offset: Array = field(default_factory=lambda: np.zeros(6))
    # The most that those four can be, as standard deviations. Poses that fit nothing must not run away.
    limits: tuple[float, ...] = (0.05, 0.1, 0.03, 0.3)

    def deviations(self, poses: Array) -> Array:
        """The motions (v, 6) that take the given poses to these."""
        return np.array([pose_difference(motion, np.eye(4)) for motion in poses @ invert(self.given)])

    def combined(self, information: Array, gradient: Array, poses: Array) -> tuple[Array, "PosePrior"]:
        """The best step (v, 6) under both the images' normal equations and this prior, and the prior re-estimated."""
        now = self.deviations(poses).ravel()
        known = np.ones(len(poses), bool) if self.known is None else self.known
        # The unknowns are each view's own error and then the offset; `spread` adds the offset to the known views.
        spread = np.kron(known[:, None], np.eye(6))
        pull, coupling = gradient + information @ now, information @ spread
        pull = np.concatenate([pull, spread.T @ pull])
        information = np.block([[information, coupling], [coupling.T, spread.T @ coupling]])
        group = np.concatenate([np.where(known[:, None], np.repeat([0, 1], 3), 4).ravel(), np.repeat([2, 3], 3)])
        variances = self.variances
        for _ in range(_ROUNDS):
            scale = np.sqrt(np.append(variances, _UNKNOWN_VARIANCE))[group]
            posterior = np.linalg.inv(information * np.outer(scale, scale) + np.eye(len(scale)))
            errors = scale * (posterior @ (scale * pull))
            # MacKay's update: the squared errors, over the number of them that the images determine.
            determined = np.bincount(group, 1 - posterior.diagonal())[:4]
            variances = np.bincount(group, errors**2)[:4] / np.maximum(determined, 1e-12)
            variances = np.clip(variances, _LEAST_VARIANCE, np.square(self.limits))
        step = errors[:-6] + spread @ errors[-6:] - now
        return step.reshape(-1, 6), replace(self, variances=variances, offset=errors[-6:])
