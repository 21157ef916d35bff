"""Features of several views that show the same point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix
from scipy.sparse.csgraph import connected_components

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.model.projection import PIXEL_NOISE

Links = Mapping[tuple[int, int], Array]  # for pairs of views, the rows (2, m) of their features that match

_NOISE_PER_SIZE = 0.06


@dataclass(frozen=True, eq=False)
class Tracks:
    """Sightings (p) of points, which are numbered from zero without gaps."""

    view: Array  # (p,)
    point: Array  # (p,)
    position: Array  # (p, 2) on the plane z = 1
    noise: Array  # (p,) standard deviation of the position

    def __len__(self) -> int:
        return len(self.view)

    @property
    def lengths(self) -> Array:
        """How often each point is sighted."""
        return np.bincount(self.point)

    def of_points(self, wanted: Array) -> "Tracks":
        """The sightings of the points where `wanted` (n,) is true."""
        rows = wanted[self.point]
        return Tracks(self.view[rows], (np.cumsum(wanted) - 1)[self.point[rows]], self.position[rows], self.noise[rows])

    def sum_by_point(self, values: Array) -> Array:
        """Sum values (p, ...) over each point's sightings."""
        shape = (len(self.lengths), len(self))
        summing = csr_matrix((np.ones(len(self)), (self.point, np.arange(len(self)))), shape)
        flat = values.reshape(len(self), np.prod(values.shape[1:], dtype=int))
        return (summing @ flat).reshape(shape[0], *values.shape[1:])

    def rays(self, poses: Array) -> Array:
        """The unit direction (p, 3) of each sighting in the object's frame."""
        rotation = poses[self.view, :3, :3]
        return unit(np.einsum("pi,pij->pj", self.position, rotation[:, :2]) + rotation[:, 2])


def link_tracks(features: Sequence[Features], links: Links) -> Tracks:
    """Chain the matches. A chain that passes through one view twice holds a wrong match, and is dropped."""
    first_id = np.cumsum([0, *map(len, features)])
    ends = np.hstack([np.zeros((2, 0), int), *(rows + first_id[list(pair), None] for pair, rows in links.items())])
    graph = coo_matrix((np.ones(ends.shape[1]), tuple(ends)), (first_id[-1] + 1,) * 2)
    sighted = np.unique(ends)
    point = np.unique(connected_components(graph, directed=False)[1][sighted], return_inverse=True)[1]
    view = np.searchsorted(first_id, sighted, side="right") - 1
    noise = np.concatenate([np.hypot(PIXEL_NOISE * f.pixel, _NOISE_PER_SIZE * f.size) for f in features])
    tracks = Tracks(view, point, np.concatenate([f.position for f in features])[sighted], noise[sighted])
    distinct_views = np.bincount(np.unique(point * len(features) + view) // len(features))
    return tracks.of_points(distinct_views == tracks.lengths)


def triangulate(tracks: Tracks, poses: Array) -> Array:
    """The point (n, 3) nearest to each track's rays."""
    rays = tracks.rays(poses)
    across = np.eye(3) * (1 + 1e-9) - rays[:, :, None] * rays[:, None, :]
    pull = across @ invert(poses)[tracks.view, :3, 3:]
    return np.linalg.solve(tracks.sum_by_point(across), tracks.sum_by_point(pull))[..., 0]


def parallax(tracks: Tracks, poses: Array) -> Array:
    """The spread (n,) of each track's rays about their mean, in radians."""
    mean = tracks.sum_by_point(tracks.rays(poses)) / tracks.lengths[:, None]
    return np.sqrt(np.maximum(1 - (mean**2).sum(1), 0))
