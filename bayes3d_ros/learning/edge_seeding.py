"""The start of EM for edges: each element of a view, at the depth where the neighbouring views show it too."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree

from bayes3d_ros.features.colour import colour_bin
from bayes3d_ros.features.edges import IN_COLOUR
from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.learning.carving import Carving
from bayes3d_ros.learning.rays import Rays, neighbours, span_in_box
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.edge_marks import edge_descriptor, side_colours

START_CONCENTRATION = 16.0
_NEIGHBOURS = 12
_DEPTHS = 40
_ORIENTATIONS = 12
_LENGTH = 5.0  # working pixels of contour to a component
_ACROSS = 0.7  # working pixels
_DEEP = 5.0  # working pixels along the ray: an outline slides over its surface as the view turns
_TOLERANCE = 1.6  # working pixels
_MIN_AGREEMENT = 0.27
_MIN_OBJECT_PROBABILITY = 0.45
_MAX_TRUST = 0.9
_KEY_VIEW_ANGLE = np.radians(9)


def seed_edges(features: Sequence[Features], poses: Array, carving: Carving) -> tuple[Components, Array, Array]:
    """Components, with the view that each came from and how well the neighbours agree with it."""
    box, palette = carving.box, carving.palette
    belonging = [palette[colour_bin(side_colours(found.descriptor))] for found in features]
    own = [found[side.max(1) > _MIN_OBJECT_PROBABILITY] for found, side in zip(features, belonging, strict=True)]
    maps = [_EdgeMap(found, pose) for found, pose in zip(own, poses, strict=True)]
    nearest = neighbours(poses, box.mean(0), _NEIGHBOURS)
    groups, views, agreements = [], [], []
    for view in _key_views(poses, box.mean(0)):
        found = _thinned(own[view])
        enter, leave = span_in_box(Rays.of(found, poses[view]), box)
        found, enter, leave = found[leave > enter], enter[leave > enter], leave[leave > enter]
        rays = Rays.of(found, poses[view])
        distances = enter[:, None] + np.outer(leave - enter, (np.arange(_DEPTHS) + 0.5) / _DEPTHS)
        agreement = np.zeros(distances.shape)
        for other in nearest[view]:
            agreement += maps[other].agreement(rays, distances) / len(nearest[view])
        near = carving.near_object(rays.eye + distances[..., None] * rays.direction[:, None])
        agreement *= np.clip(2 * near - 0.2, 0.3, 1)
        best = _with_contour(found, agreement, distances).argmax(1)
        distance, agreed = distances[np.arange(len(best)), best], agreement[np.arange(len(best)), best]
        seeds = _components(found, rays, distance, poses[view], palette)
        groups.append(seeds[agreed > _MIN_AGREEMENT])
        agreements.append(agreed[agreed > _MIN_AGREEMENT])
        views.append(np.full(len(groups[-1]), view))
    return Components.join(groups), np.concatenate(views), np.concatenate(agreements)


class _EdgeMap:
    """How near each pixel of a view is to an edge of each orientation."""

    def __init__(self, features: Features, pose: Array) -> None:
        self._pose, self._low, self._pixel = pose, features.bounds[0], features.pixel
        self._size = np.ceil((features.bounds[1] - self._low) / self._pixel).astype(int) + 2
        x, y = np.clip(np.round((features.position - self._low) / self._pixel).astype(int), 0, self._size - 1).T
        turn = np.arctan2(features.tangent[:, 1], features.tangent[:, 0])
        splats = np.zeros((self._size[1], self._size[0], _ORIENTATIONS), np.float32)
        splats[y, x] = np.exp(
            -((np.sin(turn[:, None] - np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS) / 0.33) ** 2) / 2
        )
        near = np.minimum(cv2.GaussianBlur(splats, (0, 0), _TOLERANCE) * (7 * _TOLERANCE), 1)
        near[0] = near[-1] = near[:, 0] = near[:, -1] = 0
        self._near = (255 * near).astype(np.uint8)

    def agreement(self, rays: Rays, distances: Array) -> Array:
        """From 0 to 1, for another view's rays at each distance (m, depths)."""
        rotation = self._pose[:3, :3]
        eye, direction, tangent = (
            rotation @ rays.eye + self._pose[:3, 3],
            rays.direction @ rotation.T,
            rays.tangent @ rotation.T,
        )
        depth = np.maximum(eye[2] + direction[:, 2:] * distances, 1e-9) * self._pixel
        x, y = (
            np.clip(
                (eye[i] + direction[:, i, None] * distances) / depth + (0.5 - self._low[i] / self._pixel),
                0,
                self._size[i] - 1,
            ).astype(int)
            for i in (0, 1)
        )
        orientation = (
            np.round(np.arctan2(tangent[:, 1], tangent[:, 0]) * _ORIENTATIONS / np.pi).astype(int) % _ORIENTATIONS
        )
        return self._near[y, x, orientation[:, None]] / 255


def _key_views(poses: Array, centre: Array) -> list[int]:
    """Views that see an outline of their own."""
    direction = unit(invert(poses)[:, :3, 3] - centre)
    keys = [0]
    for view in range(1, len(poses)):
        if (direction[keys] @ direction[view]).max() < np.cos(_KEY_VIEW_ANGLE):
            keys.append(view)
    return keys


def _thinned(features: Features) -> Features:
    square = np.floor(features.position / (_LENGTH * features.pixel)) @ [1, 1e5]
    steep = np.abs(features.tangent[:, 0]) > np.abs(features.tangent[:, 1])
    return features[np.unique(square + 0.5 * steep, return_index=True)[1]]


def _with_contour(features: Features, agreement: Array, distances: Array) -> Array:
    """Add the agreement of nearby elements at the same distances: a contour's depth changes slowly."""
    if not len(features):
        return agreement
    levels = np.linspace(distances.min(), distances.max() + 1e-9, _DEPTHS)
    step = distances[:, 1:2] - distances[:, :1]
    index = np.round((levels - distances[:, :1]) / step).astype(int)
    shared = np.take_along_axis(agreement, np.clip(index, 0, _DEPTHS - 1), 1) * ((index >= 0) & (index < _DEPTHS))
    a, b = cKDTree(features.position).query_pairs(2.2 * _LENGTH * features.pixel, output_type="ndarray").T
    linked = csr_matrix((np.ones(2 * len(a)), (np.r_[a, b], np.r_[b, a])), (len(features),) * 2)
    pooled = cv2.GaussianBlur(linked @ shared / np.maximum(np.diff(linked.indptr), 1)[:, None], (7, 1), 1.2)
    level = np.round((distances - levels[0]) / (levels[1] - levels[0])).astype(int)
    # With nothing else to go by, the middle of the box is the safest guess.
    return agreement + 1.5 * np.take_along_axis(pooled, level, 1) - 0.05 * np.linspace(-1, 1, _DEPTHS) ** 2


def _components(features: Features, rays: Rays, distance: Array, pose: Array, palette: Array) -> Components:
    metres = features.pixel * distance * (rays.direction @ pose[2, :3])  # of a working pixel
    along = rays.tangent[:, :, None] * rays.tangent[:, None, :]
    deep = rays.direction[:, :, None] * rays.direction[:, None, :]
    colours = side_colours(features.descriptor)
    trust = _MAX_TRUST * np.clip(2.5 * palette[colour_bin(colours)] - 1, 0, 1)
    return Components(
        mean=rays.eye + distance[:, None] * rays.direction,
        covariance=metres[:, None, None] ** 2 * (_ACROSS**2 * np.eye(3) + (_LENGTH / 2) ** 2 * along + _DEEP**2 * deep),
        weight=np.full(len(distance), 0.3),
        view_axis=-rays.direction,
        view_concentration=np.full(len(distance), START_CONCENTRATION),
        tangent=rays.tangent,
        size=_LENGTH * metres,
        descriptor=edge_descriptor(colours, trust, features.descriptor[:, IN_COLOUR] > 0),
        commonness=np.zeros(len(distance)),
    )
