"""A publisher plays a scan, the learning node saves a model, and the recognition node finds it."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from node_rig import Rig
from played_camera import PlayedCamera, follow_progress, state, views_taken
from pose_checks import NEW_POSE, WORLD_FROM_MESH, assert_near, best_pose, in_world
from scan_bag import scan_messages, write_bag
from vision_msgs.msg import LabelInfo
from visualization_msgs.msg import MarkerArray

from bayes3d_ros import Model, Recognizer, View
from bayes3d_ros.geometry.pose import box_corners, invert, transform
from bayes3d_ros.nodes.conversions import LATCHED
from bayes3d_ros.simulation.scenes import cluttered_scene, render_view, scan
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions


def learn_live(rig, name, views):
    """With no box given. Returns the camera and the model once the running recognition node has it."""
    rig.start("learning_node", object_name=name)
    rig.start("recognition_node", continuous=False, track=False, target_frame="world")
    progress, camera = follow_progress(rig), PlayedCamera(rig, listeners=2)
    labels = rig.listen(LabelInfo, "/label_info", LATCHED)
    assert rig.call("/learning_node/start").success
    camera.scan(views, progress)
    assert views_taken(progress) == len(views) == 50
    rig.until(lambda: state(progress) in ("saved", "failed"))
    assert state(progress) == "saved", progress[-1].message
    rig.until(lambda: labels and labels[-1].class_map)
    assert not rig.set("/recognition_node", continuous=True)
    return camera, Model.load(rig.models / f"{name}.bayes3d")


@pytest.fixture(scope="module")
def views(carton):
    return [in_world(view) for view in scan(carton, 50, table=1)]


@pytest.fixture(scope="module")
def cell(tmp_path_factory, views):
    with Rig(tmp_path_factory.mktemp("cell")) as rig:
        rig.camera, rig.model = learn_live(rig, "carton", views)
        yield rig


def test_the_frame_is_the_centre_of_the_box_with_the_world_s_axes(cell, carton):
    world_from_object = invert(cell.model.object_from_scan)
    np.testing.assert_allclose(world_from_object[:3, :3], np.eye(3), atol=1e-6)
    np.testing.assert_allclose(cell.model.centre, 0, atol=1e-6)
    np.testing.assert_allclose(world_from_object[:3, 3], WORLD_FROM_MESH[:3, 3], atol=0.1 * carton.diameter)


def test_it_is_found_on_another_table_and_not_on_its_empty_own(cell, carton):
    mesh_from_object = invert(cell.model.object_from_scan @ WORLD_FROM_MESH)
    for seed in range(5):
        scene = cluttered_scene([carton], seed, table=2)
        truth = invert(scene.camera_from_world) @ scene.instances[0].camera_from_object @ mesh_from_object
        found = cell.camera.recognise(View(scene.image, scene.camera, scene.camera_from_world))
        assert_near(best_pose(found), truth)
        scene = cluttered_scene([], seed, table=1)
        assert not cell.camera.recognise(View(scene.image, scene.camera, scene.camera_from_world)).detections


def test_markers_show_the_views_and_the_model(cell):
    markers = cell.listen(MarkerArray, "/learning_node/markers")
    groups = {marker.ns: marker for marker in cell.until(lambda: markers)[-1].markers}
    assert len(groups["views"].points) == 50 * 16 and len(groups["components"].points) > 100
    assert groups["boxes"].header.frame_id == "world"


def test_the_same_scan_from_a_bag_gives_an_equivalent_model(cell, views, carton, tmp_path):
    bag = write_bag(tmp_path / "scan", scan_messages(views))
    process = cell.run(sys.executable, "-m", "bayes3d_ros", "learn", bag, "--name", "carton", "--models", tmp_path)
    assert process.popen.wait(300) == 0, process.log
    live, offline = cell.model, Model.load(tmp_path / "carton.bayes3d")
    np.testing.assert_allclose([view.pose for view in live.views], [view.pose for view in offline.views], atol=2e-4)
    assert len(offline.components["keypoint"]) == pytest.approx(len(live.components["keypoint"]), rel=0.02)
    view = render_view(carton, NEW_POSE, table=2)
    poses = [Recognizer([model]).recognize(view.image, view.camera)[0].camera_from_object for model in (live, offline)]
    assert_near(*poses, metres=0.0003, degrees=0.1)


def test_the_manual_s_grasp_example(cell, carton):
    page = (Path(__file__).parents[2] / "docs" / "cell.md").read_text()
    script = cell.folder / "grasp.py"
    script.write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace('"mug"', '"carton"'))
    process, view = cell.run(sys.executable, script), in_world(render_view(carton, NEW_POSE, table=2))
    cell.until(lambda: process.popen.poll() is not None or (cell.camera.show(view) and time.sleep(0.1)))
    assert process.popen.returncode == 0, process.log
    frame, position = re.search(r"in (\w+) at (\[.*?\])", process.log).groups()
    assert frame == "world"
    np.testing.assert_allclose(
        json.loads(position), invert(cell.model.object_from_scan)[:3] @ [0, 0, 0.05, 1], atol=0.002
    )


def test_the_temple_photographs(rig, shared_data):
    views = list(open_source(shared_data / "photos/train/temple", SourceOptions()).views())
    camera, model = learn_live(rig, "temple", views)
    corners, errors = box_corners(model.box), []
    for frame in open_source(shared_data / "photos/plain/temple", SourceOptions()).frames():
        found = camera.recognise(View(frame.image, frame.camera, frame.truth[0].camera_from_object))
        if found.detections:
            moved = transform(model.object_from_scan @ best_pose(found, "temple"), corners)
            errors.append(np.linalg.norm(moved - corners, axis=1).mean() / model.diameter)
    print(f"found in {len(errors)} of 40, worst error {max(errors):.4f} diameters")
    assert len(errors) >= 38 and max(errors) < 0.1
