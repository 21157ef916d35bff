"""What the formats with one pose per image have in common."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array, checked_pose, cross_matrix, invert, make_pose
from bayes3d_ros.sources.image_finder import find_images
from bayes3d_ros.sources.image_set import CameraForImage, ImageEntry
from bayes3d_ros.sources.source import TruePose
from bayes3d_ros.sources.text import natural_key


class PosedImage(NamedTuple):
    """One record of a pose file. The object rests in the file's world frame."""

    name: str
    camera: CameraForImage
    camera_from_world: Array


def posed_entries(images: Sequence[PosedImage], folders: Sequence[Path]) -> list[ImageEntry]:
    """The entries, in natural order, of those images whose files are below one of `folders`."""
    paths = find_images([image.name for image in images], folders)
    top = os.path.commonpath([os.path.abspath(path.parent) for path in paths.values()])
    entries = [
        ImageEntry(paths[name], os.path.relpath(paths[name], top), camera, (TruePose(pose),), invert(pose))
        for name, camera, pose in images
        if name in paths
    ]
    return sorted(entries, key=lambda entry: natural_key(entry.label))


def quaternion_pose(xyzw: Sequence[float], translation: Sequence[float]) -> Array:
    """A pose from a Hamilton quaternion, which may have been rounded."""
    if not abs((length := np.linalg.norm(xyzw)) - 1) < 0.02:
        raise InputError(f"the quaternion's length is {length:.3g}, not 1")
    *axis, w = np.array(xyzw) / length
    turn = cross_matrix(np.array(axis))  # importing SciPy for this would slow every command's start
    return checked_pose(make_pose(np.eye(3) + 2 * w * turn + 2 * turn @ turn, translation))


def centred_matrix(fx: float, fy: float, cx: float, cy: float) -> Array:
    """The camera matrix for intrinsics that put the first pixel's centre at (0.5, 0.5), where ROS has (0, 0)."""
    return np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]])
