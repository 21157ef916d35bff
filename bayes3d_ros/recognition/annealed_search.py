"""The search for a corner mixture: annealed EM from rotations all round, with no corner matched to any component.

A group of corners gives the object's place and size by its middle and radius, so only the rotation is left
to try. Wide components reach the right pose from about 25 degrees away.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import Array, look_at, sphere_directions
from bayes3d_ros.recognition.swarm import Patch, Swarm, SwarmModel

FINAL_BLUR = 0.05
# Each step's blur in radii of the patch, and the share of the poses that take it.
_SCHEDULE = ((0.3, 1), (0.23, 0.6), (0.18, 0.6), (0.14, 0.5), (0.1, 0.5), (0.07, 0.6), (FINAL_BLUR, 0.7))
_DIRECTIONS, _ROLLS = 50, 11
_GROUP_SIZES = (0.7, 1.0, 1.3, 1.8)  # times the corners that the model expects
_FEWEST, _MOST_IN_PATCH = 4, 100
_SAME_GROUP = 0.25  # radii
_GROUP_REACH, _PATCH_REACH = 1.7, 2.2  # radii
_SETTLED = 0.85  # share of the expected corners
_MOST_PATCHES, _MOST_PAIRED = 30, 40
_WORK = 8000  # pairs of a component and a corner, over all patches


class AnnealedSearch:
    """Searches for one model."""

    def __init__(self, model: SwarmModel) -> None:
        self._model = model
        directions = sphere_directions(_DIRECTIONS)
        tilts = np.array([look_at(eye, np.zeros(3))[:3, :3] for eye in directions[model.allows(-directions)]])
        rolls = Rotation.from_rotvec(np.outer(np.arange(_ROLLS), [0, 0, 2 * np.pi / _ROLLS])).as_matrix()
        self._starts = model.spread_over((rolls[:, None] @ tilts).reshape(-1, 3, 3).astype(np.float32))

    def peaks(self, position: Array) -> Iterator[tuple[Patch, Swarm]]:
        """Poses at peaks of the blurred likelihood of corners (m, 2), patch by patch."""
        flat, work = position @ [1, 1j], 0.0
        groups, unexplained = _all_groups(flat, self._model.corner_count), np.ones(len(flat), bool)
        for _ in range(_MOST_PATCHES):
            middle, radius = groups[0, 0], groups[0, 1].real
            rows = np.flatnonzero(np.abs(flat - middle) < _PATCH_REACH * radius)[:_MOST_IN_PATCH]
            patch, swarm = Patch.around(position[rows], np.array([middle.real, middle.imag]), radius), self._starts
            for blur, share in _SCHEDULE:
                swarm = self._model.em_step(swarm, patch, blur, share)
            yield patch, swarm
            # Where a pose has left little to explain, no other group needs trying.
            explained = self._model.explained(swarm[np.arange(1)], patch, FINAL_BLUR)[0]
            if explained.sum() >= max(_SETTLED * self._model.corner_count, _FEWEST + 1):
                unexplained[rows[explained]] = False
            inside = np.abs(flat - groups[:, :1]) < _GROUP_REACH * groups[:, 1:2].real
            is_new = np.abs(groups[:, 0] - middle) + np.abs(groups[:, 1] - radius) > _SAME_GROUP * radius
            groups = groups[is_new & ((inside & unexplained).sum(1) >= _FEWEST)]
            work += len(rows) * self._model.corner_count
            if work > _WORK or not len(groups):
                return


def _all_groups(flat: Array, expected: float) -> Array:
    """Groups of about as many corners as expected, and the group of all. Those that stand most apart come first."""
    sizes = np.unique(np.clip(np.round(expected * np.array(_GROUP_SIZES)), _FEWEST, len(flat)).astype(int))
    groups = np.concatenate([_groups(flat, size) for size in {*sizes.tolist(), len(flat)}])
    return groups[np.argsort(-groups[:, 2].real, kind="stable")]


def _groups(flat: Array, size: int) -> Array:
    """Rows of middle, radius and isolation, for the `size` corners nearest to the middle of each two."""
    if size == len(flat):
        return np.array([[flat.mean(), flat.std(), np.inf]])
    first, second = np.triu_indices(min(len(flat), _MOST_PAIRED), 1)
    between = (flat[first] + flat[second]) / 2
    middle = np.unique(flat[np.sort(np.argsort(np.abs(flat - between[:, None]), 1)[:, :size], 1)].mean(1))
    distance = np.sort(np.abs(flat - middle[:, None]), 1)
    radius = np.sqrt((distance[:, :size] ** 2).mean(1))
    return np.column_stack([middle, radius, distance[:, size] / radius])
