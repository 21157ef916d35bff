"""Colour as log brightness and two chromaticities, which shading leaves nearly alone. Each is scaled to 0..255."""

import cv2
import numpy as np

from bayes3d_ros.geometry.image import to_grey
from bayes3d_ros.geometry.pose import Array

NEUTRAL = 128.0
BINS = (16, 32, 32)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0, -1, 1], [-1, 0.5, 0.5]], np.float32)  # from BGR
_DARK = 20.0  # grey levels below which colour is mostly noise
_CHROMA_SCALE = 70.0
_SAMPLES = 6000
_WELL_EXPOSED, _MOST_GAIN = 200.0, 3.0


def opponent(image: Array) -> Array:
    """Intensity and the two chromaticities (h, w, 3) of a grey or BGR image."""
    if image.ndim == 2:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    intensity, red, yellow = cv2.split(cv2.transform(image.astype(np.float32), _OPPONENTS))
    scale = _CHROMA_SCALE / (intensity + _DARK)
    return cv2.merge([intensity, red * scale + NEUTRAL, yellow * scale + NEUTRAL])


def to_colour(opponents: Array) -> Array:
    """Colours (..., 3) from `opponent` values."""
    colour = opponents.copy()
    colour[..., 0] = np.log1p(np.maximum(opponents[..., 0], 0) / _DARK) * np.float32(255 / np.log1p(255 / _DARK))
    return np.clip(colour, 1, 255, out=colour)


def colour_bin(colour: Array) -> Array:
    """The flat histogram bin of each colour (..., 3)."""
    byte = colour.astype(np.uint8)
    return (
        ((byte[..., 0] >> 4).astype(np.int32) << 10) | ((byte[..., 1] >> 3).astype(np.int32) << 5) | (byte[..., 2] >> 3)
    )


def histogram(bins: Array, weight: Array | None = None, brightness_blur: float = 0.8) -> Array:
    """The smoothed share of each bin, shaped `BINS`."""
    counts = np.bincount(bins, weight, np.prod(BINS)).astype(np.float32).reshape(BINS)
    across = cv2.GaussianBlur(counts.transpose(1, 2, 0).copy(), (5, 5), 0.7)
    level = np.arange(BINS[0], dtype=np.float32)
    along = np.exp(-0.5 * ((level[:, None] - level) / brightness_blur) ** 2)
    smooth = (across @ (along / along.sum(1, keepdims=True))).transpose(2, 0, 1)
    return smooth / max(float(smooth.sum()), 1e-12)


def sample_colours(image: Array) -> Array:
    """The `opponent` values (n, 3) of a few thousand pixels spread over an image."""
    return opponent(_sampled(image)).reshape(-1, 3)


def exposure_gain(image: Array) -> float:
    """The factor that makes a dark image's contrasts as strong as a well exposed one's."""
    below = np.cumsum(np.bincount(to_grey(_sampled(image)).ravel()))
    return float(np.clip(_WELL_EXPOSED / (np.searchsorted(below, 0.98 * below[-1]) + 1), 1, _MOST_GAIN))


def _sampled(image: Array) -> Array:
    stride = max(int(np.sqrt(image.shape[0] * image.shape[1] / _SAMPLES)), 1)
    return np.ascontiguousarray(image[::stride, ::stride])


def has_colour(colours: Array) -> bool:
    """Whether these colours (n, 3) can have come from a colour camera."""
    return bool(np.abs(colours[:, 1:] - NEUTRAL).max(initial=0) > 0.5)
