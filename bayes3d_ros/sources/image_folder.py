"""A plain folder of images, perhaps with a CSV of poses and a calibration file."""

from pathlib import Path

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.sources.calibration import read_camera
from bayes3d_ros.sources.image_file import list_files
from bayes3d_ros.sources.image_set import ImageEntry, ImageSet
from bayes3d_ros.sources.pose_table import IMAGE_FOLDERS, read_pose_table
from bayes3d_ros.sources.source import SourceOptions


def find_camera(folder: Path, options: SourceOptions) -> Camera:
    """The camera given with --camera, or else that of the folder's only YAML file."""
    found = [Path(options.camera)] if options.camera else list_files(folder, (".yaml", ".yml"))
    if len(found) != 1:
        among = f"; {folder} has {', '.join(path.name for path in found)}" if found else ""
        raise InputError(f"these images need a camera: give a ROS calibration file with --camera{among}")
    try:
        return read_camera(found[0], options.rectified)
    except InputError as error:
        if options.camera:
            raise
        raise InputError(f"{error}. Give a ROS calibration file with --camera") from error


def open_pose_table(path: Path, options: SourceOptions) -> ImageSet:
    """The images that a CSV of poses lists."""
    return ImageSet("CSV of poses", read_pose_table(path, find_camera(path.parent, options)), options)


def open_image_folder(folder: Path, options: SourceOptions) -> ImageSet | None:
    """A folder's images, posed if it has a CSV, or None if it has neither."""
    tables = list_files(folder, (".csv", ".tsv"))
    tables = [path for path in tables if "pose" in path.stem.lower()] or tables
    listings = (list_files(folder / below) for below in IMAGE_FOLDERS if (folder / below).is_dir())
    images = next(filter(None, listings), [])
    if not images and not tables:
        return None
    camera, pose_problem = find_camera(folder, options), None
    try:
        if len(tables) > 1:
            raise InputError(f"{folder} has {', '.join(path.name for path in tables)}; give one as the source")
        if tables:
            return ImageSet("CSV of poses", read_pose_table(tables[0], camera), options)
    except InputError as error:
        if not images:
            raise
        pose_problem = error
    entries = [ImageEntry(path, path.name, camera) for path in images]
    return ImageSet("image folder", entries, options, pose_problem=pose_problem)
