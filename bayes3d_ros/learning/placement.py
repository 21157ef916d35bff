"""The object in one place: a scan's views, and what has been found out about its poses and surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, box_corners, invert, transform
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.extent import object_rows, standing_box
from bayes3d_ros.learning.pose_prior import PosePrior
from bayes3d_ros.learning.pose_refinement import Refinement
from bayes3d_ros.learning.stage import Stage, bounding_box, in_box, padded
from bayes3d_ros.learning.table import Table
from bayes3d_ros.model.components import Components

_MARGIN = 0.2  # of a found box's diagonal, for what the first look missed
_SHARP_SHARE = 60  # percent of the components: the sharpest, which alone set the box
_STRAY = 0.4  # percent of those on each side, since a few are wrong matches
_RICH = 20  # sharp components per view, with which they bound an object better than its outlines
_RIM = 0.015  # of the diagonal: how far outside their box the others may lie


@dataclass(frozen=True, eq=False)
class Placement:
    """Fields are in the frame of the scan's poses. Properties and methods are in the object's frame."""

    views: Sequence[View]
    keypoints: Sequence[Features]  # around the box
    refinement: Refinement
    stage: Stage
    table: Table | None
    box: Array
    box_is_given: bool
    holder_top: float | None = None  # the z below which everything is a gripper's
    suspicion: str = ""  # the likely cause, should the model turn out poor
    object_from_scan: Array = field(default_factory=lambda: np.eye(4))
    is_outlined: bool = False  # the box is that of the object's outlines, since its keypoints seemed too few

    @property
    def poses(self) -> Array:
        """The refined `camera_from_object` (v, 4, 4)."""
        return self.refinement.poses @ invert(self.object_from_scan)

    @property
    def corners(self) -> Array:
        """The box's corners (8, 3)."""
        return transform(self.object_from_scan, box_corners(self.box))

    @property
    def search_corners(self) -> Array:
        """The corners (8, 3) of the region in which components are sought."""
        return transform(self.object_from_scan, box_corners(self._search_box))

    def stored_views(self, number: int) -> list[View]:
        """The views with their given poses, as the scan of this number."""
        scan_from_object = invert(self.object_from_scan)
        return [replace(view, camera_from_object=view.pose @ scan_from_object, scan=number) for view in self.views]

    def corrected(self, poses: Array) -> "Placement":
        """With the `camera_from_object` that edges give. They tell the hand-eye offset too poorly to report it."""
        errors = self.refinement.errors + PosePrior(self.poses).deviations(poses)
        return replace(self, refinement=replace(self.refinement, poses=poses @ self.object_from_scan, errors=errors))

    def surroundings(self, components: Components, spared: Array | bool = False) -> Array:
        """Which components are this scan's table or gripper. The `spared` ones are known not to be the table."""
        local = components.moved(invert(self.object_from_scan))
        claimed = (
            np.zeros(len(local), bool) if self.table is None else self.table.claims(local) & np.logical_not(spared)
        )
        return claimed if self.holder_top is None else claimed | (local.mean[:, 2] < self.holder_top)

    def holds(self, components: Components) -> Array:
        """Which components lie in the box."""
        box = self.box if self.box_is_given else padded(self.box, _RIM)
        return in_box(transform(invert(self.object_from_scan), components.mean), box)

    def tightened(self, components: Components) -> "Placement":
        """With the box that learned components give, which is better than the first look's."""
        if self.box_is_given or not len(components):
            return self
        points = transform(invert(self.object_from_scan), components.mean)
        spread = np.einsum("nii->n", components.covariance)
        points = points[(spread <= np.percentile(spread, _SHARP_SHARE)) & in_box(points, self._search_box)]
        points = points[object_rows(points, self.stage, self.table)]
        if len(points) <= self.is_outlined * _RICH * len(self.views):
            return self
        points = points[in_box(points, np.percentile(points, [_STRAY, 100 - _STRAY], axis=0))]
        return replace(self, box=standing_box(points, self.stage, self.table))

    @property
    def _search_box(self) -> Array:
        return self.box if self.box_is_given else padded(self.box, _MARGIN)


def search_box(placements: Sequence[Placement]) -> Array:
    """The box in the object's frame that holds every placement's search region."""
    return bounding_box(np.vstack([placement.search_corners for placement in placements]))
