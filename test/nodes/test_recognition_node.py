"""The recognition node's topics, service and parameters."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from played_camera import PlayedCamera
from pose_checks import NEW_POSE, WORLD_FROM_MESH, assert_near, best_pose, in_world
from rcl_interfaces.srv import DescribeParameters
from scan_bag import OPTICAL_FRAME, image_message
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import LabelInfo, VisionInfo
from visualization_msgs.msg import Marker, MarkerArray

from bayes3d_ros.geometry.pose import invert, make_pose, perturb, pose_difference
from bayes3d_ros.nodes import recognition_outputs
from bayes3d_ros.nodes.conversions import LATCHED, pose_matrix
from bayes3d_ros.nodes.settings import RecognitionSettings
from bayes3d_ros.nodes.shot import BRIDGE
from bayes3d_ros.nodes.target_frame import in_frame
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.simulation.scenes import cluttered_scene, render_view

NODE = "/recognition_node"


@pytest.fixture(scope="module")
def view(carton):
    return in_world(render_view(carton, NEW_POSE, table=3))


@pytest.fixture(scope="module")
def nothing(view):
    return replace(view, image=cluttered_scene([], table=3).image)


@pytest.fixture(scope="module")
def cell(recognition_cell):
    return recognition_cell


@pytest.fixture(scope="module")
def camera(cell):
    return PlayedCamera(cell)


@contextmanager
def streaming(camera, view, delay=0.0):
    """Publish ten images a second, each `delay` after it was taken."""
    stop = threading.Event()

    def stream():
        while not stop.wait(0.1):
            camera.show(view, time.time() - delay)

    thread = threading.Thread(target=stream)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def frames_sent(tf):
    return {each.child_frame_id: each for message in tf for each in message.transforms}


def classes(labels):
    return [each.class_name for each in labels[-1].class_map] if labels else None


def covariance(message):
    return np.reshape(message.detections[0].results[0].pose.covariance, (6, 6))


def test_everything_published_about_an_object(cell, camera, view, carton_model):
    tf, info = cell.listen(TFMessage, "/tf"), cell.listen(VisionInfo, "/vision_info", LATCHED)
    markers, pictures = cell.listen(MarkerArray, f"{NODE}/markers"), cell.listen(Image, f"{NODE}/debug_image")
    message = cell.until(lambda: (answer := camera.recognise(view)) and markers and pictures and answer)

    assert message.header.frame_id == OPTICAL_FRAME
    assert_near(best_pose(message), NEW_POSE)
    (found,) = message.detections
    assert found.header == message.header and found.results[0].hypothesis.score > 0.99
    assert np.linalg.eigvalsh(covariance(message)).min() > 0
    assert_near(pose_matrix(found.bbox.center), NEW_POSE @ make_pose(np.eye(3), carton_model.centre))
    assert found.bbox.size.x == pytest.approx(np.ptp(carton_model.box[:, 0]), abs=1e-6)
    assert found.id == "carton_0"
    assert_near(pose_matrix(cell.until(lambda: frames_sent(tf).get("carton_0")).transform), NEW_POSE)
    assert cell.until(lambda: info)[-1].database_location == str(cell.models)
    assert [each.type for each in markers[-1].markers[1:]] == [Marker.CUBE, Marker.TEXT_VIEW_FACING]
    drawn_on = (BRIDGE.imgmsg_to_cv2(pictures[-1], "bgr8") != view.image).any(2).mean()
    assert 0.001 < drawn_on < 0.3


def test_an_instance_keeps_its_id_while_the_camera_moves(camera, carton):
    poses = [perturb(NEW_POSE, np.array([0.01, 0, 0, 0, 0.03, 0]) * step) for step in range(6)]
    views, start = [in_world(render_view(carton, pose, table=3)) for pose in poses], time.time()
    messages = [camera.recognise(view, start + step / 300) for step, view in enumerate(views)]
    for message, pose in zip(messages, poses, strict=True):
        assert_near(best_pose(message), pose)
    assert len({message.detections[0].id for message in messages}) == 1


def test_an_empty_array_when_nothing_is_seen(camera, nothing):
    assert camera.recognise(nothing).detections == []


def test_covariance_in_the_target_frame_includes_tf(cell, camera, view):
    assert not cell.set(NODE, target_frame="world")
    as_learned = camera.recognise(view)
    assert not cell.set(NODE, tf_translation_error=0, tf_rotation_error=0)
    exact = camera.recognise(view)
    assert not cell.set(NODE, target_frame="", tf_translation_error=-1.0, tf_rotation_error=-1.0)

    assert exact.header.frame_id == "world"
    assert_near(best_pose(exact), WORLD_FROM_MESH)
    added = covariance(as_learned) - covariance(exact)
    assert np.trace(added[3:, 3:]) == pytest.approx(3 * 0.01**2, rel=0.1)
    assert np.trace(added[:3, :3]) == pytest.approx(3 * 0.003**2 + 2 * (0.01 * NEW_POSE[2, 3]) ** 2, rel=0.1)


def test_target_frame_covariance_agrees_with_sampling():
    random, target_from_camera = np.random.default_rng(0), invert(perturb(NEW_POSE, np.full(6, 0.3)))
    root = 0.002 * random.normal(size=(6, 6))
    found = in_frame(Detection("carton", 1.0, NEW_POSE, root @ root.T), target_from_camera, lambda _: (0.002, 0.01))
    errors = []
    for _ in range(4000):
        camera = perturb(target_from_camera, random.normal(size=6) * np.repeat([0.002, 0.01], 3))
        errors.append(
            pose_difference(camera @ perturb(NEW_POSE, root @ random.normal(size=6)), found.camera_from_object)
        )
    ratios = np.linalg.eigvals(np.linalg.solve(found.covariance, np.cov(np.transpose(errors))))
    np.testing.assert_allclose(ratios.real, 1, atol=0.12)


def test_detect_answers_only_from_an_image_taken_after_the_call(cell, camera, view, nothing):
    assert not cell.set(NODE, continuous=False)
    camera.detections.clear()
    before = time.time()
    answer = cell.ask(f"{NODE}/detect")
    with streaming(camera, nothing, delay=30.0):  # taken long before, but still on their way
        time.sleep(0.6)
    assert not answer.done() and not camera.detections
    with streaming(camera, view):
        record = json.loads(cell.until(answer.result).message)
        time.sleep(0.3)
    assert record["stamp"] > before + 0.6 and record["frame_id"] == OPTICAL_FRAME
    np.testing.assert_allclose(record["detections"][0]["translation"], NEW_POSE[:3, 3], atol=0.002)
    assert len(camera.detections) == 1
    assert not cell.set(NODE, continuous=True)


def test_detect_fails_with_the_cause(cell, camera, view):
    assert not cell.set(NODE, request_timeout=0.5)
    with streaming(camera, view, delay=time.time() - 100):
        answer = cell.call(f"{NODE}/detect")
    assert not answer.success and "use_sim_time" in answer.message
    assert not cell.set(NODE, request_timeout=5.0, use_sim_time=True)
    answer = cell.call(f"{NODE}/detect")
    assert not answer.success and "/clock" in answer.message
    assert not cell.set(NODE, use_sim_time=False)


def test_models_are_picked_up_and_a_damaged_one_stops_no_other(cell, camera, view, carton_model):
    labels = cell.listen(LabelInfo, "/label_info", LATCHED)
    (cell.models / "broken.bayes3d").write_bytes((cell.models / "carton.bayes3d").read_bytes()[:2000])
    cell.process.wait_for_log("broken.bayes3d")
    assert_near(best_pose(camera.recognise(view)), NEW_POSE)

    carton_model.save(cell.models / "broken.bayes3d", replace=True)
    cell.until(lambda: classes(labels) == ["broken", "carton"])
    with streaming(camera, view):
        assert not cell.set(NODE, objects=["broken"])
        (found,) = json.loads(cell.call(f"{NODE}/detect").message)["detections"]
    assert found["name"] == "broken" and not found["alternatives"]
    cell.until(lambda: classes(labels) == ["broken"])

    assert not cell.set(NODE, objects="", prior=["broken=0.01", "carton=0.99"])
    cell.until(lambda: classes(labels) == ["broken", "carton"])
    best = camera.recognise(view).detections[0].results[0].hypothesis
    assert best.class_id == "carton" and best.score > 0.9
    assert not cell.set(NODE, prior="")
    (cell.models / "broken.bayes3d").unlink()
    cell.until(lambda: classes(labels) == ["carton"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"min_score": 1.5}, "from 0 to 1"),
        ({"min_score": float("nan")}, "from 0 to 1"),
        ({"objects": ["../etc"]}, "cannot name an object"),
        ({"prior": ["carton"]}, "NAME=P"),
        ({"image_transport": "compressed"}, "read-only"),
        ({"track": "yes"}, "type"),
    ],
)
def test_bad_parameters_are_refused(cell, change, cause):
    assert cause in cell.set(NODE, **change)


def test_nothing_is_drawn_without_a_subscriber(monkeypatch):
    for name in ("detection_markers", "draw_detections", "TransformBroadcaster"):
        monkeypatch.setattr(recognition_outputs, name, Mock())
    node = Mock(settings=RecognitionSettings())
    node.advertise.return_value.get_subscription_count.return_value = 0
    recognition_outputs.RecognitionOutputs(node).publish(Mock(message=Image(), reference="world"), None, [], {})
    node.advertise.return_value.publish.assert_called_once()
    assert not recognition_outputs.detection_markers.called and not recognition_outputs.draw_detections.called


def test_parameters_are_described(cell):
    request = DescribeParameters.Request(names=["models_dir", "objects", "target_frame"])
    described = cell.call(f"{NODE}/describe_parameters", request, DescribeParameters).descriptors
    assert len(described) == 3 and all(len(each.description) > 20 for each in described)


def test_a_bad_parameter_at_the_start_gets_one_line(rig):
    process = rig.start("recognition_node", image_transport="theora")
    assert process.popen.wait(60) == 1
    assert process.log == "cannot start: parameter image_transport: 'theora' is not one of: raw, compressed\n"


def test_two_cameras_share_no_topic_and_no_frame(rig, carton_model, carton):
    carton_model.save(rig.models / "carton.bayes3d")
    poses = {"left": NEW_POSE, "right": perturb(NEW_POSE, np.array([-0.06, 0, 0, 0, 0.3, 0]))}
    for side in poses:
        rig.start("recognition_node", f"__ns:=/{side}")
    tf = rig.listen(TFMessage, "/tf")
    for side, pose in poses.items():
        camera, view, now = PlayedCamera(rig, f"/{side}"), render_view(carton, pose), time.time()
        message = camera.recognise(view, now, image=image_message(view.image, now, frame=f"/{side}_optical"))
        assert_near(best_pose(message), pose)
        frame = rig.until(lambda side=side: frames_sent(tf).get(f"{side}/carton_0"))
        assert frame.header.frame_id == f"{side}_optical"
        assert_near(pose_matrix(frame.transform), pose)
    published = [rig.node.get_publisher_names_and_types_by_node("recognition_node", f"/{side}") for side in poses]
    shared = set.intersection(*({name for name, _ in topics} for topics in published))
    assert shared == {"/tf", "/diagnostics", "/rosout", "/parameter_events"}
