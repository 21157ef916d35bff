"""From posed views to the mixture of their edges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes3d_ros.features.edges import EDGE_DETAIL, find_edges
from bayes3d_ros.features.features import Features
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.carving import carve
from bayes3d_ros.learning.edge_seeding import START_CONCENTRATION, seed_edges
from bayes3d_ros.learning.em import run_em
from bayes3d_ros.learning.sample import draw_sample
from bayes3d_ros.learning.seeding import fair_share
from bayes3d_ros.learning.stage import in_box
from bayes3d_ros.learning.updates import Priors
from bayes3d_ros.learning.view_spacing import spread_views
from bayes3d_ros.model.body import Body
from bayes3d_ros.model.components import Components

MOST_EDGES = 7000
_MOST_VIEWS = 100
_ITERATIONS = 3
_MOST_SPREAD = 0.1  # of the box's diagonal
_MIN_SUPPORT = 1.0  # elements


@dataclass(frozen=True, eq=False)
class EdgeFit:
    """Edge components, the body that they outline, and what they were learned from."""

    components: Components
    body: Body
    seeds: Components  # where EM started; unlike its result, each rests on one view
    seed_view: Array
    features: dict[int, Features]  # of the views that were used


def learn_edges(views: Sequence[View], poses: Array, box: Array, most: int | None = None) -> EdgeFit:
    """The edges inside a box. `poses` stand in for the views' own."""
    rows = np.sort(spread_views(poses, _MOST_VIEWS)) if len(poses) > _MOST_VIEWS else np.arange(len(poses))
    windows = [Window.around_box(views[row].image, views[row].camera, box, poses[row], EDGE_DETAIL) for row in rows]
    features, poses = [find_edges(window) for window in windows], poses[rows]
    carving = carve(windows, poses, box)
    seeds, view, agreement = seed_edges(features, poses, carving)
    best_first = np.argsort(-agreement)
    chosen = best_first[fair_share(view[best_first], most or MOST_EDGES)]
    seeds = seeds[chosen]
    priors = Priors(seeds.covariance, covariance_strength=6.0, concentration=START_CONCENTRATION)
    fit = run_em(seeds, draw_sample(seeds, features, poses, candidates=3, reach=1.5), priors, _ITERATIONS)
    # An edge that only one view shows has no depth of its own, but it does lie in the box.
    in_the_box = np.eye(3) / (_MOST_SPREAD * np.linalg.norm(box[1] - box[0])) ** 2
    doubt = np.linalg.inv(np.linalg.inv(fit.mean_covariance) + in_the_box)
    components = replace(fit.components, covariance=fit.components.covariance + doubt)
    kept = in_box(components.mean, box) & (fit.support > _MIN_SUPPORT)
    return EdgeFit(
        components[kept], carving.body, seeds, rows[view[chosen]], dict(zip(rows.tolist(), features, strict=True))
    )
