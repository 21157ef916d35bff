"""Symmetry: its algebra, finding it, and what is reported of a symmetric object."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learned_objects import is_near, mesh, model, seen_from
from made_up_model import made_up_model
from scipy.spatial.transform import Rotation

from bayes3d_ros import Recognizer, Tracker
from bayes3d_ros.geometry.pose import make_pose, transform, unit
from bayes3d_ros.model.overlay import rigid_fit
from bayes3d_ros.model.symmetry import equivalent_poses, pose_distance, turn_about
from bayes3d_ros.simulation.scenes import CAMERA, render_view

seeded = settings(max_examples=20, derandomize=True, deadline=None)


def random_pose(random):
    return make_pose(Rotation.from_rotvec(random.normal(size=3)).as_matrix(), random.normal(size=3))


@seeded
@given(st.integers(0, 10**6), st.floats(-3, 3), st.sampled_from([1, 3]))
def test_any_turn_about_a_free_axis_is_the_same_pose(seed, angle, axes):
    random = np.random.default_rng(seed)
    point, direction, pose = random.normal(size=3), unit(random.normal(size=3)), random_pose(random)
    free = [(point, direction)] if axes == 1 else [(point, axis) for axis in np.eye(3)]
    round_model = replace(made_up_model(), symmetries=np.zeros((0, 4, 4)), free_axes=np.array(free))
    turned = pose @ turn_about(point, direction, angle)
    np.testing.assert_allclose(equivalent_poses(round_model, turned, pose)[0], pose, atol=1e-9)
    assert pose_distance(round_model, turned, pose) == pytest.approx((0, 0), abs=1e-6)


@seeded
@given(st.integers(0, 10**6))
def test_a_rigid_fit_recovers_the_motion_of_flat_points(seed):
    random = np.random.default_rng(seed)
    points, motion = random.normal(size=(5, 3)) * [1, 1, 0], random_pose(random)
    np.testing.assert_allclose(rigid_fit(points, transform(motion, points)), motion, atol=1e-9)


def assert_same_motions(found, true, tolerance):
    assert len(found) == len(true)
    assert np.abs(found[:, None] - true).max((2, 3)).min(0).max() < tolerance


def test_a_repeating_print_gives_one_detection_with_its_equivalent_poses():
    prism, pose = mesh("prism"), seen_from(25)
    assert_same_motions(model("prism").symmetries, prism.symmetries, 0.005)
    (detection,) = Recognizer([model("prism")]).recognize(render_view(prism, pose, table=100).image, CAMERA)
    assert detection.score > 0.99
    every = np.array([detection.camera_from_object, *detection.equivalent_poses])
    assert_same_motions(every, pose @ np.array([np.eye(4), *prism.symmetries]), 0.02)


def test_a_tracked_symmetric_object_does_not_jump_between_its_poses():
    tracker, poses = Tracker(Recognizer([model("prism")])), [seen_from(15 * frame) for frame in range(10)]
    found = [tracker.update(render_view(mesh("prism"), p).image, CAMERA, i / 5)[0] for i, p in enumerate(poses)]
    chosen = np.linalg.inv(poses[0]) @ found[0].camera_from_object
    assert all(is_near(detection, pose @ chosen) for detection, pose in zip(found, poses, strict=True))
