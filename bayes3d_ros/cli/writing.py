"""Writing the files that commands make."""

from pathlib import Path

import cv2

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.file import is_model_file


def write_result(path: Path, content: bytes) -> None:
    """Write a file, and any folder that it needs. A slip of the hand must not cost a model."""
    if is_model_file(path):
        raise InputError(f"{path} is a model, and was not overwritten")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def write_picture(path: Path, picture: Array) -> None:
    """Write a JPEG file."""
    write_result(path, cv2.imencode(".jpg", picture)[1].tobytes())
