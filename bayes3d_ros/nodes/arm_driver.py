"""A small driver that takes the simulated arm's camera to the views that the learning node asks for."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.nodes.conversions import LATCHED, pose_matrix
from bayes3d_ros.nodes.parameters import Parameters
from bayes3d_ros.nodes.running import run
from bayes3d_ros.nodes.simulation_settings import DriverSettings
from bayes3d_ros.simulation.arm import read_arm
from bayes3d_ros.simulation.motion import MotionPlanner, timed
from bayes3d_ros.simulation.world import WORLD
from bayes3d_ros.sources.image_message import stamp_seconds

_ARRIVED_ANGLE, _STILL_SPEED = 0.05, 0.005  # rad, rad/s
_SETTLING_SECONDS = 5.0
_FIRST_TRIGGER_SECONDS, _TRIGGER_SECONDS = 0.08, 1.0


@dataclass(frozen=True, eq=False)
class _Goal:
    world_from_camera: Array | None  # None for the view from overhead
    source: str  # "next_view", "goal" or "start"


class ArmDriver(Node):
    """Finishes each move, then takes the newest goal. Its clock is the joint states' stamps."""

    def __init__(self) -> None:
        super().__init__("arm_driver")
        self._declared = Parameters(self, DriverSettings())
        self._arm = read_arm(Path(self._declared.current.arm))
        self._waiting: _Goal | None = _Goal(None, "start")
        self._move: tuple[_Goal, Array, float] | None = None  # with its last angles and the time that they are due
        self._skip_at, self._trigger_at = math.inf, 0.0
        self._triggers = self.create_publisher(Bool, "camera/trigger", 1)
        self._trajectories = self.create_publisher(JointTrajectory, "joint_trajectory", 1)
        self._reached = self.create_publisher(Bool, "~/reached", 1)
        self._skip = self.create_client(Trigger, "skip_view")
        self.create_subscription(PoseStamped, "next_view", lambda goal: self._on_goal(goal, "next_view"), LATCHED)
        self.create_subscription(PoseStamped, "~/goal", lambda goal: self._on_goal(goal, "goal"), 1)
        self.create_subscription(JointState, "joint_states", self._on_state, 1)

    def _on_goal(self, message: PoseStamped, source: str) -> None:
        self._skip_at, turn = math.inf, message.pose.orientation
        if message.header.frame_id == WORLD and math.hypot(turn.x, turn.y, turn.z, turn.w) > 0.5:
            self._waiting = _Goal(pose_matrix(message.pose), source)
        else:
            self._give_up(_Goal(None, source), f"a goal must be a pose in the frame '{WORLD}'")

    def _on_state(self, state: JointState) -> None:
        if not set(self._arm.joint_names) <= set(state.name):
            return
        now, joints = stamp_seconds(state.header.stamp), [state.name.index(name) for name in self._arm.joint_names]
        angles = np.take(state.position, joints)
        if self._move:
            goal, target, due = self._move
            still = np.abs(state.velocity).max(initial=0) < _STILL_SPEED
            if now >= due and still and np.abs(angles - target).max() < _ARRIVED_ANGLE:
                self._arrive(goal, now)
            elif now > due + _SETTLING_SECONDS:
                self._give_up(goal, "the arm did not settle at its goal; check its controller's gains")
        elif self._waiting and self._trajectories.get_subscription_count():
            goal, self._waiting = self._waiting, None
            self._begin(goal, angles, now)
        elif now > self._skip_at:
            self._give_up(_Goal(None, "next_view"), "")
        elif now >= self._trigger_at:
            self._triggers.publish(Bool(data=True))
            self._trigger_at = now + _TRIGGER_SECONDS

    def _begin(self, goal: _Goal, angles: Array, now: float) -> None:
        settings = self._declared.current
        planner = MotionPlanner(self._arm, np.array(settings.keep_out_centre), settings.keep_out_radius)
        postures = planner.plan(angles, planner.overhead if goal.world_from_camera is None else goal.world_from_camera)
        if postures is None:
            self._give_up(goal, "no clear move reaches this view")
            return
        times, path = timed(postures, settings.joint_speed)
        points = [
            JointTrajectoryPoint(positions=row.tolist(), time_from_start=Duration(seconds=seconds).to_msg())
            for seconds, row in zip(times.tolist(), path, strict=True)
        ]
        self._trajectories.publish(JointTrajectory(joint_names=self._arm.joint_names, points=points))
        self._move = goal, path[-1], now + times[-1]

    def _arrive(self, goal: _Goal, now: float) -> None:
        self._move, self._trigger_at = None, now + _FIRST_TRIGGER_SECONDS
        if goal.source == "goal":
            self._reached.publish(Bool(data=True))
        elif goal.source == "next_view" and not self._waiting:
            self._skip_at = now + self._declared.current.patience

    def _give_up(self, goal: _Goal, reason: str) -> None:
        self._move, self._skip_at = None, math.inf
        if reason:
            self.get_logger().info(reason)
        if goal.source == "goal":
            self._reached.publish(Bool(data=False))
        elif goal.source == "next_view" and not self._waiting:
            self._skip.call_async(Trigger.Request())


def main() -> None:
    """Run the node."""
    run(ArmDriver)


if __name__ == "__main__":
    main()
