"""The generated inputs of the speed benchmark. Each is written once, and then read from the cache."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from generated import FIRST_SEED, MIN_VISIBLE, learning_box

from bayes3d_ros import Camera, View
from bayes3d_ros.geometry.pose import look_at
from bayes3d_ros.simulation.bop_writer import write_bop_scene
from bayes3d_ros.simulation.mesh import Mesh
from bayes3d_ros.simulation.objects import textured_object
from bayes3d_ros.simulation.scenes import CAMERA, cluttered_scene, direction, render_view, scan

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
import scan_bag

FRAME_RATE = 30
FIVE_MEGAPIXELS = Camera.pinhole(CAMERA.focal * 2592 / CAMERA.width, 2592, 1944)


def meshes(count: int) -> list[Mesh]:
    """The first objects that no default was chosen on."""
    return [textured_object(FIRST_SEED + index) for index in range(count)]


def cached(path: Path, write: Callable[[Path], None]) -> Path:
    """A folder that `write` has filled. One that was left unfinished is written again."""
    if not path.exists():
        unfinished = path.with_name(f"unfinished_{path.name}")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.parent.mkdir(parents=True, exist_ok=True)
        write(unfinished)
        unfinished.rename(path)
    return path


def data_set(cache: Path, count: int, images: int, camera: Camera = CAMERA, views: int = 0) -> Path:
    """Scenes of one object each, with their truth and, if `views` are asked for, the objects' scans."""

    def write(folder: Path) -> None:
        known = meshes(count)
        scenes = [cluttered_scene([known[n % count]], FIRST_SEED + n, camera) for n in range(images)]
        write_bop_scene(folder / "test", scenes, [mesh.name for mesh in known])
        truth = json.loads((folder / "test" / "scene_gt.json").read_text())
        for (entry,), scene in zip(truth.values(), scenes, strict=True):
            entry["scored"] = bool(scene.instances[0].visible >= MIN_VISIBLE)
        (folder / "truth.json").write_text(json.dumps(truth))
        (folder / "objects.json").write_text(json.dumps({m.name: _facts(m, i + 1) for i, m in enumerate(known)}))
        for mesh in known if views else []:
            write_bop_scene(folder / "train" / mesh.name, scan(mesh, views))

    return cached(cache / f"set_{count}_{images}_{camera.width}_{views}", write)


def scan_folder(cache: Path, views: int) -> Path:
    """A scan of the first object."""
    return cached(cache / f"scan_{views}", lambda folder: write_bop_scene(folder, scan(meshes(1)[0], views)))


def scan_as_bag(cache: Path, views: int) -> Path:
    """The same scan as a wrist camera records it, one view a second."""
    return cached(
        cache / f"scan_bag_{views}",
        lambda bag: scan_bag.write_bag(bag, scan_bag.scan_messages(scan(meshes(1)[0], views))),
    )


def orbit(cache: Path, frames: int) -> Path:
    """A camera circling the first object at 20 degrees a second, as a BOP scene `images` and as a `bag` with TF."""

    def write(folder: Path) -> None:
        mesh, angles = meshes(1)[0], np.radians(20) * np.arange(frames) / FRAME_RATE
        poses = [look_at(0.5 * direction(angle, 0.8), (0.04 * np.sin(4 * angle), 0, 0)) for angle in angles]
        views = [render_view(mesh, pose, table=100, seed=seed) for seed, pose in enumerate(poses)]
        write_bop_scene(folder / "images", views)
        scan_bag.write_bag(folder / "bag", _video_messages(views))

    return cached(cache / f"orbit_{frames}", write)


def panned(image: np.ndarray, camera: Camera, frames: int) -> Iterator[np.ndarray]:
    """A photograph as a camera would see it that pans at 3 and rolls at 15 degrees a second."""
    for frame in range(frames):
        rotation = cv2.Rodrigues(np.radians([0.0, 3.0, 15.0]) * frame / FRAME_RATE)[0]
        homography = camera.matrix @ rotation @ np.linalg.inv(camera.matrix)
        yield cv2.warpPerspective(image, homography, (camera.width, camera.height), borderMode=cv2.BORDER_REPLICATE)


def _video_messages(views: Sequence[View]) -> list[tuple[float, str, object]]:
    messages = [(scan_bag.START, "/tf_static", scan_bag.mount_message())]
    for index, view in enumerate(views):
        stamp = scan_bag.START + index / FRAME_RATE
        messages.append((stamp, "/tf", scan_bag.arm_message(stamp, view.pose)))
        messages.append((stamp, "/camera/camera_info", scan_bag.info_message(view.camera, stamp)))
        messages.append((stamp, "/camera/image_raw", scan_bag.image_message(view.image, stamp)))
    return messages


def _facts(mesh: Mesh, number: int) -> dict[str, object]:
    box, points = learning_box(mesh).tolist(), mesh.points.tolist()
    return {"obj_id": number, "box": box, "diameter": mesh.diameter, "points": points, "symmetries": []}
