"""Cameras with each kind of lens, and the standard form of images."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import checked_image, standard_image

MATRIX = np.array([[420.0, 0, 322.5], [0, 415.0, 236.0], [0, 0, 1]])
LENSES = [
    ("plumb_bob", []),
    ("plumb_bob", [-0.28, 0.07, 0.001, -0.0005]),
    ("plumb_bob", [0.15, -0.3, 0.001, 0.002, 0.2]),
    ("rational_polynomial", [0.5, -2.7, 0.0005, -0.0002, 1.6, 0.38, -2.5, 1.5]),
    ("equidistant", [-0.03, 0.04, -0.04, 0.007]),
    ("equidistant", [0, 0, 0, 0]),
]
RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)


@pytest.mark.parametrize("skew", [0, 2])
@pytest.mark.parametrize(("model", "coefficients"), LENSES)
def test_rays_project_back_to_their_pixels(model, coefficients, skew):
    camera = Camera(MATRIX + np.diag([skew, 0], 1), 640, 480, coefficients, model)

    @settings(max_examples=25, deadline=None, derandomize=True, database=None)
    @given(st.floats(0, 639), st.floats(0, 479), st.floats(0.05, 20))
    def check(u, v, depth):
        pixels = np.array([[u, v], [0, 0], [639, 479]])
        points = depth * np.c_[camera.normalize(pixels), np.ones(3)]
        np.testing.assert_allclose(camera.project(points), pixels, atol=0.01)

    check()
    assert camera.normalize(np.zeros((0, 2))).shape == camera.project(np.zeros((0, 3))).shape == (0, 2)


def test_an_ideal_fisheye_is_not_a_pinhole():
    camera = Camera(MATRIX, 640, 480, np.zeros(4), "equidistant")
    np.testing.assert_allclose(camera.project(np.array([[1.0, 0, 1]])), [[322.5 + 420 * np.pi / 4, 236]])


def test_skew_counts_with_distortion_as_without():
    matrix, point = MATRIX + np.diag([2, 0], 1), np.array([[0.2, 0.4, 1.0]])
    np.testing.assert_allclose(
        Camera(matrix, 640, 480, [1e-12, 0, 0, 0]).project(point), Camera(matrix, 640, 480).project(point)
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((3, 3)), 640, 480), "focal length"),
        ((MATRIX.T, 640, 480), "transposed"),
        ((MATRIX * np.nan, 640, 480), "finite"),
        ((MATRIX, 0, 480), "0x480"),
        ((MATRIX, 640, 480, [0.1], "fov"), "'fov'"),
        ((MATRIX, 640, 480, [0, 0], "double_sphere"), "'double_sphere'"),
        ((MATRIX, 640, 480, [0.1, 0.2]), "2 coefficients"),
    ],
)
def test_a_bad_camera_is_refused_with_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Camera(*arguments)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("order", ["<u2", ">u2"])
def test_every_bit_depth_gives_the_same_image(bits, order):
    np.testing.assert_array_equal(standard_image((RAMP.astype("u2") << (bits - 8)).astype(order)), RAMP)


def test_alpha_and_a_single_channel_axis_are_dropped():
    assert standard_image(RAMP[..., None]).shape == (16, 16)
    image = standard_image(np.dstack([RAMP, RAMP.T, RAMP, 255 - RAMP]))
    np.testing.assert_array_equal(image, np.dstack([RAMP, RAMP.T, RAMP]))
    assert image.flags.c_contiguous


@pytest.mark.parametrize(
    "image",
    [RAMP / 255, RAMP.ravel(), np.dstack([RAMP] * 2), RAMP[:0], None, np.broadcast_to(RAMP[0, 0], (10**5, 10**5))],
)
def test_what_is_not_an_image_is_refused(image):
    with pytest.raises(InputError):
        standard_image(image)


def test_an_image_must_fit_its_camera():
    with pytest.raises(InputError, match=r"16x16.*640x480"):
        checked_image(RAMP, Camera(MATRIX, 640, 480))
