"""The launch files name only what exists. With a real ROS 2 they are also run."""

import importlib.util
import os
import re
import runpy
import signal
import sys
import tempfile
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from played_camera import PlayedCamera, follow_progress
from pose_checks import NEW_POSE, assert_near, best_pose, in_world
from scan_bag import scan_messages, write_bag
from tf2_msgs.msg import TFMessage

from bayes3d_ros import Model
from bayes3d_ros.errors import InputError
from bayes3d_ros.nodes.settings import LearningSettings, RecognitionSettings
from bayes3d_ros.simulation.scenes import render_view, scan

ROOT = Path(__file__).parents[2]
SETTINGS = {"learning_node": LearningSettings, "recognition_node": RecognitionSettings}


def recorder(kind):
    return lambda *positional, **named: SimpleNamespace(kind=kind, positional=positional, **named)


@pytest.fixture
def expand(monkeypatch, tmp_path):
    """Gives the processes that a launch file would start, by recording its calls to `launch`."""
    actions = {
        name: recorder(name) for name in ("DeclareLaunchArgument", "OpaqueFunction", "ExecuteProcess", "Shutdown")
    }
    for name, members in {
        "launch": {"LaunchDescription": list},
        "launch.actions": actions,
        "launch_ros": {},
        "launch_ros.actions": {"Node": type("Node", (SimpleNamespace,), {"kind": "Node"})},
        "ament_index_python.packages": {"get_package_share_directory": lambda package: ROOT},
    }.items():
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    importlib.reload(importlib.import_module("bayes3d_ros.nodes.launching"))

    def expand(name, **given):
        *declared, opaque = runpy.run_path(str(ROOT / "launch" / f"{name}.launch.py"))["generate_launch_description"]()
        defaults = {each.positional[0]: each.default_value for each in declared}
        assert given.keys() <= defaults.keys() and all(each.description for each in declared)
        return opaque.function(SimpleNamespace(launch_configurations=defaults | given))

    return expand


def given_parameters(node):
    """The launch arguments that reach a node."""
    (parameters,) = yaml.safe_load(Path(node.parameters[-1]).read_text()).values()
    return parameters["ros__parameters"]


@pytest.mark.parametrize("name", ["learn", "recognize", "cell", "replay"])
def test_executables_parameters_and_files_exist(expand, name):
    given = {"bag": str(ROOT), "object_name": "mug"} if name == "replay" else {}
    nodes = [each for each in expand(name, rviz="true", **given) if each.kind == "Node"]
    assert len(nodes) == (2 if name in ("learn", "recognize") else 3)
    assert nodes[0].package == "rviz2"  # or its absence would leave the others running
    for node in nodes:
        if node.package == "rviz2":
            assert "<exec_depend>rviz2<" in (ROOT / "package.xml").read_text()
            assert yaml.safe_load(Path(node.arguments[1]).read_text())["Visualization Manager"]["Displays"]
            continue
        assert f"{node.executable} = " in (ROOT / "setup.py").read_text()
        config, overrides = node.parameters[0], given_parameters(node)
        assert f"/**/{node.name}" in yaml.safe_load(Path(config).read_text())
        assert overrides.keys() <= {"use_sim_time", *(each.name for each in fields(SETTINGS[node.executable]))}
        assert overrides["use_sim_time"] == (name == "replay")


@pytest.mark.parametrize("node", SETTINGS)
def test_the_config_file_and_the_manual_cover_every_parameter(node):
    text, manual = (ROOT / "config" / f"{node.removesuffix('_node')}.yaml").read_text(), ROOT / "docs" / "nodes.md"
    defaults = {each.name: each.default for each in fields(SETTINGS[node])}
    assert yaml.safe_load(text)[f"/**/{node}"]["ros__parameters"].items() <= defaults.items()
    assert [name for name in defaults if f" {name}:" not in text or f"`{name}`" not in manual.read_text()] == []


def test_arguments_reach_the_node_with_their_types(expand):
    given = {"object_name": "007", "views": "20", "extend": "true", "box": "[0, 0, 0, 1, 1, 1]"}
    (node,) = expand("learn", image="/wrist/image_rect/compressed", **given)
    assert node.remappings == [("image", "/wrist/image_rect"), ("camera_info", "/wrist/camera_info")]
    typed = {"views": 20, "extend": True, "autostart": True, "image_transport": "compressed", "use_sim_time": False}
    assert given_parameters(node) == given | typed


def test_ros_reads_a_part_number_as_a_name(expand, rig):
    (node,) = expand("learn", object_name="0815", namespace="cell", tf_timeout="1e0", models_dir=str(rig.models))
    files = [word for file in node.parameters for word in ("--params-file", file)]
    module = f"bayes3d_ros.nodes.{node.executable}"
    process = rig.run(sys.executable, "-m", module, "--ros-args", "-r", f"__ns:={node.namespace}", *files)
    rig.until(lambda: "0815: scanning" in process.log or process.popen.poll() is not None)
    assert process.popen.poll() is None, process.log


@pytest.mark.parametrize(("delay", "option"), [("0", []), ("2", ["--delay", "2.0"])])
def test_the_player_waits_for_the_node_and_gets_only_a_delay_that_it_accepts(expand, delay, option):
    waiting = expand("replay", bag=str(ROOT), delay=delay, loop="yes")[-1]
    assert importlib.util.find_spec(waiting.cmd[2]) and waiting.cmd[3:] == ["/recognition_node"]
    command = waiting.on_exit[0].cmd
    assert command[:5] == ["ros2", "bag", "play", str(ROOT), "--clock"]
    assert command[9:] == [*option, "--loop"]


def test_each_camera_gets_its_own_namespace(expand):
    nodes = expand("recognize", image="/left/image_raw,/right/color/image_raw", namespace="cell")
    assert [node.namespace for node in nodes] == ["/cell/left", "/cell/right/color"]
    assert nodes[1].remappings[1] == ("camera_info", "/right/color/camera_info")


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("recognize", {"image": "/camera/a,/camera/b"}, "different namespaces"),
        ("recognize", {"image": "/a/image,/b/image", "camera_info": "/a/info"}, "as many"),
        ("learn", {"params_file": "missing.yaml"}, "missing.yaml"),
        ("learn", {"views": "many"}, "views: 'many' is not a whole number"),
        ("recognize", {"use_sim_time": "ture"}, "use_sim_time: 'ture' is not true or false"),
        ("replay", {"bag": "missing"}, "no bag"),
        ("replay", {"bag": str(ROOT), "rate": "0"}, "rate must be above 0"),
    ],
)
def test_mistakes_stop_the_launch(expand, name, given, cause):
    with pytest.raises(InputError, match=cause):
        expand(name, **given)


@pytest.fixture
def launch(ros2_command, rig):
    def launch(name, **arguments):
        given = [f"{key}:={value}" for key, value in {"models_dir": rig.models, **arguments}.items()]
        return rig.run(ros2_command, "launch", "bayes3d_ros", f"{name}.launch.py", *given)

    return launch


def assert_clean_end(process, count):
    assert process.interrupt() == 0
    assert process.log.count("finished cleanly") == count and "Traceback" not in process.log, process.log


@pytest.mark.parametrize(("name", "count"), [("learn", 1), ("cell", 2)])
def test_learning_under_ros2_launch(launch, rig, carton, name, count):
    overrides = rig.folder / "mine.yaml"
    overrides.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"views": 24, "object_name": "overridden"}}}))
    process = launch(name, image="/wrist/image", object_name="carton", params_file=overrides)
    progress, camera = follow_progress(rig), PlayedCamera(rig, "/wrist", listeners=count)
    camera.scan([in_world(view) for view in scan(carton, 24)], progress)
    process.wait_for_log("looking for: carton" if name == "cell" else "carton: saved")
    assert_clean_end(process, count)


def test_two_cameras_under_ros2_launch(launch, rig, carton, carton_model):
    carton_model.save(rig.models / "carton.bayes3d")
    process = launch("recognize", image="/left/image,/right/image", objects="carton")
    tf = rig.listen(TFMessage, "/tf")
    for side in ("left", "right"):
        assert_near(best_pose(PlayedCamera(rig, f"/{side}").recognise(render_view(carton, NEW_POSE))), NEW_POSE)
        rig.until(lambda side=side: f"{side}/carton_0" in [each.transforms[0].child_frame_id for each in tf])
    assert_clean_end(process, 2)


def test_replay_under_ros2_launch(launch, rig, carton):
    bag = write_bag(rig.folder / "scan", scan_messages([in_world(view) for view in scan(carton, 24)]))
    process = launch("replay", bag=bag, object_name="carton", rate=3)
    assert process.popen.wait(300) == 0
    assert process.log.count("finished cleanly") == 5 and "Traceback" not in process.log, process.log
    assert len(Model.load(rig.models / "carton.bayes3d").views) >= 22


def test_ctrl_c_ends_a_replay_that_waits_for_its_node(launch, rig):
    process = launch("replay", bag=rig.folder, object_name="carton")
    node = int(rig.until(lambda: re.search(r"\[learning_node-\d\]: process started with pid .(\d+)", process.log))[1])
    os.kill(node, signal.SIGSTOP)
    try:
        process.wait_for_log("looking for")
        rig.until(lambda: "_bayes3d_client" in rig.node.get_node_names())
        os.killpg(process.popen.pid, signal.SIGINT)
        process.wait_for_log("user interrupted")
    finally:
        os.kill(node, signal.SIGCONT)
    assert process.popen.wait(60) == 0
    assert process.log.count("process started") == 3, process.log  # the nodes and the client, but no player


def test_a_replay_ends_if_its_node_cannot_start(launch, rig):
    process = launch("replay", bag=rig.folder, search="nonsense")
    assert process.popen.wait(120) == 0
    assert "cannot start" in process.log and process.log.count("process started") == 2, process.log
