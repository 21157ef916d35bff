"""Starting Gazebo Harmonic, moving its objects and asking where they are, through the `gz` command."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bayes3d_ros.errors import Bayes3dError
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.simulation.sdf import pose_from_quaternion, quaternion
from bayes3d_ros.simulation.world import WORLD

PLACE_SERVICE = f"/world/{WORLD}/set_pose_vector/blocking"
_PATIENCE = 30  # seconds


def gazebo_command(world_file: Path, headless: bool) -> list[str]:
    """The command that runs a world."""
    return ["gz", "sim", "--force-version", "8", "-r", *(["-s", "--headless-rendering"] * headless), str(world_file)]


def placement_request(poses: Mapping[str, Array]) -> str:
    """The text of the `gz.msgs.Pose_V` that puts each named model at its `world_from_object`."""
    template = 'pose {{name: "{}" position {{x: {} y: {} z: {}}} orientation {{x: {} y: {} z: {} w: {}}}}}'
    return " ".join(template.format(name, *pose[:3, 3], *quaternion(pose)) for name, pose in poses.items())


def place(poses: Mapping[str, Array]) -> None:
    """Put each named model at its `world_from_object`."""
    types = ["--reqtype", "gz.msgs.Pose_V", "--reptype", "gz.msgs.Boolean"]
    request = ["--timeout", str(500 * _PATIENCE), "--req", placement_request(poses)]
    if "data: true" not in (reply := _gz("service", "--service", PLACE_SERVICE, *types, *request)):
        raise Bayes3dError(f"Gazebo did not move {', '.join(poses)}: {reply.strip()}")


def true_poses() -> dict[str, Array]:
    """`world_from_object` of each model, as Gazebo has it."""
    reply = _gz("topic", "--echo", "--num", "1", "--json-output", "--topic", f"/world/{WORLD}/pose/info")
    poses: dict[str, Array] = {}
    # Models come before links and visuals, which may share their names. Zeros are left out.
    for entry in json.JSONDecoder().raw_decode(reply)[0]["pose"]:
        position = np.array([entry["position"].get(axis, 0) for axis in "xyz"])
        xyzw = np.array([entry["orientation"].get(axis, 0) for axis in "xyzw"])
        poses.setdefault(entry["name"], pose_from_quaternion(position, xyzw))
    return poses


def _gz(*arguments: str) -> str:
    try:
        done = subprocess.run(["gz", *arguments], capture_output=True, text=True, timeout=_PATIENCE, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise Bayes3dError(f"Gazebo does not answer: {error}") from error
    return done.stdout or done.stderr
