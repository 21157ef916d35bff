"""From posed keypoints to their mixture: seeds, EM, and the choice of the components worth keeping."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.em import Fit, run_em
from bayes3d_ros.learning.mark_updates import with_commonness
from bayes3d_ros.learning.sample import draw_sample
from bayes3d_ros.learning.seeding import seed_keypoints
from bayes3d_ros.learning.updates import Priors
from bayes3d_ros.model.components import Components

MOST_KEYPOINTS = 7000
_ITERATIONS = 4
_MIN_SUPPORT = 1.5  # features; one alone gives no depth


def learn_keypoints(
    features: Sequence[Features], poses: Array, box: Array, most: int | None = None
) -> tuple[Components, list[float]]:
    """The keypoint components inside a box, and EM's objective at each iteration."""
    seeds = seed_keypoints(features, poses, box, most or MOST_KEYPOINTS)
    sample = draw_sample(seeds, features, poses)
    fit = run_em(
        with_commonness(seeds, sample.features.descriptor, sample), sample, Priors(seeds.covariance), _ITERATIONS
    )
    return predictive(
        replace(fit, components=with_commonness(fit.components, sample.features.descriptor, sample)), box
    ), fit.objective


def predictive(fit: Fit, box: Array) -> Components:
    """The well supported components inside the box, widened by what is unknown about their means."""
    components = replace(fit.components, covariance=fit.components.covariance + fit.mean_covariance)
    inside = ((components.mean >= box[0]) & (components.mean <= box[1])).all(1)
    located = np.einsum("nii->n", fit.mean_covariance) < (0.1 * np.linalg.norm(box[1] - box[0])) ** 2
    return components[inside & located & (fit.support > _MIN_SUPPORT)]
