"""An edge component's marks: its direction, and the colour of each side that belongs to the object.

Its descriptor is eight bytes: two colours, then how far each is trusted. A model learned from grey images has
chromaticities of zero.
"""

import numpy as np

from bayes3d_ros.features.colour import NEUTRAL
from bayes3d_ros.features.edges import COLOURS, IN_COLOUR, LOG_BRIGHTNESS_DENSITY, LOG_CHROMA_DENSITY
from bayes3d_ros.geometry.pose import Array

ANGLE_SPREAD = 0.2
_BRIGHTNESS_SPREAD = 45.0  # wide, as light and shade change it by a factor of two
_CHROMA_SPREAD, _CHROMA_SPREAD_PER_SATURATION = 5.0, 0.2
# Every element of a contour repeats the same colour, so it must not outweigh the contour's shape.
_MAX_SIDE_RATIO = 3.0
_KEPT_ORDER = 0.7  # how much more often than not the same side stays the brighter
# Log ratios of an element whose colours fit perfectly: within the object, and the extra on its outline.
_INNER_FIT, _OUTLINE_FIT = 0.3, 1.1


def edge_descriptor(colours: Array, trust: Array, in_colour: Array) -> Array:
    """Bytes from colours (n, 2, 3), the trust in each (n, 2), and whether each row has chromaticity (n,)."""
    colours = np.where(in_colour[:, None, None] | np.array([True, False, False]), colours, 0)
    return np.round(np.column_stack([colours.reshape(-1, 6), 255 * trust])).astype(np.uint8)


def side_colours(descriptor: Array) -> Array:
    """The colours (n, 2, 3) in components' or features' descriptors."""
    return descriptor[:, COLOURS].reshape(-1, 2, 3).astype(np.float32)


def side_trust(descriptor: Array) -> Array:
    """The probability (n, 2) that each side of a component shows its stored colour."""
    return descriptor[:, 6:8] / np.float32(255)


def aligned(seen: Array, cosine: Array) -> Array:
    """Features' descriptors, with the sides swapped where the tangent runs against its component's."""
    return np.where(cosine[:, None] < 0, seen[:, [3, 4, 5, 0, 1, 2, 7, 6, 9, 8, 10]], seen)


def side_ratios(seen: Array, stored: Array) -> Array:
    """How much likelier (p, 2) each side's colour is on the object than anywhere in the image."""
    wanted = side_colours(stored)
    brightness, red, yellow = np.moveaxis(side_colours(seen) - wanted, 2, 0)
    log_ratio = -0.5 * (brightness / _BRIGHTNESS_SPREAD) ** 2 - seen[:, LOG_BRIGHTNESS_DENSITY]
    log_ratio -= np.float32(np.log(_BRIGHTNESS_SPREAD * np.sqrt(2 * np.pi)))
    saturation = np.hypot(wanted[..., 1] - NEUTRAL, wanted[..., 2] - NEUTRAL)
    variance = (_CHROMA_SPREAD + _CHROMA_SPREAD_PER_SATURATION * saturation) ** 2
    chroma = -0.5 * (red**2 + yellow**2) / variance - np.log(2 * np.pi * variance) - seen[:, LOG_CHROMA_DENSITY]
    log_ratio += chroma * seen[:, IN_COLOUR, None] * (wanted[..., 1] > 0)
    return np.minimum(np.exp(log_ratio), _MAX_SIDE_RATIO)


def log_colour_ratio(seen: Array, stored: Array) -> Array:
    """The log ratio (p,) of both sides together, for `aligned` features."""
    trust, ratios = side_trust(stored), side_ratios(seen, stored)
    first, second = (1 + trust * (ratios - 1)).T
    best = np.prod(1 + trust * (_MAX_SIDE_RATIO - 1), 1)
    outline = np.abs(trust[:, 0] - trust[:, 1])
    # Within the object, the same side stays the brighter one more often than not.
    order = np.tanh((stored[:, 0] - stored[:, 3].astype(np.float32)) / 12) * np.sign(seen[:, 0] - seen[:, 3])
    return (
        np.log(first * second * (1 + _KEPT_ORDER * trust.min(1) * order) / best) + _INNER_FIT + _OUTLINE_FIT * outline
    )
