"""The paper's likelihood of an image's corners, against the background alone.

A handful of corners cannot be cut into regions as keypoints are, and needs no allowance for crowding.
"""

import numpy as np

from bayes3d_ros.recognition.hypothesis import Hypothesis

_SURROUNDINGS = 1.15  # times the object's radius
_LEAST_BACKGROUND = 0.5  # corners


def corner_log_likelihood(hypothesis: Hypothesis) -> float:
    """The log likelihood ratio at the hypothesis's pose.

    The background is uniform, but no thinner than the corners that are left unexplained around the object.
    Otherwise any crowd of corners in an empty image would count as evidence.
    """
    (found,) = hypothesis.assignments
    if not len(found.feature):
        return -float(found.projection.expected.sum())
    corners, predicted = found.features, found.projection.position
    total = np.bincount(found.feature, found.ratio, len(corners))
    middle = (predicted.min(0) + predicted.max(0)) / 2
    radius = _SURROUNDINGS * np.linalg.norm(predicted - middle, axis=1).max() + corners.pixel
    around = np.linalg.norm(corners.position - middle, axis=1) < radius
    unexplained = 1 / (1 + total)
    crowding = max(unexplained[around].sum() / (np.pi * radius**2 * corners.density[0]), 1.0)
    # Without the object all corners are background; with it, the background's weight is what is left.
    background = min(max(unexplained.sum(), _LEAST_BACKGROUND) / len(corners), 1.0)
    gain = np.log(background + total / crowding).sum() + (1 - background) * len(corners)
    return float(gain - found.projection.expected.sum())
