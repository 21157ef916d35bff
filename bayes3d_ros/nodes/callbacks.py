"""Timers, services and hand-overs from other threads, none of which blocks the executor."""

from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

import rclpy.task
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer
from std_srvs.srv import Trigger

from bayes3d_ros.errors import Bayes3dError

Result = TypeVar("Result")


class Callbacks:
    """Everything given to this runs on the node's executor."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._posted: SimpleQueue[Callable[[], Any]] = SimpleQueue()
        self._wake = node.create_guard_condition(self._run_posted)

    def every(self, seconds: float, callback: Callable[[], Any]) -> Timer:
        """A timer on real time, which goes on when simulation time is paused or missing."""
        return self._node.create_timer(float(seconds), callback, clock=self._clock)

    def post(self, callback: Callable[[], Any]) -> None:
        """Ask for a call, from any thread."""
        self._posted.put(callback)
        self._wake.trigger()

    def serve(self, name: str, answer: Callable[[], Awaitable[str]]) -> None:
        """Offer a Trigger service. What `answer` returns is its message, and what it raises is its failure."""

        async def respond(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message, response.success = await answer(), True
            except Bayes3dError as error:
                response.message, response.success = str(error), False
            return response

        # In the node's default group, a call that is waiting would hold up the images that it waits for.
        self._node.create_service(Trigger, name, respond, callback_group=ReentrantCallbackGroup())

    async def result(self, future: "Future[Result]") -> Result:
        """What another thread makes of `future`."""
        done = rclpy.task.Future()
        future.add_done_callback(lambda _: self.post(lambda: done.set_result(None)))
        await done
        return future.result()

    def _run_posted(self) -> None:
        while not self._posted.empty():
            self._posted.get()()
