"""Poses proposed by keypoints.

One match gives a whole rough pose: the component supplies the viewing direction, and the keypoint's
orientation and size supply roll and distance. Matches vote for each other's poses, and each winner is
fitted to its voters.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, make_pose, unit
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.projection import pose_jacobian, project_points
from bayes3d_ros.recognition.descriptor_index import DescriptorIndex
from bayes3d_ros.recognition.proposal import Proposal, step_poses

_MOST_MATCHES = 900
_USUAL_DISTANCE = 0.9  # of a chance match
_LEAST_VOTE, _VOTE_PER_MERIT, _MOST_VOTE = 0.3, 4.0, 2.0
_MIN_STRENGTH = 4.5  # votes; chance often gives that many
_MIN_ROTATION_TRACE = 1 + 2 * np.cos(np.radians(50))
_MAX_LOG_DISTANCE_RATIO = 0.4
# How far a rough pose misplaces another feature, per unit of distance from its own; then as the fit tightens.
_SLACKS = (0.3, 0.15, 0.08, 0.04, 0.02, 0.01)
_MOST_SEEDS = 24
_MOST_VOTERS = 48
_MIN_VOTERS = 3


@dataclass(frozen=True, eq=False)
class Matches:
    """Keypoints and the components that their descriptors suggest, best first."""

    feature: Array
    component: Array
    weight: Array  # of the match's vote

    def __getitem__(self, rows: Array | slice) -> "Matches":
        return Matches(self.feature[rows], self.component[rows], self.weight[rows])


class KeypointProposer:
    """Proposes poses for all objects from one search."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = list(models)
        groups = [model.components["keypoint"] for model in models]
        self._owner = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        self._mean, self._axis, self._tangent, self._size, descriptors = (
            np.concatenate([getattr(group, column) for group in groups])
            for column in ("mean", "view_axis", "tangent", "size", "descriptor")
        )
        self._index = DescriptorIndex(descriptors)

    def propose(self, keypoints: Features, matches: Matches) -> list[tuple[Proposal, Array]]:
        """Proposals, strongest first, each with the rows of the keypoints behind it."""
        matches = matches[:_MOST_MATCHES]
        feature, component, weight = matches.feature, matches.component, matches.weight
        points, seen = self._mean[component], keypoints.position[feature]
        poses = self._rough_poses(keypoints, feature, component)
        tolerance = keypoints.pixel + 0.12 * keypoints.size[feature]
        seed, voter = _agreeing(
            poses, self._owner[component], points, seen, tolerance, self._size[component] / keypoints.size[feature]
        )
        # Several matches at one place, from its orientations and its near-identical components, share one vote.
        place = np.unique(np.round(keypoints.pixels[feature] / 2) @ [1, 1e5], return_inverse=True)[1]
        first = np.unique(seed * len(place) + place[voter], return_index=True)[1]
        seeds, voters = _winners(seed[first], voter[first], weight)
        if not len(seeds):
            return []
        vote = np.where(voters >= 0, weight[voters], 0)
        fitted, fit = _fit_poses(poses[seeds], points[voters], seen[voters], seen[seeds], tolerance[voters], vote)
        strength = (fit * vote).sum(1)
        return [
            (
                Proposal(self._models[self._owner[component[seeds[i]]]], fitted[i], strength[i]),
                feature[voters[i][inlier]],
            )
            for i in np.argsort(-strength)[: np.count_nonzero(strength > _MIN_STRENGTH)]
            if np.count_nonzero(inlier := (fit[i] > 0.3) & (voters[i] >= 0)) >= _MIN_VOTERS
        ]

    def match(self, keypoints: Features) -> Matches:
        """Look every keypoint up."""
        component, distance = self._index.search(keypoints.descriptor)
        # Lowe's ratio, but against the other cells: a component's twins from other views are mostly in its own.
        usual = (distance.sum(1, keepdims=True) - distance + _USUAL_DISTANCE) / distance.shape[1]
        merit = (1.4 - distance / usual - 0.5 * distance).ravel()
        best = np.argsort(-merit)[: np.count_nonzero(merit > 0)]
        vote = np.minimum(_LEAST_VOTE + _VOTE_PER_MERIT * merit[best], _MOST_VOTE)
        return Matches(best // distance.shape[1], component.ravel()[best], vote)

    def _rough_poses(self, keypoints: Features, feature: Array, component: Array) -> Array:
        ray = np.column_stack([keypoints.position[feature], np.ones(len(feature))])
        tangent = np.column_stack([keypoints.tangent[feature], np.zeros(len(feature))])
        rotation = _triad(-unit(ray), tangent).transpose(0, 2, 1) @ _triad(
            self._axis[component], self._tangent[component]
        )
        depth = self._size[component] / keypoints.size[feature]
        return make_pose(rotation, ray * depth[:, None] - np.einsum("nij,nj->ni", rotation, self._mean[component]))


def _triad(axis: Array, tangent: Array) -> Array:
    across = unit(np.cross(axis, tangent))
    return np.stack([axis, across, np.cross(axis, across)], 1)


def _agreeing(
    poses: Array, owner: Array, points: Array, seen: Array, tolerance: Array, depth: Array
) -> tuple[Array, Array]:
    """Pairs of matches where the first one's rough pose explains the second."""
    # Objects lie at different angles on a large circle, so that the one product also compares them.
    turn = owner * (2 * np.pi / (owner.max(initial=0) + 1))
    radius = 3 * (owner.max(initial=0) + 1)
    keys = np.column_stack([poses[:, :3, :3].reshape(-1, 9), radius * np.cos(turn), radius * np.sin(turn)])
    keys = keys.astype(np.float32)
    seed, voter = np.divmod(np.flatnonzero(keys @ keys.T.copy() > _MIN_ROTATION_TRACE + radius**2), max(len(keys), 1))
    log_depth = np.log(depth)
    close = np.abs(log_depth[seed] - log_depth[voter]) < _MAX_LOG_DISTANCE_RATIO
    seed, voter = seed[close], voter[close]
    moved = poses[:, :3].reshape(-1, 4).astype(np.float32) @ np.vstack([points.T, np.ones(len(points))]).astype(
        np.float32
    )
    x, y, z = (moved.ravel()[(3 * seed + axis) * len(points) + voter] for axis in range(3))
    u, v = seen[:, 0][voter], seen[:, 1][voter]
    apart = np.hypot(u - seen[:, 0][seed], v - seen[:, 1][seed])
    agree = np.hypot(x - u * z, y - v * z) < z * (1.5 * _SLACKS[0] * apart + 2 * tolerance[voter])
    return seed[agree], voter[agree]


def _winners(seed: Array, voter: Array, weight: Array) -> tuple[Array, Array]:
    """The matches with most votes that voted for no earlier winner, and their voters, padded with -1."""
    votes = np.bincount(seed, weight[voter], len(weight)) * (np.bincount(seed, minlength=len(weight)) >= _MIN_VOTERS)
    start = np.searchsorted(seed, np.arange(len(weight) + 1))
    seeds: list[int] = []
    voters = np.full((_MOST_SEEDS, _MOST_VOTERS), -1)
    while len(seeds) < _MOST_SEEDS and votes.any():
        best = int(votes.argmax())
        own = np.sort(voter[start[best] : start[best + 1]])
        voters[len(seeds), : len(own)] = own[:_MOST_VOTERS]
        votes[own] = votes[best] = 0
        seeds.append(best)
    return np.array(seeds, int), voters[: len(seeds)]


def _fit_poses(
    poses: Array, points: Array, seen: Array, origin: Array, tolerance: Array, weight: Array
) -> tuple[Array, Array]:
    """Robust Gauss-Newton on all poses (s, 4, 4) at once. Also returns how well each voter (s, v) fits, 0 to 1."""
    apart = np.linalg.norm(seen - origin[:, None], axis=2)
    # Rotating about the voters, not about an origin that may be far away, keeps the steps nearly linear.
    pivot = (weight[..., None] * points).sum(1) / weight.sum(1)[:, None]
    points = points - pivot[:, None]
    poses = poses @ make_pose(np.broadcast_to(np.eye(3), (len(poses), 3, 3)), pivot)
    for slack in (*_SLACKS, None):
        residual = seen - project_points(points, poses)[0]
        variance = tolerance**2 + ((slack or 0) * apart) ** 2
        fit = 1 / (1 + (residual**2).sum(2) / (4 * variance)) ** 2
        if slack is None:
            break
        jacobian = pose_jacobian(points, poses).reshape(len(poses), -1, 6)
        poses = step_poses(poses, jacobian, residual.reshape(len(poses), -1), np.repeat(fit * weight / variance, 2, 1))
    return poses @ make_pose(np.broadcast_to(np.eye(3), (len(poses), 3, 3)), -pivot), fit
