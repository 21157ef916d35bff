"""Meshes in OBJ and STL files."""

import itertools
import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.simulation.mesh import Mesh

_FILE_MENTION = re.compile(rb"^([ \t]*(?:mtllib|map_\w+)[ \t]+)(.*\S)", re.MULTILINE)
_STL_HEADER = 84
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read_triangles(path: Path) -> Array:
    """The triangles (n, 3, 3) of an OBJ or STL file, in the file's units."""
    try:
        triangles = (_stl_triangles if path.suffix.lower() == ".stl" else _obj_triangles)(path.read_bytes())
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"cannot read the mesh {path}: {error}") from error
    if triangles.shape[1:] != (3, 3) or not len(triangles) or not np.isfinite(triangles).all():
        raise InputError(f"the mesh {path} holds no usable triangles")
    return triangles


def _obj_triangles(content: bytes) -> Array:
    vertices: list[list[bytes]] = []
    faces = []
    for line in content.removeprefix(b"\xef\xbb\xbf").splitlines():
        kind, *fields = line.partition(b"#")[0].split() or [b""]
        if kind == b"v":
            vertices.append(fields[:3])
        elif kind == b"f":
            numbers = [int(field.partition(b"/")[0]) for field in fields]
            corners = [number - 1 if number > 0 else len(vertices) + number for number in numbers]
            faces += [(corners[0], corners[i], corners[i + 1]) for i in range(1, len(corners) - 1)]
    return np.array(vertices, float)[np.array(faces, int)]


def _stl_triangles(content: bytes) -> Array:
    # Binary files may also begin with "solid", so only the length tells the two forms apart.
    count = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    if len(content) == _STL_HEADER + count * _STL_TRIANGLE.itemsize:
        return np.frombuffer(content, _STL_TRIANGLE, offset=_STL_HEADER)["corners"].astype(float)
    corners = [part.split()[:3] for part in content.split(b"vertex ")[1:]]
    return np.array(corners, float).reshape(-1, 3, 3)


def write_obj(mesh: Mesh, path: Path) -> None:
    """Write an OBJ file, with its material and texture beside it."""
    material, texture = path.with_suffix(".mtl"), path.with_suffix(".png")
    texture.write_bytes(cv2.imencode(".png", mesh.texture)[1].tobytes())
    material.write_text(f"newmtl surface\nKa 1 1 1\nKd 1 1 1\nKs 0 0 0\nmap_Kd {texture.name}\n")
    corners = np.arange(1, 3 * len(mesh.triangles) + 1).repeat(3).reshape(-1, 9)
    with path.open("w") as file:
        file.write(f"mtllib {material.name}\nusemtl surface\n")
        np.savetxt(file, mesh.triangles.reshape(-1, 3), "v %.7f %.7f %.7f")
        np.savetxt(file, mesh.normals.reshape(-1, 3), "vn %.4f %.4f %.4f")
        np.savetxt(file, mesh.uv.reshape(-1, 2) * (1, -1) + (0, 1), "vt %.6f %.6f")
        np.savetxt(file, corners, "f" + " %d/%d/%d" * 3)


def copy_obj(source: Path, target: Path) -> None:
    """Copy an OBJ file with its materials and textures, all named after `target`.

    Gazebo tells textures apart by file name alone, so two meshes that each have a texture_map.png would share one.
    """
    numbers = itertools.count()

    def copy(file: Path, destination: Path) -> None:
        def copy_mentioned(mention: re.Match[bytes]) -> bytes:
            # Options, such as "-s 1 1 1", may come before a file name, which may hold spaces.
            words = os.fsdecode(mention[2]).replace("\\", "/").split(" ")
            choices = (file.parent / " ".join(words[start:]) for start in range(len(words)))
            if (mentioned := next((choice for choice in choices if choice.is_file()), None)) is None:
                raise InputError(f"{file} needs the file {' '.join(words)}, which is missing")
            renamed = target.with_name(f"{target.stem}.{next(numbers)}{mentioned.suffix}")
            (copy if file is source else shutil.copyfile)(mentioned, renamed)
            return mention[1] + os.fsencode(renamed.name)

        destination.write_bytes(_FILE_MENTION.sub(copy_mentioned, file.read_bytes()))

    copy(source, target)
