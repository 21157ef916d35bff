"""The place that a scan looks at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, invert, transform

_REACH = 0.7  # of the cameras' distance: nothing further from the centre is looked at


@dataclass(frozen=True, eq=False)
class Stage:
    """The cameras of a scan, and the point on which they converge."""

    poses: Array  # (v, 4, 4)
    fields: Array  # (v, 2, 2) each image's low and high corner on the plane z = 1
    centre: Array  # (3,)

    @classmethod
    def of(cls, cameras: Sequence[Camera], poses: Array, centre: Array | None = None) -> "Stage":
        """The centre, unless given, is the point nearest to the rays through the middles of the images."""
        fields = np.array([_field(camera) for camera in cameras])
        if centre is None:
            rays = np.column_stack([fields.mean(1), np.ones(len(poses))])
            rays = np.einsum("vi,vij->vj", rays / np.linalg.norm(rays, axis=1)[:, None], poses[:, :3, :3])
            across = np.eye(3) - rays[:, :, None] * rays[:, None, :]
            centre = np.linalg.lstsq(across.sum(0), (across @ invert(poses)[:, :3, 3:]).sum(0)[:, 0], rcond=None)[0]
        return cls(poses, fields, centre)

    @property
    def eyes(self) -> Array:
        """The cameras' positions (v, 3)."""
        return invert(self.poses)[:, :3, 3]

    @property
    def distance(self) -> float:
        """The median distance of the cameras from the centre."""
        return float(np.median(np.linalg.norm(self.eyes - self.centre, axis=1)))

    @property
    def half_picture(self) -> float:
        """How far from the centre things begin to leave the images."""
        return self.distance * float(np.median(np.ptp(self.fields, axis=1).min(1))) / 2

    @property
    def box(self) -> Array:
        """The region (2, 3) in which the object and its table are sought."""
        return self.centre + _REACH * self.distance * np.array([[-1.0], [1.0]])

    def in_frame(self, points: Array) -> Array:
        """The share of the images into which each point (n, 3) falls."""
        count = np.zeros(len(points))
        for pose, (low, high) in zip(self.poses, self.fields, strict=True):
            moved = transform(pose, points)
            count += ((moved[:, :2] > low * moved[:, 2:]) & (moved[:, :2] < high * moved[:, 2:])).all(1)
        return count / len(self.poses)


def in_box(points: Array, box: Array) -> Array:
    """Which points (n, 3) lie in a box."""
    return ((points >= box[0]) & (points <= box[1])).all(1)


def bounding_box(points: Array) -> Array:
    """The low and high corner (2, 3) of some points."""
    return np.array([points.min(0), points.max(0)])


def padded(box: Array, share: float) -> Array:
    """A box grown on every side by a share of its diagonal."""
    return box + share * np.linalg.norm(box[1] - box[0]) * np.array([[-1.0], [1.0]])


def _field(camera: Camera) -> Array:
    sides = np.array([[0, 0.5], [0.5, 0], [1, 0.5], [0.5, 1]]) * (camera.width, camera.height)
    middles = camera.normalize(sides)
    return bounding_box(middles)
