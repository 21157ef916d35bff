"""Fixtures for tests of the nodes as separate processes."""

import pytest

from bayes3d_ros import learn
from bayes3d_ros.simulation.objects import textured_box
from bayes3d_ros.simulation.scenes import scan

pytest.importorskip("rclpy", reason="ROS 2 is absent: run scripts/test")

from node_rig import Rig


@pytest.fixture(scope="module", autouse=True)
def strict_messages():
    """Make the nodes check the type of every field that they set, as Humble always does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_PYTHON_CHECK_FIELDS", "1")
        yield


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
