"""The surface that the object rests on, found among the points of a scan."""

from dataclasses import dataclass

import numpy as np

from bayes3d_ros.geometry.pose import Array, box_corners, unit
from bayes3d_ros.learning.stage import Stage, in_box
from bayes3d_ros.model.components import Components

_TRIALS = 600
_MOST_POINTS = 1500
_MIN_POINTS = 15
_TOLERANCE = 0.004  # of the cameras' distance
_COST_OF_A_POINT_BELOW = 4
_MIN_CAMERAS_ABOVE = 0.9
_CLEAR_SPREADS = 2.5


@dataclass(frozen=True, eq=False)
class Table:
    """A plane, with its normal towards the cameras."""

    normal: Array
    offset: float
    roughness: float  # how far its own points stray from it

    def height(self, points: Array) -> Array:
        """How far above it points (n, 3) lie."""
        return points @ self.normal - self.offset

    def feet(self, points: Array) -> Array:
        """The places on it that lie below points (n, 3)."""
        return points - self.height(points)[:, None] * self.normal

    def clears(self, points: Array) -> Array:
        """Which points lie too high to be the table's own."""
        return self.height(points) > self.roughness

    def claims(self, components: Components) -> Array:
        """Which components may be the table's own. An underside, learned in another scan, faces the other way."""
        spread = np.sqrt(components.covariance @ self.normal @ self.normal)
        low = self.height(components.mean) < np.maximum(self.roughness, _CLEAR_SPREADS * spread)
        return low & (components.view_axis @ self.normal > -0.1)


def find_table(points: Array, stage: Stage, box: Array | None = None) -> Table | None:
    """The ground plane of the points (n, 3), unless it may be a face of the object itself. `box` is a given one."""
    plane = ground_plane(points, stage)
    if plane is None:
        return None
    apart = _reaches_beyond_object(plane, points, stage) if box is None else _bears_box(plane, points, box)
    return plane if apart else None


def ground_plane(points: Array, stage: Stage) -> Table | None:
    """The plane with many points on it, the cameras above it and little below."""
    if len(points) < _MIN_POINTS:
        return None
    random = np.random.default_rng(0)
    drawn = points[random.permutation(len(points))[:_MOST_POINTS]]
    tolerance = _TOLERANCE * stage.distance
    # The table may show far fewer points than the object, but they are the outer ones.
    chance = np.linalg.norm(drawn - stage.centre, axis=1) ** 2 + 1e-12
    first, second, third = drawn[random.choice(len(drawn), (3, _TRIALS), p=chance / chance.sum())]
    normal = unit(np.cross(second - first, third - first))
    normal *= np.sign(np.einsum("ti,ti->t", stage.eyes.mean(0) - first, normal))[:, None]
    offset = np.einsum("ti,ti->t", first, normal)
    height = drawn @ normal.T - offset
    merit = (np.abs(height) < tolerance).sum(0) - _COST_OF_A_POINT_BELOW * (height < -2 * tolerance).sum(0)
    merit[(stage.eyes @ normal.T > offset).mean(0) < _MIN_CAMERAS_ABOVE] = 0
    best = merit.argmax()
    if merit[best] < _MIN_POINTS:
        return None
    return _fitted(Table(normal[best], offset[best], tolerance), points, tolerance)


def _fitted(table: Table, points: Array, tolerance: float) -> Table:
    for _ in range(3):
        own = points[np.abs(table.height(points)) < 2 * tolerance]
        normal = np.linalg.eigh(np.cov(own.T))[1][:, 0]
        normal *= np.sign(normal @ table.normal)
        spread = 1.5 * np.median(np.abs((own - own.mean(0)) @ normal))
        table = Table(normal, float(own.mean(0) @ normal), max(3 * spread, tolerance / 2))
    return table


def _reaches_beyond_object(table: Table, points: Array, stage: Stage) -> bool:
    """Whether the plane runs out of the picture, or spreads all round something tall, as a turntable does."""
    height = table.height(points)
    own = np.abs(height) < table.roughness
    standing = (height > 2 * table.roughness) & (stage.in_frame(points) > 0.5)
    off_centre = np.linalg.norm(points[own] - stage.centre, axis=1)
    rim_is_cut = own.any() and np.percentile(off_centre, 95) > stage.half_picture
    if min(standing.sum(), own.sum()) < _MIN_POINTS:
        return bool(rim_is_cut)
    flat = table.feet(points)
    radius = np.linalg.norm(flat - np.median(flat[standing], axis=0), axis=1)
    reach = np.percentile(radius[own], 80)
    tall = np.percentile(height[standing], 90) > 0.25 * reach
    return bool(rim_is_cut or (tall and reach > 1.3 * np.percentile(radius[standing], 90)))


def _bears_box(table: Table, points: Array, box: Array) -> bool:
    """Whether the plane spreads beyond a given box, in which something stands well clear of it."""
    height, inside = table.height(points), in_box(points, box)
    own, standing = np.abs(height) < table.roughness, inside & (height > 2 * table.roughness)
    thin = table.roughness < 0.05 * table.height(box_corners(box)).max()
    return bool(thin and np.mean(inside[own]) < 0.6 and standing.sum() > 0.1 * inside.sum())
