"""The second pose of a nearly flat view: the same surface, tilted the other way."""

from dataclasses import replace

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, make_pose, transform, unit
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.projection import cone, project_points
from bayes3d_ros.recognition.decision import is_same_pose
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.matches import fitted_pose, matched
from bayes3d_ros.recognition.refinement import FROM_CLOSE, refine

_MOST_MATCHES, _FEWEST_MATCHES = 100, 4
_STEPS = 4
_PLANES = 32  # that are tried
_MAX_WORSENING = 2.5  # of the median residual, for the mirrored pose to be worth refining


def mirrored(hypothesis: Hypothesis) -> list[Hypothesis]:
    """The mirrored readings, if their pose is another and fits the same matches nearly as well."""
    model, pose = hypothesis.model, hypothesis.pose
    pairs = [(assignment.features, *matched(assignment)) for assignment in hypothesis.assignments]
    points = np.concatenate([model.components[found.kind].mean[rows] for found, rows, _ in pairs]).astype(float)
    seen = np.concatenate([found.position[rows] for found, _, rows in pairs])
    if len(points) < _FEWEST_MATCHES:
        return []
    points, seen = (column[:: len(column) // _MOST_MATCHES + 1] for column in (points, seen))
    other = fitted_pose(_tilt(transform(pose, points)) @ pose, points, seen, _STEPS, model.anchor)
    before, after = (
        np.median(np.linalg.norm(seen - project_points(points, one, model.anchor)[0], axis=1)) for one in (pose, other)
    )
    if not after < _MAX_WORSENING * before or is_same_pose(hypothesis, model.name, other):
        return []
    # The other pose may look from a side that was never scanned, where the model expects nothing. That is
    # ignorance and not evidence, so one reading expects the same features as the given pose does.
    eye = invert(pose)[:3, 3]
    same_look = replace(model, components={kind: _as_seen_from(eye, rows) for kind, rows in model.components.items()})
    features = {found.kind: found for found, _, _ in pairs}
    return [replace(refine(look, features, other, FROM_CLOSE), model=model) for look in (model, same_look)]


def _tilt(points: Array) -> Array:
    """The motion that reflects the normal of most of the points (n, 3) about the line of sight."""
    points = _flattest(points)
    middle = points.mean(0)
    normal = np.linalg.eigh((points - middle).T @ (points - middle))[1][:, 0]
    rotation = _reflection(unit(middle)) @ _reflection(normal)
    return make_pose(rotation, middle - rotation @ middle)


def _flattest(points: Array) -> Array:
    """The half that lie nearest to one plane. A few matches on another face would turn the normal of them all."""
    first, second, third = points[np.random.default_rng(0).integers(len(points), size=(3, _PLANES))]
    normal = unit(np.cross(second - first, third - first))
    apart = np.abs(np.einsum("tni,ti->tn", points - first[:, None], normal))
    best = np.where(normal.any(1), np.median(apart, 1), np.inf).argmin()
    return points[np.argsort(apart[best])[: max(len(points) // 2, _FEWEST_MATCHES)]]


def _reflection(normal: Array) -> Array:
    return np.eye(3) - 2 * np.outer(normal, normal)


def _as_seen_from(eye: Array, components: Components) -> Components:
    cosine = np.einsum("ni,ni->n", unit(eye - components.mean), components.view_axis)
    weight = components.weight * cone(cosine, components.view_concentration)
    return replace(components, weight=weight, view_concentration=np.zeros(len(components)))
