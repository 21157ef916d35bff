"""Textured triangle meshes, and the solids that generated objects are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bayes3d_ros.geometry.pose import Array, make_pose, transform, unit

ATLAS_COLUMNS, ATLAS_ROWS = 3, 2
# Keeps texture filtering from mixing neighbouring cells of the atlas.
_CELL_USE = 0.96


@dataclass(frozen=True, eq=False)
class Mesh:
    """A named object. Seen from outside, each triangle's corners run anticlockwise."""

    name: str
    triangles: Array  # (n, 3, 3) metres
    normals: Array  # (n, 3, 3) at the corners
    uv: Array  # (n, 3, 2) from the texture's top-left corner (0, 0) to its bottom-right (1, 1)
    texture: Array  # (h, w, 3) BGR
    # (s, 4, 4) motions that leave the look unchanged, without the identity
    symmetries: Array = field(default_factory=lambda: np.zeros((0, 4, 4)))
    is_round: bool = False  # any turn about the z axis leaves the look unchanged

    @cached_property
    def points(self) -> Array:
        """The distinct vertices (m, 3)."""
        return np.unique(self.triangles.reshape(-1, 3), axis=0)

    @cached_property
    def box(self) -> Array:
        """The low and high corner (2, 3)."""
        return np.array([self.points.min(0), self.points.max(0)])

    @property
    def diameter(self) -> float:
        """The length of the box's diagonal."""
        return float(np.linalg.norm(self.box[1] - self.box[0]))

    @cached_property
    def texel_size(self) -> float:
        """The mean side of a texture pixel on the surface, in metres."""
        sides = (self.uv[:, 1:] - self.uv[:, :1]) * self.texture.shape[1::-1]
        area = np.linalg.norm(_area_vectors(self.triangles), axis=1).sum()
        return float(np.sqrt(area / max(np.abs(np.linalg.det(sides)).sum(), 1.0)))

    @cached_property
    def texture_levels(self) -> list[Array]:
        """The texture as BGRA, at full size and repeatedly halved."""
        levels = [cv2.cvtColor(self.texture, cv2.COLOR_BGR2BGRA)]
        while min(levels[-1].shape[:2]) >= 64:
            height, width = levels[-1].shape[:2]
            levels.append(cv2.resize(levels[-1], (width // 2, height // 2), interpolation=cv2.INTER_AREA))
        return levels

    def moved(self, new_from_old: Array) -> "Mesh":
        """The same object in another frame."""
        return replace(
            self,
            triangles=transform(new_from_old, self.triangles),
            normals=self.normals @ new_from_old[:3, :3].T,
            symmetries=new_from_old @ self.symmetries @ np.linalg.inv(new_from_old),
        )

    def centred(self) -> "Mesh":
        """The same object with its origin in the middle of its box."""
        return self.moved(make_pose(np.eye(3), -self.box.mean(0)))


def _area_vectors(triangles: Array) -> Array:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def corner_normals(triangles: Array, crease: float = np.radians(25)) -> Array:
    """Normals (n, 3, 3), averaged over the triangles that meet at a corner at less than `crease`."""
    areas = np.repeat(_area_vectors(triangles), 3, axis=0)
    normals, summed = unit(areas), areas.copy()
    vertex = np.unique(triangles.reshape(-1, 3).round(7) + 0.0, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(vertex)
    for gap in range(1, np.bincount(vertex).max()):
        shared = vertex[order[gap:]] == vertex[order[:-gap]]
        first, second = order[gap:][shared], order[:-gap][shared]
        smooth = ((normals[first] * normals[second]).sum(1) > np.cos(crease))[:, None]
        summed[first] += smooth * areas[second]
        summed[second] += smooth * areas[first]
    return unit(summed).reshape(-1, 3, 3)


def wrap(name: str, triangles: Array, texture: Array, crease: float = np.radians(25)) -> Mesh:
    """Project the six cells of a texture onto a solid: the top row from +x, +y, +z, the bottom row from behind."""
    points = triangles.reshape(-1, 3)
    inside = (triangles - (points.min(0) + points.max(0)) / 2) / np.ptp(points, axis=0).max()
    areas = _area_vectors(triangles)
    axis = np.abs(areas).argmax(1)
    behind = np.take_along_axis(areas, axis[:, None], 1)[:, 0] < 0
    right = np.array([[0, 1, 0], [-1, 0, 0], [1, 0, 0]])[axis] * np.where(behind, -1, 1)[:, None]
    down = np.array([[0, 0, -1], [0, 0, -1], [0, -1, 0]])[axis]
    in_cell = 0.5 + _CELL_USE * inside @ np.stack([right, down], 2)
    uv = (in_cell + np.stack([axis, behind], 1)[:, None]) / (ATLAS_COLUMNS, ATLAS_ROWS)
    return Mesh(name, triangles, corner_normals(triangles, crease), uv, texture)


def loft(rings: Sequence[ArrayLike]) -> Array:
    """Triangles through rings (k, 3), lowest first. Each runs anticlockwise, and its mean sees all its corners."""
    here = np.asarray(rings, float)
    ahead = np.roll(here, -1, axis=1)
    low, high = (np.broadcast_to(ring.mean(0), ring.shape) for ring in here[[0, -1]])
    groups = [
        (here[:-1], ahead[:-1], ahead[1:]),
        (here[:-1], ahead[1:], here[1:]),
        (low, ahead[0], here[0]),
        (high, here[-1], ahead[-1]),
    ]
    return np.concatenate([np.stack(corners, -2).reshape(-1, 3, 3) for corners in groups])


def prism(outline: ArrayLike, height: float) -> Array:
    """The triangles of an outline (k, 2), extruded equally above and below z = 0."""
    return loft([np.insert(np.asarray(outline, float), 2, z, axis=1) for z in (-height / 2, height / 2)])


def cuboid(size: ArrayLike) -> Array:
    """The triangles of a box about the origin."""
    x, y, z = np.asarray(size, float)
    return prism(np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * (x / 2, y / 2), z)


def circle(radius: ArrayLike, sides: int = 48) -> Array:
    """An outline (sides, 2) with one radius, or one for each corner."""
    angle = np.arange(sides) * 2 * np.pi / sides
    return (np.array([np.cos(angle), np.sin(angle)]) * radius).T


def turn(angle: float, axis: int = 2) -> Array:
    """The pose that turns about a coordinate axis."""
    return make_pose(cv2.Rodrigues(np.eye(3)[axis] * angle)[0], np.zeros(3))
