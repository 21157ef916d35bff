"""Writing posed views in each file format, as that format's documentation describes it."""

import json
import struct

import cv2
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import invert


def write_images(folder, views, name="img{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name.format(8 + index) for index in range(len(views))]
    for path, view in zip(paths, views, strict=True):
        path.write_bytes(cv2.imencode(path.suffix.lower(), view.image)[1].tobytes())
    return [path.name for path in paths]


def calibration_text(camera):
    def block(matrix):
        return {"rows": len(matrix), "cols": matrix.shape[1], "data": matrix.ravel().tolist()}

    fields = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": block(camera.matrix),
        "distortion_model": camera.distortion_model,
        "distortion_coefficients": block(camera.distortion[None]),
        "projection_matrix": block(np.c_[camera.matrix, np.zeros(3)]),
    }
    return yaml.safe_dump(fields, default_flow_style=None, sort_keys=False)


def pose_numbers(pose):
    """x y z qx qy qz qw"""
    return [*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()]


def write_table(folder, views):
    rows = [["image", "x", "y", "z", "qx", "qy", "qz", "qw"]]
    for name, view in zip(write_images(folder, views), views, strict=True):
        rows.append([name, *(f"{number:.7f}" for number in pose_numbers(invert(view.pose)))])
    (folder / "poses.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    (folder / "camera.yaml").write_text(calibration_text(views[0].camera))
    return folder


def write_bop(folder, views, extra_instances=()):
    write_images(folder / "rgb", views, "{:06d}.png")
    cameras = {8 + i: {"cam_K": view.camera.matrix.ravel().tolist()} for i, view in enumerate(views)}
    truths = {
        8 + i: [
            {"obj_id": obj_id, "cam_R_m2c": pose[:3, :3].ravel().tolist(), "cam_t_m2c": (1000 * pose[:3, 3]).tolist()}
            for obj_id, pose in [*extra_instances, (1, view.pose)]
        ]
        for i, view in enumerate(views)
    }
    (folder / "scene_camera.json").write_text(json.dumps(cameras))
    (folder / "scene_gt.json").write_text(json.dumps(truths))
    return folder


def corner_intrinsics(camera):
    """fx fy cx cy, measured from the image's corner."""
    return [*np.diag(camera.matrix)[:2].tolist(), *(camera.matrix[:2, 2] + 0.5).tolist()]


def write_colmap(folder, views, binary=False, model=("PINHOLE", 1), parameters=None):
    names, camera = write_images(folder / "images", views, "my img{}.png"), views[0].camera
    parameters = parameters or corner_intrinsics(camera)
    poses = [np.array(pose_numbers(view.pose))[[6, 3, 4, 5, 0, 1, 2]].tolist() for view in views]
    records = list(enumerate(zip(names, poses, strict=True)))[::-1]
    (sparse := folder / "sparse" / "0").mkdir(parents=True)
    if binary:
        layout = f"<QIiQQ{len(parameters)}d"
        (sparse / "cameras.bin").write_bytes(
            struct.pack(layout, 1, 7, model[1], camera.width, camera.height, *parameters)
        )
        images = [
            struct.pack(f"<I7dI{len(name) + 1}sQ{24 * i}x", i + 1, *pose, 7, name.encode(), i)
            for i, (name, pose) in records
        ]
        (sparse / "images.bin").write_bytes(struct.pack("<Q", len(images)) + b"".join(images))
    else:
        fields = [7, model[0], camera.width, camera.height, *parameters]
        (sparse / "cameras.txt").write_text("# Camera list\n" + " ".join(map(str, fields)) + "\n")
        images = [f"{i + 1} {' '.join(map(str, pose))} 7 {name}\n{'1.5 2.5 -1 ' * i}\n" for i, (name, pose) in records]
        (sparse / "images.txt").write_text("# Image list\n" + "".join(images))
    return folder


def write_transforms(folder, views, **changes):
    frames = []
    for name, view in zip(write_images(folder / "images", views), views, strict=True):
        right, down, forward, origin = invert(view.pose).T
        matrix = np.column_stack([right, -down, -forward, origin])
        frames.append({"file_path": f"./images/{name}", "transform_matrix": matrix.tolist()})
    camera = views[0].camera
    content = dict(zip(("fl_x", "fl_y", "cx", "cy"), corner_intrinsics(camera), strict=True))
    content |= {"w": camera.width, "h": camera.height, "frames": frames} | changes
    (folder / "transforms.json").write_text(json.dumps(content, indent=1))
    return folder
