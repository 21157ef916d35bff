"""An object at a pose, with its soft assignment to an image's features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.projection import Projection
from bayes3d_ros.recognition.regions import Regions

FeatureSets = Mapping[str, Features]  # by kind

# The share of a feature's evidence that its neighbours do not repeat.
INDEPENDENCE = {"keypoint": 1.0, "corner": 1.0, "edge": 0.5}


@dataclass(frozen=True, eq=False)
class Assignment:
    """One kind of feature's part in a hypothesis."""

    features: Features
    projection: Projection
    projected: Array  # (p,) rows of the projection
    feature: Array  # (p,) rows of the features
    ratio: Array  # (p,) the pair's share of L / L0
    responsibility: Array  # (p,)
    residual: Array  # (p, 2)
    precision: Array  # (p, 2, 2)
    jacobian: Array  # (p, 2, 6) by a shift of the box's centre and a turn about it

    @property
    def independence(self) -> float:
        return INDEPENDENCE[self.features.kind]

    @cached_property
    def weighted_jacobian(self) -> Array:
        """How hard each pair's residual pulls on the pose, (p, 2, 6)."""
        return (self.independence * self.responsibility)[:, None, None] * self.precision @ self.jacobian

    @cached_property
    def explained(self) -> Array:
        """Rows of the features that are likelier the object's than the background's."""
        return np.flatnonzero(np.bincount(self.feature, self.responsibility) > 0.5)


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A pose at a maximum of the mixture's likelihood."""

    model: Model
    pose: Array
    assignments: tuple[Assignment, ...]
    information: Array  # (6, 6) curvature there, in the terms of `Assignment.jacobian`

    @property
    def centre(self) -> Array:
        """The middle of the object's box, in the camera's frame."""
        return self.pose[:3, :3] @ self.model.centre + self.pose[:3, 3]

    @cached_property
    def regions(self) -> Regions:
        """The object's image, cut up by where it expects features."""
        return Regions.around(
            np.concatenate([a.projection.position for a in self.assignments]),
            np.concatenate([a.independence * a.projection.expected for a in self.assignments]),
        )

    @cached_property
    def support(self) -> Array:
        """The pixels (n, 2) of the features that it explains."""
        return np.concatenate([a.features.pixels[a.explained] for a in self.assignments])
