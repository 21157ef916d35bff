"""Stands in for ros_gz_bridge's parameter_bridge, for the message types and YAML keys that the simulation uses."""

import array
from contextlib import suppress
from pathlib import Path

import rclpy
import yaml
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from gz.msgs11 import boolean_pb2, camera_info_pb2, clock_pb2, image_pb2, joint_trajectory_pb2, model_pb2, pose_v_pb2
from gz.transport14 import Node as GazeboNode
from rclpy.executors import ExternalShutdownException
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Bool, Header
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

KEYS = {"topic_name", "ros_topic_name", "gz_topic_name", "ros_type_name", "gz_type_name", "direction"}
QUEUE = 10


def frame(header, key):
    return next((entry.value[0].replace("::", "/") for entry in header.data if entry.key == key), "")


def header(message):
    stamp = message.header.stamp
    return Header(stamp=Time(sec=stamp.sec, nanosec=stamp.nsec), frame_id=frame(message.header, "frame_id"))


def clock(message):
    return Clock(clock=Time(sec=message.sim.sec, nanosec=message.sim.nsec))


def image(message):
    encoding = {image_pb2.L_INT8: "mono8", image_pb2.RGB_INT8: "rgb8"}[message.pixel_format_type]
    result = Image(header=header(message), height=message.height, width=message.width, encoding=encoding)
    result.step, result.data = message.step, array.array("B", message.data)
    return result


def camera_info(message):
    return CameraInfo(
        header=header(message),
        height=message.height,
        width=message.width,
        distortion_model=message.distortion.DistortionModelType.Name(message.distortion.model).lower(),
        d=list(message.distortion.k),
        k=list(message.intrinsics.k),
        r=list(message.rectification_matrix),
        p=list(message.projection.p),
    )


def transforms(message):
    result = TFMessage()
    for pose in message.pose:
        p, q = pose.position, pose.orientation
        moved = Transform(translation=Vector3(x=p.x, y=p.y, z=p.z), rotation=Quaternion(x=q.x, y=q.y, z=q.z, w=q.w))
        child = frame(pose.header, "child_frame_id")
        result.transforms.append(TransformStamped(header=header(pose), child_frame_id=child, transform=moved))
    return result


def joint_state(message):
    return JointState(
        header=header(message),
        name=[joint.name for joint in message.joint],
        position=[joint.axis1.position for joint in message.joint],
        velocity=[joint.axis1.velocity for joint in message.joint],
        effort=[joint.axis1.force for joint in message.joint],
    )


def trajectory(message):
    result = joint_trajectory_pb2.JointTrajectory(joint_names=message.joint_names)
    for point in message.points:
        time = {"sec": point.time_from_start.sec, "nsec": point.time_from_start.nanosec}
        result.points.add(positions=point.positions, velocities=point.velocities, time_from_start=time)
    return result


CONVERSIONS = {
    (direction, f"{ros.__module__.split('.')[0]}/msg/{ros.__name__}", gz.DESCRIPTOR.full_name): (ros, gz, convert)
    for direction, ros, gz, convert in [
        ("GZ_TO_ROS", Clock, clock_pb2.Clock, clock),
        ("GZ_TO_ROS", Image, image_pb2.Image, image),
        ("GZ_TO_ROS", CameraInfo, camera_info_pb2.CameraInfo, camera_info),
        ("GZ_TO_ROS", TFMessage, pose_v_pb2.Pose_V, transforms),
        ("GZ_TO_ROS", JointState, model_pb2.Model, joint_state),
        ("ROS_TO_GZ", Bool, boolean_pb2.Boolean, lambda message: boolean_pb2.Boolean(data=message.data)),
        ("ROS_TO_GZ", JointTrajectory, joint_trajectory_pb2.JointTrajectory, trajectory),
    ]
}


def connect(ros_node, gz_node, entry):
    if set(entry) - KEYS or ("topic_name" in entry and {"ros_topic_name", "gz_topic_name"} & set(entry)):
        raise ValueError(f"unknown or conflicting keys in {entry}")
    ros_type, gz_type, convert = CONVERSIONS[entry["direction"], entry["ros_type_name"], entry["gz_type_name"]]
    ros_topic, gz_topic = (entry.get("topic_name") or entry[f"{side}_topic_name"] for side in ("ros", "gz"))
    if entry["direction"] == "GZ_TO_ROS":
        publisher = ros_node.create_publisher(ros_type, ros_topic, QUEUE)
        gz_node.subscribe(gz_type, gz_topic, lambda message: rclpy.ok() and publisher.publish(convert(message)))
    else:
        publisher = gz_node.advertise(gz_topic, gz_type)
        ros_node.create_subscription(ros_type, ros_topic, lambda message: publisher.publish(convert(message)), QUEUE)


if __name__ == "__main__":
    rclpy.init()
    bridge, gazebo = rclpy.create_node("ros_gz_bridge"), GazeboNode()
    for bridged in yaml.safe_load(Path(bridge.declare_parameter("config_file", "").value).read_text()):
        connect(bridge, gazebo, bridged)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(bridge)
