"""Approximate search for the components whose descriptors best fit an image's, over all objects at once."""

import numpy as np
from scipy.sparse import csr_matrix

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.marks import unit_descriptor

_DIMENSIONS = 47
_PROBES = 3
_TRAINING_DRAWS_PER_CELL = 40
_CLUSTERING_ROUNDS = 4
_CHUNK = 8192


class DescriptorIndex:
    """Descriptors reduced to their principal axes and sorted into k-means cells, searched by matrix products."""

    def __init__(self, stored: Array) -> None:
        cell_count = int(np.ceil(0.7 * np.sqrt(len(stored))))
        drawn = np.random.default_rng(0).permutation(len(stored))[: _TRAINING_DRAWS_PER_CELL * cell_count]
        training = unit_descriptor(stored[drawn])
        self._mean = training.mean(0)
        self._axes = np.linalg.eigh((training - self._mean).T @ (training - self._mean))[1][:, -_DIMENSIONS:].copy()
        self._centres = _as_targets(_cluster(self._reduced(training), cell_count))
        chunks = np.array_split(stored, len(stored) // _CHUNK + 1)
        reduced = np.concatenate([self._reduced(unit_descriptor(chunk)) for chunk in chunks])
        cell = np.concatenate([(chunk @ self._centres.T).argmax(1) for chunk in np.array_split(reduced, len(chunks))])
        self._centres, cell = self._centres[np.unique(cell)], np.unique(cell, return_inverse=True)[1]
        self._rows = np.argsort(cell, kind="stable")
        self._start = np.searchsorted(cell[self._rows], np.arange(len(self._centres)))
        self._cells = [_as_targets(reduced[rows]).T.copy() for rows in np.split(self._rows, self._start[1:])]

    def search(self, descriptors: Array) -> tuple[Array, Array]:
        """The nearest stored descriptor in each of the cells nearest to a query. Returns rows of both."""
        reduced = self._reduced(descriptors)
        nearness = reduced @ self._centres.T
        queries, probes = np.arange(len(reduced)), []
        for _ in range(min(_PROBES, len(self._cells))):
            probes.append(nearness.argmax(1))
            nearness[queries, probes[-1]] = -np.inf
        cell = np.concatenate(probes)
        order = np.argsort(cell, kind="stable")
        cell, query = cell[order], np.tile(queries, len(probes))[order]
        asking, best = reduced[query], np.zeros(len(query), int)
        limits = np.searchsorted(cell, np.arange(len(self._cells) + 1)).tolist()
        for targets, start, stop in zip(self._cells, limits, limits[1:], strict=False):
            if stop > start:
                np.dot(asking[start:stop], targets).argmax(1, out=best[start:stop])
        return query, self._rows[self._start[cell] + best]

    def _reduced(self, descriptors: Array) -> Array:
        """With a last column of ones, so that one product with `_as_targets` ranks by distance."""
        return np.column_stack([(descriptors - self._mean) @ self._axes, np.ones(len(descriptors), np.float32)])


def _as_targets(reduced: Array) -> Array:
    return np.column_stack([reduced[:, :-1], -0.5 * np.einsum("ni,ni->n", reduced[:, :-1], reduced[:, :-1])])


def _cluster(points: Array, count: int) -> Array:
    centres = points[:count]
    for _ in range(_CLUSTERING_ROUNDS):
        cell = (points @ _as_targets(centres).T).argmax(1)
        sums = csr_matrix((np.ones(len(points), np.float32), (cell, np.arange(len(points))))) @ points
        centres = sums[sums[:, -1] > 0] / sums[sums[:, -1] > 0, -1:]
    return centres
