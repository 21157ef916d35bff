"""Camera calibration files: camera_calibration's YAML, OpenCV's, or a printed CameraInfo message."""

import logging
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import yaml

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.sources.camera_info import camera_from_info
from bayes3d_ros.sources.text import read_text, reading

_MAX_BYTES = 100_000
_FISHEYE_FIELD = np.radians(100)

_log = logging.getLogger(__name__)


def read_camera(path: Path, rectified: bool = False) -> Camera:
    """The camera of a calibration file's raw images, or of its rectified ones."""
    info = read_camera_info(path)
    with reading(path):
        camera = camera_from_info(info, rectified=rectified)
    field = 2 * np.arctan(camera.width / 2 / camera.focal)
    if camera.distortion_model == "plumb_bob" and len(camera.distortion) == 4 and field > _FISHEYE_FIELD:
        _log.warning(
            "%s has four plumb_bob coefficients for a wide lens. Some calibrators label a fisheye so: "
            "if it is one, set distortion_model to equidistant",
            path,
        )
    return camera


def read_camera_info(path: Path) -> SimpleNamespace:
    """A calibration file, with the fields of `sensor_msgs/CameraInfo`."""
    with reading(path):
        fields = _load_fields(read_text(path, _MAX_BYTES))
        matrix = _numbers(fields, "camera_matrix", "k", 9)
        if not matrix:
            raise InputError("not a ROS camera calibration: it has neither camera_matrix nor K")
        width, height = (fields.get(f"image_{side}", fields.get(side)) for side in ("width", "height"))
        if not width or not height:
            raise InputError("the calibration lacks image_width and image_height")
        if not fields.keys() & {"distortion_coefficients", "d"}:
            raise InputError("the calibration lacks distortion_coefficients; write [] for a lens with no distortion")
        distortion, roi = _numbers(fields, "distortion_coefficients", "d"), fields.get("roi") or {}
        return SimpleNamespace(
            width=int(width),
            height=int(height),
            distortion_model=fields.get("distortion_model", "").lower(),
            k=matrix,
            d=distortion,
            r=_numbers(fields, "rectification_matrix", "r", 9) or np.eye(3),
            p=_numbers(fields, "projection_matrix", "p", 12) or np.zeros(12),
            binning_x=int(fields.get("binning_x", 0)),
            binning_y=int(fields.get("binning_y", 0)),
            roi=SimpleNamespace(
                **{name: int(roi.get(name, 0)) for name in ("x_offset", "y_offset", "width", "height")},
                do_rectify=roi.get("do_rectify", "").lower() == "true",
            ),
        )


def _load_fields(text: str) -> dict[str, Any]:
    """The first YAML document. BaseLoader builds only strings, lists and dicts, and passes over OpenCV's tags."""
    try:
        documents = yaml.load_all(text.replace("%YAML:1.0", "").expandtabs(2), yaml.BaseLoader)
        fields = next((document for document in documents if document), None)
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from error
    return {key.lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}


def _numbers(fields: dict[str, Any], file_name: str, message_name: str, count: int | None = None) -> list[float]:
    value = fields.get(file_name, fields.get(message_name)) or []
    with reading(file_name if file_name in fields else message_name.upper()):
        if isinstance(value, dict):
            value = {key.lower(): each for key, each in value.items()}["data"]
        if not isinstance(value, list):
            raise InputError("expected a list of numbers in square brackets")
        if count and value and len(value) != count:
            raise InputError(f"expected {count} numbers, found {len(value)}")
        return [float(number) for number in value]
