"""A scan's matches between neighbouring views, and how well any set of poses explains them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.learning.free_matching import match_freely
from bayes3d_ros.learning.tracks import Links

_NEIGHBOURS = 3
_MIN_TURN = np.radians(3)
_UNMOVED_PIXELS = 1.0
_MIN_MATCHES = 8  # for a pair of views to say anything


def link_latest(features: Sequence[Features], poses: Array) -> Links:
    """Match the last view with the earlier ones that are nearest to it."""
    last, rotations = len(poses) - 1, poses[:, :3, :3]
    alike = rotations[:last, 2] @ rotations[last, 2]
    apart = np.flatnonzero(alike < np.cos(_MIN_TURN))
    # The whole rotation finds a neighbour even if the poses are inverted or their axes are mixed up.
    turn = np.einsum("vij,ij->v", rotations[:last], rotations[last])
    turned = np.flatnonzero(turn < 1 + 2 * np.cos(_MIN_TURN))
    others = {*apart[np.argsort(-alike[apart])[:_NEIGHBOURS]].tolist(), *turned[np.argsort(-turn[turned])[:1]].tolist()}
    return {(other, last): match_freely(features[other], features[last]) for other in sorted(others)}


@dataclass(frozen=True, eq=False)
class Pairings:
    """All matches (m) that moved in the image. The others are of a background that is fixed to the camera."""

    pairs: Array  # (k, 2) views, the earlier first
    pair: Array  # (m,) row of `pairs`
    rows: Array  # (2, m) of the two views' features
    position: Array  # (2, m, 2)
    tolerance: Array  # (m,) how far from its epipolar plane a right match may lie, in radians
    unmoved: int

    @classmethod
    def of(cls, features: Sequence[Features], links: Links) -> "Pairings":
        columns = [(np.zeros(0, int), np.zeros((0, 2), int), np.zeros((0, 2, 2)), np.zeros(0))]
        for index, ((a, b), rows) in enumerate(links.items()):
            first, second = features[a], features[b]
            position = np.stack([first.position[rows[0]], second.position[rows[1]]], 1)
            pixel = max(first.pixel, second.pixel)
            moved = np.linalg.norm(position[:, 0] - position[:, 1], axis=1) > _UNMOVED_PIXELS * pixel
            tolerance = 2 * pixel + 0.3 * first.size[rows[0]]
            columns.append((np.full(moved.sum(), index), rows.T[moved], position[moved], tolerance[moved]))
        pair, rows, position, tolerance = map(np.concatenate, zip(*columns, strict=True))
        unmoved = sum(matched.shape[1] for matched in links.values()) - len(pair)
        pairs = np.array(list(links), int).reshape(-1, 2)
        return cls(pairs, pair, rows.T, position.transpose(1, 0, 2), tolerance, unmoved)

    @property
    def views(self) -> Array:
        """The two views (2, m) of each match."""
        return self.pairs[self.pair].T

    def rays(self, poses: Array) -> tuple[Array, Array]:
        """The eyes and unit directions (2, m, 3) of both ends of each match."""
        rotation = poses[self.views, :3, :3]
        direction = np.einsum("smi,smij->smj", self.position, rotation[:, :, :2]) + rotation[:, :, 2]
        return invert(poses)[self.views, :3, 3], unit(direction)

    def fit(self, poses: Array, slack: float = 0.0) -> Array:
        """Whether the rays of each match meet ahead of both cameras, to within its tolerance and `slack` radians."""
        eye, ray = self.rays(poses)
        baseline = unit(eye[1] - eye[0])
        normal = np.cross(baseline, ray)
        miss = np.abs(np.einsum("mi,mi->m", normal[0], ray[1])) / (np.linalg.norm(normal, axis=2).mean(0) + 1e-12)
        along = np.einsum("smi,mi->sm", ray, baseline)
        same_side = np.einsum("mi,mi->m", *normal) > 0
        return same_side & (along[0] - along[1] > -slack) & (miss < self.tolerance + slack)

    def count(self, chosen: Array) -> Array:
        """How many of the `chosen` (m,) matches each pair of views has."""
        return np.bincount(self.pair[chosen], minlength=len(self.pairs))

    @property
    def telling(self) -> Array:
        """Which pairs of views have enough matches to test their poses."""
        return np.bincount(self.pair, minlength=len(self.pairs)) >= _MIN_MATCHES

    def agreement(self, poses: Array, slack: float = 0.0) -> float:
        """The share of the telling pairs in which the poses explain a good part of the matches."""
        fit = self.fit(poses, slack)
        return float(np.sum(self.telling & (self.count(fit) > 0.6 * self.count(~fit))) / max(self.telling.sum(), 1))

    def links(self, chosen: Array) -> Links:
        """The `chosen` (m,) matches, by pair of views."""
        return {(a, b): self.rows[:, chosen & (self.pair == k)] for k, (a, b) in enumerate(self.pairs.tolist())}
