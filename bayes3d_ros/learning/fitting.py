"""Fitting the mixture to an object's placements, and keeping only what is the object's."""

from collections.abc import Sequence

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.edge_mixture import learn_edges
from bayes3d_ros.learning.edge_poses import EdgePoses
from bayes3d_ros.learning.keypoint_mixture import MOST_KEYPOINTS, learn_keypoints
from bayes3d_ros.learning.lone_keypoints import lone_keypoints
from bayes3d_ros.learning.placement import Placement, search_box
from bayes3d_ros.learning.rays import Rays, span_in_box
from bayes3d_ros.learning.stage import bounding_box
from bayes3d_ros.model.body import Body
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.edge_marks import side_trust

# A trial model is learned from the largest keypoints only. That is quick, and errs on the safe side.
_TRIAL_KEYPOINTS, _TRIAL_COMPONENTS = 450, 2500
_OWN_COLOUR = 0.6  # trust in a side


class Fitter:
    """Learns each kind of component from all the views, or from some of them for the self-check."""

    def __init__(self, placements: Sequence[Placement], most: int | None) -> None:
        self.placements = list(placements)
        self.views = [view for placement in placements for view in placement.views]
        self.poses = np.concatenate([placement.poses for placement in placements])
        self.objective: list[float] = []
        self.body: Body | None = None  # once edges are fitted
        self._keypoints = [found for placement in placements for found in placement.keypoints]
        self._most = most

    @property
    def box(self) -> Array:
        """The object's box, as well as it is known by now."""
        return bounding_box(np.vstack([placement.corners for placement in self.placements]))

    def fit(self, kind: str) -> Components:
        """The object's components from all views. Boxes that were not given are tightened to them."""
        if kind == "edge":
            return self._own_edges(self._edges_and_poses())
        box = search_box(self.placements)
        components, self.objective = learn_keypoints(self._aimed(box), self.poses, box, self._most)
        self._surroundings = components[self._is_surroundings(components)]
        components = self._without_surroundings(components)
        self.placements = [placement.tightened(components) for placement in self.placements]
        return self._inside(components)

    def fit_without(self, kind: str, left_out: Array) -> Components:
        """The components of a trial model, which has never seen the views `left_out`."""
        rows, box = np.setdiff1d(np.arange(len(self.poses)), left_out), self.box
        if kind == "edge":
            fit = learn_edges([self.views[row] for row in rows], self.poses[rows], box, self._most)
            return self._own_edges(fit.components)
        aimed = self._aimed(box)
        largest = [aimed[row][np.argsort(-aimed[row].size)[:_TRIAL_KEYPOINTS]] for row in rows]
        most = min(self._most or _TRIAL_COMPONENTS, _TRIAL_COMPONENTS)
        return self._inside(self._without_surroundings(learn_keypoints(largest, self.poses[rows], box, most)[0]))

    def completed(self, components: dict[str, Components], left_out: Array | None = None) -> dict[str, Components]:
        """Fitted components, with those keypoints added that only one of the views shows."""
        rows = np.setdiff1d(np.arange(len(self.poses)), [] if left_out is None else left_out)
        confirmed, aimed = components["keypoint"], self._aimed(self.box)
        lone = lone_keypoints(
            [aimed[row] for row in rows],
            self.poses[rows],
            Components.join([confirmed, self._surroundings]),
            list(components.values()),
            (self._most or MOST_KEYPOINTS) - len(confirmed),
        )
        return {**components, "keypoint": Components.join([confirmed, *map(self._inside, lone)])}

    def _edges_and_poses(self) -> Components:
        """Learn the edges, and correct the poses by them for as long as they do not fit."""
        fit, correction = learn_edges(self.views, self.poses, self.box, self._most), EdgePoses(self.poses, self.box)
        while correction.improve(fit):
            fit = learn_edges(self.views, correction.poses, self.box, self._most)
        if correction.poses is not self.poses:
            self.poses = correction.poses
            scans = np.split(self.poses, np.cumsum([len(placement.views) for placement in self.placements])[:-1])
            self.placements = [one.corrected(poses) for one, poses in zip(self.placements, scans, strict=True)]
        self.body = fit.body
        return fit.components

    def _own_edges(self, edges: Components) -> Components:
        """The outline of an object's foot lies on the table too, but has the object's colour on one side."""
        coloured = side_trust(edges.descriptor).max(1) > _OWN_COLOUR
        foreign = np.any([placement.surroundings(edges, spared=coloured) for placement in self.placements], axis=0)
        return self._inside(edges[~foreign])

    def _aimed(self, box: Array) -> list[Features]:
        """Each view's keypoints whose rays pass through a box."""
        return [
            found[np.less(*span_in_box(Rays.of(found, pose), box))]
            for found, pose in zip(self._keypoints, self.poses, strict=True)
        ]

    def _without_surroundings(self, components: Components) -> Components:
        return components[~self._is_surroundings(components)]

    def _is_surroundings(self, components: Components) -> Array:
        return np.any([placement.surroundings(components) for placement in self.placements], axis=0)

    def _inside(self, components: Components) -> Components:
        return components[np.any([placement.holds(components) for placement in self.placements], 0)]
