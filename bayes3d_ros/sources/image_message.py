"""Images from `sensor_msgs/Image` and `CompressedImage`, as rclpy or rosbags gives them."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.image import MAX_PIXELS, standard_image
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.sources.image_file import decode_image_bytes
from bayes3d_ros.sources.text import reading

# cv_bridge's `imgmsg_to_cv2` or rosbags-image's `image_to_cvimage`: a message and the encoding wanted.
Convert = Callable[[Any, str], Array]

_BAYER = ("bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg")
_CHANNELS = {"mono": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4} | dict.fromkeys(_BAYER, 1)
_PIXEL_BYTES = {f"{name}{bits}": n * bits // 8 for name, n in _CHANNELS.items() for bits in (8, 16)} | {"yuv422": 2}
_YUYV = ("yuyv", "yuv422_yuy2")
_ALIASES = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8", "16uc3": "bgr16"} | dict.fromkeys(
    ("uyvy", *_YUYV), "yuv422"
)


def stamp_seconds(stamp: Any) -> float:
    """A `builtin_interfaces/Time` in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def is_depth(message: Any) -> bool:
    """Whether a message holds distances (REP 118) and not intensities."""
    encoding = _encoding(message).lower()
    return encoding.startswith(("16uc1", "32fc1", "64fc1")) or "compresseddepth" in encoding


def decode_image(message: Any, topic: str, convert: Convert) -> Array:
    """The standard image in a message. Errors name the topic and the encoding."""
    with reading(f"{topic} (encoding {_encoding(message)!r})"):
        if is_depth(message):
            raise InputError("this is a depth image; choose a colour or grey image topic")
        if hasattr(message, "format"):
            return _decode_compressed(message, convert)
        return _decode_raw(message, convert)


def _encoding(message: Any) -> str:
    return str(message.format if hasattr(message, "format") else message.encoding)


def _decode_compressed(message: Any, convert: Convert) -> Array:
    """The payload says what it is. Only a mosaic, which looks like a grey image, needs the format string."""
    image = decode_image_bytes(bytes(message.data))
    if image.ndim == 2 and message.format.startswith(_BAYER):
        return _convert_rows(image, message.format[: len(_BAYER[0])] + "8", False, convert)
    return image


def _decode_raw(message: Any, convert: Convert) -> Array:
    given = message.encoding.lower()
    encoding = _ALIASES.get(given, given)
    if encoding not in _PIXEL_BYTES:
        raise InputError("unknown encoding; mono, RGB, BGR, Bayer, UYVY and YUYV are understood")
    width, height = message.width, message.height
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"a {width}x{height} image is empty or over the limit of {MAX_PIXELS:,} pixels")
    data, row_bytes = np.frombuffer(message.data, np.uint8), width * _PIXEL_BYTES[encoding]
    # Some publishers leave `step` zero, or give it in pixels.
    step = row_bytes if len(data) == height * row_bytes else message.step
    if step < row_bytes or len(data) < height * step or (encoding == "yuv422" and width % 2):
        raise InputError(f"{len(data)} bytes with step {message.step} do not make a {width}x{height} image")
    # Neither converter copes with every padding, and cv_bridge knows UYVY only.
    rows = np.ascontiguousarray(data[: height * step].reshape(height, step)[:, :row_bytes])
    if given in _YUYV:
        rows = rows.view(np.uint16).byteswap().view(np.uint8)
    return _convert_rows(rows, encoding, bool(message.is_bigendian), convert)


def _convert_rows(rows: Array, encoding: str, is_bigendian: bool, convert: Convert) -> Array:
    """Keep the bit depth: the converters' own scaling would turn a 10-bit image black."""
    bits = "16" if encoding.endswith("16") else "8"
    height, step = rows.shape
    packed = SimpleNamespace(
        height=height,
        width=step // _PIXEL_BYTES[encoding],
        step=step,
        encoding=encoding,
        is_bigendian=is_bigendian and bits == "16",
        data=rows.ravel(),
    )
    return standard_image(convert(packed, ("mono" if encoding.startswith("mono") else "bgr") + bits))
