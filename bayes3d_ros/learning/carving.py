"""Which colours are the object's, and which part of its box it fills, found with no masks.

A pixel whose ray runs deep through the box probably shows the object, and one that misses the box cannot.
EM on two colour histograms sharpens that prior. A place is filled if it has the object's colours in nearly
every view, which gives a better prior for a second round.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import binary_erosion, maximum_filter

from bayes3d_ros.features.colour import colour_bin, histogram, opponent, to_colour
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array, invert, unit
from bayes3d_ros.learning.rays import Rays, span_in_box
from bayes3d_ros.model.body import Body
from bayes3d_ros.model.projection import project_points

_STRIDE = 3  # working pixels
_VOXELS_PER_DIAGONAL = 50
_ITERATIONS = 4
_AT_CENTRE = 0.8
_INSIDE, _OUTSIDE = 0.85, 0.04  # the prior, within the box, once the solid is known
_WORST_VIEWS = 0.5  # the share that decides on a place: enough that one covered view does not
_FILLED = 0.55
_SAMPLES = 1500


@dataclass(frozen=True, eq=False)
class Carving:
    """What the colours of a scan say about the object."""

    palette: Array  # for each colour bin, the probability that a pixel near the box shows the object
    nearness: Array  # (x, y, z) from 0 to 1: how surely a voxel, or its neighbour, is filled
    box: Array
    body: Body

    def near_object(self, points: Array) -> Array:
        """`nearness` at points (..., 3)."""
        shape = np.array(self.nearness.shape)
        index = np.clip(((points - self.box[0]) * (shape / np.ptp(self.box, axis=0))).astype(int), 0, shape - 1)
        return self.nearness[index[..., 0], index[..., 1], index[..., 2]]


def carve(windows: Sequence[Window], poses: Array, box: Array) -> Carving:
    """Separate the object in a box from its surroundings."""
    extent = np.ptp(box, axis=0)
    shape = np.ceil(_VOXELS_PER_DIAGONAL * extent / np.linalg.norm(extent)).astype(int)
    voxels = box[0] + (np.argwhere(np.ones(shape)) + 0.5) * extent / shape
    views = [_Pixels(window, pose, box, voxels) for window, pose in zip(windows, poses, strict=True)]
    colours = np.concatenate([view.colours for view in views])
    bins = colour_bin(colours)
    palette, _ = _palette(bins, np.concatenate([_AT_CENTRE * view.chord**2 for view in views]))
    filled = _occupancy(views, palette) > _FILLED
    palette, posterior = _palette(bins, np.concatenate([view.prior(filled) for view in views]))
    occupancy = _occupancy(views, palette).reshape(shape)
    solid = occupancy > _FILLED
    surface = voxels[(solid & ~binary_erosion(solid)).ravel()]
    rng = np.random.default_rng(0)
    sampled = colours[rng.choice(len(colours), _SAMPLES, p=(posterior + 1e-12) / (posterior + 1e-12).sum())]
    return Carving(palette, maximum_filter(occupancy, 3), box, Body(rng.permutation(surface)[: 2 * _SAMPLES], sampled))


class _Pixels:
    """A grid of one view's pixels."""

    def __init__(self, window: Window, pose: Array, box: Array, voxels: Array) -> None:
        colours = to_colour(opponent(cv2.blur(window.image, (2, 2))[::_STRIDE, ::_STRIDE].copy()))
        self._shape = height, width = colours.shape[:2]
        self.colours = colours.reshape(-1, 3)
        points = _STRIDE * np.argwhere(np.ones(self._shape))[:, ::-1]
        position = window.camera.normalize(window.to_camera(points))
        direction = unit(position @ pose[:2, :3] + pose[2, :3])
        enter, leave = span_in_box(Rays(invert(pose)[:3, 3], direction, direction), box)
        self.chord = np.maximum(leave - enter, 0) / max((leave - enter).max(), 1e-12)
        # Over one small window, a quadratic stands in well for the lens.
        lens = np.linalg.lstsq(_quadratic(position[::7]), points[::7] / _STRIDE + 0.5, rcond=None)[0]
        x, y = np.floor(np.clip(_quadratic(project_points(voxels, pose)[0]) @ lens, -1, 1e4)).astype(int).T
        self.of_voxel = np.where((x >= 0) & (x < width) & (y >= 0) & (y < height), y * width + x, -1)

    def prior(self, filled: Array) -> Array:
        covered = np.bincount(self.of_voxel[filled] + 1, minlength=len(self.colours) + 1)[1:] > 0
        closed = cv2.morphologyEx(covered.reshape(self._shape).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((2, 2)))
        return np.where(closed.ravel(), _INSIDE, _OUTSIDE) * (self.chord > 0)


def _quadratic(position: Array) -> Array:
    x, y = position.T
    return np.array([np.ones(len(x)), x, y, x * x, x * y, y * y]).T


def _palette(bins: Array, prior: Array) -> tuple[Array, Array]:
    """The probability of the object for each colour bin, and for each pixel."""
    posterior = prior
    for _ in range(_ITERATIONS):
        own, other = histogram(bins, posterior).ravel() + 1e-9, histogram(bins, 1 - posterior).ravel() + 1e-9
        palette = (own / (own + other)).astype(float)
        joint = prior * palette[bins]
        posterior = joint / (joint + (1 - prior) * (1 - palette[bins]))
    return palette, posterior


def _occupancy(views: Sequence[_Pixels], palette: Array) -> Array:
    # A view that a voxel lies outside has nothing against it.
    belonging = np.array(
        [np.r_[palette[colour_bin(view.colours)], 1].astype(np.float32)[view.of_voxel] for view in views]
    )
    worst = int(np.ceil(_WORST_VIEWS * len(views)))
    occupancy = np.partition(belonging, worst - 1, axis=0)[:worst].mean(0)
    low, high = np.quantile(occupancy, [0.02, 0.985])
    # Where colours tell nothing, every place is as likely as the next.
    return np.minimum((occupancy - 0.5 * low + 1e-6) / (high - 0.5 * low + 1e-6), 1)
