"""Finding and decoding image files."""

from pathlib import Path

import cv2
import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.image import standard_image
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.sources.text import natural_key, reading

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")


def decode_image_bytes(data: bytes | Array) -> Array:
    """A standard image from the bytes of an image file."""
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if len(data) else None
    if image is None:
        raise InputError("not a readable image")
    return standard_image(image)


def read_image(path: Path) -> Array:
    """A standard image from a file."""
    with reading(path):
        return decode_image_bytes(path.read_bytes())


def list_files(folder: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> list[Path]:
    """The visible files of a folder that end in one of `suffixes`, in natural order."""
    found = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".") and p.is_file())
    return sorted(found, key=lambda path: natural_key(path.name))
