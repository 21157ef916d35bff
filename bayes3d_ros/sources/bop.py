"""Scenes in the layout of the BOP benchmark: OpenCV's axes and pixel centres, millimetres."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, checked_pose, invert, make_pose
from bayes3d_ros.sources.image_file import list_files
from bayes3d_ros.sources.image_set import ImageEntry
from bayes3d_ros.sources.source import TruePose
from bayes3d_ros.sources.text import read_json, reading


def read_bop_scene(folder: Path) -> list[ImageEntry]:
    """The images of a folder that holds scene_camera.json."""
    cameras, truths, infos = (_by_id(folder / f"scene_{name}.json") for name in ("camera", "gt", "gt_info"))
    images = next((list_files(folder / name) for name in ("rgb", "gray") if (folder / name).is_dir()), [])
    if not images:
        raise InputError(f"{folder} has scene_camera.json, but no images in rgb/ or gray/")
    entries = []
    for path in images:
        if not path.stem.isdecimal() or int(path.stem) not in cameras:
            raise InputError(f"{folder / 'scene_camera.json'} has no entry for {path.name}")
        index, truth = int(path.stem), None
        with reading(f"{folder / 'scene_camera.json'}, image {index}"):
            record = cameras[index]
            camera = partial(Camera, Camera(record["cam_K"], 1, 1).matrix)  # checked now, sized by the image
            world_from_camera = invert(_pose(record, "w2c")) if "cam_R_w2c" in record else None
        if index in truths:
            with reading(f"{folder / 'scene_gt.json'}, image {index}"):
                visible = [float(info.get("visib_fract", 1)) for info in infos.get(index, [{}] * len(truths[index]))]
                truth = tuple(
                    TruePose(_pose(instance, "m2c"), int(instance["obj_id"]), visible[i])
                    for i, instance in enumerate(truths[index])
                )
        entries.append(ImageEntry(path, path.name, camera, truth, world_from_camera, index))
    return entries


def _by_id(path: Path) -> dict[int, Any]:
    records = read_json(path) if path.exists() else {}
    with reading(path):
        return {int(key): record for key, record in records.items()}


def _pose(record: dict[str, Any], suffix: str) -> Array:
    rotation, millimetres = np.array(record[f"cam_R_{suffix}"], float), np.array(record[f"cam_t_{suffix}"], float)
    return checked_pose(make_pose(rotation.reshape(3, 3), millimetres.reshape(3) / 1000))
