"""What the learning and the recognition node have in common."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos_overriding_options import QoSOverridingOptions

from bayes3d_ros.errors import InputError
from bayes3d_ros.nodes.callbacks import Callbacks
from bayes3d_ros.nodes.camera_feed import CameraFeed
from bayes3d_ros.nodes.health import Health
from bayes3d_ros.nodes.parameters import Parameters
from bayes3d_ros.nodes.settings import CommonSettings
from bayes3d_ros.nodes.shot import Shot
from bayes3d_ros.nodes.transforms import clock_advice

Settings = TypeVar("Settings", bound=CommonSettings)


class CameraNode(Node, Generic[Settings]):
    """A node with settings, diagnostics and one camera. Subclasses define `reference_frame` and `on_shot`."""

    def __init__(self, name: str, defaults: Settings) -> None:
        super().__init__(name)
        self._declared = Parameters(self, defaults)
        self.callbacks, self.health = Callbacks(self), Health(self)
        self.feed = CameraFeed(self, self.health, lambda: self.settings, self.reference_frame, self._dispatch)
        self._requests: list[tuple[Callable[[Shot], bool], float, Future[Shot]]] = []
        self.callbacks.every(0.1, self._check)

    @property
    def settings(self) -> Settings:
        """The parameters' current values."""
        return self._declared.current

    def reference_frame(self) -> str:
        """The frame in which an image needs a pose before it is of use; empty if it needs none."""
        raise NotImplementedError

    def on_shot(self, shot: Shot) -> None:
        """Take an image that no request was waiting for."""
        raise NotImplementedError

    def advertise(self, kind: Any, topic: str, depth: int = 1) -> Publisher:
        """A reliable publisher whose QoS can be overridden."""
        options = QoSOverridingOptions.with_default_policies()
        return self.create_publisher(kind, topic, depth, qos_overriding_options=options)

    async def next_shot(self, taken_after: float = -1.0) -> Shot:
        """The first image that arrives after this call and is stamped after `taken_after`."""
        called, timeout = time.monotonic(), self.settings.request_timeout
        request: Future[Shot] = Future()
        self._requests.append((lambda s: s.received > called and s.stamp > taken_after, called + timeout, request))
        try:
            return await self.callbacks.result(request)
        except TimeoutError:
            cause, last = self.health.problems, self.feed.last
            if last and last.received > called and last.stamp <= taken_after:
                cause = f"the newest is stamped {last.stamp:.3f}, and the call came at {taken_after:.3f}"
                cause += clock_advice(last.stamp, taken_after)
            raise InputError(f"no new image within {timeout:g} s" + (f": {cause}" if cause else "")) from None

    def _dispatch(self, shot: Shot) -> None:
        served = [request for wants, _, request in self._requests if not request.done() and wants(shot)]
        for request in served:
            request.set_result(shot)
        if not served:
            self.on_shot(shot)

    def _check(self) -> None:
        self.feed.check()
        self._requests = [entry for entry in self._requests if not entry[2].done()]
        for _, deadline, request in self._requests:
            if time.monotonic() > deadline:
                request.set_exception(TimeoutError())
