"""Fixtures for tests of the nodes as separate processes."""

import pytest

from bayes3d_ros import learn
from bayes3d_ros.simulation.objects import textured_box
from bayes3d_ros.simulation.scenes import scan

pytest.importorskip("rclpy", reason="ROS 2 is absent: run scripts/test")

from node_rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="session")
def carton():
    return textured_box(0, "carton")


@pytest.fixture(scope="session")
def carton_model(carton):
    """Learned in the mesh's own frame."""
    return learn(scan(carton, 30), name="carton", box=1.1 * carton.box.ravel())
