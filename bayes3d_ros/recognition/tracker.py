"""Following instances from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import checked_image
from bayes3d_ros.geometry.pose import Array, invert, transform
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.decision import Instance
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.recognition.recognizer import Recognizer
from bayes3d_ros.recognition.reporting import to_detection

_SEARCH_PERIOD = 0.4  # seconds between searches of the whole image for new objects
_MEMORY = 2.0  # seconds for which a lost instance may come back under its number
_TRACKING_DETAIL = 200  # working pixels along the box's diagonal


@dataclass(frozen=True, eq=False)
class _Track:
    detection: Detection
    world_from_camera: Array | None
    stamp: float

    def predicted(self, reading: Detection, world_from_camera: Array | None) -> Array:
        """Where an object that has not moved is now."""
        if world_from_camera is None or self.world_from_camera is None:
            return reading.camera_from_object
        return invert(world_from_camera) @ self.world_from_camera @ reading.camera_from_object


class Tracker:
    """Starts each frame's EM from the last pose. Evidence and covariance come from that frame alone."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer = recognizer
        self._numbers_used: dict[str, int] = {}
        self.reset()

    def reset(self) -> None:
        """Forget every instance. Their numbers are not used again."""
        self._tracks: list[_Track] = []
        self._last_search = self._last_stamp = -np.inf

    def update(
        self, image: Array, camera: Camera, stamp: float, world_from_camera: Array | None = None
    ) -> list[Detection]:
        """The detections in the next frame, taken at `stamp` seconds."""
        image = checked_image(image, camera)
        if stamp < self._last_stamp:
            self.reset()
        self._tracks = [t for t in self._tracks if t.stamp == self._last_stamp or stamp - t.stamp < _MEMORY]
        live = [track for track in self._tracks if track.stamp == self._last_stamp]
        instances: list[Instance] = []
        searching = not live or stamp - self._last_search >= _SEARCH_PERIOD
        if not searching:
            instances = self._follow(live, image, camera, world_from_camera)
        if searching or len(instances) < len(live):
            instances, self._last_search = self.recognizer.search(image, camera), stamp
            missed = [track for track in live if not any(self._gap(track, i, world_from_camera) < 1 for i in instances)]
            instances = self.recognizer.reportable(instances + self._follow(missed, image, camera, world_from_camera))
        self._last_stamp = stamp
        return self._numbered(instances, stamp, world_from_camera)

    def _follow(self, tracks: Sequence[_Track], image: Array, camera: Camera, now: Array | None) -> list[Instance]:
        instances = []
        for track in tracks:
            readings = (track.detection, *track.detection.alternatives)
            starts = [(self._model(reading), track.predicted(reading, now)) for reading in readings]
            instances += self.recognizer.look_closer(image, camera, starts, _TRACKING_DETAIL)[:1]
        return self.recognizer.reportable(instances)

    def _numbered(self, instances: Sequence[Instance], stamp: float, now: Array | None) -> list[Detection]:
        gaps = [(self._gap(t, instance, now), i, t) for i, instance in enumerate(instances) for t in self._tracks]
        continued: dict[int, _Track] = {}
        for gap, i, track in sorted(gaps, key=lambda entry: entry[0]):
            if gap < 1 and i not in continued and track in self._tracks:
                continued[i] = track
                self._tracks.remove(track)
        detections = []
        for i, instance in enumerate(instances):
            name, last = instance.leader.model.name, continued.get(i)
            if last:
                detections.append(to_detection(instance, last.detection.instance, last.predicted(last.detection, now)))
            else:
                detections.append(to_detection(instance, self._numbers_used.get(name, 0)))
                self._numbers_used[name] = detections[-1].instance + 1
        self._tracks += [_Track(detection, now, stamp) for detection in detections]
        return detections

    def _gap(self, track: _Track, instance: Instance, now: Array | None) -> float:
        """How far an instance is from where the track expects it, in diameters."""
        model = self._model(track.detection)
        if model is not instance.leader.model:
            return np.inf
        expected = transform(track.predicted(track.detection, now), model.centre[None])[0]
        return float(np.linalg.norm(expected - instance.leader.centre) / model.diameter)

    def _model(self, detection: Detection) -> Model:
        return self.recognizer.models[detection.name]
