"""Detections are drawn where the camera sees them."""

from dataclasses import replace

import numpy as np
import pytest
from made_up_model import made_up_model

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import box_corners, look_at, make_pose, transform
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.report.drawing import draw_detections, object_colour

MODELS = {"part": made_up_model()}
PINHOLE = Camera.pinhole(300, 320, 240)
BLANK = np.zeros((240, 320), np.uint8)


def brightest_near(picture, pixel):
    x, y = np.round(pixel).astype(int)
    return picture[y - 1 : y + 2, x - 1 : x + 2].max((0, 1))


@pytest.mark.parametrize("camera", [PINHOLE, replace(PINHOLE, distortion=np.array([-0.3, 0.1, 0, 0]))])
def test_box_axes_support_and_label_are_in_place(camera):
    pose = look_at([0.25, 0.2, 0.2], [0.03, -0.03, 0])
    detection = Detection("part", 0.9, pose, np.eye(6), support=np.array([[10.0, 230]]))
    picture = draw_detections(BLANK, camera, [detection], MODELS)
    for corner in camera.project(transform(pose, box_corners(MODELS["part"].box))):
        assert brightest_near(picture, corner).max() > 128
    on_axes = camera.project(transform(pose, 0.04 * np.eye(3)))
    assert [brightest_near(picture, pixel).argmax() for pixel in on_axes] == [2, 1, 0]
    assert tuple(picture[230, 10]) == object_colour("part")
    assert (picture != draw_detections(BLANK, camera, [replace(detection, score=0.6)], MODELS)).any()


def test_nothing_behind_the_camera_is_drawn_and_the_input_is_untouched():
    image = np.zeros((240, 320, 3), np.uint8)
    behind, around = (Detection("part", 1, make_pose(np.eye(3), (0, 0, z)), np.eye(6)) for z in (-0.3, 0.04))
    assert not draw_detections(image, PINHOLE, [behind], MODELS).any()
    assert draw_detections(image, PINHOLE, [around], MODELS).any()
    assert not image.any()
