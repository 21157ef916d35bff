"""An arm in Gazebo that learns objects and then finds them: ros2 launch bayes3d_ros simulation.launch.py"""

from dataclasses import fields
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from bayes3d_ros.nodes.simulation_settings import SimulationSettings, parse_settings
from bayes3d_ros.nodes.simulation_setup import REMAPPINGS, prepare


def _processes(context: Any) -> list[Any]:
    settings = parse_settings(context.launch_configurations)
    simulation = prepare(settings, Path(get_package_share_directory("bayes3d_ros")))
    common = {"parameters": [str(simulation.parameters)], "output": "screen"}
    return [
        # The bridge first: if its package is missing, launch exits and leaves running whatever it has begun to start.
        Node(
            package="ros_gz_bridge", executable="parameter_bridge", name="ros_gz_bridge", on_exit=Shutdown(), **common
        ),
        ExecuteProcess(cmd=simulation.gazebo, name="gazebo", output="screen", on_exit=Shutdown()),
        *(
            Node(
                package="bayes3d_ros",
                executable=name,
                remappings=REMAPPINGS,
                # With a window, the world stays to be looked at once the scenario is over.
                on_exit=Shutdown() if settings.headless or name != "scenario" else None,
                **common,
            )
            for name in simulation.nodes
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    """Gazebo, the bridge, both nodes, the arm driver and the scenario."""
    arguments = [
        DeclareLaunchArgument(each.name, default_value=str(each.default), description=each.metadata["description"])
        for each in fields(SimulationSettings)
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_processes)])
