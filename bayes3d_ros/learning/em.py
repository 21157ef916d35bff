"""Expectation-maximisation for the mixture, with the matching of features to components hidden."""

from dataclasses import dataclass, replace

import numpy as np

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning import updates
from bayes3d_ros.learning.mark_updates import pair_marks, update_marks
from bayes3d_ros.learning.sample import Sample
from bayes3d_ros.learning.updates import Priors
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.likelihood import assign, invert_2x2, log_gaussian
from bayes3d_ros.model.projection import image_covariance

NO_BACKGROUND = 1e-250  # not zero, since likelihoods are kept as ratios to the background


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of EM."""

    components: Components
    background: float  # the background's intensity, as a share of the features' density
    responsibility: Array  # (p,) of the sample's pairs
    support: Array  # (n,) features explained by each component
    mean_covariance: Array  # (n, 3, 3) uncertainty of each mean
    objective: list[float]  # log posterior per feature: at the start, and after each iteration


def run_em(
    components: Components,
    sample: Sample,
    priors: Priors,
    iterations: int,
    tolerance: float = 1e-3,
    background: float = 0.7,
    covariance_steps: int = 0,
) -> Fit:
    """Iterate until the objective gains less than `tolerance` per feature.

    A `background` of `NO_BACKGROUND` stays so. With `covariance_steps`, each M-step solves the covariance's equation
    as the paper does, and the viewing cone's too; without, it takes one cheap step towards each.
    """
    feature_count = len(sample.features)
    marks = pair_marks(components, sample)
    objective: list[float] = []
    while True:
        precision, responsibility, log_posterior = expect(components, sample, priors, marks, background)
        objective.append(log_posterior / max(feature_count, 1))
        if len(objective) > iterations or (len(objective) > 1 and objective[-1] - objective[-2] < tolerance):
            break
        components = replace(components, mean=updates.update_means(components, sample, responsibility, precision))
        if covariance_steps:
            covariance = updates.solve_covariances(components, sample, responsibility, priors, covariance_steps)
        else:
            covariance = updates.update_covariances(components, sample, responsibility, precision, priors)
        components = replace(components, covariance=covariance)
        components = updates.update_weights(components, sample, responsibility, priors, solve=covariance_steps > 0)
        components, marks = update_marks(components, sample, responsibility, marks)
        if background > NO_BACKGROUND:
            background = max(1 - responsibility.sum() / max(feature_count, 1), 1e-6)
    support = np.bincount(sample.component, responsibility, len(components))
    uncertainty = np.linalg.inv(updates.mean_information(sample, responsibility, precision))
    return Fit(components, background, responsibility, support, uncertainty, objective)


def expect(
    components: Components, sample: Sample, priors: Priors, marks: Array, background: float
) -> tuple[Array, Array, float]:
    """The E-step: the pairs' precisions and responsibilities, and the log posterior up to a constant."""
    covariance = image_covariance(sample.jacobian, components.covariance[sample.component], sample.pixel)
    precision, log_peak = invert_2x2(covariance)
    expected = components.weight[:, None] * updates.exposure(components, sample)
    intensity = expected[sample.component, sample.view] / (background * sample.features.density[sample.feature])
    log_ratio = log_gaussian(updates.residuals(components, sample), precision, log_peak) + marks
    responsibility, gain = assign(log_ratio + np.log(intensity + 1e-300), sample.feature, len(sample.features))
    log_background = len(sample.features) * (np.log(background) - background)
    return (
        precision,
        responsibility,
        float(gain.sum() - expected.sum() + log_background + priors.log_density(components)),
    )
