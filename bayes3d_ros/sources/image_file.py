"""Finding and decoding image files."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.image import MAX_PIXELS, standard_image
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.sources.text import natural_key, reading

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
_MAX_FILE_BYTES = 1_000_000_000


def decode_image_bytes(data: bytes) -> Array:
    """A standard image from the bytes of an image file. Pixels stay as the sensor gave them: EXIF turns nothing."""
    try:
        # Pillow reads only the header, so an oversized image is refused before it takes any memory.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            width, height = Image.open(io.BytesIO(data), formats=_FORMATS).size
    except Image.DecompressionBombError:
        width, height = MAX_PIXELS, 2
    except (OSError, ValueError) as error:
        raise InputError("not a readable image") from error
    if width * height > MAX_PIXELS:
        raise InputError(f"the image is over the limit of {MAX_PIXELS:,} pixels")
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise InputError("the image is damaged or cut short")
    return standard_image(image)


def is_image(path: Path) -> bool:
    """Whether a file is named as an image, or starts as a JPEG or PNG does."""
    with path.open("rb") as file:
        return path.suffix.lower() in IMAGE_SUFFIXES or file.read(4).startswith((b"\xff\xd8\xff", b"\x89PNG"))


def read_image(path: Path) -> Array:
    """A standard image from a file."""
    with reading(path):
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"over the limit of {_MAX_FILE_BYTES // 10**6:,} MB")
        return decode_image_bytes(path.read_bytes())


def list_files(folder: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> list[Path]:
    """The visible files of a folder that end in one of `suffixes`, in natural order."""
    found = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".") and p.is_file())
    return sorted(found, key=lambda path: natural_key(path.name))
