"""The simulation's launch file names only what exists."""

from dataclasses import fields
from pathlib import Path

import yaml
from test_launch_files import ROOT, SETTINGS, expand  # noqa: F401

from bayes3d_ros.nodes.simulation_settings import DriverSettings, SimulationSettings


def test_executables_parameters_and_files_exist(expand, tmp_path):  # noqa: F811
    gazebo, bridge, *nodes = expand("simulation", out=str(tmp_path), objects="part", views="20")
    assert Path(gazebo.cmd[-1]).is_file() and "-s" not in gazebo.cmd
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
