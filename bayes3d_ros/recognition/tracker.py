"""Following instances from frame to frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import checked_image
from bayes3d_ros.geometry.pose import Array, checked_pose, invert, transform
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.carrying import Keyframe
from bayes3d_ros.recognition.decision import Instance, is_same_pose, weigh
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.recognizer import Recognizer
from bayes3d_ros.recognition.refinement import FROM_CLOSE, refine
from bayes3d_ros.recognition.reporting import to_detection

_LONGEST_WAIT = 0.45  # seconds between searches of the whole image for new objects
_MEMORY = 2.0  # seconds for which a lost instance may come back under its number
_NUMBER_REST = 60.0  # seconds before another instance takes a number; each is a TF frame, which TF never forgets
_LAST_READING_ODDS = 1.2  # enough that readings which tie do not take turns


@dataclass(frozen=True, eq=False)
class _Frame:
    image: Array
    camera: Camera
    stamp: float
    world_from_camera: Array | None


@dataclass(frozen=True, eq=False)
class _Track:
    instance: Instance
    detection: Detection
    keyframe: Keyframe | None
    stamp: float
    world_from_camera: Array | None

    def motion(self, frame: _Frame) -> Array:
        """From the camera's frame then to its frame now, as far as that is known."""
        if frame.world_from_camera is None or self.world_from_camera is None:
            return np.eye(4)
        return invert(frame.world_from_camera) @ self.world_from_camera

    def gap(self, instance: Instance, frame: _Frame) -> float:
        """How far an instance is from where the track expects it, in diameters; infinite for another class."""
        leader = self.instance.leader
        if not any(reading.model is leader.model for reading in instance.plausible):
            return np.inf
        expected = transform(self.motion(frame), leader.centre)
        return float(np.linalg.norm(expected - instance.leader.centre) / leader.model.diameter)


class Tracker:
    """Starts each frame's EM from the last pose, moved by the camera's motion.

    Frames of a still object repeat the same errors, so evidence and covariance are never summed over frames.
    """

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer = recognizer
        self._clock = 0.0  # seconds of frames so far; unlike the stamps, it never goes back
        self._last_used: dict[tuple[str, int], float] = {}  # by name and number
        self.reset()

    def reset(self) -> None:
        """Forget every instance. Their numbers are not used again for a minute."""
        self._live: list[_Track] = []
        self._lost: list[_Track] = []
        self._last_search = self._last_stamp = -np.inf

    def switch(self, recognizer: Recognizer) -> None:
        """Go on with other models. Instances of the models that stay, as the same objects, keep their tracks."""
        self.recognizer, self._last_search = recognizer, -np.inf
        sought = [recognizer.models[name] for name in recognizer.log_priors]
        self._live, self._lost = (
            [track for track in tracks if all(reading.model in sought for reading in track.instance.plausible)]
            for tracks in (self._live, self._lost)
        )

    def update(
        self, image: Array, camera: Camera, stamp: float, world_from_camera: Array | None = None
    ) -> list[Detection]:
        """The detections in the next frame, taken at `stamp` seconds. A stamp that goes back starts afresh."""
        if not np.isfinite(stamp):
            raise InputError(f"a frame's stamp must be a number of seconds, not {stamp}")
        pose = None if world_from_camera is None else checked_pose(world_from_camera)
        frame = _Frame(checked_image(image, camera), camera, stamp, pose)
        if stamp < self._last_stamp:
            self.reset()
        interval, self._last_stamp = stamp - self._last_stamp, stamp
        self._clock += interval if np.isfinite(interval) else 0
        # A source whose stamps stand still gives no way to tell when a search is due.
        due = not self._live or not interval or stamp + interval - self._last_search > _LONGEST_WAIT
        followed = {} if due else self._followed(self._live, frame, carry=True)
        instances = self.recognizer.reportable(followed)
        if due or len(instances) < len(self._live):
            instances, self._last_search = self._searched(frame, instances, due), stamp
        keyframes = {instance.leader: keyframe for instance, keyframe in followed.items()}
        return self._continue_tracks(instances, keyframes, frame)

    def _searched(self, frame: _Frame, followed: Sequence[Instance], due: bool) -> list[Instance]:
        """The whole image's instances, with the tracked ones that a search from scratch overlooks."""
        found = self.recognizer.search(frame.image, frame.camera)
        if due:
            paired = _paired(found, self._live, frame).values()
            followed = list(self._followed([track for track in self._live if track not in paired], frame, carry=False))
        return self.recognizer.reportable([*found, *followed])

    def _followed(self, tracks: Sequence[_Track], frame: _Frame, carry: bool) -> dict[Instance, Keyframe | None]:
        """Each track's instance in this frame, if it has one, and the keyframe that its keypoints were carried from."""
        followed: dict[Instance, Keyframe | None] = {}
        for track in tracks:
            if carry and (carried := self._carried(track, frame)):
                followed[carried[0]] = track.keyframe
                continue
            starts = [(reading.model, track.motion(frame) @ reading.pose) for reading in track.instance.plausible]
            followed.update(dict.fromkeys(self._found_near(starts, frame)))
        return followed

    def _found_near(self, starts: Sequence[tuple[Model, Array]], frame: _Frame) -> list[Instance]:
        found = self.recognizer.look_closer(frame.image, frame.camera, starts)[:1]
        if found and not any(is_same_pose(found[0].leader, model.name, pose) for model, pose in starts):
            # After so long a way, EM has paired only some of the features, and is not yet at the top.
            reached = [(reading.model, reading.pose) for reading in found[0].plausible]
            return self.recognizer.look_closer(frame.image, frame.camera, reached)[:1]
        return found

    def _carried(self, track: _Track, frame: _Frame) -> list[Instance]:
        last = track.instance.leader.pose
        carried = track.keyframe and track.keyframe.carry(frame.image, frame.camera, track.motion(frame) @ last)
        if not carried:
            return []
        keypoints, pose = carried
        # A transpose for the inverse would double the rotation's rounding error with every frame.
        motion = pose @ np.linalg.inv(last)
        hypotheses = [
            refine(reading.model, {"keypoint": keypoints}, motion @ reading.pose, FROM_CLOSE)
            for reading in track.instance.plausible
        ]
        return weigh(hypotheses, self.recognizer.log_priors)

    def _continue_tracks(
        self, instances: Sequence[Instance], keyframes: Mapping[Hypothesis, Keyframe | None], frame: _Frame
    ) -> list[Detection]:
        known = self._live + [track for track in self._lost if frame.stamp - track.stamp < _MEMORY]
        paired = _paired(instances, known, frame)
        for track in paired.values():
            self._last_used[track.detection.name, track.detection.instance] = self._clock
        self._lost = [track for track in known if track not in paired.values()]
        self._live = [self._next(i, paired.get(i), keyframes, frame) for i in instances]
        return [track.detection for track in self._live]

    def _next(
        self, instance: Instance, last: _Track | None, keyframes: Mapping[Hypothesis, Keyframe | None], frame: _Frame
    ) -> _Track:
        expected = None
        if last:
            expected = last.motion(frame) @ last.detection.camera_from_object
            instance = instance.favouring(last.detection.name, expected, _LAST_READING_ODDS)
        name = instance.leader.model.name
        number = last.detection.instance if last and last.detection.name == name else self._free_number(name)
        self._last_used[name, number] = self._clock
        keyframe = keyframes.get(instance.leader)
        if keyframe is None and Keyframe.suits(instance.leader):
            keyframe = Keyframe(instance.leader, frame.image, frame.camera)
        return _Track(
            instance, to_detection(instance, number, expected), keyframe, frame.stamp, frame.world_from_camera
        )

    def _free_number(self, name: str) -> int:
        return next(n for n in count() if self._clock - self._last_used.get((name, n), -np.inf) > _NUMBER_REST)


def _paired(instances: Sequence[Instance], tracks: Sequence[_Track], frame: _Frame) -> dict[Instance, _Track]:
    """The track that each instance continues, nearest first."""
    gaps = [(track.gap(instance, frame), instance, track) for instance in instances for track in tracks]
    paired: dict[Instance, _Track] = {}
    for gap, instance, track in sorted(gaps, key=lambda entry: entry[0]):
        if gap < 1 and instance not in paired and track not in paired.values():
            paired[instance] = track
    return paired
