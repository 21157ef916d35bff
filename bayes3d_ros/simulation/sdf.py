"""Reading and writing the parts of SDF that the simulation needs."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array, make_pose


def read_sdf(path: Path, tag: str) -> Element:
    """The `model` or `world` of an SDF file, with the paths of files beside it made absolute."""
    try:
        element = ElementTree.parse(path).getroot().find(tag)
    except (OSError, ElementTree.ParseError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if element is None:
        raise InputError(f"{path} holds no SDF <{tag}>; `gz sdf -p robot.urdf` converts a URDF")
    for child in element.iter():
        if child.text and (child.tag == "uri" or child.tag.endswith("_map")):
            target = path.parent / child.text.strip().removeprefix(f"model://{path.resolve().parent.name}/")
            if target.exists():
                child.text = str(target.resolve())
    return element


def put(parent: Element, path: str, value: object = None) -> Element:
    """The element at `path`, made if it is missing, with its text set to `value` if one is given."""
    for tag in path.split("/"):
        found = parent.find(tag)
        parent = SubElement(parent, tag) if found is None else found
    if value is not None:
        parent.text = " ".join(map(str, np.ravel(value).tolist()))  # type: ignore[call-overload]
    return parent


def pose_from_quaternion(position: Array, xyzw: Array) -> Array:
    """A 4x4 pose."""
    return make_pose(Rotation.from_quat(xyzw).as_matrix(), position)


def quaternion(pose: Array) -> list[float]:
    """A pose's rotation as x, y, z, w."""
    return Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()


def own_pose(element: Element) -> Array:
    """The `<pose>` of an element as a matrix, whatever it is relative to."""
    pose = element.find("pose")
    if pose is None or not (pose.text or "").strip():
        return np.eye(4)
    numbers = np.array(str(pose.text).split(), float)
    if pose.get("rotation_format") == "quat_xyzw":
        return pose_from_quaternion(numbers[:3], numbers[3:])
    degrees = pose.get("degrees") in ("true", "1")
    return make_pose(Rotation.from_euler("xyz", numbers[3:], degrees=degrees).as_matrix(), numbers[:3])


def put_pose(element: Element, pose: Array, **attributes: str) -> None:
    """Set an element's `<pose>`."""
    put(element, "pose", [*pose[:3, 3], *quaternion(pose)]).attrib = {"rotation_format": "quat_xyzw", **attributes}


def model_from_element(model: Element, element: Element, default_frame: str = "__model__") -> Array:
    """The pose in its model of a link, joint, frame or sensor, with all joints at zero."""
    pose = element.find("pose")
    implied = element.findtext("child") or element.get("attached_to") or default_frame
    frame = (pose is not None and pose.get("relative_to")) or implied
    return model_from_frame(model, frame) @ own_pose(element)


def model_from_frame(model: Element, name: str) -> Array:
    """The pose in its model of the link, joint or frame with this name."""
    if name == "__model__":
        return np.eye(4)
    for element in model:
        if element.tag in ("link", "joint", "frame") and element.get("name") == name.strip():
            return model_from_element(model, element)
    raise InputError(f"the model has no link, joint or frame named {name!r}")
