"""nerfstudio's transforms.json (https://docs.nerf.studio/quickstart/data_conventions.html).

Poses are world_from_camera, in OpenGL's axes: y up and z backwards.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import checked_pose, invert
from bayes3d_ros.sources.image_set import ImageEntry
from bayes3d_ros.sources.posed_images import PosedImage, centred_matrix, posed_entries
from bayes3d_ros.sources.text import read_json, reading

_OPENGL_FROM_OPTICAL = np.diag([1.0, -1.0, -1.0, 1.0])
_PERSPECTIVE = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL")
_COEFFICIENTS = ("k1", "k2", "k3", "k4", "p1", "p2")


def read_transforms(path: Path) -> list[ImageEntry]:
    """The frames of a transforms.json, or of the files of Instant NGP and NeRF that it grew from."""
    content = read_json(path)
    with reading(path):
        images = []
        for number, frame in enumerate(content["frames"]):
            with reading(f"frame {number}"):
                matrix = np.array(frame["transform_matrix"], float)
                pose = checked_pose(np.vstack([matrix, [0, 0, 0, 1]]) if matrix.shape == (3, 4) else matrix)
                camera = reading(path.name)(partial(_camera, content | frame))
                images.append(PosedImage(frame["file_path"], camera, invert(pose @ _OPENGL_FROM_OPTICAL)))
        return posed_entries(images, [path.parent])


def _camera(fields: dict[str, Any], image_width: int, image_height: int) -> Camera:
    width, height = int(float(fields.get("w", image_width))), int(float(fields.get("h", image_height)))
    if "fl_x" in fields:
        fx = float(fields["fl_x"])
    elif "camera_angle_x" in fields:
        fx = width / 2 / np.tan(float(fields["camera_angle_x"]) / 2)
    else:
        raise InputError("its frame has neither fl_x nor camera_angle_x; give a calibration file with --camera")
    centre = float(fields.get("cx", width / 2)), float(fields.get("cy", height / 2))
    matrix = centred_matrix(fx, float(fields.get("fl_y", fx)), *centre)
    k1, k2, k3, k4, p1, p2 = map(float, fields.get("distortion_params", [fields.get(k, 0) for k in _COEFFICIENTS]))
    model = fields.get("camera_model", "OPENCV_FISHEYE" if fields.get("is_fisheye") else "OPENCV").upper()
    if model == "OPENCV_FISHEYE":
        return Camera(matrix, width, height, np.array([k1, k2, k3, k4]), "equidistant")
    if model not in _PERSPECTIVE or k4:
        raise InputError(f"camera_model {model}{' with k4' if k4 else ''} is not supported; undistort the images first")
    return Camera(matrix, width, height, np.array([k1, k2, p1, p2, k3]))
