"""Which colours are the object's and which its surroundings', found with no masks.

A pixel whose ray runs deep through the box probably shows the object, and one that misses the box cannot.
EM on two colour histograms sharpens that prior.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from bayes3d_ros.features.colour import colour_bin, histogram, opponent, to_colour
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.learning.rays import Rays, span_in_box

_STRIDE = 4
_ITERATIONS = 6
_AT_CENTRE = 0.8


def object_probability(windows: Sequence[Window], poses: Array, box: Array) -> Array:
    """For each colour bin, the probability that a pixel of that colour near the box shows the object."""
    bins, prior = map(np.concatenate, zip(*(_pixels(w, pose, box) for w, pose in zip(windows, poses, strict=True)), strict=True))
    posterior = prior
    for _ in range(_ITERATIONS):
        own, other = histogram(bins, posterior).ravel() + 1e-9, histogram(bins, 1 - posterior).ravel() + 1e-9
        posterior = prior * own[bins] / (prior * own[bins] + (1 - prior) * other[bins])
    return own / (own + other)


def _pixels(window: Window, pose: Array, box: Array) -> tuple[Array, Array]:
    """The colour bin of some pixels, and the prior probability that each shows the object."""
    colours = to_colour(opponent(cv2.blur(window.image, (3, 3))[::_STRIDE, ::_STRIDE].copy()))
    points = _STRIDE * np.argwhere(np.ones(colours.shape[:2]))[:, ::-1]
    direction = unit(window.camera.normalize(window.to_camera(points)) @ pose[:2, :3] + pose[2, :3])
    enter, leave = span_in_box(Rays(invert(pose)[:3, 3], direction, direction), box)
    chord = np.maximum(leave - enter, 0)
    return colour_bin(colours).ravel(), _AT_CENTRE * (chord / max(chord.max(), 1e-12)) ** 2
