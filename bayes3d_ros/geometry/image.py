"""The one form that images take inside the library: 8 bits, grey or BGR."""

import cv2
import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array

MAX_PIXELS = 100_000_000


def standard_image(image: Array) -> Array:
    """Bring an 8- or 16-bit grey, BGR or BGRA array to 8-bit grey (h, w) or BGR (h, w, 3)."""
    image = np.asarray(image)
    if image.dtype.type not in (np.uint8, np.uint16):
        raise InputError(f"an image must hold 8- or 16-bit unsigned integers, not {image.dtype}")
    if image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise InputError(f"an image must be grey, BGR or BGRA, but its shape is {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise InputError(f"a {image.shape[1]}x{image.shape[0]} image is over the limit of {MAX_PIXELS:,} pixels")
    if image.ndim == 3:
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    if image.dtype.type is np.uint16:
        # Sensors fill 8, 10, 12, 14 or all 16 of the bits.
        spare_bits = max(int(image.max()).bit_length() - 8, 0)
        image = (image >> (spare_bits + spare_bits % 2)).astype(np.uint8)
    return np.ascontiguousarray(image)


def checked_image(image: Array, camera: Camera) -> Array:
    """`standard_image`, refused unless it has the size that the camera was calibrated for."""
    image = standard_image(image)
    if image.shape[:2] != (camera.height, camera.width):
        raise InputError(
            f"the image is {image.shape[1]}x{image.shape[0]}, but the calibration is for {camera.width}x{camera.height}"
        )
    return image


def to_grey(image: Array) -> Array:
    """The intensity of a standard image."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
