"""What the node tests expect of a detection."""

import numpy as np

from bayes3d_ros.geometry.pose import look_at, make_pose, pose_difference
from bayes3d_ros.geometry.view import View
from bayes3d_ros.nodes.conversions import pose_matrix
from bayes3d_ros.simulation.mesh import turn

# Where the tests' objects stand.
WORLD_FROM_MESH = make_pose(turn(0.7)[:3, :3], (0.6, -0.2, 0.05))
NEW_POSE = look_at((0.25, 0.2, 0.27), (0.01, -0.01, 0.0))


def in_world(view):
    """A view of a mesh, with its pose changed to `camera_from_world`."""
    return View(view.image, view.camera, view.pose @ np.linalg.inv(WORLD_FROM_MESH))


def best_pose(message, name="carton"):
    """The pose of a message's only detection."""
    assert [each.results[0].hypothesis.class_id for each in message.detections] == [name]
    return pose_matrix(message.detections[0].results[0].pose.pose)


def assert_near(pose, truth, metres=0.004, degrees=1.0):
    shift, angle = np.linalg.norm(pose_difference(pose, truth).reshape(2, 3), axis=1)
    assert shift < metres and np.degrees(angle) < degrees, f"off by {shift:.4f} m and {np.degrees(angle):.2f} degrees"
