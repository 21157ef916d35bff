"""The start of EM: a component wherever the rays of several views' keypoints meet."""

from collections.abc import Sequence

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.matching import MIN_SIMILARITY, Matches, match_keypoints
from bayes3d_ros.learning.rays import Rays, neighbours, span_in_box
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.marks import stored_descriptor

_NEIGHBOURS = 7
_AGREEMENT_PIXELS = 2.0
_MIN_SUPPORT = 0.07  # similarity above the least, summed over the agreeing views
_SPREAD_PER_SIZE = 0.1
_START_CONCENTRATION = 8.0


def seed_keypoints(features: Sequence[Features], poses: Array, box: Array, most: int) -> Components:
    """Up to `most` components, shared fairly among the views, each from a keypoint that others confirm."""
    rays = [Rays.of(found, pose) for found, pose in zip(features, poses, strict=True)]
    first_id = np.cumsum([0, *map(len, features)])
    matches: dict[tuple[int, int], Matches] = {}
    stars = []
    for view, others in enumerate(neighbours(poses, box.mean(0), _NEIGHBOURS)):
        shape = (len(features[view]), _NEIGHBOURS)
        partner, distance, support = np.full(shape, -1), np.zeros(shape), np.zeros(shape)
        parallax = np.zeros(_NEIGHBOURS)
        for slot, other in enumerate(others):
            if (view, other) not in matches:
                matches[view, other] = match_keypoints(features[view], features[other], rays[view], rays[other])
                matches[other, view] = matches[view, other].reversed()
            found = matches[view, other]
            partner[found.rows[0], slot] = first_id[other] + found.rows[1]
            distance[found.rows[0], slot] = found.distance[0]
            support[found.rows[0], slot] = found.similarity - MIN_SIMILARITY
            parallax[slot] = np.linalg.norm(rays[other].eye - rays[view].eye)
        enter, leave = span_in_box(rays[view], box)
        support *= (distance > enter[:, None]) & (distance < leave[:, None])
        stars.append(_agreeing(features[view], partner, distance, support, parallax))
    partner, distance, support = (np.concatenate(column) for column in zip(*stars, strict=True))
    chosen = _cover(partner, support)
    view_of = np.repeat(np.arange(len(features)), np.diff(first_id))
    chosen = chosen[fair_share(view_of[chosen], most)]
    groups = []
    for view, (keypoints, pose) in enumerate(zip(features, poses, strict=True)):
        own = chosen[view_of[chosen] == view]
        picked = keypoints[own - first_id[view]]
        groups.append(keypoint_components(picked, Rays.of(picked, pose), distance[own], pose))
    return Components.join(groups)


def keypoint_components(
    features: Features,
    rays: Rays,
    distance: Array,
    pose: Array,
    depth_variance: Array | float = 0.0,
    weight: float = 0.5,
    concentration: float = _START_CONCENTRATION,
) -> Components:
    """A component for each of one view's keypoints, at a distance along its ray."""
    size = features.size * distance * (rays.direction @ pose[2, :3])
    deep = np.reshape(depth_variance, (-1, 1, 1)) * rays.direction[:, :, None] * rays.direction[:, None, :]
    return Components(
        mean=rays.eye + distance[:, None] * rays.direction,
        covariance=np.multiply.outer((_SPREAD_PER_SIZE * size) ** 2, np.eye(3)) + deep,
        weight=np.full(len(size), weight),
        view_axis=-rays.direction,
        view_concentration=np.full(len(size), concentration),
        tangent=rays.tangent,
        size=size,
        descriptor=stored_descriptor(features.descriptor),
        commonness=np.zeros(len(size)),
    )


def fair_share(view: Array, most: int) -> Array:
    """Rows of a list ordered best first: every view's best, then every view's second, and so on."""
    by_view = np.argsort(view, kind="stable")
    rank = np.empty(len(view), int)
    rank[by_view] = np.arange(len(view)) - np.searchsorted(view[by_view], view[by_view])
    return np.argsort(rank, kind="stable")[:most]


def _agreeing(
    features: Features, partner: Array, distance: Array, support: Array, baseline: Array
) -> tuple[Array, Array, Array]:
    """For each keypoint, the partners (m, neighbours) that agree best on a distance, that distance and its support."""
    nearness = 1 / np.maximum(distance, 1e-9)
    disparity = np.abs(nearness[:, :, None] - nearness[:, None, :]) * np.minimum.outer(baseline, baseline)
    tolerance = _AGREEMENT_PIXELS * features.pixel + 2 * _SPREAD_PER_SIZE * features.size
    votes = (disparity < tolerance[:, None, None]) * support[:, None, :] * (support[:, :, None] > 0)
    votes = votes[np.arange(len(votes)), votes.sum(2).argmax(1)]
    precision = votes * baseline**2
    agreed = (precision * distance).sum(1) / np.maximum(precision.sum(1), 1e-30)
    return np.where(votes > 0, partner, -1), agreed, votes.sum(1)


def _cover(partner: Array, support: Array) -> Array:
    """The best supported keypoints, best first, passing over those that an earlier one has as a partner."""
    order = np.argsort(-support)[: np.count_nonzero(support > _MIN_SUPPORT)]
    claimed: set[int] = set()
    chosen = []
    for keypoint, partners in zip(order.tolist(), partner[order].tolist(), strict=True):
        if keypoint not in claimed:
            chosen.append(keypoint)
            claimed.update(partners)
    return np.array(chosen, int)
