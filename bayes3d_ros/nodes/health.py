"""What is wrong with a node, for its log and /diagnostics."""

import re
import threading
import time
import traceback

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from bayes3d_ros.errors import Bayes3dError

_NEWS_AFTER_SECONDS = 30.0  # a problem is logged again only if it has been away this long


def status_message(level: bytes, name: str, message: str, values: dict[str, object]) -> DiagnosticStatus:
    """A status with its values as text."""
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(level=level, name=name, message=message, hardware_id="none", values=pairs)


def explained(error: Exception) -> str:
    """An error as users see it. Only a fault of this package has a traceback."""
    if isinstance(error, Bayes3dError):
        return str(error)
    return "internal error: " + "".join(traceback.format_exception(error))


class Health:
    """At most one problem per subject. Any thread may report."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._problems: dict[str, tuple[bytes, str]] = {}
        self._last_seen: dict[str, float] = {}
        self._lock = threading.Lock()

    @property
    def problems(self) -> str:
        """All current problems on one line."""
        return "; ".join(text for _, text in self._problems.copy().values())

    def warn(self, subject: str, problem: str, level: bytes = DiagnosticStatus.WARN) -> None:
        """Set a subject's problem, or clear it with an empty text."""
        if not problem:
            self._problems.pop(subject, None)
            return
        self._problems[subject] = level, problem
        gist, now = re.sub(r"\d+\.\d+", "", problem), time.monotonic()  # the same problem at another stamp
        with self._lock:
            self._last_seen = {old: at for old, at in self._last_seen.items() if now - at < _NEWS_AFTER_SECONDS}
            is_news, self._last_seen[gist] = gist not in self._last_seen, now
        if is_news and level == DiagnosticStatus.WARN:
            self._node.get_logger().warning(problem)
        elif is_news:
            self._node.get_logger().error(problem)

    def fail(self, subject: str, problem: str) -> None:
        """As `warn`, for a problem that stops the work."""
        self.warn(subject, problem, DiagnosticStatus.ERROR)

    def publish(self, activity: str, values: dict[str, object]) -> None:
        """Send the problems, or `activity` if there are none."""
        level = max((level for level, _ in self._problems.copy().values()), default=DiagnosticStatus.OK)
        name = self._node.get_fully_qualified_name()
        array = DiagnosticArray(status=[status_message(level, name, self.problems or activity, values)])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
