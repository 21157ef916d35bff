"""An image as the search by edges needs it: orientation and colour at every pixel of a pyramid."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from bayes3d_ros.features.colour import colour_bin, has_colour, histogram, opponent, sample_colours, to_colour
from bayes3d_ros.features.edges import gradients
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array

OCTAVES = 3
_MOST_PIXELS = 640 * 480
_HALF_STRENGTH = 2.5  # grey levels per pixel at which an edge counts half
_SURROUND, _SURROUND_SHARE = (7, 7), 0.2
_OBJECT_SHARE = 0.25  # prior, near an object


class EdgeField:
    """Each octave halves the last, and is worked out on first use. Pixels are square and undistorted."""

    def __init__(self, image: Array, camera: Camera) -> None:
        window = Window.of(image, camera, min(1.0, float(np.sqrt(_MOST_PIXELS / (camera.width * camera.height)))))
        first_pixel, ideal = _rectified(window)
        self.corner = first_pixel - window.pixel / 2  # the top left, on the plane z = 1
        self.pixel = window.pixel  # of the first octave
        self.longest_side = max(ideal.shape[:2])
        self._images = [ideal]
        for _ in range(OCTAVES - 1):
            self._images.append(cv2.resize(self._images[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        sampled = sample_colours(image)
        self._gain, self._in_colour = window.gain, has_colour(sampled)
        self._common = histogram(colour_bin(to_colour(sampled)))
        self._octaves: dict[int, tuple[Array, Array]] = {}

    def channels(self, palette: Array, in_colour: bool) -> Callable[[int], Array]:
        """For an object's colour histogram, the function from an octave to its three channels (h, w, 3).

        Two are the gradient's doubled angle, as a vector. The third is the probability that the colour is the object's.
        """
        own, common = palette, self._common
        if not (in_colour and self._in_colour):
            own, common = (np.broadcast_to(h.sum((1, 2), keepdims=True), h.shape) for h in (own, common))
        table = (_OBJECT_SHARE * own / (_OBJECT_SHARE * own + (1 - _OBJECT_SHARE) * common + 1e-5)).ravel()

        @cache
        def of_octave(octave: int) -> Array:
            if octave not in self._octaves:
                opponents = opponent(cv2.GaussianBlur(self._images[octave], (3, 3), 0.7))
                self._octaves[octave] = (
                    _orientation(*gradients(opponents, self._gain)),
                    colour_bin(to_colour(opponents)),
                )
            orientation, bins = self._octaves[octave]
            return cv2.merge([orientation, table.astype(np.float32).take(bins)])

        return of_octave


def _rectified(window: Window) -> tuple[Array, Array]:
    """The position of the first pixel, and the window as an ideal camera would have seen it."""
    (across, skew, _), (_, down, _) = window.camera.matrix[:2]
    if not len(window.camera.distortion) and abs(across - down) + abs(skew) < 0.003 * down:
        return window.bounds[0], window.image
    # Past 50 degrees off the axis an ideal camera stretches things too much to be searched.
    low, high = np.clip(window.bounds, -1.2, 1.2)
    width, height = (np.round((high - low) / window.pixel).astype(int) // 4 * 4 + 4).tolist()
    grid = low + window.pixel * (np.argwhere(np.ones((height // 4 + 2, width // 4 + 2)))[:, ::-1] * 4 - 2.5)
    pixels = (window.camera.project(np.column_stack([grid, np.ones(len(grid))])) + 0.5) * window.scale - 0.5
    coarse = pixels.astype(np.float32).reshape(height // 4 + 2, width // 4 + 2, 2)
    source = cv2.resize(coarse, None, fx=4, fy=4)[4:-4, 4:-4]
    return low, cv2.remap(window.image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _orientation(dx: Array, dy: Array) -> Array:
    total = np.ones((1, 3), np.float32)
    xx, yy, xy = (cv2.transform(a * b, total) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
    # Against the edges nearby, so that in clutter only an edge's crest is strong.
    power = xx + yy
    scale = 1 / ((1 - _SURROUND_SHARE) * power + _SURROUND_SHARE * cv2.blur(power, _SURROUND) + _HALF_STRENGTH**2)
    return cv2.merge([(xx - yy) * scale, 2 * xy * scale])
