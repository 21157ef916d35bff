"""Both cameras, and their derivatives against finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import look_at, make_pose, perturb, transform
from bayes3d_ros.model.projection import point_jacobian, pose_jacobian, project_points

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)
vectors = st.tuples(*[st.floats(-1, 1)] * 3).map(np.array)
poses = st.builds(
    lambda turn, shift: make_pose(Rotation.from_rotvec(3 * turn).as_matrix(), 0.2 * shift + [0, 0, 0.6]),
    vectors,
    vectors,
)
ANCHOR = np.array([0.02, -0.03, 0.04])
POINTS = np.random.default_rng(0).uniform(-0.1, 0.1, (7, 3))
both_cameras = pytest.mark.parametrize("anchor", [None, ANCHOR], ids=["perspective", "orthographic"])


def differences(function, size):
    return np.stack([(function(step) - function(-step)) / 2e-6 for step in 1e-6 * np.eye(size)], -1)


@both_cameras
@quick
@given(pose=poses)
def test_the_derivative_by_the_pose(anchor, pose):
    numeric = differences(lambda step: project_points(POINTS, perturb(pose, step), anchor)[0], 6)
    np.testing.assert_allclose(pose_jacobian(POINTS, pose, anchor), numeric, atol=1e-7)


@both_cameras
@quick
@given(pose=poses)
def test_the_derivative_by_the_point(anchor, pose):
    numeric = differences(lambda step: project_points(POINTS + step, pose, anchor)[0], 3)
    np.testing.assert_allclose(point_jacobian(*project_points(POINTS, pose, anchor), pose, anchor), numeric, atol=1e-7)


@both_cameras
@quick
@given(first=poses, second=poses)
def test_several_poses_at_once_give_the_same_derivatives(anchor, first, second):
    together = pose_jacobian(np.array([POINTS, POINTS]), np.array([first, second]), anchor)
    np.testing.assert_allclose(together[1], pose_jacobian(POINTS, second, anchor), atol=1e-12)


def test_an_object_on_the_axis_is_rotated_shifted_and_scaled_as_in_the_paper():
    pose = look_at([0.3, -0.2, 0.4], ANCHOR)
    scale = 1 / transform(pose, ANCHOR[None])[0, 2]
    np.testing.assert_allclose(project_points(POINTS, pose, ANCHOR)[0], scale * transform(pose, POINTS)[:, :2])


@quick
@given(pose=poses)
def test_the_orthographic_camera_is_the_perspective_one_for_a_small_object(pose):
    small = ANCHOR + 1e-3 * POINTS
    np.testing.assert_allclose(project_points(small, pose, ANCHOR)[0], project_points(small, pose)[0], atol=1e-6)
