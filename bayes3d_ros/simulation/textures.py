"""Seeded textures that never repeat, like printed packaging."""

import string

import cv2
import numpy as np

from bayes3d_ros.geometry.pose import Array

_LETTERS = list(string.ascii_uppercase + string.digits)


def _colour(random: np.random.Generator) -> list[int]:
    return np.clip(random.uniform(15, 240) + random.normal(0, 45, 3), 0, 255).astype(int).tolist()


def clouds(random: np.random.Generator, width: int, height: int, grain: int) -> Array:
    """Smooth grey noise (height, width, 1) of about unit spread, with blobs `grain` pixels across."""
    coarse = random.standard_normal((height // grain + 2, width // grain + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]


def print_texture(random: np.random.Generator, width: int, height: int, density: float = 1.0) -> Array:
    """Overlapping polygons, ellipses, strokes and words of many sizes, as a BGR image."""
    image = np.full((height, width, 3), random.uniform(90, 220, 3), np.uint8)
    sizes = 6.5 / random.uniform(0.01, 1, int(density * width * height / 400)) ** 0.5
    for size in np.sort(sizes)[::-1]:
        centre, colour, kind = random.uniform(0, (width, height)), _colour(random), random.random()
        corners = (centre + random.normal(0, size * 0.8, (4, 2))).astype(np.int32)
        if kind < 0.5:
            cv2.fillPoly(image, [corners], colour, cv2.LINE_AA)
        elif kind < 0.8:
            ellipse = (centre.tolist(), (size * random.uniform(0.7, 2, 2)).tolist(), random.uniform(0, 180))
            cv2.ellipse(image, ellipse, colour, -1, cv2.LINE_AA)
        elif kind < 0.9:
            cv2.polylines(image, [corners], False, colour, 2 + int(size / 8), cv2.LINE_AA)
        else:
            word = "".join(random.choice(_LETTERS, 2))
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(
                image, word, corners[0].tolist(), font, 0.3 + size / 25, colour, 2 + int(size / 16), cv2.LINE_AA
            )
    return np.clip(image + 12 * clouds(random, width, height, 14), 0, 255).astype(np.uint8)


def plain_texture(colour: Array | tuple[int, int, int]) -> Array:
    """One BGR colour."""
    return np.full((4, 4, 3), colour, np.uint8)


def table_texture(seed: int, side: int = 1200) -> Array:
    """A mottled table top, strewn with marks that give a feature detector plenty to find."""
    random = np.random.default_rng([seed, 1])
    marks = cv2.resize(print_texture(random, side // 2, side // 2, 1.5), (side, side), interpolation=cv2.INTER_CUBIC)
    wood = np.array([95, 125, 155], np.float32) + 10 * clouds(random, side, side, 6)
    return np.clip(0.6 * wood + 0.4 * marks, 0, 255).astype(np.uint8)


def wood_texture(seed: int = 0, side: int = 1024) -> Array:
    """A wooden bench top, with a faint grain."""
    random = np.random.default_rng([seed, 11])
    grain = sum(cv2.resize(clouds(random, side // 16, side, size), (side, side)) for size in (3, 12, 40))
    return np.clip(np.array([92, 122, 150]) * (1 + 0.035 * np.atleast_3d(grain)), 0, 255).astype(np.uint8)
