"""Play a bag into the nodes: ros2 launch bayes3d_ros replay.launch.py bag:=scan image:=/camera/image_raw

With object_name:=NAME it also learns that object. It ends with the bag, unless RViz is open.
"""

import posixpath
import sys
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import ExecuteProcess, Shutdown

from bayes3d_ros.errors import InputError
from bayes3d_ros.nodes import launching


def play_command(bag: Path, arguments: launching.Arguments) -> list[str]:
    """The player, which waits for the nodes to have its last images before it exits."""
    rate, delay = launching.number(arguments, "rate"), launching.number(arguments, "delay")
    if not (rate > 0 and delay >= 0):
        raise InputError("rate must be above 0, and delay must not be negative")
    command = ["ros2", "bag", "play", str(bag), "--clock", "--rate", str(rate), "--wait-for-all-acked", "2000"]
    command += ["--delay", str(delay)] if delay else []  # it refuses a delay of 0
    return command + (["--loop"] if launching.switch(arguments, "loop") else [])


def client(name: str, arguments: list[str], then: list[Any]) -> ExecuteProcess:
    """Wait for the answers of nodes, `then` go on."""
    command = [sys.executable, "-m", "bayes3d_ros.nodes.node_client", *arguments]
    return ExecuteProcess(cmd=command, name=name, output="screen", on_exit=then)


def replay(arguments: launching.Arguments) -> list[Any]:
    """The nodes and the player."""
    bag = Path(arguments["bag"]).expanduser().absolute()
    if not bag.exists():
        raise InputError(f"there is no bag at {bag}")
    nodes = launching.recognition_nodes(arguments, on_exit=[Shutdown()])
    namespaces = launching.namespaces(arguments)
    names = [posixpath.join(namespace, "recognition_node") for namespace in namespaces]
    at_end = [] if launching.switch(arguments, "rviz") else [Shutdown()]
    if arguments["object_name"]:
        nodes.append(launching.learning_node(arguments, on_exit=[Shutdown()]))
        names.append(posixpath.join(namespaces[0], "learning_node"))
        # The bag may hold fewer views than the node expects. This call returns once the model is saved.
        at_end = [client("finish", [names[-1], "--call", f"{names[-1]}/finish"], at_end)]
    play = ExecuteProcess(cmd=play_command(bag, arguments), name="player", output="screen", on_exit=at_end)
    return [*nodes, client("wait", names, [play])]  # a node that is still starting would miss the first images


def generate_launch_description() -> LaunchDescription:
    """The cell, on the bag's clock."""
    return launching.launch_description(
        ["learning", "recognition"],
        replay,
        bag=(None, "The bag's folder or file."),
        rate=("1.0", "How much faster than real time to play."),
        loop=("false", "Play the bag over and over."),
        delay=("2.0", "Seconds before each pass, for the nodes to discover the player."),
        use_sim_time=("true", "Take the time from the bag."),
    )
