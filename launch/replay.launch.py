"""Play a bag into the nodes: ros2 launch bayes3d_ros replay.launch.py bag:=scan image:=/camera/image_raw

With object_name:=NAME it also learns that object. It ends with the bag, unless RViz is open.
"""

import posixpath
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import ExecuteProcess, Shutdown

from bayes3d_ros.errors import InputError
from bayes3d_ros.nodes import launching


def replay(arguments: launching.Arguments) -> list[Any]:
    """The nodes and the player."""
    bag = Path(arguments["bag"]).expanduser().absolute()
    if not bag.exists():
        raise InputError(f"there is no bag at {bag}")
    nodes = launching.recognition_nodes(arguments, on_exit=[Shutdown()])
    at_end = [] if launching.is_true(arguments["rviz"]) else [Shutdown()]
    if arguments["object_name"]:
        nodes.append(launching.learning_node(arguments, on_exit=[Shutdown()]))
        # The bag may hold fewer views than the node expects. This call returns once the model is saved.
        service = posixpath.join(launching.first_namespace(arguments), "learning_node/finish")
        call = ["ros2", "service", "call", service, "std_srvs/srv/Trigger"]
        at_end = [ExecuteProcess(cmd=call, output="screen", on_exit=at_end)]
    play = ["ros2", "bag", "play", str(bag), "--clock", "--rate", arguments["rate"], "--delay", arguments["delay"]]
    play += ["--loop"] if launching.is_true(arguments["loop"]) else []
    return [*nodes, ExecuteProcess(cmd=play, output="screen", on_exit=at_end)]


def generate_launch_description() -> LaunchDescription:
    """The cell, on the bag's clock."""
    return launching.launch_description(
        ["learning", "recognition"],
        replay,
        bag=(None, "The bag's folder or file."),
        rate=("1.0", "How much faster than real time to play."),
        loop=("false", "Play the bag over and over."),
        delay=("4.0", "Seconds before playing, for the nodes to start."),
        use_sim_time=("true", "Take the time from the bag."),
    )
