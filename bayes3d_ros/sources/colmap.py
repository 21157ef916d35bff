"""COLMAP's sparse models, text or binary (https://colmap.github.io/format.html).

Poses are camera_from_world in optical axes, with the quaternion's w first. The scale is arbitrary.
"""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.sources.image_set import ImageEntry
from bayes3d_ros.sources.posed_images import PosedImage, centred_matrix, posed_entries, quaternion_pose
from bayes3d_ros.sources.text import reading

# By id: COLMAP's name, the count of focal lengths, the count of distortion coefficients, and ROS's name.
_MODELS = {
    0: ("SIMPLE_PINHOLE", 1, 0, "plumb_bob"),
    1: ("PINHOLE", 2, 0, "plumb_bob"),
    2: ("SIMPLE_RADIAL", 1, 1, "plumb_bob"),
    3: ("RADIAL", 1, 2, "plumb_bob"),
    4: ("OPENCV", 2, 4, "plumb_bob"),
    5: ("OPENCV_FISHEYE", 2, 4, "equidistant"),
    6: ("FULL_OPENCV", 2, 8, "rational_polynomial"),
    8: ("SIMPLE_RADIAL_FISHEYE", 1, 1, "equidistant"),
    9: ("RADIAL_FISHEYE", 1, 2, "equidistant"),
    14: ("SIMPLE_FISHEYE", 1, 0, "equidistant"),
    15: ("FISHEYE", 2, 0, "equidistant"),
}
_MODEL_FOLDERS = (".", "sparse", "sparse/0", "0", "colmap/sparse/0")
_MAX_NAME_BYTES = 4096


def find_colmap_model(folder: Path) -> Path | None:
    """The cameras file of the model in a folder, or in a COLMAP workspace. Binary comes first, as in COLMAP."""
    candidates = (folder / below / f"cameras{suffix}" for below in _MODEL_FOLDERS for suffix in (".bin", ".txt"))
    return next((path for path in candidates if path.is_file()), None)


def read_colmap_model(cameras_file: Path) -> list[ImageEntry]:
    """The registered images. Their files are in `images/` beside the model, or up to three folders above it."""
    binary, images_file = cameras_file.suffix == ".bin", cameras_file.with_stem("images")
    with reading(cameras_file):
        cameras = dict(_binary_cameras(cameras_file) if binary else _text_cameras(cameras_file))
    with reading(images_file):
        images = []
        for name, camera_id, (w, x, y, z, *shift) in (
            _binary_images(images_file) if binary else _text_images(images_file)
        ):
            if camera_id not in cameras:
                raise InputError(f"{name} uses camera {camera_id}, which {cameras_file.name} lacks")
            with reading(name):
                images.append(PosedImage(name, cameras[camera_id], quaternion_pose([x, y, z, w], shift)))
        above = list(cameras_file.absolute().parents)[:4]
        nearest = next((folder / "images" for folder in above if (folder / "images").is_dir()), above[0] / "images")
        return posed_entries(images, [nearest, *above[:3]])


def _model(name_or_id: str | int) -> tuple[str, int, int, str]:
    for number, model in _MODELS.items():
        if name_or_id in (number, model[0]):
            return model
    raise InputError(f"camera model {name_or_id} is not supported; run `colmap image_undistorter` first")


def _camera(model: str | int, width: int, height: int, parameters: Sequence[float]) -> Camera:
    name, focals, coefficients, ros_name = _model(model)
    if len(parameters) != focals + 2 + coefficients:
        raise InputError(f"{name} has {focals + 2 + coefficients} parameters, not {len(parameters)}")
    matrix = centred_matrix(parameters[0], parameters[focals - 1], *parameters[focals : focals + 2])
    return Camera(matrix, width, height, np.pad(parameters[focals + 2 :], (0, max(4 - coefficients, 0))), ros_name)


def _text_lines(path: Path) -> Iterator[tuple[str, str]]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip() and not line.lstrip().startswith("#"):
                yield f"line {number}", line.strip()


def _text_cameras(path: Path) -> Iterator[tuple[int, Camera]]:
    for place, line in _text_lines(path):
        with reading(place):
            camera_id, model, width, height, *parameters = line.split()
            yield int(camera_id), _camera(model.upper(), int(width), int(height), [float(p) for p in parameters])


def _text_images(path: Path) -> Iterator[tuple[str, int, Sequence[float]]]:
    """Lines of 2D points are told by their content, since editors drop or add the empty ones."""
    for place, line in _text_lines(path):
        fields = line.split()
        if len(fields) % 3 == 0 and fields[-1].removeprefix("-").isdecimal():
            continue
        with reading(place):
            if len(fields) < 10:
                raise InputError("expected IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME")
            yield line.split(maxsplit=9)[9], int(fields[8]), [float(number) for number in fields[1:8]]


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    data = file.read(struct.calcsize(layout))
    if len(data) < struct.calcsize(layout):
        raise InputError("the file is cut short")
    return struct.unpack(layout, data)


def _binary_cameras(path: Path) -> Iterator[tuple[int, Camera]]:
    with path.open("rb") as file:
        for _ in range(*_unpack(file, "<Q")):
            camera_id, model, width, height = _unpack(file, "<IiQQ")
            _, focals, coefficients, _ = _model(model)
            yield camera_id, _camera(model, width, height, _unpack(file, f"<{focals + 2 + coefficients}d"))


def _binary_images(path: Path) -> Iterator[tuple[str, int, Sequence[float]]]:
    with path.open("rb") as file:
        for _ in range(*_unpack(file, "<Q")):
            _, *pose, camera_id = _unpack(file, "<I7dI")
            start, name = file.tell(), file.read(_MAX_NAME_BYTES).partition(b"\0")[0]
            file.seek(start + len(name) + 1)
            file.seek(24 * _unpack(file, "<Q")[0], 1)  # the 2D points
            yield name.decode(), camera_id, pose
