"""A TF tree with a short memory. Like tf2, it interpolates between samples and never extrapolates."""

import bisect
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import Array, invert, make_pose, perturb, pose_difference
from bayes3d_ros.sources.image_message import stamp_seconds

_MEMORY_SECONDS = 10.0
JUMP_SECONDS = 0.5  # stamps that go back further than this are a new run, and not a late message


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: list[float] = field(default_factory=list)
    transforms: list[Any] = field(default_factory=list)  # messages, turned into matrices when first looked up

    def covers(self, stamp: float) -> bool:
        return self.static or self.stamps[0] <= stamp <= self.stamps[-1]

    def parent_from_child(self, stamp: float) -> Array:
        if self.static:
            return self._pose(-1)
        after = bisect.bisect_left(self.stamps, stamp)
        if self.stamps[after] == stamp:
            return self._pose(after)
        start, end = self._pose(after - 1), self._pose(after)
        share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        return perturb(start, share * pose_difference(end, start))

    def _pose(self, index: int) -> Array:
        if not isinstance(self.transforms[index], np.ndarray):
            shift, turn = self.transforms[index].translation, self.transforms[index].rotation
            rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
            self.transforms[index] = make_pose(rotation, [shift.x, shift.y, shift.z])
        return self.transforms[index]


class TransformTree:
    """Takes `geometry_msgs/TransformStamped` messages and answers lookups. Frame names have no leading slash."""

    def __init__(self) -> None:
        self.recent_stamps: deque[float] = deque(maxlen=2000)
        self._links: dict[str, _Link] = {}

    @property
    def frames(self) -> set[str]:
        """Every frame that has been named."""
        return set(self._links) | {link.parent for link in self._links.values()}

    def add(self, message: Any, static: bool) -> None:
        """Insert a transform, unless tf2 would refuse it as not finite or not a rotation."""
        shift, turn = message.transform.translation, message.transform.rotation
        length = turn.x * turn.x + turn.y * turn.y + turn.z * turn.z + turn.w * turn.w
        if not (abs(length - 1) < 0.02 and abs(shift.x) + abs(shift.y) + abs(shift.z) < np.inf):
            return
        child, parent = frame_name(message.child_frame_id), frame_name(message.header.frame_id)
        link, stamp = self._links.get(child), stamp_seconds(message.header.stamp)
        if link is None or link.parent != parent or static or link.static:
            link = self._links[child] = _Link(parent, static)
        place = bisect.bisect_left(link.stamps, stamp)
        if link.stamps[place : place + 1] != [stamp]:
            link.stamps.insert(place, stamp)
            link.transforms.insert(place, message.transform)
        if len(link.stamps) > 100 and link.stamps[100] < stamp - _MEMORY_SECONDS:
            del link.stamps[:100], link.transforms[:100]
        if not static and (not self.recent_stamps or self.recent_stamps[-1] != stamp):
            self.recent_stamps.append(stamp)

    def jumps_back(self, message: Any) -> bool:
        """Whether a transform starts a new run."""
        link = self._links.get(frame_name(message.child_frame_id))
        return bool(link and not link.static and stamp_seconds(message.header.stamp) < link.stamps[-1] - JUMP_SECONDS)

    def forget_motion(self) -> None:
        """Keep only the static transforms."""
        self._links = {child: link for child, link in self._links.items() if link.static}
        self.recent_stamps.clear()

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        chain = [frame]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def knows(self, target: str, source: str, stamp: float) -> bool:
        """Whether `lookup` has an answer."""
        paths = self._paths(target, source)
        return paths is not None and all(link.covers(stamp) for path in paths for link in path)

    def lookup(self, target: str, source: str, stamp: float) -> Array | None:
        """`target_from_source`, or None if it is not known at this time."""
        if not self.knows(target, source, stamp):
            return None
        common_from = [np.eye(4), np.eye(4)]
        for side, path in enumerate(self._paths(target, source) or ()):
            for link in path:
                common_from[side] = link.parent_from_child(stamp) @ common_from[side]
        return invert(common_from[0]) @ common_from[1]

    def _paths(self, target: str, source: str) -> list[list[_Link]] | None:
        """The links from each of two frames up to their nearest common ancestor."""
        chains = self.ancestry(target), self.ancestry(source)
        common = next((frame for frame in chains[0] if frame in chains[1]), None)
        if common is None:
            return None
        return [[self._links[frame] for frame in chain[: chain.index(common)]] for chain in chains]


def frame_name(frame_id: str) -> str:
    """A frame's name without the leading slash that ROS 1 allowed."""
    return frame_id.lstrip("/")
