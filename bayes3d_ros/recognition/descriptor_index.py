"""Approximate search for the components whose descriptors best fit an image's, over all objects at once."""

import numpy as np
from scipy.sparse import csr_matrix

from bayes3d_ros.geometry.pose import Array, unit
from bayes3d_ros.model.marks import unit_descriptor

_DIMENSIONS = 64
_WHITENING = 0.35  # power of each axis's variance; the strongest axes mostly tell edges from blobs
_PROBES = 5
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
        variance, axes = np.linalg.eigh((training - self._mean).T @ (training - self._mean) / len(training))
        self._axes = (axes * (np.abs(variance) + 1e-5) ** -_WHITENING)[:, -_DIMENSIONS:].astype(np.float32)
        self._centres = _cluster(self._reduced(training), cell_count)
        chunks = np.array_split(stored, len(stored) // _CHUNK + 1)
        reduced = np.concatenate([self._reduced(unit_descriptor(chunk)) for chunk in chunks])
        cell = np.concatenate([(chunk @ self._centres.T).argmax(1) for chunk in np.array_split(reduced, len(chunks))])
        self._centres, cell = self._centres[np.unique(cell)], np.unique(cell, return_inverse=True)[1]
        self._rows = np.argsort(cell, kind="stable")
        self._start = np.searchsorted(cell[self._rows], np.arange(len(self._centres)))
        self._sorted = reduced[self._rows]
        self._cells = np.split(self._sorted, self._start[1:])

    def search(self, descriptors: Array) -> tuple[Array, Array]:
        """The nearest stored descriptor in each of the cells nearest to a query: rows and distances (n, probes)."""
        reduced = self._reduced(descriptors)
        nearness = reduced @ self._centres.T
        queries, probes = np.arange(len(reduced)), []
        for _ in range(min(_PROBES, len(self._cells))):
            probes.append(nearness.argmax(1))
            nearness[queries, probes[-1]] = -np.inf
        cell = np.column_stack(probes)
        order = np.argsort(cell.ravel().astype(np.int16), kind="stable")
        asking, best = reduced[order // len(probes)], np.zeros(cell.size, int)
        limits = np.searchsorted(cell.ravel()[order], np.arange(len(self._cells) + 1)).tolist()
        for targets, start, stop in zip(self._cells, limits, limits[1:], strict=False):
            if stop > start:
                best[order[start:stop]] = np.dot(asking[start:stop], targets.T).argmax(1)
        found = self._start[cell] + best.reshape(cell.shape)
        return self._rows[found], np.sqrt(np.abs(2 - 2 * np.einsum("npi,ni->np", self._sorted[found], reduced)))

    def _reduced(self, descriptors: Array) -> Array:
        return unit((descriptors - self._mean) @ self._axes)


def _cluster(points: Array, count: int) -> Array:
    centres = points[:count]
    for _ in range(_CLUSTERING_ROUNDS):
        cell = (points @ centres.T).argmax(1)
        sums = csr_matrix((np.ones(len(points), np.float32), (cell, np.arange(len(points))))) @ points
        centres = unit(sums[np.unique(cell)])
    return centres
