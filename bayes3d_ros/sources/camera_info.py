"""Cameras from `sensor_msgs/CameraInfo`, as rclpy, rosbags or a calibration file gives it."""

import re
from typing import Any

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, make_pose


def camera_from_info(info: Any, image_shape: tuple[int, ...] | None = None, rectified: bool = False) -> Camera:
    """The camera of the images that `info` describes, refused unless they have `image_shape` (height, width, ...).

    A rectified image takes the left 3x3 block of P and no distortion; a raw one takes K and D.
    """
    name = "P" if rectified else "K"
    matrix = _field(info, "P").reshape(3, 4)[:, :3] if rectified else _field(info, "K").reshape(3, 3)
    if not matrix[:2, :2].any():
        raise InputError(f"CameraInfo's {name} is all zeros: the camera is not calibrated")
    whole = Camera(matrix, int(info.width), int(info.height), *(() if rectified else _lens(info)))
    camera = _binned_window(whole, info, rectified)
    if image_shape is not None and tuple(image_shape[:2]) != (camera.height, camera.width):
        raise InputError(
            f"the image is {image_shape[1]}x{image_shape[0]}, but its CameraInfo describes "
            f"{camera.width}x{camera.height}: calibrate at the resolution in use"
        )
    return camera


def is_rectified_topic(topic: str) -> bool:
    """Whether a topic is named as image_proc and camera drivers name rectified images."""
    return re.search(r"(^|[/_])rect(ified)?($|[/_])", topic) is not None


def frame_from_camera(info: Any, frame_id: str) -> Array:
    """The pose of the camera in the frame that its images are stamped with; nearly always the identity.

    P's Tx places the right camera of a stereo pair in the left one's frame. With a frame of its own,
    TF already holds that baseline, so Tx counts only where the frame is named as the left camera's.
    """
    projection, frame = _field(info, "P").reshape(3, 4), frame_id.rsplit("/", 1)[-1].lower()
    side = re.findall(r"left|right|infra[12]", frame)[-1:]
    if side not in (["left"], ["infra1"]) or not projection[0, 0] or not projection[1, 1]:
        return np.eye(4)
    return make_pose(np.eye(3), [-projection[0, 3] / projection[0, 0], -projection[1, 3] / projection[1, 1], 0])


def _field(info: Any, name: str) -> Array:
    """ROS 1 writes K, D, R and P in capitals, and ROS 2 does not."""
    return np.array(getattr(info, name if hasattr(info, name) else name.lower()), float)


def _lens(info: Any) -> tuple[Array, str]:
    """The coefficients and model, read as image_geometry reads them."""
    coefficients, model = _field(info, "D"), info.distortion_model
    if model in ("", "plumb_bob", "rational_polynomial"):  # one polynomial, of which drivers send more or less
        return coefficients, "rational_polynomial" if len(coefficients) > 5 else "plumb_bob"
    if model in ("equidistant", "none") and not coefficients.any():
        return np.zeros(0), "plumb_bob"
    if model == "equidistant" and not coefficients[4:].any():
        return coefficients[:4], model
    return coefficients, model


def _binned_window(whole: Camera, info: Any, rectified: bool) -> Camera:
    """Apply the region of interest, which is given in unbinned raw pixels, and then the binning (REP 104)."""
    roi, binning = info.roi, np.maximum([info.binning_x, info.binning_y], 1)
    corner = np.array([roi.x_offset, roi.y_offset], int)
    size = np.array([roi.width or whole.width, roi.height or whole.height], int)
    if rectified and roi.do_rectify and tuple(size) != (whole.width, whole.height):
        corner, size = _rectified_window(info, corner, size)
    matrix = whole.matrix.copy()
    # A binned pixel's centre is the mean of the centres that it covers.
    matrix[:2, 2] -= corner + (binning - 1) / 2
    matrix[:2] /= binning[:, None]
    width, height = (size // binning).tolist()
    return Camera(matrix, width, height, whole.distortion, whole.distortion_model)


def _rectified_window(info: Any, corner: Array, size: Array) -> tuple[Array, Array]:
    """Where a window of the raw image lies in the rectified one, as image_geometry's `rectifyRoi` finds it."""
    raw = Camera(_field(info, "K"), info.width, info.height, *_lens(info))
    corners = raw.normalize((corner + size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])).astype(float))
    rays = np.c_[corners, np.ones(4)] @ (_field(info, "P").reshape(3, 4)[:, :3] @ _field(info, "R").reshape(3, 3)).T
    (left_a, top_a), (right_a, top_b), (right_b, bottom_a), (left_b, bottom_b) = (rays[:, :2] / rays[:, 2:]).round(6)
    low = np.ceil([min(left_a, left_b), min(top_a, top_b)]).astype(int)
    return low, np.floor([max(right_a, right_b), max(bottom_a, bottom_b)]).astype(int) - low
