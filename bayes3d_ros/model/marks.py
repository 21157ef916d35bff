"""How much likelier a feature's marks are under a component than under the background."""

import numpy as np
from scipy.special import i0e

from bayes3d_ros.features.features import Features
from bayes3d_ros.features.keypoints import SMALLEST_SIZE
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model import edge_marks

# A component's descriptors are the background's, tilted by exp(SHARPNESS * similarity).
SHARPNESS = 40.0
_STORED_ONE = 512  # no entry of a unit descriptor reaches one half
_LOG_SIZE_SPREAD = 0.16
_ANGLE_SPREAD = 0.2


def stored_descriptor(descriptor: Array) -> Array:
    """Unit descriptors as the bytes that a model keeps."""
    return np.clip(np.round(descriptor * _STORED_ONE), 0, 255).astype(np.uint8)


def unit_descriptor(stored: Array) -> Array:
    """The inverse of `stored_descriptor`."""
    return stored * np.float32(1 / _STORED_ONE)


def log_von_mises(cosine: Array, spread: float) -> Array:
    """Log density of an angle with the given spread, against a uniform one."""
    return (cosine - 1) / spread**2 - np.log(i0e(1 / spread**2))


def log_mark_ratio(
    features: Features, rows: Array, tangent: Array, size: Array, descriptor: Array, commonness: Array
) -> Array:
    """The log ratio for the features `rows`, each against one projected component's marks."""
    if features.kind == "corner":
        return np.zeros(len(rows))
    cosine = np.einsum("ni,ni->n", features.tangent[rows], tangent)
    if features.kind == "edge":
        # An edge has no direction of travel, so its angle is doubled.
        log_angle = log_von_mises(2 * cosine**2 - 1, 2 * edge_marks.ANGLE_SPREAD)
        return log_angle + edge_marks.log_colour_ratio(
            edge_marks.aligned(features.descriptor[rows], cosine), descriptor
        )
    seen_size = features.size[rows]
    # The background's sizes fall off as a power law: each octave has a quarter of the features of the last.
    log_background_size = np.log(2) - 2 * np.log(np.maximum(seen_size / (SMALLEST_SIZE * features.pixel), 1))
    log_size = -0.5 * (np.log(seen_size / size) / _LOG_SIZE_SPREAD) ** 2 - np.log(_LOG_SIZE_SPREAD * np.sqrt(2 * np.pi))
    log_angle = log_von_mises(cosine, _ANGLE_SPREAD)
    similarity = np.einsum("ni,ni->n", features.descriptor[rows], unit_descriptor(descriptor))
    return log_size - log_background_size + log_angle + SHARPNESS * similarity - commonness
