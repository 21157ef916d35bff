"""The part of tf2_ros that the nodes use, for machines with no ROS 2. It interpolates and never extrapolates."""

import threading
from bisect import bisect_left

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage


class TransformException(Exception):
    pass


class Buffer:
    def __init__(self, cache_time=None):
        self._cache_time = 10**10 if cache_time is None else cache_time.nanoseconds
        self._parents, self._static, self._history = {}, {}, {}
        self._lock = threading.Lock()

    def clear(self):
        with self._lock:
            for history in self._history.values():
                history.clear()

    def set_transform_static(self, message, authority):
        with self._lock:
            self._static[self._link(message)] = _numbers(message)

    def set_transform(self, message, authority):
        stamp, numbers = Time.from_msg(message.header.stamp).nanoseconds, _numbers(message)
        if not np.isfinite(numbers).all() or abs(np.square(numbers[3:]).sum() - 1) > 0.01:
            return
        with self._lock:
            history = self._history.setdefault(self._link(message), [])
            history.insert(bisect_left(history, (stamp,)), (stamp, numbers))
            del history[: bisect_left(history, (history[-1][0] - self._cache_time,))]

    def lookup_transform(self, target_frame, source_frame, time):
        with self._lock:
            up, down = self._to_root(source_frame), self._to_root(target_frame)
            if up[-1] != down[-1]:
                raise TransformException(f"'{target_frame}' and '{source_frame}' are not part of the same tree")
            up, down = [f for f in up if f not in down], [f for f in down if f not in up]
            moving = [self._history[frame] for frame in up + down if frame not in self._static]
            if not all(moving):
                raise TransformException("Lookup would require extrapolation: the buffer is empty")
            stamp = time.nanoseconds or min((history[-1][0] for history in moving), default=0)
            pose = np.linalg.inv(self._chain(down, stamp)) @ self._chain(up, stamp)
        found = TransformStamped(child_frame_id=source_frame)
        found.header.frame_id, found.header.stamp = target_frame, Time(nanoseconds=stamp).to_msg()
        shift, turn = found.transform.translation, found.transform.rotation
        shift.x, shift.y, shift.z = pose[:3, 3].tolist()
        turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
        return found

    def _link(self, message):
        child = message.child_frame_id.lstrip("/")
        self._parents[child] = message.header.frame_id.lstrip("/")
        return child

    def _to_root(self, frame):
        if frame not in self._parents and frame not in self._parents.values():
            raise TransformException(f'"{frame}" passed to lookupTransform does not exist.')
        path = [frame]
        while path[-1] in self._parents:
            path.append(self._parents[path[-1]])
        return path

    def _chain(self, frames, stamp):
        pose = np.eye(4)
        for frame in frames:
            numbers = self._static.get(frame) or _interpolate(self._history[frame], stamp)
            step = np.eye(4)
            step[:3, 3], step[:3, :3] = numbers[:3], Rotation.from_quat(numbers[3:]).as_matrix()
            pose = step @ pose
        return pose


def _numbers(message):
    shift, turn = message.transform.translation, message.transform.rotation
    return shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w


def _interpolate(history, stamp):
    if not history[0][0] <= stamp <= history[-1][0]:
        raise TransformException(f"Lookup would require extrapolation at time {stamp / 1e9:.6f}")
    index = bisect_left(history, (stamp,))
    if history[index][0] == stamp:
        return history[index][1]
    (start, before), (end, after) = history[index - 1 : index + 1]
    share, first = (stamp - start) / (end - start), Rotation.from_quat(before[3:])
    turn = first * Rotation.from_rotvec(share * (first.inv() * Rotation.from_quat(after[3:])).as_rotvec())
    return (*((1 - share) * np.array(before[:3]) + share * np.array(after[:3])), *turn.as_quat())


class TransformListener:
    def __init__(self, buffer, node):
        def store_with(store):
            return lambda message: [store(transform, "default_authority") for transform in message.transforms]

        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf", store_with(buffer.set_transform), 100)
        node.create_subscription(TFMessage, "/tf_static", store_with(buffer.set_transform_static), latched)


class TransformBroadcaster:
    def __init__(self, node):
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)

    def sendTransform(self, transform):
        self._publisher.publish(TFMessage(transforms=transform if isinstance(transform, list) else [transform]))


class StaticTransformBroadcaster:
    def __init__(self, node):
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publisher, self._sent = node.create_publisher(TFMessage, "/tf_static", latched), {}

    def sendTransform(self, transform):
        for each in transform if isinstance(transform, list) else [transform]:
            self._sent.setdefault(each.child_frame_id, each)
        self._publisher.publish(TFMessage(transforms=list(self._sent.values())))
