"""A calibrated camera. Pixel (0, 0) is the centre of the top-left pixel, as in ROS and OpenCV."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array

_COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-7)


@dataclass(frozen=True, eq=False)
class Camera:
    """Intrinsics: the 3x3 camera matrix, the image size, and lens distortion as ROS names it."""

    matrix: Array
    width: int
    height: int
    distortion: Array = field(default_factory=lambda: np.zeros(0))
    distortion_model: str = "plumb_bob"

    def __post_init__(self) -> None:
        matrix, distortion = np.array(self.matrix, float), np.array(self.distortion, float).ravel()
        if matrix.size != 9 or not np.isfinite(matrix).all() or not np.isfinite(distortion).all():
            raise InputError("a camera needs a 3x3 matrix and distortion of finite numbers")
        matrix = matrix.reshape(3, 3)
        if min(matrix[0, 0], matrix[1, 1]) <= 0:
            raise InputError("the camera matrix has no positive focal length: calibrate the camera")
        if not np.allclose(matrix[2], [0, 0, 1]):
            raise InputError("the camera matrix's last row must be 0 0 1; is it transposed?")
        if min(self.width, self.height) <= 0:
            raise InputError(f"the camera's image size is {self.width}x{self.height}")
        if len(distortion) and self.distortion_model not in _COEFFICIENT_COUNTS:
            known = ", ".join(_COEFFICIENT_COUNTS)
            raise InputError(f"unknown distortion model {self.distortion_model!r}; known: {known}")
        if not distortion.any() and self.distortion_model != "equidistant":  # an ideal fisheye still bends lines
            distortion = np.zeros(0)
        if len(distortion) and len(distortion) not in _COEFFICIENT_COUNTS[self.distortion_model]:
            raise InputError(f"{self.distortion_model} cannot have {len(distortion)} coefficients")
        object.__setattr__(self, "matrix", matrix)
        object.__setattr__(self, "distortion", distortion)

    @classmethod
    def pinhole(cls, focal: float, width: int, height: int) -> "Camera":
        """An ideal camera with its principal point at the image's centre."""
        return cls(np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]), width, height)

    @property
    def focal(self) -> float:
        """The mean focal length, in pixels."""
        return float(np.sqrt(self.matrix[0, 0] * self.matrix[1, 1]))

    def normalize(self, pixels: Array) -> Array:
        """Where the rays of pixels (n, 2) meet the plane z = 1, with distortion removed."""
        # The matrix is applied here, since OpenCV would ignore its skew.
        distorted = (pixels - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T
        if not len(self.distortion) or not len(pixels):
            return distorted
        column = np.ascontiguousarray(distorted, float)[:, None]
        if self.distortion_model == "equidistant":
            return cv2.fisheye.undistortPoints(column, np.eye(3), self.distortion)[:, 0]
        # OpenCV's default of five iterations leaves pixels of error in a wide lens's corners.
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        return undistort(column, np.eye(3), self.distortion, R=None, P=None, criteria=_UNDISTORT_UNTIL)[:, 0]

    def project(self, points: Array) -> Array:
        """The pixels (n, 2) of points (n, 3) in the camera's frame."""
        if not len(self.distortion) or not len(points):
            return points[:, :2] / points[:, 2:] @ self.matrix[:2, :2].T + self.matrix[:2, 2]
        project = cv2.fisheye.projectPoints if self.distortion_model == "equidistant" else cv2.projectPoints
        column = np.ascontiguousarray(points, float)[:, None]
        distorted = project(column, np.zeros(3), np.zeros(3), np.eye(3), self.distortion)[0][:, 0]
        return distorted @ self.matrix[:2, :2].T + self.matrix[:2, 2]
