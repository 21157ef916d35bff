"""Fixtures for tests of the nodes as separate processes."""

from dataclasses import replace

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


@pytest.fixture(scope="module")
def recognition_cell(tmp_path_factory, carton_model):
    """A recognition node that knows the carton, as learned with a TF error of 3 mm and 0.01 radians."""
    with Rig(tmp_path_factory.mktemp("recognition")) as rig:
        summary = replace(carton_model.summary, pose_translation_error=0.003, pose_rotation_error=0.01)
        replace(carton_model, summary=summary).save(rig.models / "carton.bayes3d")
        rig.process = rig.start("recognition_node")
        yield rig
        assert rig.process.interrupt() == 0
        assert "Traceback" not in rig.process.log
