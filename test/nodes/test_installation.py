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
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".git", *ignored))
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


def test_a_wheel_from_a_git_url_has_every_file_and_a_working_command(clone, tmp_path):
    """scripts/test-install goes on to run the demo from one, in a new venv."""
    pip, target = [sys.executable, "-m", "pip"], tmp_path / "installed"
    run(*pip, "wheel", "--no-deps", f"git+{clone.as_uri()}", cwd=tmp_path)
    run(*pip, "install", "--no-deps", "--no-compile", "--target", target, *tmp_path.glob("*.whl"), cwd=tmp_path)
    sources, installed = (
        {path.relative_to(top) for path in (top / "bayes3d_ros").rglob("*")} for top in (clone, target)
    )
    assert installed == sources
    alone = {**os.environ, "PYTHONPATH": str(target)}
    assert "No models" in run(target / "bin" / "bayes3d", "list", "--models", ".", cwd=tmp_path, env=alone)
