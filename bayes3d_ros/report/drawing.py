"""Detections drawn over their image."""

import colorsys
import zlib
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import standard_image
from bayes3d_ros.geometry.pose import Array, box_corners, transform
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.detection import Detection

Colour = tuple[int, ...]

_BOX_EDGES = [(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit]
_AXIS_COLOURS = ((0, 0, 255), (0, 255, 0), (255, 64, 0))  # x red, y green, z blue, as in RViz
_BLACK = (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4


def draw_detections(
    image: Array, camera: Camera, detections: Sequence[Detection], models: Mapping[str, Model]
) -> Array:
    """A BGR copy of the image with each detection's supporting features, box, axes, class and probability."""
    image = standard_image(image)
    canvas = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image.copy()
    pen = max(round(max(canvas.shape) / 800), 1)
    labels = []
    for detection in detections:
        model, pose, colour = models[detection.name], detection.camera_from_object, object_colour(detection.name)
        for x, y in np.round(detection.support).astype(int).tolist():
            cv2.circle(canvas, (x, y), pen + 1, _BLACK, -1, cv2.LINE_AA)
            cv2.circle(canvas, (x, y), pen, colour, -1, cv2.LINE_AA)
        corners = transform(pose, box_corners(model.box))
        edges = [_line_pixels(camera, corners[a], corners[b]) for a, b in _BOX_EDGES]
        _stroke(canvas, edges, colour, pen)
        for tip, axis_colour in zip(transform(pose, 0.3 * model.diameter * np.eye(3)), _AXIS_COLOURS, strict=True):
            _stroke(canvas, [_line_pixels(camera, pose[:3, 3], tip)], axis_colour, pen + 1)
        if len(outline := np.concatenate(edges)):
            labels.append((_label(detection), outline[outline[:, 1].argmin()], colour))
    _write(canvas, labels, pen)
    return canvas


def object_colour(name: str) -> Colour:
    """A bright BGR colour that is the same for a name in every run."""
    hue = zlib.crc32(name.encode()) / 2**32
    return tuple(round(255 * channel) for channel in reversed(colorsys.hsv_to_rgb(hue, 0.55, 1)))


def _label(detection: Detection) -> str:
    rivals = [other for other in detection.alternatives if other.name != detection.name]
    return " or ".join(f"{one.name} {one.score:.3f}" for one in (detection, *rivals[:1]))


def _line_pixels(camera: Camera, start: Array, end: Array) -> Array:
    """A straight line as the lens bends it, without the parts behind the camera or far outside its view."""
    points = np.linspace(start, end, 24)
    reach = max(camera.width, camera.height) / camera.focal
    return camera.project(points[np.hypot(points[:, 0], points[:, 1]) < reach * points[:, 2]])


def _stroke(canvas: Array, lines: list[Array], colour: Colour, pen: int) -> None:
    fixed_point = [np.round(line.clip(-1e5, 1e5) * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines if len(line)]
    cv2.polylines(canvas, fixed_point, False, _BLACK, pen + 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    cv2.polylines(canvas, fixed_point, False, colour, pen, cv2.LINE_AA, _SUBPIXEL_BITS)


def _write(canvas: Array, labels: list[tuple[str, Array, Colour]], pen: int) -> None:
    """Put each text over its anchor, inside the image, and under any label that is in the way."""
    margin, written = 4 * pen, np.zeros(canvas.shape[:2], bool)
    for text, anchor, colour in labels:
        width, height = (side + 2 * margin for side in cv2.getTextSize(text, _FONT, 0.5 * pen, pen)[0])
        x = max(int(min(anchor[0] - width / 2, canvas.shape[1] - width)), 0)
        y = max(int(min(anchor[1], canvas.shape[0]) - height - margin), 0)
        while written[y : y + height, x : x + width].any():
            y += margin
        written[y : y + height, x : x + width] = True
        canvas[y : y + height, x : x + width] = colour
        cv2.putText(canvas, text, (x + margin, y + height - margin), _FONT, 0.5 * pen, _BLACK, pen, cv2.LINE_AA)
