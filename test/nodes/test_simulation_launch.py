"""The simulation's launch file names only what exists. With a real ROS 2 it is also run."""

import re
from dataclasses import fields
from pathlib import Path

import yaml
from played_camera import follow_progress, views_taken
from test_launch_files import ROOT, SETTINGS, expand  # noqa: F401

from bayes3d_ros.nodes.simulation_settings import DriverSettings, SimulationSettings


def test_executables_parameters_and_files_exist(expand, tmp_path):  # noqa: F811
    bridge, gazebo, *nodes = expand("simulation", out=str(tmp_path), objects="part", views="20")
    assert Path(gazebo.cmd[-1]).is_file() and "-s" not in gazebo.cmd
    assert gazebo.on_exit.kind == bridge.on_exit.kind == "Shutdown"
    assert f"<exec_depend>{bridge.package}<" in (ROOT / "package.xml").read_text()
    parameters = yaml.safe_load(Path(bridge.parameters[0]).read_text())
    assert Path(parameters[bridge.name]["ros__parameters"]["config_file"]).is_file()
    assert parameters["learning_node"]["ros__parameters"]["views"] == 20
    settings = {**SETTINGS, "arm_driver": DriverSettings, "scenario": SimulationSettings}
    assert [node.executable for node in nodes] == list(settings)
    for name, kind in settings.items():
        assert f"{name} = " in (ROOT / "setup.py").read_text()
        assert parameters[name]["ros__parameters"].keys() <= {"use_sim_time", *(each.name for each in fields(kind))}


def test_the_manual_covers_every_argument():
    manual = (ROOT / "docs" / "gazebo.md").read_text()
    assert [each.name for each in fields(SimulationSettings) if f"`{each.name}`" not in manual] == []


def test_driving_the_cell_by_hand_under_ros2_launch(ros2_command, rig):
    given = ["headless:=true", "scenario:=false", "objects:=box", "unknown:=none", f"out:={rig.folder / 'out'}"]
    process = rig.run(ros2_command, "launch", "bayes3d_ros", "simulation.launch.py", *given)
    progress = follow_progress(rig)
    assert rig.call("/learning_node/start").success
    rig.until(lambda: views_taken(progress) >= 3)
    assert process.interrupt() == 0 and "Traceback" not in process.log, process.log
    for node in ("learning_node", "recognition_node", "arm_driver"):
        assert re.search(rf"\[{node}-\d\]: process has finished cleanly", process.log), process.log
