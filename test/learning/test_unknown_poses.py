"""Learning from views of which some or all have no pose."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from bayes3d_ros import Camera, Recognizer, View, learn
from bayes3d_ros.errors import InputError, LearningError
from bayes3d_ros.geometry.pose import invert, look_at, transform
from bayes3d_ros.simulation.objects import polyhedron, textured_box
from bayes3d_ros.simulation.scenes import CAMERA, cluttered_scene, direction, render_view

BOX, SOLID = textured_box(), polyhedron(1)


def orbit(count, distance=0.4, sweep=2 * np.pi):
    azimuth = np.linspace(0, sweep, count, endpoint=False)
    eyes = distance * direction(azimuth, np.radians(42 + 12 * np.sin(2 * azimuth)))
    return np.array([look_at(eye, np.zeros(3)) for eye in eyes])


def unposed(views, keep=()):
    return [view if row in keep else replace(view, camera_from_object=None) for row, view in enumerate(views)]


def rotation_errors(poses, true):
    """In degrees, after the one turn that takes the true frame to the model's."""
    turns = Rotation.from_matrix((invert(true) @ poses)[:, :3, :3])
    return np.degrees((turns * turns.mean().inv()).magnitude())


def scale_of(poses, true):
    return np.linalg.norm(invert(poses)[:, :3, 3].std(0)) / np.linalg.norm(invert(true)[:, :3, 3].std(0))


@pytest.fixture(scope="module")
def solid_views():
    return [render_view(SOLID, pose, seed=seed) for seed, pose in enumerate(orbit(50))]


def test_a_textured_object_with_one_length():
    true = orbit(14)
    model = learn(unposed([render_view(BOX, pose) for pose in true]), length=np.ptp(BOX.box, axis=0).max())
    assert rotation_errors(model.view_poses, true).max() < 1
    assert scale_of(model.view_poses, true) == pytest.approx(1, abs=0.04)
    scene = cluttered_scene([BOX], 1, table=None)
    (found,) = Recognizer([model]).recognize(scene.image, CAMERA)
    true_centre = scene.instances[0].camera_from_object[:3, 3]
    assert np.linalg.norm(found.camera_from_object[:3, 3] - true_centre) < 0.05 * true_centre[2]


def test_a_few_known_poses_give_the_frame_and_the_scale():
    true = orbit(9, sweep=np.pi)
    model = learn(unposed([render_view(BOX, pose) for pose in true], keep=(0, 4, 8)))
    assert np.abs(transform(model.view_poses - true, BOX.points)).max() < 0.003


def test_corners_with_no_poses_are_learned_up_to_scale(solid_views):
    model = learn(unposed(solid_views), preset="paper", components=12)
    assert rotation_errors(model.view_poses, orbit(50)).max() < 2
    assert "scale is arbitrary" in model.summary.advice[0]
    assert Recognizer([model]).recognize(cluttered_scene([SOLID], 1, table=None).image, CAMERA)


def test_corners_with_some_poses(solid_views):
    model = learn(unposed(solid_views, keep=(0, 15, 30)), preset="paper")
    assert np.median(np.abs(transform(model.view_poses - orbit(50), SOLID.points)).max((1, 2))) < 0.003


def test_an_orthographic_camera_gives_the_shape_up_to_a_reflection():
    random, camera = np.random.default_rng(0), Camera.pinhole(25_000.0, 640, 480)
    points = random.uniform(-0.05, 0.05, (9, 3))
    rows = [
        (view, point, *pixel)
        for view, pose in enumerate(orbit(12, distance=15))
        for point, pixel in enumerate(camera.project(transform(pose, points)) + random.normal(0, 0.3, (9, 2)))
    ]
    model = learn([View(np.zeros((480, 640), np.uint8), camera, None)] * 12, preset="paper", correspondences=rows)
    ratios = pdist(model.components["corner"].mean) / pdist(points)
    assert ratios.std() < 0.01 * ratios.mean()
    assert "mirror image" in model.summary.advice[0]


def test_what_cannot_work_is_refused_with_its_cause(solid_views):
    with pytest.raises(LearningError, match="needs texture"):
        learn(unposed(solid_views[::12]))
    with pytest.raises(LearningError, match="no scale"):
        learn(unposed(solid_views[:20], keep=[0]), preset="paper")
    with pytest.raises(InputError, match="box"):
        learn(unposed(solid_views[:5]), box=SOLID.box)
