"""Wait until nodes answer, then call a service. The replay launch file runs this as a process.

`ros2 service call` would not do. It asks only once, and waits for ever if the answer is lost, which happens when a
server has not yet discovered its client.
"""

import argparse
import signal
import sys
import threading
import time

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from std_srvs.srv import Trigger

_ASK_AGAIN_SECONDS = 1.0


class _Client:
    def __init__(self, node: Node, stop: threading.Event) -> None:
        self._node, self._stop = node, stop

    def wait_for(self, name: str) -> None:
        client = self._node.create_client(GetParameters, f"{name}/get_parameters")
        calls: list[Future] = []
        due = 0.0
        while not any(call.done() for call in calls):
            if time.monotonic() >= due and client.service_is_ready():
                calls.append(client.call_async(GetParameters.Request()))
                due = time.monotonic() + _ASK_AGAIN_SECONDS
            self._spin()

    def run(self, nodes: list[str], service: str | None) -> None:
        # Made first, so that a node that can answer the later clients has discovered this one too.
        trigger = self._node.create_client(Trigger, service) if service else None
        for name in nodes:
            self.wait_for(name)
        if trigger is None:
            return
        while not trigger.service_is_ready():
            self._spin()
        call = trigger.call_async(Trigger.Request())
        while not call.done():
            self._spin()
        if not call.result().success:
            sys.exit(f"{service} failed: {call.result().message}")

    def _spin(self) -> None:
        if self._stop.is_set():
            sys.exit(0)
        rclpy.spin_once(self._node, timeout_sec=0.1)


def main() -> None:
    """Exit once all have answered, or on Ctrl-C or SIGTERM. The status is 1 if the service reports failure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="+", help="full names of the nodes to wait for")
    parser.add_argument("--call", metavar="SERVICE", help="a Trigger service of theirs, to call once")
    options = parser.parse_args()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("_bayes3d_client", start_parameter_services=False)
    try:
        _Client(node, stop).run(options.nodes, options.call)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
