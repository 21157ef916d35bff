"""Sliding many rough poses onto an image's edges at once, by searching along a few edges' normals."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from bayes3d_ros.geometry.pose import Array, transform, unit
from bayes3d_ros.model.projection import pose_jacobian
from bayes3d_ros.recognition.edge_field import OCTAVES, EdgeField
from bayes3d_ros.recognition.edge_templates import EdgeTemplates
from bayes3d_ros.recognition.proposal import step_poses

_OFFSETS = np.arange(-4, 5, dtype=np.float32)
_INNER = _OFFSETS[1:-1]
_MOMENTS = np.exp(-0.5 * (_INNER / 2.5) ** 2) * np.array([_INNER**0, _INNER, _INNER**2])
_DIAGONAL_IN_OCTAVE = 120  # pixels, at least
_CAUTION = 0.025  # the samples' errors are far from independent, and short steps stray less
_OTHER_COLOUR = 0.2  # what an edge counts with none of the object's colour beside it
_OUTLINE_WEIGHT = 1.5
_MIN_VIEW_COSINE = 0.95


@dataclass(frozen=True, eq=False)
class EdgeAligner:
    """For one object in one image. Poses are those of the box's centre."""

    field: EdgeField
    channels: Callable[[int], Array]
    templates: EdgeTemplates
    diameter: float

    def align(self, poses: Array, direction: Array, steps: int, samples: int) -> tuple[Array, Array, Array]:
        """Search in so many `steps` to the diagonal, then move each pose (s, 4, 4) once.

        Also returns the viewing direction that is now nearest to each, and how well each fitted before it moved.
        """
        step = (self.diameter / steps / np.abs(poses[:, 2, 3:])).astype(np.float32)
        points, single = self.templates.points[direction, :samples], poses.astype(np.float32)
        in_camera = transform(single, points)
        position = in_camera[..., :2] / np.maximum(in_camera[..., 2:], 1e-6)
        tangent = self.templates.tangents[direction, :samples] @ single[:, :3, :3].transpose(0, 2, 1)
        x, y = (tangent[..., i] - position[..., i] * tangent[..., 2] for i in (0, 1))
        normal = np.array([y, -x]) / (np.hypot(x, y) + 1e-12)
        fit = self._fit(
            self._read(position, normal * step, step[:, 0] * steps),
            normal,
            self.templates.polarity[direction, :samples],
        )
        good = np.maximum(fit, 0)
        total, first, second = (_MOMENTS @ (good * good * good).reshape(len(fit), -1)).reshape(3, *x.shape)
        offset = first / (total + 1e-6)
        variance = second / (total + 1e-6) - offset**2
        weight = _CAUTION * np.minimum(total, 0.5) / ((0.3 + variance) * (1 + offset**2 / 4) * step**2)
        jacobian = pose_jacobian(points, single)
        along = normal[0, ..., None] * jacobian[..., 0, :] + normal[1, ..., None] * jacobian[..., 1, :]
        poses = step_poses(poses, along, offset * step, weight)
        cosine = np.einsum("si,sij->sj", unit(poses[:, :3, 3]), poses[:, :3, :3]) @ self.templates.sight.T
        score = (fit[2:5].max(0) + fit[3] - 0.5 * (fit[0] + fit[-1])).mean(1)
        return poses, cosine.argmax(1), np.where((cosine.max(1) > _MIN_VIEW_COSINE) & (poses[:, 2, 3] > 0), score, -1)

    def _read(self, position: Array, stride: Array, diagonal: Array) -> Array:
        """The channels (3, offsets, s, n) at steps of `stride` (2, s, n) from each position (s, n, 2)."""
        octaves = np.clip(np.log2(diagonal / self.field.pixel / _DIAGONAL_IN_OCTAVE), 0, OCTAVES - 1).astype(int)
        values = np.zeros((3, len(_OFFSETS), *position.shape[:2]), np.float32)
        for octave in np.unique(octaves).tolist():
            rows, scale = np.flatnonzero(octaves == octave), 1 / (self.field.pixel * 2**octave)
            x, y = (
                (
                    (position[rows, :, i] - float(self.field.corner[i])) * scale
                    - 0.5
                    + _OFFSETS[:, None, None] * (stride[i, rows] * scale)
                ).reshape(-1, position.shape[1])
                for i in (0, 1)
            )
            read = cv2.remap(self.channels(octave), x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_CONSTANT)
            values[:, :, rows] = np.reshape(cv2.split(read), (3, len(_OFFSETS), len(rows), -1))
        return values

    @staticmethod
    def _fit(values: Array, normal: Array, polarity: Array) -> Array:
        """How well the image suits each sampled edge at each inner offset, (7, s, n)."""
        (cosine, sine, belongs), (x, y) = values, normal
        agreement = np.maximum(cosine[1:-1] * (x * x - y * y) + sine[1:-1] * (2 * x * y), 0)
        own = np.maximum(belongs[2:], belongs[:-2])
        return agreement * agreement * (_OTHER_COLOUR + own) + _OUTLINE_WEIGHT * polarity * (belongs[2:] - belongs[:-2])
