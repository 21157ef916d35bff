"""The algebra of poses."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import (
    checked_pose,
    cross_matrix,
    invert,
    look_at,
    make_pose,
    perturb,
    pose_difference,
    sphere_directions,
    transform,
)

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
vectors = st.tuples(*[st.floats(-1.7, 1.7)] * 3).map(np.array)  # as rotation vectors, short of half a turn
poses = st.builds(lambda turn, shift: make_pose(Rotation.from_rotvec(2 * turn).as_matrix(), shift), vectors, vectors)


@quick
@given(poses, poses)
def test_inverses_undo_and_reverse_products(a, b):
    np.testing.assert_allclose(invert(a) @ a, np.eye(4), atol=1e-12)
    np.testing.assert_allclose(invert(a @ b), invert(b) @ invert(a), atol=1e-12)
    np.testing.assert_allclose(invert(np.array([a, b]))[1], invert(b))


@quick
@given(poses, poses, vectors)
def test_moving_twice_is_moving_by_the_product(a, b, point):
    np.testing.assert_allclose(transform(a, transform(b, point[None])), transform(a @ b, point[None]), atol=1e-12)


@quick
@given(poses, vectors, vectors)
def test_a_step_shifts_the_origin_and_turns_about_fixed_axes(pose, shift, turn):
    moved = perturb(pose, np.r_[shift, turn])
    np.testing.assert_allclose(moved[:3, 3], pose[:3, 3] + shift)
    np.testing.assert_allclose(moved[:3, :3], Rotation.from_rotvec(turn).as_matrix() @ pose[:3, :3], atol=1e-12)
    np.testing.assert_allclose(pose_difference(moved, pose), np.r_[shift, turn], atol=2e-5)


@quick
@given(vectors, vectors)
def test_cross_matrix(a, b):
    np.testing.assert_allclose(cross_matrix(a) @ b, np.cross(a, b), atol=1e-12)


@quick
@given(vectors, vectors)
def test_a_camera_looks_at_its_target_with_up_upwards(eye, target):
    assume(np.linalg.norm(target - eye) > 1e-3)
    pose = look_at(eye, target)
    np.testing.assert_allclose(checked_pose(pose), pose, atol=1e-8)
    np.testing.assert_allclose(transform(pose, target[None])[0], [0, 0, np.linalg.norm(target - eye)], atol=1e-8)
    assert pose[1, 2] <= 1e-5


@quick
@given(poses)
def test_a_rounded_pose_is_made_exact(pose):
    rotation = checked_pose(pose.round(2))[:3, :3]
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-12)
    np.testing.assert_allclose(rotation, pose[:3, :3], atol=0.02)


@pytest.mark.parametrize(
    "matrix",
    [
        np.eye(3),
        np.diag([1, 1, -1, 1]),
        np.diag([2, 2, 2, 1]),
        make_pose(np.eye(3), [1, 2, 3]).T,
        np.full((4, 4), np.nan),
    ],
)
def test_what_is_not_a_pose_is_refused(matrix):
    with pytest.raises(InputError):
        checked_pose(matrix)


def test_sphere_directions_are_even():
    directions = sphere_directions(200)
    np.testing.assert_allclose(directions.T @ directions / 200, np.eye(3) / 3, atol=0.01)
    np.testing.assert_allclose(directions.mean(0), 0, atol=0.01)
