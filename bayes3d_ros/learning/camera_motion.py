"""How a camera was moving when it took an image, as far as TF tells."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, box_corners, invert, pose_difference, transform

# Exposure time plus the usual error of an image's stamp. Stamps come late, so the interval ends at the stamp.
UNCERTAIN_SECONDS = 0.03
_SAME_STAMP = 1e-3
# TF samples further apart than either of these say nothing about the speed between them.
_SPARSE_SECONDS, _SPARSE_ANGLE = 0.2, np.radians(10)


@dataclass(frozen=True, eq=False)
class CameraMotion:
    """`camera_from_world` at an image's stamp, then one and two `UNCERTAIN_SECONDS` earlier where known."""

    poses: tuple[Array, ...]
    stamp: float = 0.0

    def smears(self, camera: Camera, distance: float) -> list[float]:
        """How far an object at `distance` moved in the image over each interval, newest first.

        The object is taken to span half of the image. The unit is the image's diagonal.
        """
        half = distance * min(camera.width, camera.height) / camera.focal / 4
        points = box_corners(np.array([[-half, -half, distance - half], [half, half, distance + half]]))
        moved = transform(np.array(self.poses) @ invert(self.poses[0]), points)
        rays = moved[..., :2] / np.maximum(moved[..., 2:], 1e-6)
        shifts = np.linalg.norm(np.diff(rays, axis=0), axis=-1).mean(-1)
        return list(shifts * camera.focal / np.hypot(camera.width, camera.height))


def camera_motion(
    stamp: float, pose: Array, pose_at: Callable[[float], Array | None], tf_stamps: Iterable[float] = ()
) -> CameraMotion:
    """Look back from `pose`, the `camera_from_world` at `stamp`. `pose_at` gives None where TF has no answer.

    `tf_stamps` are the stamps of recent TF messages. They reveal a scan that sends one pose per stop,
    stamped as its image, where interpolation would invent a motion.
    """
    offsets = np.fromiter(tf_stamps, float) - stamp
    earlier = offsets[offsets <= -_SAME_STAMP]
    if (np.abs(offsets) < _SAME_STAMP).any() and len(earlier):
        previous = pose_at(stamp + earlier.max() + 1e-6)
        if previous is None or -earlier.max() > _SPARSE_SECONDS:
            return CameraMotion((pose,), stamp)
        if np.linalg.norm(pose_difference(pose, previous)[3:]) > _SPARSE_ANGLE:
            return CameraMotion((pose,), stamp)
    poses = [pose]
    while len(poses) < 3 and (before := pose_at(stamp - len(poses) * UNCERTAIN_SECONDS)) is not None:
        poses.append(before)
    return CameraMotion(tuple(poses), stamp)
