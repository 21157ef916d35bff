"""What real cameras and TF trees send to the recognition node."""

import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from node_rig import values
from played_camera import PlayedCamera
from pose_checks import NEW_POSE, assert_near, best_pose
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from scan_bag import arm_message, compressed_message, image_message, info_message
from sensor_msgs.msg import CompressedImage

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import make_pose
from bayes3d_ros.geometry.view import View
from bayes3d_ros.nodes.conversions import LATCHED
from bayes3d_ros.simulation.scenes import CAMERA, render_view

NODE = "/recognition_node"


@pytest.fixture(scope="module")
def view(carton):
    return render_view(carton, NEW_POSE, table=3)


@pytest.fixture(scope="module")
def cell(recognition_cell):
    """One node meets most of the inputs in turn, and has to outlive them all."""
    assert not recognition_cell.set(NODE, track=False)
    recognition_cell.diagnostics = recognition_cell.listen(DiagnosticArray, "/diagnostics")
    return recognition_cell


@pytest.fixture(scope="module")
def camera(cell):
    return PlayedCamera(cell)


@pytest.fixture
def in_world_frame(cell):
    assert not cell.set(NODE, target_frame="world")
    yield
    assert not cell.set(NODE, target_frame="")


def diagnosed(cell, *texts):
    """Wait until /diagnostics has a problem with all these texts."""
    cell.diagnostics.clear()
    cell.until(lambda: any(all(t in a.status[0].message for t in texts) for a in cell.diagnostics), 15)
    assert cell.diagnostics[-1].status[0].level != b"\0"


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def bayer_rggb(image):
    mosaic = image[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = image[::2, ::2, 2], image[1::2, 1::2, 0]
    return mosaic


def uyvy(image):
    yuv = cv2.cvtColor(image, cv2.COLOR_BGR2YUV)
    chroma = yuv[..., 1].copy()
    chroma[:, 1::2] = yuv[:, ::2, 2]
    return np.dstack([chroma, (16 + yuv[..., 0] * (219 / 255)).astype(np.uint8)])


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize(
    ("encoding", "encode"),
    [
        ("mono8", grey),
        ("8UC1", grey),
        ("mono16", lambda image: grey(image).astype("u2") << 8),
        ("mono16", lambda image: grey(image).astype("u2") << 4),
        ("mono16", lambda image: grey(image).astype("u2") << 2),
        ("bgr8", lambda image: image),
        ("rgb8", lambda image: image[..., ::-1]),
        ("bgra8", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)),
        ("bayer_rggb8", bayer_rggb),
        ("yuv422", uyvy),
        ("yuv422_yuy2", lambda image: uyvy(image)[..., ::-1]),
    ],
)
def test_encodings_and_padded_rows(camera, view, encoding, encode, padding):
    now = time.time()
    image = image_message(encode(view.image), now, encoding=encoding, padding=padding)
    assert_near(best_pose(camera.recognise(view, now, image=image)), NEW_POSE)


@pytest.mark.parametrize(("encoding", "kind"), [("16UC1", "u2"), ("32FC1", "f4"), ("polarized9", "u1")])
def test_depth_or_unknown_encoding_gets_one_message(cell, camera, view, encoding, kind):
    for _ in range(3):
        now = time.time()
        camera.show(view, now, image=image_message(grey(view.image).astype(kind), now, encoding=encoding))
        time.sleep(0.05)
    diagnosed(cell, "/image", encoding)
    assert cell.process.log.count(encoding) == 1
    assert_near(best_pose(camera.recognise(view)), NEW_POSE)


@pytest.mark.parametrize(
    ("model", "coefficients"),
    [
        ("plumb_bob", [-0.4, 0.2, 0.004, -0.003]),
        ("plumb_bob", [-0.4, 0.2, 0.004, -0.003, -0.05]),
        ("rational_polynomial", [0.3, 0.1, 0.002, 0.001, 0.0, 0.8, 0.1, 0.0]),
        ("equidistant", [-0.1, 0.02, 0.0, 0.0]),
        ("plumb_bob", []),
    ],
)
def test_lens_models(camera, carton, model, coefficients):
    off_centre = make_pose(np.eye(3), (0.11, 0.05, 0)) @ NEW_POSE
    view = render_view(carton, off_centre, Camera(CAMERA.matrix, 640, 480, coefficients, model))
    assert_near(best_pose(camera.recognise(view)), off_centre)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": np.zeros(9)}, "K is all zeros"),
        ({"width": 1280, "height": 960}, "1280x960"),
        ({"distortion_model": "double_sphere", "d": np.array([0.1, 0.5])}, "double_sphere"),
    ],
)
def test_unusable_calibration_is_refused(cell, camera, view, changes, cause):
    camera.detections.clear()
    now = time.time()
    camera.show(view, now, info=info_message(CAMERA, now, **changes))
    diagnosed(cell, cause)
    assert not camera.detections


def test_binning_with_a_region_of_interest(camera, view):
    now, sensor = time.time(), Camera(np.array([[1200, 0, 739.5], [0, 1200, 519.5], [0, 0, 1]]), 1600, 1200)
    info = info_message(sensor, now, roi=(100, 40, 1280, 960), binning_x=2, binning_y=2)
    assert_near(best_pose(camera.recognise(view, now, info=info)), NEW_POSE)


def test_camera_info_with_other_stamps_or_none(camera, view):
    camera.send(info=info_message(CAMERA, 5.0))
    assert_near(best_pose(camera.recognise(view, info=None)), NEW_POSE)
    assert_near(best_pose(camera.recognise(view, info=None)), NEW_POSE)


@pytest.mark.parametrize("delay", [0.05, 0.2])
def test_an_image_waits_for_its_own_transform(cell, camera, view, in_world_frame, delay):
    now = time.time()
    camera.send(tf=arm_message(now - 0.02, make_pose(np.eye(3), (0.3, 0, 0)) @ view.pose))
    camera.show(view, now, tf=None)
    time.sleep(delay)
    assert not cell.set(NODE, tf_timeout=10.0), "the executor answers meanwhile"
    camera.send(tf=arm_message(now, view.pose))
    assert_near(best_pose(camera.answer(now)), np.eye(4))
    assert not cell.set(NODE, tf_timeout=5.0)


@pytest.mark.parametrize("stamp", [12.5, 0.0])
def test_images_on_another_clock_than_tf(cell, camera, view, in_world_frame, stamp):
    camera.detections.clear()
    camera.show(view, stamp, tf=arm_message(time.time(), view.pose))
    diagnosed(cell, "use_sim_time", f"stamp {stamp}")
    assert "world" not in [each.header.frame_id for each in camera.detections]


def test_a_negative_stamp_and_a_broken_transform_do_no_harm(cell, camera, view, in_world_frame):
    broken = arm_message(time.time(), view.pose)
    broken.transforms[0].transform.rotation.w = float("nan")
    camera.show(view, -5.0, tf=broken)
    diagnosed(cell, "/image is unusable")
    assert_near(best_pose(camera.recognise(view)), np.eye(4))


def test_work_goes_on_when_a_bag_loops(cell, camera, view, in_world_frame):
    assert not cell.set(NODE, track=True)
    start = time.time() - 100
    for stamp in (start, start + 30, start, start + 1):
        assert_near(best_pose(camera.recognise(view, stamp)), np.eye(4))
    assert not cell.set(NODE, track=False)


def test_a_missing_frame_is_named_with_the_tree_s_root(cell, camera, view):
    assert not cell.set(NODE, target_frame="base_link")
    camera.show(view)
    diagnosed(cell, "to 'base_link'", "root 'world'")
    assert not cell.set(NODE, target_frame="")


def test_the_newest_of_too_many_frames_is_used(cell, camera, view):
    camera.detections.clear()
    for _ in range(100):
        last = camera.show(view)
        time.sleep(0.002)
    camera.answer(last)
    assert len(camera.detections) < 50
    cell.diagnostics.clear()
    counts = values(cell.until(lambda: cell.diagnostics)[-1].status[0])
    assert int(counts["images received"]) > int(counts["images recognised"])


def test_rectified_compressed_stream_from_a_right_camera(rig, carton_model, view):
    """Its CameraInfo was latched before the node began. The frame is its own, so TF holds the baseline."""
    carton_model.save(rig.models / "carton.bayes3d")
    camera = PlayedCamera(rig, info_qos=LATCHED, kind=CompressedImage, topic="image_rect/compressed", listeners=0)
    raw = Camera(CAMERA.matrix * [[0.8], [0.8], [1]], 640, 480, [-0.3, 0.1, 0, 0, 0])
    camera.send(info=info_message(raw, 1.0, p=np.c_[CAMERA.matrix, [-600 * 0.12, 0, 0]].ravel()))
    rig.start("recognition_node", "image:=image_rect", image_transport="compressed", target_frame="world")
    camera.wait_for(1)
    for suffix, label in ((".jpg", "bgr8; png compressed bgr8"), (".png", "jpeg")):
        now = time.time()
        image = compressed_message(cv2.imencode(suffix, view.image)[1].tobytes(), label, now)
        assert_near(best_pose(camera.recognise(view, now, info=None, image=image)), np.eye(4))


def test_silence_then_best_effort_then_a_restart_with_large_reliable_images(rig, carton_model, view):
    carton_model.save(rig.models / "carton.bayes3d")
    elsewhere = PlayedCamera(rig, "/camera", listeners=0)
    process = rig.start("recognition_node")
    rig.diagnostics = rig.listen(DiagnosticArray, "/diagnostics")
    diagnosed(rig, "nothing publishes /image (there is /camera/image)", "nothing publishes /camera_info")
    assert "nothing publishes /image" in process.log
    elsewhere.close()

    camera = PlayedCamera(rig, qos=qos_profile_sensor_data, info_qos=qos_profile_sensor_data)
    small = replace(view, image=grey(view.image))
    rig.until(lambda: camera.detections or (camera.show(small) and time.sleep(0.1)))
    assert_near(best_pose(camera.detections[0]), NEW_POSE)
    camera.close()

    camera = PlayedCamera(rig)
    rig.until(
        lambda: reliabilities(rig, "/image") == reliabilities(rig, "/camera_info") == [ReliabilityPolicy.RELIABLE]
    )
    camera.wait_for(1)
    large = View(cv2.resize(view.image, None, fx=4, fy=4), Camera.pinhole(2400, 2560, 1920), NEW_POSE)
    for _ in range(3):
        assert_near(best_pose(camera.recognise(large)), NEW_POSE)
    assert "incompatible" not in process.log


def test_qos_can_be_overridden(rig):
    overrides = {"/image.subscription.reliability": "best_effort", "/detections.publisher.reliability": "best_effort"}
    rig.start("recognition_node", **{f"qos_overrides.{name}": value for name, value in overrides.items()})
    PlayedCamera(rig)
    assert reliabilities(rig, "/image") == [ReliabilityPolicy.BEST_EFFORT]
    assert reliabilities(rig, "/camera_info") == [ReliabilityPolicy.RELIABLE]
    publishers = rig.until(lambda: rig.node.get_publishers_info_by_topic("/detections"))
    assert publishers[0].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def reliabilities(rig, topic):
    return [each.qos_profile.reliability for each in rig.node.get_subscriptions_info_by_topic(topic)]
