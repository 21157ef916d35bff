"""Find the learned objects: ros2 launch bayes3d_ros recognize.launch.py image:=/left/image_raw,/right/image_raw"""

from launch import LaunchDescription

from bayes3d_ros.nodes.launching import launch_description, recognition_nodes


def generate_launch_description() -> LaunchDescription:
    """A recognition node for each camera."""
    return launch_description(["recognition"], recognition_nodes)
