"""The orientations of blobs, and SIFT's histograms of gradients in their square-root form.

Every blob's surroundings are resampled to the same small patch, so that the rest is a few matrix products.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from bayes3d_ros.features.blobs import Blobs
from bayes3d_ros.geometry.pose import Array, unit

_SPACING = 0.95  # of a patch's samples, in units of the blob's scale
_TURN_SIDE, _TURN_WINDOW = 9, 1.5
_TURN_BINS, _TURN_SMOOTHING, _SECOND_PEAK = 36, 1.3, 0.8
_SIDE, _CELL = 15, 3.0
_MAX_ENTRY = 0.2  # so that no one strong edge decides
_CHUNK = 192  # patches that fit the processor's cache
_ANGLES = np.arange(8) * np.pi / 4
# A gradient counts for a direction by how far its cosine exceeds that of the next direction.
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(8, -np.sqrt(0.5))]).astype(np.float32)


def orientations(blobs: Blobs) -> tuple[Array, Array]:
    """The angles of the dominant gradients, one or more to a blob. Returns the blobs' rows and the angles."""
    count = len(blobs.level)
    across, down, length = _gradients(_patches(blobs, np.arange(count), np.zeros(count), _TURN_SIDE))
    bins = (np.arctan2(down, across) * (_TURN_BINS / (2 * np.pi)) + (_TURN_BINS + 0.5)).astype(np.int32) % _TURN_BINS
    weight = length * np.exp(-0.5 * (_grid(_TURN_SIDE - 1) ** 2).sum(1) / _TURN_WINDOW**2)[:, None]
    votes = np.bincount((bins + _TURN_BINS * np.arange(count)).ravel(), weight.ravel(), _TURN_BINS * count)
    apart = (np.arange(_TURN_BINS)[:, None] - np.arange(_TURN_BINS) + _TURN_BINS // 2) % _TURN_BINS - _TURN_BINS // 2
    votes = votes.reshape(count, _TURN_BINS) @ np.exp(-0.5 * (apart / _TURN_SMOOTHING) ** 2)
    before, after = np.roll(votes, 1, 1), np.roll(votes, -1, 1)
    peaks = np.nonzero((votes > before) & (votes > after) & (votes >= _SECOND_PEAK * votes.max(1, keepdims=True)))
    offset = 0.5 * (after[peaks] - before[peaks]) / (2 * votes[peaks] - before[peaks] - after[peaks])
    return peaks[0], (peaks[1] + offset) * (2 * np.pi / _TURN_BINS)


def describe(blobs: Blobs, rows: Array, angle: Array) -> Array:
    """Unit descriptors (n, 128) of some blobs, each turned by an angle."""
    histograms = np.concatenate([np.zeros((0, 128), np.float32), *_histograms(_patches(blobs, rows, angle, _SIDE))])
    return unit(np.sqrt(np.minimum(unit(histograms), _MAX_ENTRY)))


def _histograms(patches: Array) -> Iterator[Array]:
    for start in range(0, len(patches), _CHUNK):
        gradients = _gradients(patches[start : start + _CHUNK])
        shares = _DIRECTIONS @ gradients.reshape(3, -1)
        cv2.threshold(shares, 0, 0, cv2.THRESH_TOZERO, shares)
        yield (_POOLING @ shares.reshape(8, *gradients.shape[1:])).reshape(128, -1).T


def _patches(blobs: Blobs, rows: Array, angle: Array, side: int) -> Array:
    """Square patches (n, side, side) around the blobs `rows`, which are in rising order."""
    patches = np.empty((len(rows), side * side), np.float32)
    cosine, sine = blobs.scale[rows] * np.cos(angle), blobs.scale[rows] * np.sin(angle)
    x, y = blobs.centre[rows].T
    frames = np.array([[cosine, -sine, x], [sine, cosine, y]], np.float32).transpose(0, 2, 1)
    grid = np.vstack([_grid(side).T, np.ones(side * side)]).astype(np.float32)
    limits = np.searchsorted(blobs.level[rows], np.arange(len(blobs.levels) + 1)).tolist()
    for (image, stride), start, stop in zip(blobs.levels, limits, limits[1:], strict=False):
        if stop > start:
            across, down = frames[:, start:stop] / stride @ grid
            cv2.remap(image, across, down, cv2.INTER_LINEAR, patches[start:stop], cv2.BORDER_REPLICATE)
    return patches.reshape(-1, side, side)


def _gradients(patches: Array) -> Array:
    """The two components and the length (3, samples, n) of the gradients between the samples of patches."""
    stacked = np.ascontiguousarray(patches.transpose(1, 2, 0))
    falling, rising = stacked[1:, 1:] - stacked[:-1, :-1], stacked[:-1, 1:] - stacked[1:, :-1]
    across, down = falling + rising, falling - rising
    return np.array([across, down, np.sqrt(across * across + down * down)]).reshape(3, len(across) ** 2, len(patches))


def _grid(side: int) -> Array:
    """The x and y (side * side, 2) of a patch's samples."""
    return _SPACING * (np.argwhere(np.ones((side, side)))[:, ::-1] - (side - 1) / 2)


def _pooling() -> Array:
    """How much each gradient counts (16, samples) for each of four by four cells."""
    samples, cells = _grid(_SIDE - 1) / _CELL, _grid(4) / _SPACING
    nearness = np.maximum(1 - np.abs(samples - cells[:, None]), 0).prod(2)
    return (nearness * np.exp(-(samples**2).sum(1) / 8)).astype(np.float32)


_POOLING = _pooling()
