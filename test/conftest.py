"""Fixtures and rules for the whole suite."""

import os
import shutil
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
NO_SHARED_DATA = "the real-world data in ../shared/data is absent"
NO_ROS2_COMMAND = "the ros2 command is absent"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real photographs, meshes, bags and calibrations, which is no part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip(NO_SHARED_DATA)
    return SHARED_DATA


@pytest.fixture(scope="session")
def ros2_command():
    """The `ros2` command, which only a real ROS 2 installation has."""
    return shutil.which("ros2") or pytest.skip(NO_ROS2_COMMAND)


def fail_unexpected_skip(report):
    """In CI a skip means a broken environment, unless it is one of the two above."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not reason.endswith((NO_SHARED_DATA, NO_ROS2_COMMAND)):
            report.outcome, report.longrepr = "failed", f"unexpected in CI: {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_unexpected_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_unexpected_skip((yield).get_result())
