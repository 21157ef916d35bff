"""Recognising a source by its content."""

from dataclasses import replace
from pathlib import Path

from bayes3d_ros.errors import InputError
from bayes3d_ros.model.file import is_model_file
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.scan import Scan
from bayes3d_ros.sources.bag.formats import bag_files
from bayes3d_ros.sources.bop import read_bop_scene
from bayes3d_ros.sources.calibration import read_camera
from bayes3d_ros.sources.colmap import find_colmap_model, read_colmap_model
from bayes3d_ros.sources.image_file import is_image, list_files
from bayes3d_ros.sources.image_folder import find_camera, open_image_folder, open_pose_table
from bayes3d_ros.sources.image_set import ImageEntry, ImageSet
from bayes3d_ros.sources.nerfstudio import read_transforms
from bayes3d_ros.sources.source import Source, SourceOptions
from bayes3d_ros.sources.stored import StoredSource
from bayes3d_ros.sources.video import VideoSource, is_video

_KINDS = (
    "a bag, a BOP scene, a COLMAP model, a transforms.json, a CSV of poses, a folder of images, an image, "
    "a video, a model file or a kept scan"
)
_COLMAP_FILES = [stem + suffix for stem in ("cameras", "images", "points3d") for suffix in (".txt", ".bin")]


def open_source(path: Path | str, options: SourceOptions | None = None) -> Source:
    """Open a file or folder, whatever kind of source it is."""
    path, options = Path(path), options or SourceOptions()
    try:
        if not (path.is_dir() or path.is_file()):
            raise InputError(f"{path} {'is not a file or folder' if path.exists() else 'does not exist'}")
        source = _open_folder(path, options) if path.is_dir() else _open_file(path, options)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    if source is None:
        raise InputError(f"{path} is not a source; expected {_KINDS}")
    for name in ("image_topic", "world_frame", "object_frame"):
        if getattr(options, name) and source.kind != "bag":
            raise InputError(f"--{name.replace('_', '-')} is for bags, but {path} is read as: {source.kind}")
    return source


def _open_folder(folder: Path, options: SourceOptions) -> Source | None:
    if (scan := Scan(folder)).exists():
        return StoredSource("kept scan", scan.views, bool(scan.settings.get("recentre")))
    if (folder / "scene_camera.json").exists():
        return _image_set("BOP scene", read_bop_scene(folder), options)
    if transforms := [path for path in list_files(folder, (".json",)) if path.stem.lower().startswith("transforms")]:
        chosen = [path for path in transforms if path.stem.lower() == "transforms"] or transforms
        if len(chosen) > 1:
            raise InputError(f"{folder} has {', '.join(path.name for path in chosen)}; give one as the source")
        return _open_file(chosen[0], options)
    if cameras_file := find_colmap_model(folder):
        return _image_set("COLMAP model", read_colmap_model(cameras_file), options, metric=False)
    if bag_files(folder) and ((folder / "metadata.yaml").exists() or not list_files(folder)):
        return _open_bag(folder, options)
    return open_image_folder(folder, options)


def _open_file(path: Path, options: SourceOptions) -> Source | None:
    name = path.name.lower()
    if is_model_file(path):
        model = Model.load(path)
        return StoredSource("model file", model.views, recentre=False, object_id=model.object_id)
    if bag_files(path):
        return _open_bag(path, options)
    if name == "metadata.yaml" and bag_files(path.parent):
        return _open_bag(path.parent, options)
    if name in ("scene_camera.json", "scene_gt.json"):
        return _image_set("BOP scene", read_bop_scene(path.parent), options)
    if name in _COLMAP_FILES:
        return _image_set("COLMAP model", read_colmap_model(path.with_stem("cameras")), options, metric=False)
    if name.endswith(".json"):
        return _image_set("transforms.json", read_transforms(path), options, metric=False)
    if name.endswith((".csv", ".tsv", ".txt")):
        return open_pose_table(path, options)
    if is_video(path):
        return VideoSource(path, find_camera(path.parent, options), options.views)
    if is_image(path):
        return ImageSet("image", [ImageEntry(path, path.name, find_camera(path.parent, options))], options)
    return None


def _image_set(kind: str, entries: list[ImageEntry], options: SourceOptions, metric: bool = True) -> Source:
    """For formats with cameras of their own, which --camera replaces."""
    if options.camera:
        camera = read_camera(Path(options.camera), options.rectified)
        entries = [replace(entry, camera=camera) for entry in entries]
    return ImageSet(kind, entries, options, metric)


def _open_bag(path: Path, options: SourceOptions) -> Source:
    try:
        from bayes3d_ros.sources.bag.bag_source import BagSource
    except ModuleNotFoundError as error:
        raise InputError(
            f"reading bags needs the Python package {error.name}, which apt does not have. Install this project "
            "with pip in a virtual environment of its own, or play the bag to the nodes"
        ) from error
    return BagSource(path, options)
