"""The Gaussian components of one kind of feature."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from bayes3d_ros.geometry.pose import Array, transform


@dataclass(frozen=True, eq=False)
class Components:
    """One row per component, in the object's frame. Marks that a kind of feature lacks are zero or empty."""

    mean: Array  # (n, 3)
    covariance: Array  # (n, 3, 3)
    weight: Array  # (n,) features expected per image, seen along `view_axis`
    view_axis: Array  # (n, 3) unit vector towards the cameras that saw it
    view_concentration: Array  # (n,) how fast the weight falls away from the axis; 0 is not at all
    tangent: Array  # (n, 3) unit vector whose image gives the feature's orientation
    size: Array  # (n,) metres
    descriptor: Array  # (n, d) uint8
    commonness: Array  # (n,) log of how well background descriptors fit this one, on average

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Array | slice) -> "Components":
        return Components(*(getattr(self, column.name)[rows] for column in fields(self)))

    @staticmethod
    def join(groups: Sequence["Components"]) -> "Components":
        """All rows of several groups."""
        return Components(*(np.concatenate([getattr(g, column.name) for g in groups]) for column in fields(Components)))

    def updated(self, new: "Components", where: Array) -> "Components":
        """These components, with the rows `where` (n,) is true taken from `new`."""
        pairs = ((getattr(self, column.name), getattr(new, column.name)) for column in fields(self))
        return Components(*(a if a is b else np.where(where.reshape(-1, *[1] * (a.ndim - 1)), b, a) for a, b in pairs))

    def moved(self, new_from_old: Array) -> "Components":
        """The same components in another frame."""
        rotation = new_from_old[:3, :3]
        return replace(
            self,
            mean=transform(new_from_old, self.mean),
            covariance=rotation @ self.covariance @ rotation.T,
            view_axis=self.view_axis @ rotation.T,
            tangent=self.tangent @ rotation.T,
        )
