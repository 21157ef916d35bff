"""The likelihood of an image's features, as a marked Poisson process.

Against the background alone, the log likelihood of an object at a pose is

    sum_k log(1 + L(o_k) / L0(o_k)) - sum_i expected_i

Only pairs of a component and a nearby feature add to L, so both are kept as a list of pairs.
"""

from dataclasses import dataclass

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.marks import log_mark_ratio
from bayes3d_ros.model.projection import Projection

_CANDIDATES = 3  # features per component


@dataclass(frozen=True, eq=False)
class Pairs:
    """Possible matches, with all of their likelihood ratio that does not depend on position."""

    projected: Array  # (p,) rows of the projection
    feature: Array  # (p,) rows of the features
    log_gain: Array  # (p,) log of expected count * mark ratio / background density


def pair_up(components: Components, projection: Projection, features: Features, reach: float) -> Pairs:
    """The pairs within `reach`, in the units of `Features.near`."""
    projected, feature = features.near(projection.position, projection.tangent, projection.size, _CANDIDATES, reach)
    rows = projection.rows[projected]
    marks = log_mark_ratio(
        features,
        feature,
        projection.tangent[projected],
        projection.size[projected],
        components.descriptor[rows],
        components.commonness[rows],
    )
    return Pairs(projected, feature, marks + np.log(projection.expected[projected] / features.density[feature]))


def invert_2x2(covariance: Array) -> tuple[Array, Array]:
    """Precisions (n, 2, 2) of covariances, and the log of each Gaussian's peak (n,)."""
    xx, xy, yy = covariance[:, 0, 0], covariance[:, 0, 1], covariance[:, 1, 1]
    determinant = xx * yy - xy * xy
    precision = np.stack([yy, -xy, -xy, xx], 1) / determinant[:, None]
    return precision.reshape(-1, 2, 2), -0.5 * np.log(determinant) - np.log(2 * np.pi)


def log_gaussian(residual: Array, precision: Array, log_peak: Array) -> Array:
    """Log densities of residuals (n, 2)."""
    x, y = residual.T
    return log_peak - 0.5 * (precision[:, 0, 0] * x * x + 2 * precision[:, 0, 1] * x * y + precision[:, 1, 1] * y * y)


def assign(log_ratio: Array, feature: Array, feature_count: int) -> tuple[Array, Array]:
    """The E-step: each pair's responsibility (p,), and log(1 + L / L0) of each feature (m,)."""
    ratio = np.exp(log_ratio)
    total = np.bincount(feature, ratio, feature_count)
    return ratio / (1 + total[feature]), np.log1p(total)
