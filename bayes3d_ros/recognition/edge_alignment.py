"""Sliding many rough poses onto an image's edges at once, by searching along a few edges' normals."""

import numpy as np

from bayes3d_ros.geometry.pose import Array, transform, unit
from bayes3d_ros.model.projection import pose_jacobian
from bayes3d_ros.recognition.edge_field import OCTAVES, EdgeField
from bayes3d_ros.recognition.edge_templates import EdgeTemplates
from bayes3d_ros.recognition.proposal import step_poses

_OFFSETS = np.arange(-4, 5, dtype=np.float32)
_NEARNESS = np.exp(-0.5 * (_OFFSETS[1:-1] / 2.5) ** 2)
_DIAGONAL_IN_OCTAVE = 110  # pixels, at least
_CAUTION = 0.025  # the samples' errors are far from independent, and short steps stray less
_OTHER_COLOUR = 0.2  # what an edge counts with none of the object's colour beside it
_OUTLINE_WEIGHT = 1.5


class EdgeAligner:
    """For one object in one image. Poses are those of the box's centre."""

    def __init__(self, field: EdgeField, belonging: list[Array], templates: EdgeTemplates, diameter: float) -> None:
        self._field, self._templates, self._diameter = field, templates, diameter
        self._shapes = np.array([octave.shape for octave in belonging])
        self._starts = np.cumsum([0, *self._shapes.prod(1)])
        self._belonging = np.concatenate([octave.ravel() for octave in belonging])
        self._orientation = np.concatenate([octave.view(np.complex64).ravel() for octave in field.orientation])
        self._axes = -templates.rotation[: len(templates.points), 2]

    def align(
        self, poses: Array, direction: Array, steps_per_diagonal: tuple[int, ...], samples: int
    ) -> tuple[Array, Array, Array]:
        """The improved poses, the viewing direction nearest to each, and how well each fits."""
        self._samples = slice(0, samples)
        for steps in steps_per_diagonal:
            step = self._diameter / steps / np.abs(poses[:, 2, 3])
            normal, fit = self._profiles(poses, direction, step)
            pull = np.maximum(fit, 0) ** 3 * _NEARNESS
            total = pull.sum(2) + 1e-6
            offset = pull @ _OFFSETS[1:-1] / total
            variance = pull @ _OFFSETS[1:-1] ** 2 / total - offset**2
            weight = np.minimum(total, 0.5) / (0.3 + variance) / (1 + offset**2 / 4) / step[:, None] ** 2
            jacobian = np.einsum(
                "sni,snij->snj", normal, pose_jacobian(self._templates.points[direction, self._samples], poses)
            )
            poses = step_poses(poses, jacobian, offset * step[:, None], _CAUTION * weight)
        towards_eye = -np.einsum("si,sij->sj", unit(poses[:, :3, 3]), poses[:, :3, :3])
        cosine = towards_eye @ self._axes.T
        fit = self._profiles(poses, direction, step)[1]
        score = (fit[..., 2:5].max(2) + fit[..., 3] - 0.5 * (fit[..., 0] + fit[..., -1])).mean(1)
        return poses, cosine.argmax(1), np.where((cosine.max(1) > 0.95) & (poses[:, 2, 3] > 0), score, -1)

    def _profiles(self, poses: Array, direction: Array, step: Array) -> tuple[Array, Array]:
        """Each sampled edge's normal (s, n, 2), and how well the image suits it at steps along that (s, n, 7)."""
        templates, field = self._templates, self._field
        points = transform(poses, templates.points[direction, self._samples])
        position = points[..., :2] / np.maximum(points[..., 2:], 1e-6)
        tangent = templates.tangents[direction, self._samples] @ poses[:, :3, :3].transpose(0, 2, 1)
        normal = unit(tangent[..., :2] - position * tangent[..., 2:])[..., ::-1] * [1, -1]
        diagonal = self._diameter / (np.abs(poses[:, 2, 3]) * field.pixel)
        octave = np.clip(np.log2(diagonal / _DIAGONAL_IN_OCTAVE), 0, OCTAVES - 1).astype(int)
        pixel = (field.pixel * 2.0**octave)[:, None, None]
        start, stride = (
            ((position - field.corner) / pixel).astype(np.float32),
            (normal * step[:, None, None] / pixel).astype(np.float32),
        )
        height, width = self._shapes[octave].T.astype(np.int32)[..., None, None]
        x, y = (
            np.minimum(
                np.maximum(start[..., i, None] + stride[..., i, None] * _OFFSETS, 0), (limit - 1).astype(np.float32)
            ).astype(np.int32)
            for i, limit in enumerate((width, height))
        )
        index = self._starts[octave, None, None] + y * width + x
        doubled = (normal[..., 0] - 1j * normal[..., 1]).astype(np.complex64) ** 2
        agreement = np.maximum((self._orientation.take(index[..., 1:-1]) * doubled[..., None]).real, 0)
        belongs = self._belonging.take(index)
        outline = templates.polarity[direction, self._samples][..., None] * (belongs[..., 2:] - belongs[..., :-2])
        own = np.maximum(belongs[..., 2:], belongs[..., :-2])
        return normal, agreement**2 * (_OTHER_COLOUR + own) + _OUTLINE_WEIGHT * outline
