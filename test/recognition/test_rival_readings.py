"""Look-alikes, nearly symmetric objects and flat ones: readings that fit equally share the probability."""

from dataclasses import replace

import numpy as np
import pytest
from learned_objects import is_near, mesh, model, seen_from

from bayes3d_ros import Camera, Recognizer, Tracker
from bayes3d_ros.geometry.pose import box_corners, invert, make_pose, transform
from bayes3d_ros.model.overlay import overlays
from bayes3d_ros.recognition.mirroring import _tilt
from bayes3d_ros.simulation.mesh import turn
from bayes3d_ros.simulation.scenes import CAMERA, render_view

# A look-alike that was scanned at another place on the table has a frame of its own.
TWIN_FROM_MESH = make_pose(turn(1.1)[:3, :3], [0.02, -0.01, 0.03])


@pytest.fixture(scope="module")
def twin():
    learned = model("twin")
    corners = transform(TWIN_FROM_MESH, box_corners(learned.box))
    return replace(
        learned,
        components={kind: rows.moved(TWIN_FROM_MESH) for kind, rows in learned.components.items()},
        box=np.array([corners.min(0), corners.max(0)]),
    )


def readings(recognizer, name, pose, camera=CAMERA):
    (detection,) = recognizer.recognize(render_view(mesh(name), pose, camera, table=100).image, camera)
    return [detection, *detection.alternatives]


def test_the_overlay_of_look_alikes_is_the_motion_between_their_frames(twin):
    box = model("box")
    (motion,) = overlays(box.components["keypoint"], twin.components["keypoint"], box.diameter)
    np.testing.assert_allclose(motion, TWIN_FROM_MESH, atol=0.005)
    assert not overlays(box.components["keypoint"], box.components["keypoint"], box.diameter)


@pytest.mark.parametrize("azimuth", [-40, 0, 35])
@pytest.mark.parametrize("name", ["box", "twin"])
def test_look_alikes_are_told_apart_by_the_label(twin, name, azimuth):
    (only,) = readings(Recognizer([model("box"), twin]), name, seen_from(azimuth))
    assert only.name == name
    assert only.score > 0.99


@pytest.mark.parametrize("azimuth", [120, 180, 250])
def test_a_hidden_label_splits_the_probability(twin, azimuth):
    found = {one.name: one for one in readings(Recognizer([model("box"), twin]), "box", seen_from(azimuth))}
    assert 0.25 < found["box"].score < 0.75
    assert found["box"].score + found["twin"].score == pytest.approx(1, abs=0.01)
    assert is_near(found["box"], seen_from(azimuth))
    assert is_near(found["twin"], seen_from(azimuth) @ invert(TWIN_FROM_MESH))


def test_priors_decide_where_the_image_cannot(twin):
    first, second = readings(Recognizer([model("box"), twin], {"box": 0.1, "twin": 0.9}), "box", seen_from(180))
    assert (first.name, second.name) == ("twin", "box")
    assert first.score == pytest.approx(0.9, abs=0.08)


def test_tracked_look_alikes_do_not_take_turns(twin):
    tracker, frames = Tracker(Recognizer([model("box"), twin])), []
    for frame in range(12):
        image = render_view(mesh("box"), seen_from(170 + frame), seed=frame).image
        frames += tracker.update(image, CAMERA, frame / 10)
    assert len({(detection.name, detection.instance) for detection in frames}) == 1
    assert all(0.25 < detection.score < 0.75 for detection in frames)


def test_a_small_label_breaks_a_symmetry():
    assert not len(model("labelled").symmetries)
    recognizer = Recognizer([model("labelled")])
    (only,) = readings(recognizer, "labelled", seen_from(10, 25, 0.4))
    assert is_near(only, seen_from(10, 25, 0.4))
    both = readings(recognizer, "labelled", seen_from(90))
    assert sorted(is_near(one, seen_from(90)) for one in both) == [False, True]
    assert all(0.25 < one.score < 0.75 for one in both)


def test_a_flat_object_has_two_poses_only_where_perspective_cannot_tell():
    recognizer = Recognizer([model("card")])
    (only,) = readings(recognizer, "card", seen_from(30, 60, 0.3))
    assert is_near(only, seen_from(30, 60, 0.3))
    far = seen_from(30, 72, 12.0)
    both = readings(recognizer, "card", far, Camera.pinhole(16000.0, 640, 480))
    assert sorted(is_near(one, far, 100, 5) for one in both) == [False, True]
    assert sum(one.score for one in both) == pytest.approx(1, abs=0.01)


def test_a_few_matches_off_the_face_do_not_hide_its_mirrored_pose():
    random = np.random.default_rng(0)
    points = np.column_stack([random.uniform(-0.03, 0.03, (100, 2)), np.zeros(100)])
    points[:10] = random.normal([0.03, 0, -0.09], 0.003, (10, 3))
    pose = seen_from(0, 65)
    normal = (_tilt(transform(pose, points)) @ pose)[:3, 2]
    np.testing.assert_allclose(normal, pose[:3, 2] * [-1, -1, 1], atol=0.05)
