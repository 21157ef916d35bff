"""An object's image cut into regions, and the ways in which something else may cover them."""

from dataclasses import dataclass

import numpy as np

from bayes3d_ros.geometry.pose import Array

_SECTORS = 8
REGION_COUNT = 2 * _SECTORS  # an inner and an outer ring
_INNER_RADIUS_SQUARED = 1.9  # halves an evenly filled ellipse, in units of its own spread
_UNCOVERED_PRIOR = 0.5


@dataclass(frozen=True, eq=False)
class Regions:
    """Rings and sectors that each hold about as many expected features."""

    centre: Array  # (2,)
    whitening: Array  # (2, 2)

    @classmethod
    def around(cls, position: Array, expected: Array) -> "Regions":
        share = expected / max(expected.sum(), 1e-12)
        centre = share @ position
        spread = (position - centre).T @ ((position - centre) * share[:, None]) + 1e-10 * np.eye(2)
        return cls(centre, np.linalg.cholesky(np.linalg.inv(spread)))

    def of(self, position: Array) -> Array:
        """The region (n,) of each position."""
        x, y = ((position - self.centre) @ self.whitening).T
        sector = np.floor(np.arctan2(y, x) * (_SECTORS / (2 * np.pi))).astype(int) % _SECTORS
        return sector + _SECTORS * (x * x + y * y > _INNER_RADIUS_SQUARED)


def _covers() -> tuple[Array, Array]:
    """Which regions each cover hides (covers, regions), and its log prior."""
    sector, none, every = np.arange(_SECTORS), np.zeros(_SECTORS, bool), np.ones(_SECTORS, bool)
    hidden = [np.r_[none, none], np.r_[every, none]]
    for first in sector:
        turned = (sector - first) % _SECTORS
        for width in range(1, 6):
            hidden += [np.r_[none, turned < width], np.r_[turned < width, turned < width]]
        hidden.append(np.r_[every, turned % 4 == 0])  # a bar across, such as a gripper's finger
    prior = 0.75 ** np.sum(hidden, 1)
    prior[1:] *= (1 - _UNCOVERED_PRIOR) / prior[1:].sum()
    prior[0] = _UNCOVERED_PRIOR
    return np.array(hidden, float), np.log(prior)


COVERS, LOG_COVER_PRIOR = _covers()
