"""Scan an object: ros2 launch bayes3d_ros learn.launch.py image:=/camera/image_raw object_name:=mug"""

from launch import LaunchDescription

from bayes3d_ros.nodes.launching import launch_description, learning_node


def generate_launch_description() -> LaunchDescription:
    """The learning node."""
    return launch_description(["learning"], lambda arguments: [learning_node(arguments)])
