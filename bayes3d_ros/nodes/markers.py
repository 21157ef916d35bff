"""Scans and detections as RViz shows them."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from bayes3d_ros.geometry.pose import Array, invert, make_pose, transform
from bayes3d_ros.model.model import Model
from bayes3d_ros.nodes.conversions import point_message, pose_message, vector_message
from bayes3d_ros.recognition.detection import Detection

_GREEN, _BLUE = ColorRGBA(r=0.1, g=0.8, b=0.3, a=0.4), ColorRGBA(r=0.2, g=0.5, b=1.0, a=1.0)
_ORANGE, _WHITE = ColorRGBA(r=1.0, g=0.6, b=0.0, a=1.0), ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_MAX_POINTS = 2000
# A camera as pairs of line ends: its centre to four corners, and round those.
_CORNERS = 0.01 * np.array([[-1, -0.75, 2], [1, -0.75, 2], [1, 0.75, 2], [-1, 0.75, 2]])
_CAMERA_LINES = np.stack([0 * _CORNERS, _CORNERS, _CORNERS, np.roll(_CORNERS, 1, 0)], 1).reshape(-1, 3)


def scan_markers(header: Header, poses: Sequence[Array], goal: Array | None, model: Model | None) -> MarkerArray:
    """The cameras at `poses` (`camera_from_world`), the next goal, and the model once it is learned."""
    markers = [_cameras("views", invert(np.array(poses)), _BLUE)] if poses else []
    if goal is not None:
        markers.append(_cameras("next view", goal, _ORANGE))
    if model is not None:
        world_from_object = invert(model.object_from_scan)
        means = np.concatenate([rows.mean for rows in model.components.values()])
        cloud = _marker("components", Marker.POINTS, world_from_object, np.full(3, model.diameter / 100), _WHITE)
        cloud.points = [point_message(mean) for mean in means[:: len(means) // _MAX_POINTS + 1]]
        markers += [cloud, _box(model, world_from_object)]
    return _replacing_all(header, markers)


def detection_markers(header: Header, detections: Iterable[Detection], models: Mapping[str, Model]) -> MarkerArray:
    """A box and a label for each detection."""
    markers = []
    for found in detections:
        model = models[found.name]
        box = _box(model, found.camera_from_object)
        label = Marker(ns="labels", type=Marker.TEXT_VIEW_FACING, pose=box.pose, color=_WHITE)
        label.text, label.scale.z = f"{found.name}_{found.instance}:{found.score:.2f}", model.diameter / 6
        markers += [box, label]
    return _replacing_all(header, markers)


def _marker(group: str, kind: int, pose: Array, scale: Array, colour: ColorRGBA) -> Marker:
    return Marker(ns=group, type=kind, pose=pose_message(pose), scale=vector_message(scale), color=colour)


def _box(model: Model, pose: Array) -> Marker:
    return _marker("boxes", Marker.CUBE, pose @ make_pose(np.eye(3), model.centre), np.ptp(model.box, axis=0), _GREEN)


def _cameras(group: str, world_from_cameras: Array, colour: ColorRGBA) -> Marker:
    marker = _marker(group, Marker.LINE_LIST, np.eye(4), np.array([0.001, 0, 0]), colour)
    marker.points = [point_message(end) for end in transform(world_from_cameras, _CAMERA_LINES).reshape(-1, 3)]
    return marker


def _replacing_all(header: Header, markers: list[Marker]) -> MarkerArray:
    for number, marker in enumerate(markers, 1):
        marker.header, marker.id = header, number
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers])
