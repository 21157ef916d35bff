"""The objects of a Gazebo world: generated ones, and users' meshes and SDF models."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array, make_pose
from bayes3d_ros.model.names import checked_name
from bayes3d_ros.simulation import objects
from bayes3d_ros.simulation.mesh import Mesh, cuboid, wrap
from bayes3d_ros.simulation.mesh_files import copy_obj, read_triangles, write_obj
from bayes3d_ros.simulation.sdf import put, put_pose, read_sdf
from bayes3d_ros.simulation.textures import plain_texture

GENERATED = {
    "box": objects.textured_box,
    "can": objects.textured_can,
    "rock": objects.textured_rock,
    "stranger": lambda: objects.textured_box(7),
    "part": objects.plain_part,
    "spool": objects.plain_cylinder,
}
_SMALLEST, _LARGEST = 0.02, 0.4  # metres across: what the arm's camera can scan
_UNREAD_SIDE = 0.15  # the cube assumed for an object whose shape only Gazebo reads
_PLAIN = plain_texture((205, 205, 205))


@dataclass(frozen=True, eq=False)
class Prop:
    """An object. Its frame is that of `mesh`, which gives at least its size."""

    name: str
    mesh: Mesh
    file: Path | None = None  # what Gazebo draws, if not `mesh`
    scale: float = 1.0
    file_origin: Array = field(default_factory=lambda: np.zeros(3))

    def sdf_model(self, assets: Path) -> Element:
        """The object as a static SDF model. Its mesh is written into the folder `assets`."""
        model = Element("model", name=self.name)
        put(model, "static", "true")
        if self.file and self.file.suffix.lower() == ".sdf":
            part = read_sdf(self.file, "model")
            put(part, "static", "true")
            model.append(part)
        else:
            part = SubElement(SubElement(model, "link", name="body"), "visual", name="surface")
            file = assets / f"{self.name}.obj"
            if not self.file:
                write_obj(self.mesh, file)
            elif self.file.suffix.lower() == ".obj":
                copy_obj(self.file, file)
            else:
                file = self.file
            put(part, "geometry/mesh/uri", str(file.resolve()))
            put(part, "geometry/mesh/scale", [self.scale] * 3)
        put_pose(part, make_pose(np.eye(3), self.file_origin))
        return model


def load_prop(entry: str, scale: float = 1.0) -> Prop:
    """The object that `entry` names: a generated one, FILE or NAME=FILE. `scale` takes mesh units to metres."""
    if entry in GENERATED:
        return Prop(entry, replace(GENERATED[entry](), name=entry))
    name, _, location = entry.partition("=") if "=" in entry else ("", "", entry)
    path = Path(location).expanduser()
    path = path / "model.sdf" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path} is neither a file nor a generated object ({', '.join(GENERATED)})")
    name = name or (path.resolve().parent.name if path.stem in ("model", "textured") else path.stem)
    checked_name(name)
    if not 0 < scale < np.inf:
        raise InputError(f"mesh_scale must be a positive number, got {scale}")
    if path.suffix.lower() in (".sdf", ".dae", ".glb", ".gltf"):
        cube = wrap(name, cuboid([_UNREAD_SIDE] * 3), _PLAIN)
        return Prop(name, cube, path, scale, np.array([0, 0, -_UNREAD_SIDE / 2]))
    if path.suffix.lower() not in (".obj", ".stl"):
        raise InputError(f"{path} is not an OBJ, STL, COLLADA, glTF or SDF file")
    triangles = scale * read_triangles(path)
    size = np.linalg.norm(np.ptp(triangles.reshape(-1, 3), axis=0))
    if not _SMALLEST <= size <= _LARGEST:
        raise InputError(
            f"{path} is {size:.3g} m across, outside {_SMALLEST} to {_LARGEST} m; "
            "a mesh in millimetres needs mesh_scale 0.001"
        )
    mesh = wrap(name, triangles, _PLAIN)
    # Gazebo draws a bare mesh unlit, so that is written anew with normals and a material.
    if path.suffix.lower() == ".stl" or b"mtllib" not in path.read_bytes():
        return Prop(name, mesh.centred())
    return Prop(name, mesh.centred(), path, scale, -mesh.box.mean(0))
