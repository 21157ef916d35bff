"""A pose worth refining, and the Gauss-Newton step by which proposers improve many poses at once."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import Array, make_pose
from bayes3d_ros.model.model import Model

# Damping: a step is expected to move by this share of the distance, and turn by this many radians.
_SHIFT, _TURN = 0.2, 0.3


@dataclass(frozen=True, eq=False)
class Proposal:
    """Its strength only orders it among the same proposer's others."""

    model: Model
    pose: Array
    strength: float


def step_poses(poses: Array, jacobian: Array, residual: Array, weight: Array) -> Array:
    """Move poses (s, 4, 4) to lower their weighted squared residuals (s, n), whose derivatives are (s, n, 6)."""
    weighted = (jacobian * weight[..., None]).transpose(0, 2, 1)
    damping = np.where(np.arange(6) < 3, 1 / (_SHIFT * poses[:, 2, 3, None]) ** 2, 1 / _TURN**2)[:, None] * np.eye(6)
    step = np.linalg.solve(weighted @ jacobian + damping, weighted @ residual[..., None])[..., 0]
    return make_pose(Rotation.from_rotvec(step[:, 3:]).as_matrix() @ poses[:, :3, :3], poses[:, :3, 3] + step[:, :3])
