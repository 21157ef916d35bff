"""Joins each image with its CameraInfo and its transform, and says what is missing."""

import time
from collections import deque
from collections.abc import Callable

from builtin_interfaces.msg import Time as Stamp
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from bayes3d_ros.geometry.pose import Array, invert
from bayes3d_ros.learning.camera_motion import CameraMotion, camera_motion
from bayes3d_ros.nodes.health import Health
from bayes3d_ros.nodes.matching_subscription import MatchingSubscription
from bayes3d_ros.nodes.settings import CommonSettings
from bayes3d_ros.nodes.shot import Shot
from bayes3d_ros.nodes.transforms import Transforms
from bayes3d_ros.sources.bag.transform_tree import JUMP_SECONDS
from bayes3d_ros.sources.camera_info import is_rectified_topic

_SILENT_SECONDS, _LATE_TF_SECONDS = 3.0, 1.0
_OWN_INFO_SECONDS = 0.3  # an image's wait for the CameraInfo with its stamp, if the last images had their own
_MAX_WAITING = 64


class CameraFeed:
    """Calls `on_shot`, in order, for each image that has a calibration and a pose in the frame `reference()`."""

    def __init__(
        self,
        node: Node,
        health: Health,
        settings: Callable[[], CommonSettings],
        reference: Callable[[], str],
        on_shot: Callable[[Shot], None],
    ) -> None:
        self._health, self._settings, self._reference, self._on_shot = health, settings, reference, on_shot
        self.transforms = Transforms(node, self._release)
        self.last: Shot | None = None
        self.count = 0
        self._started = time.monotonic()
        self._waiting: deque[Shot] = deque()
        self._unplaced: tuple[Shot, float] | None = None  # the last image with no pose, and since when there is none
        self._infos: deque[CameraInfo] = deque(maxlen=_MAX_WAITING)
        self._released_stamps: deque[Stamp] = deque(maxlen=2)
        kind, topic = Image, "image"
        if settings().image_transport == "compressed":
            kind, topic = CompressedImage, node.resolve_topic_name(topic).removesuffix("/compressed") + "/compressed"
        self._info_topic = MatchingSubscription(node, CameraInfo, "camera_info", self._on_info, latched=True)
        self._image_topic = MatchingSubscription(node, kind, topic, self._on_image, latched=False)

    def check(self) -> None:
        """To be called several times a second."""
        self._info_topic.follow_publishers()
        self._image_topic.follow_publishers()
        self._release()
        now = time.monotonic()
        no_image = now - (self.last.received if self.last else self._started) > _SILENT_SECONDS
        no_info = not self._infos and now - self._started > _SILENT_SECONDS
        self._health.warn("image topic", self._image_topic.silence() if no_image else "")
        self._health.warn("info topic", self._info_topic.silence() if no_info else "")
        shot = self._unplaced[0] if self._unplaced and now - self._unplaced[1] > _LATE_TF_SECONDS else None
        self._health.warn(
            "transform", self.transforms.why_unknown(shot.reference, shot.frame, shot.stamp) if shot else ""
        )

    def motion(self, shot: Shot) -> CameraMotion:
        """How the camera moved in the shot's reference frame."""

        def pose_at(seconds: float) -> Array | None:
            pose = self.transforms.pose(shot.reference, shot.frame, Time(nanoseconds=max(round(seconds * 1e9), 0)))
            return None if pose is None else invert(pose @ shot.frame_from_camera)

        stamps = self.transforms.sample_stamps(shot.reference, shot.frame)
        return camera_motion(shot.stamp, invert(shot.reference_from_camera), pose_at, stamps)

    def _on_info(self, info: CameraInfo) -> None:
        self._infos.appendleft(info)
        self._release()

    def _on_image(self, message: Image | CompressedImage) -> None:
        topic = self._image_topic.topic
        shot = Shot(message, topic, self._settings().rectified or is_rectified_topic(topic), time.monotonic())
        if self.last and shot.stamp < self.last.stamp - JUMP_SECONDS:
            self._waiting.clear()
        self.last, self.count = shot, self.count + 1
        self._waiting.append(shot)
        self._release()

    def _release(self) -> None:
        while self._waiting:
            try:
                if not self._settle(self._waiting[0]):
                    return
            except ValueError as error:  # such as a negative stamp
                self._health.fail("image", f"an image on {self._image_topic.topic} is unusable: {error}")
            self._waiting.popleft()

    def _settle(self, shot: Shot) -> bool:
        """Hand an image on or give it up. Returns False if it has to wait."""
        waited = time.monotonic() - shot.received
        if self._find_info(shot, waited) and self._find_pose(shot):
            self._released_stamps.append(shot.message.header.stamp)
            self._on_shot(shot)
            return True
        return waited > self._settings().tf_timeout or len(self._waiting) > _MAX_WAITING or self._is_in_the_way(shot)

    def _find_info(self, shot: Shot, waited: float) -> bool:
        """A zooming camera's CameraInfo changes with each image, so the one with the image's stamp is preferred."""
        if shot.info is None and self._infos:
            shot.info = self._info_at(shot.message.header.stamp)
            if shot.info is None and (waited > _OWN_INFO_SECONDS or not all(map(self._info_at, self._released_stamps))):
                shot.info = self._infos[0]
        return shot.info is not None

    def _info_at(self, stamp: Stamp) -> CameraInfo | None:
        return next((info for info in self._infos if info.header.stamp == stamp), None)

    def _find_pose(self, shot: Shot) -> bool:
        shot.reference = self._reference()
        if shot.reference not in ("", shot.frame):
            stamp = Time.from_msg(shot.message.header.stamp)
            shot.reference_from_frame = self.transforms.pose(shot.reference, shot.frame, stamp)
            if shot.reference_from_frame is None:
                self._unplaced = shot, (self._unplaced[1] if self._unplaced else time.monotonic())
                return False
        self._unplaced = None
        return True

    def _is_in_the_way(self, shot: Shot) -> bool:
        """An image from before TF began will never have a pose, and must not hold up the later ones."""
        newest = self.transforms.newest(shot.reference, shot.frame) if shot.reference else None
        return len(self._waiting) > 1 and newest is not None and shot.stamp < newest
