"""Many scaled orthographic poses of one corner mixture, scored and improved together.

Image positions are complex numbers, in a camera turned to face the corners in question. Components are
blurred to round ones, which is enough to find the peaks that `refine` then climbs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import Array, invert, look_at, make_pose, unit
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.projection import cone

_MOST_COMPONENTS = 48
_BEYOND_TRAINING = np.radians(25)
_BACKGROUND = 0.03  # corners per squared radius, for each corner of the patch
_TILT_DAMPING = 0.01
_LARGEST_STEP = 0.5


@dataclass(frozen=True, eq=False)
class Patch:
    """Corners that may be one object's, measured from their middle in units of their radius."""

    corners: Array  # (m,) complex
    radius: float  # on the plane z = 1
    facing: Array  # (4, 4) from the real camera to the turned one

    @classmethod
    def around(cls, position: Array, middle: Array, radius: float) -> "Patch":
        facing = look_at(np.zeros(3), np.append(middle, 1), up=(0, -1, 0))
        rays = np.column_stack([position, np.ones(len(position))]) @ facing[:3, :3].T
        return cls(((rays[:, 0] + 1j * rays[:, 1]) / rays[:, 2] / radius).astype(np.complex64), radius, facing)


@dataclass(frozen=True, eq=False)
class Swarm:
    """Poses (b) in a patch."""

    rotation: Array  # (b, 3, 3)
    scale: Array  # (b,) radii of the patch to half the model's diameter
    shift: Array  # (b,) complex: where the model's centre is

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, rows: Array) -> "Swarm":
        return Swarm(self.rotation[rows], self.scale[rows], self.shift[rows])

    def moved(self, turn: Array, growth: Array, shift: Array) -> "Swarm":
        """After rotation vectors (b, 3), changes of log scale (b,) and shifts (b,)."""
        rotation = Rotation.from_rotvec(turn).as_matrix().astype(np.float32) @ self.rotation
        return Swarm(rotation, self.scale * np.exp(growth), self.shift + shift)


class SwarmModel:
    """A model's heaviest corners, ready for swarms."""

    def __init__(self, model: Model) -> None:
        self.model = model
        corners = model.components["corner"]
        self._corners = corners[np.argsort(-corners.weight)[:_MOST_COMPONENTS]]
        self._points = ((self._corners.mean - model.centre) / (model.diameter / 2)).T.astype(np.float32)
        self._seen_from = unit(invert(model.view_poses)[:, :3, 3] - model.centre)
        self.corner_count = float(self._weights(-self._seen_from).sum(1).mean())

    def allows(self, forward: Array) -> Array:
        """Which lines of sight (b, 3) come from near a training view. The weights say nothing of the others."""
        return (forward @ self._seen_from.T).min(1) < -np.cos(_BEYOND_TRAINING)

    def spread_over(self, rotation: Array) -> Swarm:
        """These rotations, each placed so that the mixture has the middle and the radius of a patch."""
        flat = self._project(Swarm(rotation, np.ones(len(rotation)), np.zeros(len(rotation), complex)))[0]
        weight = self._weights(rotation[:, 2]) + 1e-9
        share = weight / weight.sum(1, keepdims=True)
        middle = (share * flat).sum(1)
        scale = 1 / np.sqrt((share * np.abs(flat - middle[:, None]) ** 2).sum(1) + 1e-9)
        return Swarm(rotation, scale, -scale * middle)

    def log_likelihood(self, swarm: Swarm, patch: Patch, blur: float) -> Array:
        """The log likelihood ratio (b,) of each pose, with components `blur` radii wide."""
        ratio, expected = self._ratios(swarm, self._project(swarm)[0], patch, blur)
        return np.log1p(np.einsum("bnm->bm", ratio)).sum(1) - expected

    def explained(self, swarm: Swarm, patch: Patch, blur: float) -> Array:
        """Which corners (b, m) are likelier each pose's than the background's."""
        return self._ratios(swarm, self._project(swarm)[0], patch, blur)[0].sum(1) > 1

    def em_step(self, swarm: Swarm, patch: Patch, blur: float, share: float = 1.0) -> Swarm:
        """For the likeliest `share` of the poses: assign the corners softly, and solve for shift, zoom and tilt."""
        flat, depth = self._project(swarm)
        ratio, expected = self._ratios(swarm, flat, patch, blur)
        by_corner = np.einsum("bnm->bm", ratio)
        if share < 1:
            best = np.argsort(expected - np.log1p(by_corner).sum(1))[: int(np.ceil(share * len(swarm)))]
            swarm, flat, depth, ratio, by_corner = swarm[best], flat[best], depth[best], ratio[best], by_corner[best]
        responsibility = ratio / (1 + by_corner[:, None])
        sums = np.column_stack([np.ones(len(patch.corners)), patch.corners.real, patch.corners.imag])
        mass, x, y = (responsibility.reshape(-1, len(sums)) @ sums.astype(np.float32)).T.reshape(3, *flat.shape)
        pull, total = x + 1j * y - mass * (flat + swarm.shift[:, None]), mass.sum(1) + 1e-6
        # A small motion moves a point by shift + zoom * flat + tilt * depth, all complex: linear least squares.
        middle, level = _dot(mass, flat) / total, _dot(mass, depth) / total
        flat, depth = flat - middle[:, None], depth - level[:, None]
        ff = _dot(mass, flat.real**2 + flat.imag**2) + _TILT_DAMPING * total
        dd, fd = _dot(mass, depth**2) + _TILT_DAMPING * total, _dot(mass * depth, flat)
        by_flat, by_depth, determinant = _dot(flat.conj(), pull), _dot(depth, pull), ff * dd - np.abs(fd) ** 2
        zoom, tilt = (dd * by_flat - fd.conj() * by_depth) / determinant, (ff * by_depth - fd * by_flat) / determinant
        zoom, tilt = (step / np.maximum(np.abs(step) / _LARGEST_STEP, 1) for step in (zoom, tilt))
        shift = pull.sum(1) / total - zoom * middle - tilt * level
        return swarm.moved(np.column_stack([-tilt.imag, tilt.real, zoom.imag]), zoom.real, shift)

    def poses(self, swarm: Swarm, patch: Patch) -> Array:
        """`camera_from_object` (b, 4, 4) in the real camera."""
        depth = self.model.diameter / 2 / (swarm.scale * patch.radius)
        place = np.column_stack([swarm.shift.real, swarm.shift.imag, np.full(len(swarm), 1 / patch.radius)])
        rotation = Rotation.from_matrix(swarm.rotation.astype(float)).as_matrix()
        centre = place * (patch.radius * depth)[:, None]
        return invert(patch.facing) @ make_pose(rotation, centre - rotation @ self.model.centre)

    def _project(self, swarm: Swarm) -> tuple[Array, Array]:
        scaled = (swarm.scale[:, None, None] * swarm.rotation).astype(np.float32)
        x, y, depth = (scaled.reshape(-1, 3) @ self._points).reshape(len(swarm), 3, -1).transpose(1, 0, 2)
        return x + 1j * y, depth

    def _weights(self, forward: Array) -> Array:
        return self._corners.weight * cone(-forward @ self._corners.view_axis.T, self._corners.view_concentration)

    def _ratios(self, swarm: Swarm, flat: Array, patch: Patch, blur: float) -> tuple[Array, Array]:
        """L / L0 of each pose, component and corner (b, n, m), and the corners (b,) that each pose expects."""
        weight = self._weights(swarm.rotation[:, 2])
        position = (flat + swarm.shift[:, None]).ravel()
        x, y = position.real, position.imag
        log_peak = np.log(weight.ravel() / (2 * np.pi * blur**2 * _BACKGROUND * len(patch.corners)) + 1e-30)
        # The squared distances, multiplied out, make one matrix product.
        left = np.array([x / blur**2, y / blur**2, log_peak - (x * x + y * y) / (2 * blur**2), np.ones_like(x)])
        seen = patch.corners
        right = np.array([seen.real, seen.imag, np.ones(len(seen)), -(np.abs(seen) ** 2) / (2 * blur**2)], np.float32)
        log_ratio = np.maximum(left.T.astype(np.float32) @ right, -30)
        return np.exp(log_ratio).reshape(*flat.shape, -1), weight.sum(1)


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("bn,bn->b", first, second)
