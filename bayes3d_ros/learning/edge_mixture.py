"""From posed views to the mixture of their edges."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes3d_ros.features.edges import EDGE_DETAIL, find_edges
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.edge_seeding import START_CONCENTRATION, seed_edges
from bayes3d_ros.learning.em import run_em
from bayes3d_ros.learning.palette import object_probability
from bayes3d_ros.learning.sample import draw_sample
from bayes3d_ros.learning.seeding import fair_share
from bayes3d_ros.learning.updates import Priors
from bayes3d_ros.model.components import Components

MOST_EDGES = 8000
_ITERATIONS = 5
_MIN_SUPPORT = 1.0  # elements


def learn_edges(views: Sequence[View], poses: Array, box: Array) -> Components:
    """The edge components inside a box. `poses` (v, 4, 4) stand in for the views' own."""
    windows = [Window.around_box(v.image, v.camera, box, pose, EDGE_DETAIL) for v, pose in zip(views, poses, strict=True)]
    features = [find_edges(window) for window in windows]
    seeds, view, agreement = seed_edges(features, poses, box, object_probability(windows, poses, box))
    best_first = np.argsort(-agreement)
    seeds = seeds[best_first[fair_share(view[best_first], MOST_EDGES)]]
    priors = Priors(seeds.covariance, covariance_strength=6.0, unseen_views=1.0, concentration=START_CONCENTRATION)
    fit = run_em(seeds, draw_sample(seeds, features, poses, candidates=3, reach=1.5), priors, _ITERATIONS)
    components = replace(fit.components, covariance=fit.components.covariance)
    inside = ((components.mean >= box[0]) & (components.mean <= box[1])).all(1)
    return components[inside & (fit.support > _MIN_SUPPORT)]
