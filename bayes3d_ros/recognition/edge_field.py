"""An image as the search by edges needs it: orientation and colour at every pixel of a pyramid."""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes3d_ros.features.colour import colour_bin, has_colour, histogram, opponent, sample_colours, to_colour
from bayes3d_ros.features.edges import exposure_gain, gradients
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array

OCTAVES = 3
_MOST_PIXELS = 640 * 480
_HALF_STRENGTH = 2.5  # grey levels per pixel at which an edge counts half
_SURROUND, _SURROUND_SHARE = (7, 7), 0.2
_OBJECT_SHARE = 0.25  # prior, near an object


@dataclass(frozen=True, eq=False)
class EdgeField:
    """Each octave halves the last. Lens distortion is removed, and pixels are square."""

    orientation: list[Array]  # (h, w, 2) the gradient's doubled angle, as a vector no longer than one
    colour_bins: Array  # of the first octave
    common: Array  # the image's colour histogram
    in_colour: bool
    corner: Array  # (2,) the top left corner, on the plane z = 1
    pixel: float  # of the first octave

    @classmethod
    def of(cls, image: Array, camera: Camera) -> "EdgeField":
        window = Window.of(image, camera, min(1.0, float(np.sqrt(_MOST_PIXELS / (camera.width * camera.height)))))
        low, ideal = _rectified(window)
        sampled = sample_colours(image)
        pyramid = [opponent(cv2.GaussianBlur(ideal, (3, 3), 0.8))]
        for _ in range(OCTAVES - 1):
            pyramid.append(
                cv2.GaussianBlur(
                    cv2.resize(pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (3, 3), 0.7
                )
            )
        return cls(
            [_orientation(*gradients(octave, exposure_gain(sampled))) for octave in pyramid],
            colour_bin(to_colour(pyramid[0])),
            histogram(colour_bin(to_colour(sampled))),
            has_colour(sampled),
            low - window.pixel / 2,
            window.pixel,
        )

    def belonging(self, palette: Array, in_colour: bool) -> list[Array]:
        """For each octave, the probability that a pixel's colour comes from an object's histogram."""
        own, common = palette, self.common
        if not (in_colour and self.in_colour):
            own, common = (np.broadcast_to(h.sum((1, 2), keepdims=True), h.shape) for h in (own, common))
        table = _OBJECT_SHARE * own / (_OBJECT_SHARE * own + (1 - _OBJECT_SHARE) * common + 1e-5)
        pyramid = [table.astype(np.float32).ravel().take(self.colour_bins)]
        for _ in range(OCTAVES - 1):
            pyramid.append(cv2.resize(pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return pyramid


def _rectified(window: Window) -> tuple[Array, Array]:
    """The position of the first pixel, and the window as an ideal camera would have seen it."""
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
