"""Playing a bag as a node would hear it: each image with the latest CameraInfo, once its transform has come."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bayes3d_ros.sources.bag.storage import Bag
from bayes3d_ros.sources.bag.survey import is_static
from bayes3d_ros.sources.bag.transform_tree import JUMP_SECONDS, TransformTree
from bayes3d_ros.sources.image_message import stamp_seconds

_MAX_WAIT_NANOSECONDS = 2 * 10**9
_MAX_WAITING_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Wiring:
    """The topics and frames that belong to one camera."""

    image_topic: str
    info_topic: str | None
    tf_topics: list[str]
    camera_frame: str
    needed_frames: list[str]  # images wait until the camera's pose is known in each


@dataclass(frozen=True)
class Shot:
    """An image message that has not been decoded."""

    image: Any
    info: Any
    stamp: float
    log_time: int


def replay(bag: Bag, wiring: Wiring, tree: TransformTree, info: Any) -> Iterator[Shot]:
    """The images in order. While one is held, `tree` has what TF says of its time. `info` serves until replaced."""
    waiting: deque[Shot] = deque()
    newest_stamp = float("-inf")

    def new_run() -> Iterator[Shot]:
        nonlocal newest_stamp
        while waiting:
            yield waiting.popleft()
        tree.forget_motion()
        newest_stamp = float("-inf")

    def is_due(shot: Shot, now: int) -> bool:
        if now - shot.log_time > _MAX_WAIT_NANOSECONDS or len(waiting) * len(shot.image.data) > _MAX_WAITING_BYTES:
            return True
        return all(tree.knows(frame, wiring.camera_frame, shot.stamp) for frame in wiring.needed_frames)

    tree.forget_motion()
    topics = {wiring.image_topic, wiring.info_topic, *wiring.tf_topics}
    for record, message in bag.messages(lambda topic, _: topic in topics):
        if record.topic == wiring.info_topic:
            info = message
        elif record.topic == wiring.image_topic:
            stamp = stamp_seconds(message.header.stamp)
            if stamp < newest_stamp - JUMP_SECONDS:
                yield from new_run()
            newest_stamp = max(newest_stamp, stamp)
            waiting.append(Shot(message, info, stamp, record.log_time))
        else:
            static = is_static(record.topic)
            for transform in message.transforms:
                if not static and tree.jumps_back(transform):
                    yield from new_run()
                tree.add(transform, static)
        while waiting and is_due(waiting[0], record.log_time):
            yield waiting.popleft()
    yield from waiting
