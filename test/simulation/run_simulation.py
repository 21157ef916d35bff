"""Run the Gazebo scenario headless, with the processes that launch/simulation.launch.py would start."""

import argparse
import ctypes.util
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from pathlib import Path

from bayes3d_ros.errors import Bayes3dError
from bayes3d_ros.nodes.simulation_settings import SimulationSettings, parse_settings
from bayes3d_ros.nodes.simulation_setup import REMAPPINGS, prepare

ROOT = Path(__file__).resolve().parents[2]
SHORT = {"objects": "box,can", "views": "16", "viewpoints": "4"}


def read_arguments():
    parser = argparse.ArgumentParser(prog="scripts/demo --gazebo", description=__doc__)
    parser.add_argument("--short", action="store_true", help="Two objects, 16 views each, and 4 viewpoints.")
    for each in fields(SimulationSettings):
        if each.name not in ("headless", "scenario", "stills"):
            switch = {"action": "store_const", "const": "true"} if each.default is False else {}
            default = f" Default: {each.default}." if each.default else ""
            parser.add_argument(
                f"--{each.name.replace('_', '-')}", help=each.metadata["description"] + default, **switch
            )
    given = {name: text for name, text in vars(parser.parse_args()).items() if text}
    return parse_settings({**(SHORT if given.get("short") else {}), **given, "headless": "true", "stills": "true"})


@contextmanager
def started(command, log):
    """A process in a group of its own, so that whatever it starts ends with it."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(5)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run(settings):
    if not shutil.which("gz"):
        raise Bayes3dError("Gazebo's 'gz' is needed: please install Gazebo Harmonic, or micromamba to fetch it")
    if not ctypes.util.find_library("EGL_mesa") and not ctypes.util.find_library("EGL_nvidia"):
        raise Bayes3dError("Gazebo needs an EGL driver to render: please install libegl-mesa0 and libgl1-mesa-dri")
    simulation, bridge = prepare(settings, ROOT), ["ros2", "run", "ros_gz_bridge", "parameter_bridge"]
    if "ROS_DISTRO" not in os.environ or not shutil.which("ros2"):
        bridge = [sys.executable, "-m", "parameter_bridge"]
        os.environ["PATH"] += f"{os.pathsep}{ROOT / 'test' / 'standins' / 'bin'}"
    arguments = ["--ros-args", "--params-file", str(simulation.parameters)]
    remappings = [word for old, new in REMAPPINGS for word in ("-r", f"{old}:={new}")]
    commands = {"gazebo": simulation.gazebo, "bridge": [*bridge, *arguments]}
    for node in simulation.nodes:
        commands[node] = [sys.executable, "-m", f"bayes3d_ros.nodes.{node}", *arguments, *remappings]
    logs = simulation.parameters.parent / "logs"
    logs.mkdir(exist_ok=True)
    print(f"Starting Gazebo and the nodes. Their logs are in {logs}", flush=True)
    with ExitStack() as stack:
        processes = {}
        for name, command in commands.items():
            log = None if name == "scenario" else stack.enter_context((logs / f"{name}.log").open("w"))
            processes[name] = stack.enter_context(started(command, log))
        while not (ended := [name for name, process in processes.items() if process.poll() is not None]):
            time.sleep(0.2)
    if ended != ["scenario"]:
        raise Bayes3dError(f"{ended[0]} ended early:\n{(logs / f'{ended[0]}.log').read_text()[-2000:]}")
    return processes["scenario"].returncode


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(run(read_arguments()))
    except (Bayes3dError, OSError) as error:
        sys.exit(f"error: {error}")
