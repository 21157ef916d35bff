"""Finding an instance's keypoints again in later frames by optical flow, at a fraction of the detector's cost."""

from dataclasses import replace

import cv2
import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import to_grey
from bayes3d_ros.geometry.pose import Array, transform, unit
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.matches import fitted_pose, matched

_DETAIL = 240  # working pixels along the box's diagonal
_MOST, _FEWEST = 120, 12
_PATCH, _LEVELS = 9, 3
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_MIN_CORRELATION = 0.8
# With fewer found again, the object no longer looks as it did, and only the detector can say why.
_MIN_SHARE = 0.6
_PATCH_OFFSETS = np.stack(np.meshgrid(*[np.arange(_PATCH) - _PATCH // 2] * 2), -1).reshape(-1, 2)


class Keyframe:
    """The keypoints that a hypothesis explains, with the image around them."""

    def __init__(self, hypothesis: Hypothesis, image: Array, camera: Camera) -> None:
        (assignment,) = hypothesis.assignments
        components, features = matched(assignment)
        kept = np.linspace(0, len(features) - 1, min(len(features), _MOST)).astype(int)
        self._features, self._box = assignment.features[features[kept]], hypothesis.model.box
        self._points = hypothesis.model.components["keypoint"].mean[components[kept]]
        self._residual = self._features.pixels - camera.project(transform(hypothesis.pose, self._points))
        self._window = Window.around_box(to_grey(image), camera, self._box, hypothesis.pose, _DETAIL)
        self._start = _working(self._window, self._features.pixels).astype(np.float32)
        self._patches = _patches(self._window.image, self._start)

    @staticmethod
    def suits(hypothesis: Hypothesis) -> bool:
        """Whether keypoints alone support the hypothesis, and enough of them."""
        return [a.features.kind for a in hypothesis.assignments] == ["keypoint"] and len(hypothesis.support) >= _FEWEST

    def carry(self, image: Array, camera: Camera, pose: Array) -> tuple[Features, Array] | None:
        """The keypoints that a new image shows again near `pose`, and the pose that they propose; None if too few."""
        in_camera = transform(pose, self._points)
        if in_camera[:, 2].min() <= 0:
            return None
        window = Window.around_box(to_grey(image), camera, self._box, pose, _DETAIL)
        expected = _working(window, camera.project(in_camera) + self._residual)
        # Flow compares patches by a shift alone, so the expected turn, zoom and slant are undone first.
        new_from_old = np.linalg.lstsq(np.insert(self._start, 2, 1, axis=1), expected, rcond=None)[0].T
        old, linear, shift = self._window.image, new_from_old[:, :2], new_from_old[:, 2]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        new = cv2.warpAffine(window.image, new_from_old, old.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        guess = ((expected - shift) @ np.linalg.pinv(linear).T).astype(np.float32, order="C")
        end, followed, _ = cv2.calcOpticalFlowPyrLK(
            old, new, self._start, guess, None, None, (_PATCH, _PATCH), _LEVELS, _UNTIL, cv2.OPTFLOW_USE_INITIAL_FLOW
        )
        correlation = np.einsum("ni,ni->n", self._patches, _patches(new, end))
        found = np.flatnonzero(followed.ravel() & (correlation > _MIN_CORRELATION))
        if len(found) < max(_MIN_SHARE * len(end), _FEWEST):
            return None
        keypoints = _moved(self._features[found], window, window.to_camera(end[found] @ linear.T + shift))
        return keypoints, fitted_pose(pose, self._points[found], keypoints.position, steps=2)


def _moved(features: Features, window: Window, pixels: Array) -> Features:
    """The features at new pixels, with their marks turned and scaled as the whole pattern is."""
    position = window.camera.normalize(pixels)
    before, after = features.position - features.position.mean(0), position - position.mean(0)
    linear = np.linalg.lstsq(before, after, rcond=None)[0]
    zoom = float(np.sqrt(abs(np.linalg.det(linear)))) or 1.0
    return replace(
        features,
        position=position,
        pixels=pixels,
        tangent=unit(features.tangent @ linear),
        size=features.size * zoom,
        density=features.density / zoom**2,
        pixel=features.pixel * zoom,
        bounds=window.bounds,
    )


def _working(window: Window, pixels: Array) -> Array:
    return (pixels - window.origin + 0.5) * window.scale - 0.5


def _patches(image: Array, points: Array) -> Array:
    """Patches (n, pixels) around points, of zero mean and unit length."""
    values = cv2.remap(image, (points[:, None] + _PATCH_OFFSETS).astype(np.float32), None, cv2.INTER_LINEAR)
    return unit(values - values.mean(1, keepdims=True, dtype=np.float32))
