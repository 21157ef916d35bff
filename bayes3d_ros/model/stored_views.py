"""Views at rest, in a model file or a scan's folder: a PNG image and a JSON record each."""

import json
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import MAX_PIXELS
from bayes3d_ros.geometry.view import View
from bayes3d_ros.model.records import MAX_JSON_BYTES, damage_reported, parse_fields, to_json

_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def encode_view(view: View) -> dict[str, bytes]:
    """A view's files by suffix. The record comes last, as its presence says that the view is whole."""
    record = {"camera": view.camera, "camera_from_object": view.camera_from_object, "scan": view.scan}
    return {".png": cv2.imencode(".png", view.image)[1].tobytes(), ".json": to_json(record)}


@dataclass(frozen=True, eq=False)
class StoredViews(Sequence[View]):
    """Views that are decoded each time they are asked for, and take no memory until then."""

    origin: object  # named in errors
    stems: Sequence[str]
    read: Callable[[str, int], bytes]  # from a file's name and the most bytes that it may hold

    def __len__(self) -> int:
        return len(self.stems)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return StoredViews(self.origin, self.stems[index], self.read)
        stem = self.stems[index]
        with damage_reported(f"{stem} in {self.origin}"):
            record = json.loads(self.read(f"{stem}.json", MAX_JSON_BYTES))
            camera = Camera(**parse_fields(Camera, record["camera"]))
            image = self._image(f"{stem}.png", camera)
            return View(image, camera, record["camera_from_object"], int(record.get("scan", 0)))

    def __reduce__(self) -> tuple[Any, ...]:
        """An open file cannot be copied or sent to another process, but its views can."""
        return tuple, (tuple(self),)

    def _image(self, name: str, camera: Camera) -> Any:
        pixels = camera.width * camera.height
        if pixels > MAX_PIXELS:
            raise ValueError(f"the image is over the limit of {MAX_PIXELS:,} pixels")
        data = self.read(name, 4 * pixels + 65536)
        if data[:24] != _PNG_START + struct.pack(">II", camera.width, camera.height):
            raise ValueError("the image is not a PNG of its camera's size")
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if image is None:
            raise ValueError("the image cannot be decoded")
        return image
