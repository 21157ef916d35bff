"""The viewing directions that a model serves."""

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, sphere_directions, unit
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.projection import cone

DIRECTIONS = sphere_directions(400)
_REACH = np.radians(25)  # from the nearest view
_MIN_FEATURES, _MIN_CORNERS = 8, 4
_MIN_SHARE = 0.1  # of the features expected in a typical training view


def expected_features(model: Model, directions: Array) -> Array:
    """How many features the model expects in an image taken from each direction (n, 3)."""
    expected = np.zeros(len(directions))
    for components in model.components.values():
        expected += cone(directions @ components.view_axis.T, components.view_concentration) @ components.weight
    return expected


def served(model: Model, directions: Array) -> Array:
    """Whether each direction (n, 3) has a training view nearby, and enough features to go by."""
    trained = unit(invert(model.view_poses)[:, :3, 3] - model.centre)
    fewest = _MIN_CORNERS if model.preset == "paper" else _MIN_FEATURES
    enough = max(fewest, _MIN_SHARE * np.median(expected_features(model, trained)))
    return ((directions @ trained.T).max(1) > np.cos(_REACH)) & (expected_features(model, directions) >= enough)
