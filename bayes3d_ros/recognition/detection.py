"""What recognition reports."""

from dataclasses import dataclass, field

import numpy as np

from bayes3d_ros.geometry.pose import Array


@dataclass(frozen=True, eq=False)
class Detection:
    """One instance of an object in an image."""

    name: str
    score: float  # posterior probability of this class and pose
    camera_from_object: Array  # (4, 4)
    covariance: Array  # (6, 6): x, y, z, then rotations about the camera's fixed axes
    # Other plausible classes or poses of the same instance, most probable first.
    alternatives: tuple["Detection", ...] = ()
    # (s, 4, 4) the other poses that look the same, if the object is symmetric
    equivalent_poses: Array = field(default_factory=lambda: np.zeros((0, 4, 4)))
    support: Array = field(default_factory=lambda: np.zeros((0, 2)))  # pixels of the features that it explains
    instance: int = 0  # counts the instances of one name; steady over frames when tracked
