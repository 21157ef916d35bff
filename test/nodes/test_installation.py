"""The package works when it is installed outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd, env=None):
    done = subprocess.run([str(part) for part in command], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """The files that a commit of the work tree would hold, in a repository of their own."""
    clone = tmp_path / "src" / "bayes3d_ros"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "--all"], [*author, "commit", "-m", "test"]):
        run("git", *command, cwd=clone)
    return clone


def test_colcon_build(clone, tmp_path):
    run("colcon", "build", cwd=tmp_path)
    installed = tmp_path / "install" / "bayes3d_ros"
    for folder in ("launch", "config"):
        shared = installed / "share" / "bayes3d_ros" / folder
        assert {path.name for path in shared.iterdir()} == {path.name for path in (clone / folder).iterdir()}
    programs = installed / "lib" / "bayes3d_ros"  # where `ros2 run` looks
    assert {"bayes3d", "learning_node", "recognition_node"} <= {path.name for path in programs.iterdir()}
    listing = run(
        "bash", "-c", '. install/local_setup.bash && "$0" list --models .', programs / "bayes3d", cwd=tmp_path
    )
    assert "No models" in listing


def test_the_demo_runs_from_a_wheel_built_from_a_git_url(clone, tmp_path):
    """In a new venv, with the newest dependencies and no ROS."""
    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    env, venv = {name: value for name, value in os.environ.items() if name not in hidden}, tmp_path / "venv"
    run(sys.executable, "-m", "venv", venv, cwd=tmp_path)
    run(venv / "bin" / "pip", "wheel", "--no-deps", f"git+{clone.as_uri()}", cwd=tmp_path, env=env)
    shutil.rmtree(clone)
    run(venv / "bin" / "pip", "install", "--no-compile", *tmp_path.glob("*.whl"), cwd=tmp_path, env=env)
    run(venv / "bin" / "bayes3d", "demo", "--scenes", "3", cwd=tmp_path, env=env)
    assert len(list(tmp_path.glob("demo_output/pictures/*.jpg"))) == len(list(tmp_path.glob("demo_output/*.html"))) == 3
