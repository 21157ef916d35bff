"""EM over the pose: assign features softly, take a Gauss-Newton step, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, make_pose, perturb
from bayes3d_ros.model.likelihood import assign, invert_2x2, log_gaussian, pair_up
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.projection import pose_jacobian, project, project_points
from bayes3d_ros.recognition.hypothesis import Assignment, FeatureSets, Hypothesis


@dataclass(frozen=True)
class Stage:
    """One pairing of components with features, and the EM steps taken on it."""

    reach: float  # in the units of `Features.near`
    blurs: tuple[float, ...]  # working pixels added to every component's spread, one per step


FROM_ROUGH = (Stage(2.5, (3.0, 2.0, 1.0)), Stage(2.0, (0.5, 0.0, 0.0, 0.0, 0.0, 0.0)))
FROM_CLOSE = (Stage(2.0, (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)),)
_LONGEST_STEP = 2.5  # times EM's own
_MOST_DOUBT = 10.0
_CONVERGED = 0.05  # squared length of a step, in standard deviations
_NEGLIGIBLE_LOG_RATIO = -3.0


def refine(model: Model, features: FeatureSets, pose: Array, stages: Sequence[Stage] = FROM_ROUGH) -> Hypothesis:
    """Climb the likelihood from a pose, with every kind of feature that both the model and the image have."""
    # Turning about the box's centre keeps steps nearly linear, wherever the object's origin is.
    centred = pose @ make_pose(np.eye(3), model.centre)
    uncentre = make_pose(np.eye(3), -model.centre)
    damping = np.diag([1 / model.diameter**2] * 3 + [1.0] * 3)
    for stage in stages:
        pairings = [
            _Pairing(model, features[kind], centred @ uncentre, stage.reach)
            for kind in model.components
            if kind in features
        ]
        for blur in stage.blurs:
            assignments = tuple(pairing.assign(centred, blur) for pairing in pairings)
            information, gradient = damping.copy(), np.zeros(6)
            for a in assignments:
                weighted = a.weighted_jacobian.reshape(-1, 6).T
                information += weighted @ a.jacobian.reshape(-1, 6)
                gradient += weighted @ a.residual.ravel()
            step = np.linalg.solve(_observed(information, assignments, _LONGEST_STEP), gradient)
            centred = perturb(centred, step)
            if not blur and step @ gradient < _CONVERGED:
                break
    return Hypothesis(model, centred @ uncentre, assignments, _observed(information, assignments, _MOST_DOUBT))


def _observed(information: Array, assignments: Sequence[Assignment], most: float) -> Array:
    """The likelihood's curvature: that of EM's bound, less what doubt about the matches takes away (Louis, 1982).

    No direction loses more than a factor `most`. Points are matched with little doubt, so only edges count.
    """
    for a in assignments:
        if a.features.kind == "edge" and len(a.feature):
            pull = np.einsum("pij,pi->pj", a.weighted_jacobian, a.residual)
            by_feature = np.array([np.bincount(a.feature, column) for column in pull.T])
            doubt = ((pull.T / (a.responsibility + 1e-12)) @ pull - by_feature @ by_feature.T) / a.independence
            root = np.linalg.cholesky(information)
            lost, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, doubt).T))
            return (root @ axes) * np.maximum(1 - lost, 1 / most) @ (root @ axes).T
    return information


class _Pairing:
    """The pairs of one kind of feature, kept while the pose moves a little."""

    def __init__(self, model: Model, features: Features, pose: Array, reach: float) -> None:
        components = model.components[features.kind]
        self._features = features
        self._projection = projection = project(components, pose, features, model.anchor)
        pairs = pair_up(components, projection, features, reach)
        covariance = projection.covariance[pairs.projected]
        useful = pairs.log_gain + invert_2x2(covariance)[1] > _NEGLIGIBLE_LOG_RATIO
        self._projected, self._feature = pairs.projected[useful], pairs.feature[useful]
        self._log_gain, self._covariance = pairs.log_gain[useful], covariance[useful]
        self._points = components.mean[projection.rows[self._projected]] - model.centre
        self._seen = features.position[self._feature]
        normal = features.tangent[self._feature, ::-1] * [1, -1]
        self._across = normal[:, :, None] * normal[:, None, :] if features.kind == "edge" else None
        self._anchor = None if model.anchor is None else model.anchor - model.centre
        self._jacobian = pose_jacobian(self._points, pose @ make_pose(np.eye(3), model.centre), self._anchor)

    def assign(self, centred: Array, blur: float) -> Assignment:
        covariance = self._covariance + (blur * self._features.pixel) ** 2 * np.eye(2)
        precision, log_peak = invert_2x2(covariance)
        residual = self._seen - project_points(self._points, centred, self._anchor)[0]
        log_ratio = self._log_gain + log_gaussian(residual, precision, log_peak)
        responsibility = assign(log_ratio, self._feature, len(self._features))[0]
        if self._across is not None:
            # Where an element lies along its contour is an accident of sampling, and must not hold the pose back.
            variance = np.einsum("pij,pij->p", self._across, covariance)
            precision = self._across / variance[:, None, None]
        return Assignment(
            self._features,
            self._projection,
            self._projected,
            self._feature,
            np.exp(log_ratio),
            responsibility,
            residual,
            precision,
            self._jacobian,
        )
