"""The kinematics of a serial arm that carries a camera, read from its SDF model."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array, cross_matrix, make_pose, unit
from bayes3d_ros.simulation.sdf import model_from_element, model_from_frame, own_pose, read_sdf

# A Gazebo camera looks along x with z up; an optical frame looks along z with y down.
LINK_FROM_OPTICAL = make_pose([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], (0, 0, 0))
_TOLERANCE = 1e-4  # metres and radians
_LONGEST_STEP = 0.5  # radians


@dataclass(frozen=True, eq=False)
class Arm:
    """Revolute joints from base to camera, described in the world frame with all of them at zero."""

    joint_names: list[str]
    origins: Array  # (j, 3)
    axes: Array  # (j, 3)
    limits: Array  # (2, j) lowest and highest angles
    world_from_camera: Array  # (4, 4) of the optical frame

    def forward(self, angles: Array) -> tuple[Array, Array, Array]:
        """For angles (..., j): `world_from_camera` (..., 4, 4), and the joints' origins and axes (..., j, 3)."""
        cross, angles = cross_matrix(self.axes), angles[..., None, None]
        rotations = np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross)
        motions = make_pose(rotations, self.origins - (rotations @ self.origins[..., None])[..., 0])
        for joint in range(1, len(self.axes)):
            motions[..., joint, :, :] = motions[..., joint - 1, :, :] @ motions[..., joint, :, :]
        origins, axes = ((motions[..., :3, :3] @ each[..., None])[..., 0] for each in (self.origins, self.axes))
        return motions[..., -1, :, :] @ self.world_from_camera, origins + motions[..., :3, 3], axes

    def inverse(self, world_from_camera: Array, starts: Array) -> Array:
        """Angles (m, j), found from `starts` (n, j), that give the camera this position and optical axis.

        The roll about that axis is left free, since a view is as good at any roll.
        """
        angles = np.array(starts, float)
        for _ in range(40):
            pose, origins, axes = self.forward(angles)
            eye, forward = pose[:, None, :3, 3], pose[:, None, :3, 2]
            error = np.concatenate([world_from_camera[:3, 3] - eye, world_from_camera[:3, 2] - forward], 2)
            jacobian = np.concatenate([np.cross(axes, eye - origins), np.cross(axes, forward)], 2)
            normal = jacobian @ jacobian.transpose(0, 2, 1) + 1e-3 * np.eye(len(self.axes))
            step = np.linalg.solve(normal, jacobian @ error.transpose(0, 2, 1))[..., 0]
            step /= np.maximum(np.abs(step).max(1, keepdims=True) / _LONGEST_STEP, 1)
            angles = np.clip(angles + step, *self.limits)
        return angles[np.abs(error).max((1, 2)) < _TOLERANCE]


def find_camera(model: Element) -> tuple[Element, Element]:
    """The link that holds a model's first camera, and that sensor."""
    for link in model.iterfind("link"):
        for sensor in link.iterfind("sensor[@type='camera']"):
            return link, sensor
    raise InputError('the arm has no <sensor type="camera"> on any of its links')


def read_arm(path: Path) -> Arm:
    """The chain of joints that leads to the camera of the SDF model in `path`."""
    model = read_sdf(path, "model")
    try:
        return _chain_to_camera(model)
    except (ValueError, KeyError, RecursionError) as error:
        raise InputError(f"cannot use the arm {path}: {error}") from error


def _chain_to_camera(model: Element) -> Arm:
    link, sensor = find_camera(model)
    world_from_model, name = own_pose(model), link.attrib["name"]
    world_from_camera = world_from_model @ model_from_element(model, sensor, name) @ LINK_FROM_OPTICAL
    joint_of = {joint.findtext("child", "").strip(): joint for joint in model.iterfind("joint")}
    names, origins, axes, limits = [], [], [], []
    while (joint := joint_of.pop(name, None)) is not None:
        name = joint.findtext("parent", "").strip()
        if joint.get("type") == "fixed":
            continue
        if joint.get("type") not in ("revolute", "continuous"):
            raise InputError(f"joint {joint.get('name')} is {joint.get('type')}; only revolute joints can be driven")
        pose, xyz = model_from_element(model, joint), joint.find("axis/xyz")
        frame = (
            model_from_frame(model, xyz.attrib["expressed_in"]) if xyz is not None and xyz.get("expressed_in") else pose
        )
        names.append(joint.attrib["name"])
        origins.append((world_from_model @ pose)[:3, 3])
        axes.append((world_from_model @ frame)[:3, :3] @ np.array(joint.findtext("axis/xyz", "0 0 1").split(), float))
        limits.append([float(joint.findtext(f"axis/limit/{end}", far)) for end, far in (("lower", -7), ("upper", 7))])
    if name != "world":
        raise InputError(f"its link {name} must be fixed to the world by a joint with <parent>world</parent>")
    if len(names) < 5:
        raise InputError(f"{len(names)} revolute joints lead to its camera, and aiming a camera takes five")
    bounds = np.clip(limits[::-1], -2 * np.pi, 2 * np.pi).T
    return Arm(names[::-1], np.array(origins[::-1]), unit(np.array(axes[::-1])), bounds, world_from_camera)
