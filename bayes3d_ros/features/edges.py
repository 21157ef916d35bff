"""Edge elements: short pieces of contour, each with the colour on both of its sides."""

import cv2
import numpy as np

from bayes3d_ros.features.colour import BINS, colour_bin, has_colour, histogram, opponent, sample_colours, to_colour
from bayes3d_ros.features.features import Features, located
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array

EDGE_DETAIL = 150  # working pixels along the box's diagonal
SPACING = 2.2  # working pixels between elements, on average
_GRID = 3  # at most one element to a square of this side
_BLUR = 0.9
_WEAK, _STRONG = 2.0, 4.0  # Canny's thresholds, in grey levels per pixel
_CHROMA_GAIN = 1.4
_HALF_SALIENT = 5.0  # faint edges are mostly noise and shading
_MIN_CREST = 0.14  # a sharp step gives about 0.5
_SIDE = 2.5  # working pixels from the edge to where a side's colour is read

# Columns of an element's descriptor. The first side lies along (tangent y, -tangent x).
COLOURS = slice(0, 6)
LOG_BRIGHTNESS_DENSITY = slice(6, 8)  # how common each side's is in the whole image
LOG_CHROMA_DENSITY = slice(8, 10)
IN_COLOUR = 10


def gradients(opponents: Array, gain: float) -> tuple[Array, Array]:
    """The x and y gradients (h, w, 3) of blurred `opponent` values, with intensity multiplied by `gain`."""
    scaled = cv2.transform(opponents, np.diag([gain, _CHROMA_GAIN, _CHROMA_GAIN]))
    return cv2.Sobel(scaled, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(scaled, cv2.CV_32F, 0, 1, scale=1 / 8)


def find_edges(window: Window) -> Features:
    """The edge elements of a window."""
    sampled = sample_colours(window.whole)
    opponents = opponent(cv2.GaussianBlur(window.image.astype(np.float32), (0, 0), _BLUR))
    points, normal, strength = _ridge_points(*gradients(opponents, window.gain))
    sides = to_colour(_read(opponents, points[:, None] + _SIDE * normal[:, None] * [[1], [-1]]))
    common, bins = histogram(colour_bin(to_colour(sampled))), colour_bin(sides)
    # A floor, since a colour that this image happens to lack is not impossible.
    brightness = 0.9 * common.sum((1, 2)) + 0.1 / BINS[0]
    chroma = 0.9 * common.sum(0).ravel() + 0.1 / 100
    descriptor = np.column_stack(
        [
            sides.reshape(-1, 6),
            np.log(brightness * BINS[0] / 256)[bins >> 10],
            np.log(chroma * BINS[1] * BINS[2] / 256**2)[bins & 1023],
            np.full(len(points), has_colour(sampled)),
        ]
    ).astype(np.float32)
    return located(
        "edge",
        window,
        points,
        normal[:, ::-1] * [-1, 1],
        np.full(len(points), SPACING),
        descriptor,
        strength**2 / (strength**2 + _HALF_SALIENT**2),
    )


def _ridge_points(dx: Array, dy: Array) -> tuple[Array, Array, Array]:
    """Evenly spaced points of steepest change, to a fraction of a pixel, with each one's unit normal and gradient."""
    ridges = cv2.Canny(
        (16 * dx).astype(np.int16), (16 * dy).astype(np.int16), 16 * _WEAK, 16 * _STRONG, L2gradient=True
    )
    ridges[:2] = ridges[-2:] = ridges[:, :2] = ridges[:, -2:] = 0
    y, x = np.divmod(np.flatnonzero(ridges), ridges.shape[1])
    power = dx[y, x] ** 2 + dy[y, x] ** 2
    order = np.argsort(-power.sum(1))
    kept = order[np.unique((y // _GRID * ridges.shape[1] + x // _GRID)[order], return_index=True)[1]]
    x, y, channel = x[kept], y[kept], power[kept].argmax(1)
    normal = np.column_stack([dx[y, x, channel], dy[y, x, channel]]) / np.sqrt(power[kept, channel])[:, None]
    points = np.column_stack([x, y])
    across = points[:, None] + normal[:, None] * [[-1], [0], [1]]
    before, at, after = np.hypot(_read(dx, across), _read(dy, across))[np.arange(len(x)), :, channel].T
    offset = np.clip(0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-6), -0.8, 0.8)
    # Smooth shading has a steepest line too, but no crest there.
    crest = 2 * at - before - after > _MIN_CREST * at
    return (points + offset[:, None] * normal)[crest], normal[crest].astype(float), at[crest] + 1e-3


def _read(image: Array, points: Array) -> Array:
    """Interpolate an image (h, w, 3) at points (n, k, 2)."""
    rows = 30_000  # remap takes at most 32,767
    parts = [
        cv2.remap(
            image,
            points[start : start + rows].astype(np.float32),
            None,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for start in range(0, len(points), rows)
    ]
    return np.concatenate([np.zeros((0, points.shape[1], 3), np.float32), *parts])
