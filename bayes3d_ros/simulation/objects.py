"""Seeded objects about 0.1 m across, with z up and the origin in the middle of their box."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bayes3d_ros.geometry.pose import Array, transform
from bayes3d_ros.simulation.mesh import ATLAS_COLUMNS, ATLAS_ROWS, Mesh, circle, cuboid, loft, prism, turn, wrap
from bayes3d_ros.simulation.textures import plain_texture, print_texture

FACES = ("+x", "+y", "+z", "-x", "-y", "-z")
_CELL = 256
# Outlines in centimetres, anticlockwise about a point that sees every corner.
_POLYHEDRON_OUTLINES = (
    ((6, -4), (2, 5), (-6, -3)),
    ((7, -3), (7, 1), (1, 1), (1, 5), (-6, 5), (-6, -3)),
    ((6, -4), (5, 1), (-1, 5), (-6, 2), (-4, -4)),
    ((7, -3), (3, 3), (-6, 3), (-6, -3)),
    ((6, -5), (3, 0), (6, 3), (-3, 5), (-6, -2)),
    ((4, -5), (7, 0), (3, 4), (-2, 5), (-6, 1), (-4, -4)),
)


def _printed(name: str, triangles: Array, random: np.random.Generator) -> Mesh:
    return wrap(name, triangles, print_texture(random, ATLAS_COLUMNS * _CELL, ATLAS_ROWS * _CELL)).centred()


def _plain(name: str, triangles: Array, random: np.random.Generator) -> Mesh:
    return wrap(name, triangles, plain_texture(random.uniform(150, 240, 3))).centred()


def textured_box(seed: int = 0, name: str = "box", size: ArrayLike | None = None) -> Mesh:
    """A printed carton."""
    random = np.random.default_rng([seed, 2])
    sides = random.uniform((0.11, 0.07, 0.06), (0.14, 0.10, 0.10))
    return _printed(name, cuboid(sides if size is None else size), random)


def textured_can(seed: int = 0, name: str = "can") -> Mesh:
    """A printed cylinder."""
    random = np.random.default_rng([seed, 3])
    return _printed(name, prism(circle(random.uniform(0.038, 0.048)), random.uniform(0.10, 0.13)), random)


def textured_rock(seed: int = 0, name: str = "rock") -> Mesh:
    """A printed, smooth, irregular lump with a flat foot."""
    random = np.random.default_rng([seed, 4])
    rings = [np.insert(circle(np.cos(angle), 28), 2, np.sin(angle), axis=1) for angle in np.linspace(-0.9, 1.4, 13)]
    waves, phases = random.normal(0, 1.8, (3, 6)), random.uniform(0, 2 * np.pi, 6)
    points = np.array(rings)
    points *= 1 + 0.07 * np.sin(points @ waves + phases).sum(-1, keepdims=True)
    points[0, :, 2] = points[..., 2].min()
    return _printed(name, loft(list(points * random.uniform((0.06, 0.045, 0.045), (0.07, 0.055, 0.06)))), random)


def look_alike(original: Mesh, seed: int = 0, name: str = "look_alike", face: str = "+x", share: float = 0.5) -> Mesh:
    """A generated textured object with another label on one face, `share` of its longest side across."""
    row, column = divmod(FACES.index(face), ATLAS_COLUMNS)
    side = round(share * _CELL)
    top, left = (index * _CELL + (_CELL - side) // 2 for index in (row, column))
    texture = original.texture.copy()
    texture[top : top + side, left : left + side] = print_texture(np.random.default_rng([seed, 5]), side, side, 1.5)
    return replace(original, name=name, texture=texture)


def plain_part(seed: int = 0, name: str = "part") -> Mesh:
    """An untextured, asymmetric machine part: a plate with a wall, a boss and a pin."""
    random = np.random.default_rng([seed, 6])
    length, width, thickness = random.uniform((0.10, 0.06, 0.015), (0.13, 0.085, 0.03))
    wall, boss, pin = random.uniform((0.045, 0.03, 0.03), (0.07, 0.05, 0.045))
    solids = [
        cuboid((length, width, thickness)) + np.array([0, 0, thickness / 2]),
        cuboid((0.02, 0.6 * width, wall)) + np.array([0.01 - length / 2, 0.2 * width, thickness + wall / 2]),
        prism(circle(random.uniform(0.014, 0.022), 32), boss) + np.array([0.25 * length, 0, thickness + boss / 2]),
        prism(circle(0.009, 6), pin) + np.array([-0.15 * length, -0.3 * width, thickness + pin / 2]),
    ]
    return _plain(name, np.concatenate(solids), random)


def plain_cylinder(seed: int = 0, name: str = "spool") -> Mesh:
    """An untextured stepped cylinder, the same after any turn about z."""
    random = np.random.default_rng([seed, 7])
    wide, narrow, step, top = random.uniform((0.04, 0.02, 0.025, 0.07), (0.05, 0.03, 0.04, 0.10))
    profile = ((wide, 0), (wide, step), (narrow, step), (narrow, top))
    return replace(_plain(name, loft([np.insert(circle(r), 2, z, axis=1) for r, z in profile]), random), is_round=True)


def symmetric_prism(seed: int = 0, name: str = "prism", folds: int = 2, textured: bool = True) -> Mesh:
    """A prism that looks the same after a turn of 1/`folds` about z. With two folds it is a box."""
    random = np.random.default_rng([seed, 8])
    solid = cuboid((0.13, 0.08, 0.07)) if folds == 2 else prism(circle(0.065, folds), 0.07)
    colours = (
        print_texture(random, ATLAS_COLUMNS * _CELL, ATLAS_ROWS * _CELL) if textured else plain_texture((200,) * 3)
    )
    whole = wrap(name, solid, colours)
    centres = solid.mean(1)
    sector = (np.arctan2(centres[:, 1], centres[:, 0]) + 1e-3) % (2 * np.pi) < 2 * np.pi / folds
    turns = np.array([turn(2 * np.pi * index / folds) for index in range(folds)])
    flips = np.zeros((0, 4, 4)) if textured else turns @ turn(np.pi, axis=0)
    return replace(
        whole,
        triangles=np.concatenate([transform(pose, solid[sector]) for pose in turns]),
        normals=np.concatenate([transform(pose, whole.normals[sector]) for pose in turns]),
        uv=np.tile(whole.uv[sector], (folds, 1, 1)),
        symmetries=np.concatenate([turns[1:], flips]),
    ).centred()


def polyhedron(seed: int = 0, name: str = "polyhedron", painted: bool = True) -> Mesh:
    """An asymmetric solid with a few flat faces; six seeds in a row give six different outlines.

    If `painted`, each face has a grey of its own, so that its edges show under any light.
    """
    random = np.random.default_rng([seed, 9])
    outline = np.array(_POLYHEDRON_OUTLINES[seed % len(_POLYHEDRON_OUTLINES)]) * random.uniform(0.009, 0.011, 2)
    foot = np.insert(outline, 2, 0, axis=1)
    # Edges that meet in one apex keep the sides flat, wherever the sloping top cuts them.
    apex, slope = np.array([*random.uniform(-0.03, 0.03, 2), 0.3]), np.array([*random.uniform(0.12, 0.3, 2), 1])
    reach = (random.uniform(0.05, 0.075) - foot @ slope) / ((apex - foot) @ slope)
    mesh = wrap(name, loft([foot, foot + reach[:, None] * (apex - foot)]), plain_texture((225,) * 3), 0).centred()
    if not painted:
        return mesh
    sides = np.arange(len(foot))
    face = np.concatenate([sides, sides, np.full_like(sides, len(foot)), np.full_like(sides, len(foot) + 1)])
    greys = np.array([*np.resize([195, 120], len(foot) - 1), 155, 90, 255], np.uint8)
    uv = np.broadcast_to(((face + 0.5) / len(greys))[:, None, None], mesh.uv.shape)
    return replace(mesh, uv=uv, texture=np.tile(np.repeat(greys, 4)[None, :, None], (4, 1, 3)))


def textured_object(seed: int, name: str | None = None) -> Mesh:
    """A box, a can or a rock, in turn as the seed counts up."""
    mesh = (textured_box, textured_can, textured_rock)[seed % 3](seed)
    return replace(mesh, name=name or f"{mesh.name}_{seed}")


def demo_objects() -> list[Mesh]:
    """Three textured objects, named box, can and rock."""
    return [textured_box(), textured_can(), textured_rock()]
