"""The arm's kinematics and its moves."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import invert, look_at, make_pose
from bayes3d_ros.simulation.arm import read_arm
from bayes3d_ros.simulation.motion import LINK_RADIUS, MotionPlanner, timed
from bayes3d_ros.simulation.scenes import hemisphere_poses
from bayes3d_ros.simulation.world import connected_arm

ARM_FILE = Path(__file__).parents[2] / "worlds" / "arm.sdf"
ARM = read_arm(ARM_FILE)
CENTRE = np.array([0.6, 0, 0.05])
PLANNER = MotionPlanner(ARM, CENTRE, 0.15)


def edited_arm(tmp_path, old, new):
    assert old in ARM_FILE.read_text()
    (tmp_path / "arm.sdf").write_text(ARM_FILE.read_text().replace(old, new))
    return tmp_path / "arm.sdf"


def test_a_posture_worked_out_by_hand():
    pose = ARM.forward(np.radians([90, 0, 90, 0, 90, 0]))[0]
    assert pose[:3, 3] == pytest.approx([0, 0.6, 0.87 - 0.14])
    assert pose[:3, 2] == pytest.approx([0, 0, -1], abs=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.floats(0.3, 1.5), min_size=6, max_size=6))
def test_inverse_undoes_forward(angles):
    pose = ARM.forward(np.array(angles))[0]
    (found,) = ARM.inverse(pose, np.array([angles]) + 0.2)
    assert ARM.forward(found)[0][:3, 2:] == pytest.approx(pose[:3, 2:], abs=2e-4)


def test_moves_over_the_hemisphere_are_clear_and_within_the_speed():
    angles, reached = np.zeros(6), 0
    for pose in hemisphere_poses(50):
        goal = make_pose(np.eye(3), CENTRE) @ invert(pose)
        if postures := PLANNER.plan(angles, goal):
            times, path = timed(postures, 2.0)
            cameras, joints, _ = ARM.forward(path)
            points = np.concatenate([joints[:, 1:], cameras[:, None, :3, 3]], 1)
            assert points[..., 2].min() > 0.8 * LINK_RADIUS
            assert np.linalg.norm(points - CENTRE, axis=2).min() > PLANNER.radius
            assert np.abs(np.diff(path, axis=0) / np.diff(times)[:, None]).max() <= 2.0
            assert cameras[-1, :3, 2:] == pytest.approx(goal[:3, 2:], abs=2e-4)
            angles, reached = path[-1], reached + 1
    assert reached >= 40


@pytest.mark.parametrize("eye", [(2.5, 0, 0.5), (0.6, 0.4, -0.1), (0.6, 0.05, 0.15), (0.02, 0, 0.3)])
def test_views_too_far_under_the_table_in_the_object_or_in_the_arm_are_refused(eye):
    assert PLANNER.plan(np.zeros(6), invert(look_at(eye, CENTRE))) is None


def test_the_pose_of_the_model_moves_the_chain(tmp_path):
    placed = '<model name="mine"><pose degrees="true">1 0 0 0 0 90</pose>'
    arm = read_arm(edited_arm(tmp_path, '<model name="arm">', placed))
    assert arm.forward(np.radians([0, 90, 0, 0, 0, 0]))[0][:3, 3] == pytest.approx([1, 1.36, 0.25])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('type="camera"', 'type="imu"', "no <sensor"),
        ('"elbow" type="revolute"', '"elbow" type="prismatic"', "elbow is prismatic"),
        ("<parent>world</parent>", "<parent>floor</parent>", "fixed to the world"),
        ('relative_to="turret"', 'relative_to="tower"', "tower"),
        ("0 0 0.62 0 0 0", "0 0 high", "cannot use the arm"),
        ("</sdf>", "", "cannot read"),
        ("JointTrajectoryController", "Other", "JointTrajectoryController"),
    ],
)
def test_an_unusable_arm_is_refused_with_the_cause(tmp_path, old, new, cause):
    path = edited_arm(tmp_path, old, new)
    with pytest.raises(InputError, match=cause):
        read_arm(path), connected_arm(path)
