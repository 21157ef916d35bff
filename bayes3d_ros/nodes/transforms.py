"""TF for images: exact lookups that never wait, and a fresh start when time goes back."""

from collections import defaultdict, deque
from collections.abc import Callable
from itertools import chain

import tf2_ros
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.time import Time

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.nodes.conversions import pose_matrix
from bayes3d_ros.sources.bag.transform_tree import JUMP_SECONDS, frame_name
from bayes3d_ros.sources.image_message import stamp_seconds

_OTHER_CLOCK_SECONDS = 60.0


def clock_advice(stamp: float, other: float) -> str:
    """What to add to a message about two stamps that ought to be close."""
    if abs(stamp - other) < _OTHER_CLOCK_SECONDS:
        return ""
    return ": these are different clocks, so give use_sim_time the same value on every node"


class Transforms(tf2_ros.Buffer):
    """A listening buffer that also knows the tree's shape and when each link was sampled."""

    def __init__(self, node: Node, on_arrival: Callable[[], None]) -> None:
        """`on_arrival` is called for each new transform that a lookup so far has depended on."""
        super().__init__()
        self._on_arrival = on_arrival
        self._parent_of: dict[str, str] = {}
        self._sampled: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=1000))
        self._used: set[str] = set()
        self._listener = tf2_ros.TransformListener(self, node)

    def set_transform(self, transform: TransformStamped, authority: str) -> None:
        """Take a message from /tf."""
        child, stamp = self._note_link(transform), stamp_seconds(transform.header.stamp)
        stamps = self._sampled[child]
        if child in self._used and stamps and stamp < stamps[-1] - JUMP_SECONDS:
            self.clear()  # tf2 would refuse a looping bag's transforms as old
            self._sampled.clear()
        self._sampled[child].append(stamp)
        super().set_transform(transform, authority)
        if child in self._used:
            self._on_arrival()

    def set_transform_static(self, transform: TransformStamped, authority: str) -> None:
        """Take a message from /tf_static."""
        self._note_link(transform)
        super().set_transform_static(transform, authority)

    def root(self, frame: str) -> str:
        """The top of a frame's tree."""
        return self._ancestry(frame)[-1]

    def sample_stamps(self, target: str, source: str) -> list[float]:
        """When the moving links between two frames were last sampled."""
        return list(chain.from_iterable(self._sampled[link] for link in self._links(target, source)))

    def pose(self, target: str, source: str, time: Time) -> Array | None:
        """`target_from_source` at exactly this time, or None."""
        self._used |= self._links(target, source)
        try:
            found = self.lookup_transform(target, source, time)
        except tf2_ros.TransformException:
            return None
        # To tf2, time zero means the latest.
        return pose_matrix(found.transform) if time.nanoseconds or not stamp_seconds(found.header.stamp) else None

    def newest(self, target: str, source: str) -> float | None:
        """The stamp up to which two frames are connected: infinite if nothing moves, None if they are not."""
        self._used |= self._links(target, source)
        try:
            return stamp_seconds(self.lookup_transform(target, source, Time()).header.stamp) or float("inf")
        except tf2_ros.TransformException:
            return None

    def why_unknown(self, target: str, source: str, stamp: float) -> str:
        """The likely reason that `pose` has no answer."""
        missing, newest = f"no transform from '{source}' to '{target}'", self.newest(target, source)
        if newest is not None:
            return f"{missing} at the image's stamp {stamp:.3f}; TF is at {newest:.3f}{clock_advice(stamp, newest)}"
        if self.root(source) == source:
            return f"{missing}: TF does not place the image's frame '{source}'"
        if self.root(source) != self.root(target):
            return f"{missing}: the camera's TF tree has the root '{self.root(source)}', and no '{target}'"
        return f"{missing}: the links between them have no time in common; check use_sim_time on their publishers"

    def _note_link(self, transform: TransformStamped) -> str:
        child = frame_name(transform.child_frame_id)
        self._parent_of[child] = frame_name(transform.header.frame_id)
        return child

    def _links(self, target: str, source: str) -> set[str]:
        return set(self._ancestry(target)) ^ set(self._ancestry(source))

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while (parent := self._parent_of.get(frames[-1])) and parent not in frames:
            frames.append(parent)
        return frames
