"""A learned object."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.geometry.view import View
from bayes3d_ros.model.anchor import anchor_of
from bayes3d_ros.model.body import Body
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.projection import cone
from bayes3d_ros.model.summary import LearningSummary


@dataclass(frozen=True, eq=False)
class Model:
    """An object's mixture, in the object's own frame, with the views that it was learned from."""

    name: str
    preset: str  # "default" or "paper"
    components: dict[str, Components]  # by kind of feature: "keypoint", "edge" or "corner"
    box: Array  # (2, 3) low and high corner
    view_poses: Array  # (views, 4, 4) camera_from_object, as refined by learning
    # (s, 4, 4) motions of the object that leave its look unchanged, without the identity
    symmetries: Array = field(default_factory=lambda: np.zeros((0, 4, 4)))
    # (a, 2, 3) a point on, and the direction of, each axis about which any turn does so
    free_axes: Array = field(default_factory=lambda: np.zeros((0, 2, 3)))
    # (4, 4) from the frame of the latest scan's poses (the world frame, for TF) to the object's frame
    object_from_scan: Array = field(default_factory=lambda: np.eye(4))
    body: Body | None = None  # if it has edge components
    summary: LearningSummary = field(default_factory=LearningSummary)
    views: Sequence[View] = ()  # with their given poses, in the object's frame
    object_id: int | None = None  # its obj_id, if it was learned from a BOP scene

    @property
    def centre(self) -> Array:
        """The middle of the box."""
        return self.box.mean(0)

    @cached_property
    def anchor(self) -> Array | None:
        """The point whose depth a scaled orthographic camera gives the whole object; None for perspective."""
        return anchor_of(self.box, self.view_poses) if self.preset == "paper" else None

    @cached_property
    def usual_edge_length(self) -> float:
        """The metres of edge that a view of the scan shows, in the median."""
        edges, towards_eye = self.components["edge"], unit(invert(self.view_poses)[:, :3, 3] - self.centre)
        seen = cone(towards_eye @ edges.view_axis.T, edges.view_concentration)
        return float(np.median(seen @ (edges.weight * edges.size)))

    @property
    def diameter(self) -> float:
        """The length of the box's diagonal."""
        return float(np.linalg.norm(self.box[1] - self.box[0]))

    def save(self, path: str | Path, replace: bool = False) -> None:
        """Write the model and its views to one file, atomically. An existing file is kept unless `replace` is set."""
        from bayes3d_ros.model.file import write_model  # it imports this module

        write_model(self, Path(path), replace)

    @staticmethod
    def load(path: str | Path) -> "Model":
        """Read a saved model. Its views are read from the file when they are used."""
        from bayes3d_ros.model.file import read_model

        return read_model(Path(path))
