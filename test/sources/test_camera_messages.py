"""CameraInfo and image messages as drivers send them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags.image import image_to_cvimage
from scan_bag import compressed_message, image_message, info_message
from small_scan import CAMERA, patchwork

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.sources.camera_info import camera_from_info, is_rectified_topic
from bayes3d_ros.sources.image_message import decode_image

BGR = patchwork(1)
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)
POINTS = np.array([[0.1, -0.2, 1.0], [-0.3, 0.25, 0.8]])


def decode(message):
    return decode_image(message, "/image", image_to_cvimage)


def mosaic(pattern):
    image = np.empty_like(GREY)
    for (row, column), colour in zip(np.ndindex(2, 2), pattern, strict=True):
        image[row::2, column::2] = BGR[row::2, column::2, "bgr".index(colour)]
    return image


@pytest.mark.parametrize("padding", [0, 1, 32])
@pytest.mark.parametrize(
    ("encoding", "sent", "expected"),
    [
        ("mono8", GREY, GREY),
        ("8UC1", GREY, GREY),
        *[("mono16", GREY.astype("u2") << shift, GREY) for shift in (2, 4, 8)],
        ("mono16", (GREY.astype("u2") << 4).astype(">u2"), GREY),
        ("bgr8", BGR, BGR),
        ("8UC3", BGR, BGR),
        ("rgb8", BGR[..., ::-1], BGR),
        ("rgb16", BGR[..., ::-1].astype("u2") << 4, BGR),
        ("bgra8", np.dstack([BGR, GREY]), BGR),
        ("rgba8", np.dstack([BGR[..., ::-1], GREY]), BGR),
    ],
)
def test_lossless_encodings_give_the_same_image(encoding, sent, expected, padding):
    np.testing.assert_array_equal(decode(image_message(sent, encoding=encoding, padding=padding)), expected)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_images_get_their_colours_back(pattern):
    png = cv2.imencode(".png", mosaic(pattern))[1].tobytes()
    for message in (
        image_message(mosaic(pattern), encoding=f"bayer_{pattern}8", padding=3),
        image_message(mosaic(pattern).astype("u2") << 4, encoding=f"bayer_{pattern}16"),
        compressed_message(png, f"bayer_{pattern}8; png compressed "),
    ):
        np.testing.assert_array_equal(decode(message)[4::8, 4::8], BGR[4::8, 4::8])


@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv"])
def test_yuv_images_get_their_colours_back(encoding):
    planes = cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_I420)
    chroma = np.dstack(planes[120:].reshape(2, 60, 80)).reshape(60, 160).repeat(2, 0)
    sent = np.dstack([chroma, planes[:120]] if encoding in ("yuv422", "uyvy") else [planes[:120], chroma])
    assert np.abs(decode(image_message(sent, encoding=encoding, padding=6)) - BGR.astype(int)).max() <= 3


@pytest.mark.parametrize(
    ("suffix", "label"), [(".png", "jpeg"), (".jpg", "png"), (".png", "rgb8; jpeg compressed bgr8")]
)
def test_the_payload_outranks_the_format_string(suffix, label):
    payload = cv2.imencode(suffix, BGR)[1]
    np.testing.assert_array_equal(decode(compressed_message(payload.tobytes(), label)), cv2.imdecode(payload, 1))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image_message(GREY.astype("u2"), encoding="16UC1"), "16UC1.*depth"),
        (compressed_message(b"", "32FC1; compressedDepth png"), "depth"),
        (compressed_message(b"", "h264"), "h264.*not a readable image"),
        (replace(image_message(GREY), height=121), "do not make a 160x121"),
        (replace(image_message(GREY), height=10**6), "limit"),
    ],
)
def test_unusable_messages_name_the_topic_and_cause(message, cause):
    with pytest.raises(InputError, match=f"^/image.*{cause}"):
        decode(message)


@pytest.mark.parametrize(
    ("model", "count"),
    [("plumb_bob", 4), ("plumb_bob", 5), ("rational_polynomial", 8), ("equidistant", 4), ("plumb_bob", 0), ("", 0)],
)
def test_distortion_models(model, count):
    coefficients = np.array([-0.2, 0.05, 0.001, -0.002, 0.01, 0.03, 0.01, 0.002])[:count]
    camera = camera_from_info(info_message(CAMERA, distortion_model=model, d=coefficients), GREY.shape)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    expected = project(POINTS[:, None], np.zeros(3), np.zeros(3), CAMERA.matrix, coefficients if count else None)[0]
    np.testing.assert_allclose(camera.project(POINTS), expected[:, 0])


def test_coefficient_lists_of_another_length_than_the_model_s():
    padded = camera_from_info(info_message(CAMERA, distortion_model="equidistant", d=np.array([0.1, 0, 0, 0, 0])))
    assert (padded.distortion_model, padded.distortion.tolist()) == ("equidistant", [0.1, 0, 0, 0])
    assert camera_from_info(info_message(CAMERA, d=np.full(8, 0.01))).distortion_model == "rational_polynomial"


@pytest.mark.parametrize("rectified", [False, True])
def test_binning_with_a_region_of_interest_follows_the_pixels(rectified):
    sensor = Camera.pinhole(400, 640, 480)
    columns, rows = np.meshgrid(np.arange(640), np.arange(480))
    u, v = sensor.project(POINTS[:1])[0]
    spot = np.exp(-((columns - u) ** 2 + (rows - v) ** 2) / 50)
    image = spot[40:280, 100:420].reshape(60, 4, 160, 2).mean((1, 3))
    info = info_message(sensor, roi=(100, 40, 320, 240), binning_x=2, binning_y=4)
    info.roi.do_rectify = rectified
    moments = cv2.moments(image)
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    np.testing.assert_allclose(
        camera_from_info(info, image.shape, rectified).project(POINTS[:1])[0], centroid, atol=1e-3
    )


def test_rectified_topics_are_told_by_name():
    assert all(map(is_rectified_topic, ["/c/image_rect", "/c/image_rect_color/compressed", "/zed/rect/image"]))
    assert not any(map(is_rectified_topic, ["/c/image_raw", "/direct/image", "/c/color_corrected", "/c/unrectified"]))
