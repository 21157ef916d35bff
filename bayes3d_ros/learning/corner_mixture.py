"""The paper's learning: EM on corner positions under a scaled orthographic camera."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.em import NO_BACKGROUND, Fit, run_em
from bayes3d_ros.learning.sample import Sample, draw_sample
from bayes3d_ros.learning.updates import Priors
from bayes3d_ros.model.components import Components

MOST_ITERATIONS = 100
_COVARIANCE_STEPS = 12
_CANDIDATES = 3  # corners per component and view, if the start is near
START_BACKGROUND = 0.2
_BROAD_CONE = 1.0


def fit_corners(
    start: Components,
    sample: Sample,
    background: bool = True,
    extensions: Collection[str] = (),
    iterations: int = MOST_ITERATIONS,
) -> Fit:
    """EM with the paper's three equations, and any of the default model's `extensions`."""
    priors = Priors(start.covariance, concentration=_BROAD_CONE if "view-weights" in extensions else 0.0)
    if "priors" not in extensions:
        priors = replace(priors, covariance_strength=0.0, unseen_views=0.0)
    share = START_BACKGROUND if background else NO_BACKGROUND
    fit = run_em(start, sample, priors, iterations, background=share, covariance_steps=_COVARIANCE_STEPS)
    if "priors" not in extensions:
        return fit
    return replace(fit, components=replace(fit.components, covariance=fit.components.covariance + fit.mean_covariance))


def corner_sample(
    start: Components, features: Sequence[Features], poses: Array, anchor: Array, all_pairs: bool = True
) -> Sample:
    """Pair each component with every corner, or only the nearest. The background is the same in all views."""
    density = np.mean([found.density[0] if len(found) else 0 for found in features])
    features = [replace(found, density=np.full(len(found), density)) for found in features]
    candidates = max(map(len, features)) if all_pairs else _CANDIDATES
    return draw_sample(start, features, poses, anchor, candidates, np.inf)


def with_matching(sample: Sample, component_of_feature: Array) -> Sample:
    """Only the pairs that are known to be right."""
    right = sample.component == component_of_feature[sample.feature]
    columns = ("component", "feature", "view", "jacobian", "target", "depth", "pixel")
    return replace(sample, **{name: getattr(sample, name)[right] for name in columns})
