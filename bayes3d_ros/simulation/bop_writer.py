"""Writing views and scenes as a BOP scene folder, whose lengths are in millimetres."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.simulation.scenes import Instance, Scene


def _pose_fields(pose: Array, suffix: str) -> dict[str, Any]:
    return {f"cam_R_{suffix}": pose[:3, :3].ravel().tolist(), f"cam_t_{suffix}": (1000 * pose[:3, 3]).tolist()}


def write_bop_scene(folder: Path, frames: Sequence[View | Scene], names: Sequence[str] = ()) -> None:
    """Write images, cameras and true poses. Objects are numbered from 1 as in `names`, then as they appear."""
    scenes = [f if isinstance(f, Scene) else Scene(f.image, f.camera, [Instance("object", f.pose)]) for f in frames]
    numbered = list(dict.fromkeys([*names, *(instance.name for scene in scenes for instance in scene.instances)]))
    (folder / "rgb").mkdir(parents=True, exist_ok=True)
    files: dict[str, dict[int, Any]] = {"scene_camera": {}, "scene_gt": {}, "scene_gt_info": {}}
    for index, scene in enumerate(scenes):
        (folder / "rgb" / f"{index:06d}.png").write_bytes(cv2.imencode(".png", scene.image)[1].tobytes())
        world = {} if scene.camera_from_world is None else _pose_fields(scene.camera_from_world, "w2c")
        files["scene_camera"][index] = {"cam_K": scene.camera.matrix.ravel().tolist(), **world}
        files["scene_gt"][index] = [
            {"obj_id": numbered.index(one.name) + 1, "name": one.name, **_pose_fields(one.camera_from_object, "m2c")}
            for one in scene.instances
        ]
        files["scene_gt_info"][index] = [{"visib_fract": one.visible} for one in scene.instances]
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
