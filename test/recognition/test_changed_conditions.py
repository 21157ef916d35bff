"""Recognition of an object learned at 0.4 m under one light, when the conditions are others."""

from dataclasses import replace

import numpy as np
import pytest
from learned_objects import CHI_SQUARE_95, is_near, mesh, model, seen_from, surprise

from bayes3d_ros import Camera, Recognizer
from bayes3d_ros.geometry.pose import invert, make_pose, pose_difference
from bayes3d_ros.simulation.mesh import turn
from bayes3d_ros.simulation.objects import textured_box, textured_can
from bayes3d_ros.simulation.render import Look
from bayes3d_ros.simulation.scenes import CAMERA, cluttered_scene, render_view

WIDE_LENS = Camera(
    np.array([[430.0, 0, 410], [0, 436, 285], [0, 0, 1]]), 800, 600, np.array([-0.25, 0.07, 0.001, 0, 0])
)
CONDITIONS = {
    "half the distance": {"pose": seen_from(50, distance=0.2)},
    "twice the distance": {"pose": seen_from(50, distance=0.8)},
    **{f"roll of {angle}": {"pose": turn(np.radians(angle)) @ seen_from(140)} for angle in (45, 90, 180, 290)},
    "wide lens": {"camera": WIDE_LENS, "pose": seen_from(230, distance=0.35, target=np.array([0.1, -0.08, 0]))},
    "long lens": {"camera": Camera.pinhole(2200.0, 1280, 960), "pose": seen_from(230, distance=0.8)},
    "dark": {"look": Look(exposure=0.3)},
    "bright": {"look": Look(exposure=1.7)},
    "light from behind": {"look": Look(light=(-0.7, -0.5, 0.5), ambient=0.3)},
    "noise": {"look": Look(noise=10)},
    "blur": {"look": Look(blur=1.5)},
    "grey": {"look": Look(grey=True)},
}


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer([model("box")])


def detections_of(recognizer, pose, camera=CAMERA, look=Look(), table=100):  # noqa: B008
    return recognizer.recognize(render_view(mesh("box"), pose, camera, look, table).image, camera)


@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_object_is_found(recognizer, condition):
    settings = {"pose": seen_from(320)} | CONDITIONS[condition]
    (detection,) = detections_of(recognizer, **settings)
    assert detection.score > 0.99
    assert is_near(detection, settings["pose"])


@pytest.mark.parametrize(
    "pose",
    [
        *(seen_from(azimuth, distance=distance) for azimuth in (20, 200) for distance in (0.1, 1.6, 3.0)),
        *(seen_from(azimuth, elevation) for azimuth in (20, 100) for elevation in (-20, -50, -85)),
    ],
)
def test_far_outside_the_trained_views_there_is_no_confident_wrong_pose(recognizer, pose):
    for detection in detections_of(recognizer, pose, table=None):
        assert detection.score < 0.9 or is_near(detection, pose, 15, 10) or surprise(detection, pose) < CHI_SQUARE_95


def test_unknown_objects_give_nothing(recognizer):
    strangers = [textured_box(7, size=np.ptp(mesh("box").box, axis=0)), textured_can(7)]
    assert not any(recognizer.recognize(cluttered_scene(strangers, seed).image, CAMERA) for seed in range(4))


def test_several_instances_are_each_found_once(recognizer):
    for seed in range(3):
        scene = cluttered_scene([mesh("box")] * 3, seed, elevation=(1.0, 1.3), distance=(0.6, 0.65))
        detections = recognizer.recognize(scene.image, CAMERA)
        assert sorted(detection.instance for detection in detections) == [0, 1, 2]
        assert all(any(is_near(d, true.camera_from_object, 8, 3) for d in detections) for true in scene.instances)


def test_the_covariance_is_neither_too_narrow_nor_far_too_wide(recognizer):
    scenes = [cluttered_scene([mesh("box")], seed) for seed in range(20)]
    surprises = [surprise(recognizer.recognize(s.image, CAMERA)[0], s.instances[0].camera_from_object) for s in scenes]
    assert np.mean(np.array(surprises) < CHI_SQUARE_95) >= 0.85
    assert np.median(surprises) > 1


def test_the_covariance_follows_the_origin_of_the_frame(recognizer):
    box, new_from_old = model("box"), make_pose(np.eye(3), [0.5, -0.3, 0.2])
    moved = replace(
        box,
        components={kind: rows.moved(new_from_old) for kind, rows in box.components.items()},
        box=box.box + new_from_old[:3, 3],
        view_poses=box.view_poses @ invert(new_from_old),
    )
    (near,), (far,) = (detections_of(one, seen_from(30)) for one in (recognizer, Recognizer([moved])))
    assert np.abs(pose_difference(far.camera_from_object @ new_from_old, near.camera_from_object)).max() < 1e-3
    assert np.trace(far.covariance[:3, :3]) > 2 * np.trace(near.covariance[:3, :3])
    assert surprise(far, seen_from(30) @ invert(new_from_old)) == pytest.approx(surprise(near, seen_from(30)), rel=0.3)


def test_errors_of_the_scan_widen_the_covariance_and_lose_no_detection():
    box = model("box")
    doubtful = replace(box, summary=replace(box.summary, pose_translation_error=0.01, pose_rotation_error=0.02))
    (detection,) = detections_of(Recognizer([doubtful]), seen_from(30))
    np.testing.assert_allclose(np.sqrt(np.diag(detection.covariance)), [0.01] * 3 + [0.02] * 3, rtol=0.05)
