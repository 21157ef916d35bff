"""A node's life as a process."""

import signal
import sys
import threading
from collections.abc import Callable

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from bayes3d_ros.errors import Bayes3dError


def run(make_node: Callable[[], Node]) -> None:
    """Spin a node until Ctrl-C or SIGTERM. A bad parameter ends it with one line and exit status 1."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # rclpy's own handlers would take the context away from threads that are still publishing.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
    except (Bayes3dError, ParameterException, RuntimeError) as error:  # the last for a bad QoS override
        sys.exit(f"cannot start: {error}")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not stop.is_set():
            executor.spin_once(timeout_sec=0.1)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
