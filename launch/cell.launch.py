"""Learn and find: ros2 launch bayes3d_ros cell.launch.py image:=/camera/image_raw world_frame:=base_link"""

from launch import LaunchDescription

from bayes3d_ros.nodes.launching import launch_description, learning_node, recognition_nodes


def generate_launch_description() -> LaunchDescription:
    """The learning node on the first camera, and a recognition node for each."""
    return launch_description(
        ["learning", "recognition"], lambda arguments: [learning_node(arguments), *recognition_nodes(arguments)]
    )
