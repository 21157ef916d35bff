"""Everything that the simulation needs on disk, and the processes that make it up."""

import os
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.nodes.parameter_file import parameter_file_text
from bayes3d_ros.nodes.simulation_settings import SimulationSettings
from bayes3d_ros.simulation.arm import read_arm
from bayes3d_ros.simulation.gazebo import gazebo_command
from bayes3d_ros.simulation.props import Prop
from bayes3d_ros.simulation.scenes import standing
from bayes3d_ros.simulation.world import WORLD, connected_arm, write_world

REMAPPINGS = [
    ("image", "/camera/image_raw"),
    ("camera_info", "/camera/camera_info"),
    ("next_view", "/learning_node/next_view"),
    ("skip_view", "/learning_node/skip_view"),
]


@dataclass(frozen=True)
class Simulation:
    """What to start: Gazebo, the bridge, and this package's `nodes`, all with `REMAPPINGS` and `parameters`."""

    gazebo: list[str]
    nodes: list[str]
    parameters: Path


def scan_setup(prop: Prop, settings: SimulationSettings) -> tuple[Array, dict[str, object], dict[str, object]]:
    """To scan an object: its `world_from_object`, and the parameters of the learning node and of the driver."""
    pose, size = standing(prop.mesh, settings.object_x, settings.object_y), prop.mesh.diameter
    centre = pose[:3, 3].tolist()
    learning = {"object_name": prop.name, "object_position": centre, "view_distance": max(0.4, 2 * size)}
    return pose, learning, {"keep_out_centre": centre, "keep_out_radius": size / 2}


def prepare(settings: SimulationSettings, share: Path) -> Simulation:
    """Check the settings, and write the world and the nodes' parameters. `share` holds worlds/ and config/."""
    default_out = Path(os.environ.get("ROS_HOME") or "~/.ros", "bayes3d_simulation", time.strftime("%Y%m%d-%H%M%S"))
    out = Path(settings.out or default_out).expanduser().resolve()
    if settings.scenario and any((out / name).exists() for name in ("models", "bags", "pictures")):
        raise InputError(f"{out} holds the results of an earlier run: choose another folder as out")
    arm_file = Path(settings.arm or share / "worlds" / "arm.sdf").expanduser().resolve()
    read_arm(arm_file)
    arm = connected_arm(arm_file, settings.stills)
    if not (props := settings.props(settings.objects)):
        raise InputError("objects names nothing to learn")
    pose, learning, driver = scan_setup(props[0], settings)
    table_file = Path(settings.world or share / "worlds" / "table.sdf").expanduser()
    props += settings.props(settings.unknown)
    world_file = write_world(table_file, out / "world", props, [arm], {props[0].name: pose})
    common = {"use_sim_time": True, "models_dir": str(out / "models"), "tf_timeout": 3.0, "request_timeout": 30.0}
    by_node = {
        "learning_node": {**common, **learning, "world_frame": WORLD, "views": settings.views},
        "recognition_node": {**common, "continuous": not settings.scenario, "track": not settings.scenario},
        "arm_driver": {**driver, "arm": str(arm_file)},
        **({"scenario": asdict(replace(settings, out=str(out)))} if settings.scenario else {}),
    }
    bridge = {"ros_gz_bridge": {"config_file": str(share / "config" / "bridge.yaml")}}
    (out / "parameters.yaml").write_text(parameter_file_text(by_node | bridge), encoding="utf-8")
    return Simulation(gazebo_command(world_file, settings.headless), list(by_node), out / "parameters.yaml")
