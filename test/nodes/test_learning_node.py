"""The learning node's scan: its services, its choice of views and its faults."""

import time
from dataclasses import fields, replace

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from node_rig import Rig, values
from played_camera import PlayedCamera, follow_progress, state, views_taken
from pose_checks import WORLD_FROM_MESH, in_world
from scan_bag import arm_message, image_message, tf_message
from small_scan import CAMERA, TARGET, orbit_pose, patchwork, ring_views

from bayes3d_ros import Model, View
from bayes3d_ros.geometry.pose import invert, make_pose, transform
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.nodes.conversions import LATCHED, pose_matrix
from bayes3d_ros.nodes.settings import LearningSettings
from bayes3d_ros.simulation.objects import polyhedron
from bayes3d_ros.simulation.scenes import scan

NODE = "/learning_node"
DEFAULTS = {
    each.name: "" if each.default == () else each.default
    for each in fields(LearningSettings)
    if not each.metadata["fixed"] and each.name not in ("object_name", "models_dir")
}


class Cell:
    def __init__(self, rig, **parameters):
        self.rig, self.store = rig, ModelStore(rig.models)
        self.process = rig.start("learning_node", **parameters)
        self.progress, self.camera = follow_progress(rig), PlayedCamera(rig)
        self.diagnostics = rig.listen(DiagnosticArray, "/diagnostics")

    def call(self, service):
        return self.rig.call(f"{NODE}/{service}")

    def start(self, name, **parameters):
        assert not self.rig.set(NODE, object_name=name, **DEFAULTS | parameters)
        answer = self.call("start")
        assert answer.success, answer.message
        self.rig.until(lambda: state(self.progress) == "scanning" and values(self.progress[-1])["object"] == name)
        return answer.message

    def skips_because(self, reason):
        self.diagnostics.clear()
        self.rig.until(lambda: any(reason in str(values(each.status[0])) for each in self.diagnostics), 15)

    def kept_views(self, name, count):
        self.rig.until(lambda: views_taken(self.progress) == count)
        return list(self.store.scan(name).views)


@pytest.fixture(scope="module")
def running_cell(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("learning")) as rig:
        cell = Cell(rig)
        yield cell
        assert cell.process.interrupt() == 0
        assert "Traceback" not in cell.process.log


@pytest.fixture
def cell(running_cell):
    """One node learns all of this file's objects in turn."""
    yield running_cell
    running_cell.call("cancel")


@pytest.fixture(scope="module")
def views(carton):
    return [in_world(view) for view in scan(carton, 24)]


def test_services_say_what_they_lack(cell):
    for service, cause in (
        ("start", "object_name"),
        ("capture", "~/start"),
        ("finish", "~/start"),
        ("cancel", "no scan"),
    ):
        answer = cell.call(service)
        assert not answer.success and cause in answer.message
    assert "cannot name an object" in cell.rig.set(NODE, object_name="../mug")
    assert "6 numbers" in cell.rig.set(NODE, box=[0.0, 1.0])
    cell.start("first")
    assert cell.call("start").success
    assert not cell.rig.set(NODE, object_name="second")
    assert "busy with first" in cell.call("start").message


def test_no_view_while_fast_blurred_or_standing_still(cell):
    cell.start("choosy")
    camera, start = cell.camera, time.time() + 1000

    def pass_by(stamp, degrees, degrees_per_second, image):
        for offset in np.arange(-0.1, 0.03, 0.02) + 0.005:
            camera.send(tf=arm_message(stamp + offset, orbit_pose(degrees + degrees_per_second * offset)))
        camera.show(View(image, CAMERA, orbit_pose(degrees)), stamp, tf=None)

    for minute in range(4):
        pass_by(start + 60 * minute, 0, 0, patchwork(0))
        time.sleep(0.1)
    cell.skips_because("already has a view")
    pass_by(start + 300, 40, 90, patchwork(1))
    cell.skips_because("moving too fast")
    pass_by(start + 301, 80, 0, cv2.GaussianBlur(patchwork(2), (0, 0), 4))
    cell.skips_because("blurred")
    pass_by(start + 302, 120, 3, patchwork(3))
    kept = cell.kept_views("choosy", 2)
    np.testing.assert_allclose([view.pose for view in kept], [orbit_pose(0), orbit_pose(120)], atol=1e-4)


def test_late_tf_is_waited_for_and_a_looping_bag_adds_no_duplicates(cell):
    cell.start("late")
    ring, start = ring_views(4), time.time() + 2000
    for lap in (ring[:3], ring):
        for index, view in enumerate(lap):
            cell.camera.show(view, start + 20 * index, tf=None)
            time.sleep(0.05 * (index + 1))
            cell.camera.send(tf=arm_message(start + 20 * index, view.pose))
            time.sleep(0.1)
    np.testing.assert_allclose([view.pose for view in cell.kept_views("late", 4)], [v.pose for v in ring], atol=1e-6)


def test_a_fixed_camera_and_a_turntable(cell):
    cell.start("turned", world_frame="turntable")
    ring = ring_views(4)

    def turn_to(view, stamp):
        cell.camera.show(replace(view, camera_from_object=ring[0].pose), stamp)
        cell.camera.send(tf=tf_message(stamp, "world", "turntable", invert(ring[0].pose) @ view.pose))

    cell.camera.scan(ring, cell.progress, turn_to)
    np.testing.assert_allclose([view.pose for view in cell.kept_views("turned", 4)], [v.pose for v in ring], atol=1e-6)


def test_capture_takes_a_view_on_demand_and_cancel_deletes_it(cell):
    cell.start("manual", auto_capture=False)
    view = ring_views(1)[0]

    def capture(**replaced):
        answer = cell.rig.ask(f"{NODE}/capture")
        return cell.rig.until(lambda: answer.result() or (cell.camera.show(view, **replaced) and time.sleep(0.1)))

    assert [capture().message, capture().message] == ["view 1 of 50", "view 2 of 50"]
    refused = capture(
        tf=arm_message(100.0, view.pose), image=image_message(np.ones((120, 160), "f4"), 100, encoding="32FC1")
    )
    assert not refused.success and "32FC1" in refused.message
    assert len(cell.kept_views("manual", 2)) == 2
    assert cell.call("cancel").success
    assert not cell.store.scan("manual").exists()


def test_goals_follow_views_and_skips_and_are_not_left_latched(cell):
    cell.start("planned", views=3, object_position=TARGET.tolist(), view_distance=0.5)
    goals = cell.rig.listen(PoseStamped, f"{NODE}/next_view", LATCHED)
    cell.rig.until(lambda: goals)
    assert cell.call("skip_view").success
    cell.rig.until(lambda: len(goals) == 2)
    reached = invert(pose_matrix(goals[-1].pose))
    cell.camera.scan([View(patchwork(0), CAMERA, reached)], cell.progress)
    cell.rig.until(lambda: len(goals) == 3)

    poses = np.array([pose_matrix(goal.pose) for goal in goals])
    assert {goal.header.frame_id for goal in goals} == {"world"}
    np.testing.assert_allclose(transform(invert(poses), TARGET[None])[:, 0], [[0, 0, 0.5]] * 3, atol=1e-6)
    assert np.linalg.norm(poses[:, :3, 3] - np.roll(poses[:, :3, 3], 1, 0), axis=1).min() > 0.05
    assert cell.call("cancel").success
    late = cell.rig.listen(PoseStamped, f"{NODE}/next_view", LATCHED)
    time.sleep(0.5)
    assert not late


def test_images_stamped_with_camera_link_are_diagnosed_and_kept(cell, views):
    link_from_optical = make_pose([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], [0, 0, 0])
    cell.start("askew", view_spacing=0.01)
    cell.camera.scan([replace(view, camera_from_object=link_from_optical @ view.pose) for view in views], cell.progress)
    answer = cell.call("finish")
    assert not answer.success and "optical" in answer.message
    assert "askew" not in cell.store.names()
    (kept,) = [each for each in cell.store.scans() if each.folder.name.startswith("askew.")]
    assert len(kept.views) == len(views) and str(kept.folder) in answer.message


def test_a_known_object_is_extended_in_its_old_frame_and_never_replaced_unasked(cell, carton, carton_model, views):
    carton_model.save(cell.store.path("carton"))
    assert not cell.rig.set(NODE, object_name="carton")
    answer = cell.call("start")
    assert not answer.success and "already has a model" in answer.message

    cell.start("carton", extend=True, views=12)
    cell.camera.scan(views[::2], cell.progress)
    answer = cell.call("finish")
    assert answer.success, answer.message
    model = cell.store.load("carton")
    assert len(model.views) == len(carton_model.views) + 12
    np.testing.assert_allclose(model.object_from_scan, invert(WORLD_FROM_MESH), atol=0.01)


def test_the_paper_preset_in_a_named_object_frame(cell):
    block = polyhedron(0, "block")
    cell.start("block", preset="paper", components=12, object_frame="fixture", box=(1.2 * block.box.ravel()).tolist())

    def show(view, stamp):
        cell.camera.show(view, stamp)
        cell.camera.send(tf=tf_message(stamp, "world", "fixture", WORLD_FROM_MESH))

    cell.camera.scan([in_world(view) for view in scan(block, 30)], cell.progress, show)
    answer = cell.call("finish")
    assert answer.success, answer.message
    model = cell.store.load("block")
    assert model.preset == "paper" and 4 <= len(model.components["corner"]) <= 12
    to_vertex = np.linalg.norm(model.components["corner"].mean[:, None] - block.points, axis=2).min(1)
    assert np.median(to_vertex) < 0.05 * block.diameter


def test_a_scan_outlives_a_kill_and_a_ctrl_c_during_learning(rig, views):
    parameters = {"object_name": "carton", "views": len(views), "autostart": True}
    cell = Cell(rig, **parameters)
    cell.camera.scan(views[:10], cell.progress)
    cell.process.kill()

    cell = Cell(rig, **parameters)
    cell.process.wait_for_log("resumed with 10 views")
    # The killed node still counts as a subscriber, so only a view taken shows that the new one hears the camera.
    rig.until(lambda: cell.camera.scan(views[10:11], cell.progress) or views_taken(cell.progress) == 11)
    cell.camera.scan(views[11:], cell.progress)
    rig.until(lambda: state(cell.progress) == "learning")
    assert "busy with carton" in cell.call("start").message, "the executor answers during EM"
    assert cell.process.interrupt() == 0 and "Traceback" not in cell.process.log

    rig.start("learning_node", "__node:=again", **parameters)
    assert rig.call("/again/finish").success
    assert len(Model.load(cell.store.path("carton")).views) == len(views)
    assert not cell.store.scans()
