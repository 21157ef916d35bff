"""Composing the Gazebo world from the table, an arm and the objects."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import cv2
import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array, make_pose
from bayes3d_ros.simulation.arm import LINK_FROM_OPTICAL, find_camera
from bayes3d_ros.simulation.props import Prop
from bayes3d_ros.simulation.sdf import model_from_element, put, put_pose, read_sdf
from bayes3d_ros.simulation.textures import wood_texture

WORLD = "cell"  # the world's name, which is also its TF frame
OPTICAL_FRAME = "arm/camera_optical_frame"
OUT_OF_SIGHT = make_pose(np.eye(3), (0, 0, -50))  # beyond any camera's range, so that it costs no rendering


def write_world(
    table_file: Path, folder: Path, props: Sequence[Prop], models: Sequence[Element], poses: Mapping[str, Array]
) -> Path:
    """Write the world with `models` added, and all that it refers to. An object with no pose is out of sight."""
    folder.mkdir(parents=True, exist_ok=True)
    world = read_sdf(table_file, "world")
    world.set("name", WORLD)
    wood = folder.resolve() / "table.png"
    wood.write_bytes(cv2.imencode(".png", wood_texture())[1].tobytes())
    for texture in world.iterfind(".//albedo_map[.='table.png']"):
        texture.text = str(wood)
    world.extend(models)
    for prop in props:
        if any(child.get("name") == prop.name for child in world):
            raise InputError(f"two things in the world are named {prop.name!r}; rename the object with NAME=FILE")
        world.append(prop.sdf_model(folder))
        put_pose(world[-1], poses.get(prop.name, OUT_OF_SIGHT))
    root = Element("sdf", version="1.9")
    root.append(world)
    indent(root)
    ElementTree(root).write(folder / "world.sdf", encoding="unicode", xml_declaration=True)
    return folder / "world.sdf"


def connected_arm(arm_file: Path, triggered: bool = False) -> Element:
    """An arm's model, with an optical frame, state publishers, and the topics of config/bridge.yaml."""
    arm = read_sdf(arm_file, "model")
    arm.set("name", "arm")
    controller = next((p for p in arm.iterfind("plugin") if "JointTrajectoryController" in p.get("name", "")), None)
    if controller is None:
        raise InputError(f"{arm_file} needs Gazebo's JointTrajectoryController plugin, with gains for its joints")
    put(controller, "topic", "/joint_trajectory")
    link, sensor = find_camera(arm)
    put(sensor, "topic", "/camera/image")
    put(sensor, "camera/camera_info_topic", "/camera/camera_info")
    put(sensor, "camera/optical_frame_id", OPTICAL_FRAME)
    put(sensor, "camera/triggered", str(triggered).lower())
    put(sensor, "camera/trigger_topic", "/camera/trigger")
    calibrate(put(sensor, "camera"))
    _add_optical_link(
        arm, link.attrib["name"], model_from_element(arm, sensor, link.attrib["name"]) @ LINK_FROM_OPTICAL
    )
    put(_plugin(arm, "joint-state-publisher"), "topic", "/joint_states")
    poses = _plugin(arm, "pose-publisher")
    for option in ("publish_link_pose", "publish_model_pose", "publish_nested_model_pose", "use_pose_vector_msg"):
        put(poses, option, "true")
    put(poses, "update_frequency", 25)
    return arm


def calibrate(camera: Element) -> None:
    """Make a camera report its true principal point, unless it has a `<lens>` of its own.

    Gazebo reports width / 2, counting from the image's corner. ROS counts from the first pixel's centre.
    """
    if camera.find("lens") is not None:
        return
    width, height = int(camera.findtext("image/width", "320")), int(camera.findtext("image/height", "240"))
    focal = width / 2 / np.tan(float(camera.findtext("horizontal_fov", "1.047")) / 2)
    for key, value in {"fx": focal, "fy": focal, "cx": (width - 1) / 2, "cy": (height - 1) / 2, "s": 0}.items():
        put(camera, f"lens/intrinsics/{key}", value)
    # Gazebo draws by the projection, and copies the intrinsics into K.
    for key, value in {"p_fx": focal, "p_fy": focal, "p_cx": width / 2, "p_cy": height / 2}.items():
        put(camera, f"lens/projection/{key}", value)


def _plugin(model: Element, name: str) -> Element:
    system = name.title().replace("-", "")
    return SubElement(model, "plugin", filename=f"gz-sim-{name}-system", name=f"gz::sim::systems::{system}")


def _add_optical_link(arm: Element, parent: str, arm_from_optical: Array) -> None:
    name = OPTICAL_FRAME.removeprefix("arm/")
    link = SubElement(arm, "link", name=name)
    put_pose(link, arm_from_optical)
    put(link, "inertial/mass", 1e-3)
    for moment in ("ixx", "iyy", "izz"):
        put(link, f"inertial/inertia/{moment}", 1e-6)
    joint = SubElement(arm, "joint", name=f"{name}_mount", type="fixed")
    put(joint, "parent", parent)
    put(joint, "child", name)
