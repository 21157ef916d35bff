"""The short form of `scripts/demo --gazebo`: Gazebo, the bridge, the arm driver and both nodes, as processes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bayes3d_ros import Model
from bayes3d_ros.cli.main import main

DEMO = Path(__file__).parents[2] / "scripts" / "demo"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    if not shutil.which("gz"):
        pytest.skip("Gazebo is absent")
    folder = tmp_path_factory.mktemp("gazebo") / "first run"
    command = [DEMO, "--gazebo", "--short", "--record", "--out", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        try:
            output = demo.communicate(timeout=600)[0]
        finally:
            demo.terminate()  # unlike a kill, this lets it stop Gazebo
    assert demo.returncode == 0, output
    yield folder
    shutil.rmtree(folder / "bags")


def test_the_objects_are_found_where_gazebo_has_them(out):
    figures = json.loads((out / "scores.json").read_text())
    assert figures["all"]["instances"] >= 6
    assert (figures["all"]["recall"], figures["all"]["false"]) == (1, 0)
    assert figures["confusion"]["(unknown)"]["(nothing)"] > 0
    assert figures["all"]["translation_error"] < 0.001
    assert figures["all"]["rotation_error"] < np.radians(0.5)
    assert len(list(out.glob("pictures/*.jpg"))) == 4


def test_the_recorded_bags_teach_and_show_the_same_object(out, tmp_path, capsys):
    models = ["--models", str(tmp_path)]
    assert main(["learn", str(out / "bags" / "scan_box"), "--name", "box", "--views", "16", *models]) == 0
    live, replayed = (Model.load(folder / "box.bayes3d") for folder in (out / "models", tmp_path))
    assert replayed.object_from_scan == pytest.approx(live.object_from_scan, abs=0.01)
    capsys.readouterr()
    assert main(["recognize", str(out / "bags" / "search_0"), "--json", *models]) == 0
    assert '"name": "box"' in capsys.readouterr().out


def test_a_missing_tool_is_named(tmp_path):
    for tool in ("bash", "dirname"):
        os.symlink(shutil.which(tool), tmp_path / tool)
    done = subprocess.run([DEMO, "--gazebo"], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "'micromamba' is needed" in done.stderr
