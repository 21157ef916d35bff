"""The detectors find what was drawn, where it was drawn, and their marks turn with the image."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes3d_ros import Camera
from bayes3d_ros.features.blobs import find_blobs
from bayes3d_ros.features.corners import find_corners
from bayes3d_ros.features.edges import find_edges
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.features.window import Window

SIDE = 160
Y, X = np.indices((SIDE, SIDE))
quick = settings(max_examples=20, deadline=None, derandomize=True)
coordinates = st.floats(70, 90)


def window(image):
    return Window.of(image, Camera.pinhole(500.0, image.shape[1], image.shape[0]), 1.0)


@quick
@given(coordinates, coordinates, st.floats(2, 7), st.sampled_from([-90, 90]))
def test_a_spot_gives_a_blob_of_its_place_and_size(x, y, spread, height):
    image = 128 + height * np.exp(-((X - x) ** 2 + (Y - y) ** 2) / (2 * spread**2))
    blobs = find_blobs(image, contrast=1.2, most=1)
    np.testing.assert_allclose(blobs.centre, [[x, y]], atol=0.05 * spread)
    # A difference of Gaussians is named by the smaller of its two.
    np.testing.assert_allclose(blobs.scale * 2 ** (1 / 6), spread, rtol=0.1)


@quick
@given(st.floats(-180, 180), st.floats(0.8, 1.25))
def test_keypoints_match_across_a_turn_and_zoom(degrees, zoom):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(SIDE, SIDE)), (0, 0), 2.5)
    image = np.clip(128 + 40 * noise / noise.std(), 0, 255).astype(np.uint8)
    motion = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, zoom)
    moved = cv2.warpAffine(image, motion, (SIDE, SIDE), flags=cv2.INTER_CUBIC)
    before, after = find_keypoints(window(image)), find_keypoints(window(moved))
    before = before[np.linalg.norm(before.pixels - SIDE / 2, axis=1) < 40]
    after = after[(before.descriptor @ after.descriptor.T).argmax(1)]
    right = np.linalg.norm(before.pixels @ motion[:, :2].T + motion[:, 2] - after.pixels, axis=1) < 1
    assert len(right) > 30 and right.mean() > 0.7
    assert np.median(after.size[right] / before.size[right]) == pytest.approx(zoom, rel=0.05)
    assert np.median((before.tangent @ motion[:, :2].T / zoom * after.tangent).sum(1)[right]) > 0.99


@quick
@given(coordinates, coordinates, st.floats(20, 55))
def test_edge_elements_lie_along_a_disc(x, y, radius):
    image = np.round(60 + 120 * np.clip(radius - np.hypot(X - x, Y - y) + 0.5, 0, 1)).astype(np.uint8)
    edges = find_edges(window(image))
    outwards = (edges.pixels - [x, y]) / radius
    assert len(edges) > 2 * radius
    assert np.abs(np.linalg.norm(outwards, axis=1) - 1).max() * radius < 0.2
    assert np.abs((outwards * edges.tangent).sum(1)).max() < 0.1


@pytest.mark.parametrize("find", [find_keypoints, find_edges, find_corners])
@pytest.mark.parametrize("shape", [(16, 16), (120, 160, 3)])
def test_a_blank_image_has_no_features(find, shape):
    assert len(find(window(np.full(shape, 90, np.uint8)))) == 0
