"""Runs nodes as separate processes in a DDS domain of their own, and talks to them."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import domain_coordinator
import rclpy
import yaml
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

PATIENCE = 120.0  # seconds; only a failing test waits this long


def wait_until(condition, timeout=PATIENCE, why=lambda: ""):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"nothing happened in {timeout} s\n{why()}"
        time.sleep(0.005)
    return value


class Process:
    """A command whose output goes to a file."""

    def __init__(self, command, log_path, environment):
        self._log_path = log_path
        with log_path.open("w") as log:
            self.popen = subprocess.Popen(command, stdout=log, stderr=log, env=environment, start_new_session=True)

    @property
    def log(self):
        return self._log_path.read_text()

    def wait_for_log(self, text, timeout=PATIENCE):
        wait_until(lambda: text in self.log, timeout, lambda: self.log)

    def interrupt(self):
        """Press Ctrl-C, and return the exit status."""
        os.killpg(self.popen.pid, signal.SIGINT)
        return self.popen.wait(PATIENCE)

    def kill(self):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()


class Rig(ExitStack):
    """A node in this process, and the processes under test. Leaving the `with` block ends them all."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.models, self._processes, self._clients = Path(folder), Path(folder, "models"), [], {}
        domain = self.enter_context(domain_coordinator.domain_id())
        self._environment = {**os.environ, "ROS_DOMAIN_ID": str(domain), "ROS_HOME": str(folder)}
        # An image overruns its participant's shared memory, and would delay the small messages sent before it.
        self.node, self.image_node = self._participant("rig", domain), self._participant("rig_images", domain)
        executor, stop = SingleThreadedExecutor(context=self.node.context), threading.Event()
        executor.add_node(self.node)

        def spin():
            while not stop.is_set():
                executor.spin_once(timeout_sec=0.05)

        thread = threading.Thread(target=spin)
        thread.start()
        self.callback(thread.join)
        self.callback(stop.set)

    def _participant(self, name, domain):
        context = rclpy.Context()
        rclpy.init(args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(context.shutdown)
        node = rclpy.create_node(name, context=context, enable_rosout=False)
        self.callback(node.destroy_node)
        return node

    def run(self, *command):
        """Start any command in the rig's domain."""
        log_path = self.folder / f"process_{len(self._processes)}.log"
        process = Process([str(part) for part in command], log_path, self._environment)
        self._processes.append(process)
        self.callback(lambda: process.popen.poll() is None and process.interrupt())
        return process

    def start(self, node, *remaps, **parameters):
        """Start a module of bayes3d_ros.nodes with remaps such as "__ns:=/left". Its models go to `models`."""
        path = self.folder / f"parameters_{len(self._processes)}.yaml"
        path.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"models_dir": str(self.models), **parameters}}}))
        arguments = ["--ros-args", "--params-file", path, *(part for remap in remaps for part in ("-r", remap))]
        return self.run(sys.executable, "-m", f"bayes3d_ros.nodes.{node}", *arguments)

    def until(self, condition, timeout=PATIENCE):
        """`wait_until`, which fails with the processes' logs, and at once if one has crashed."""

        def checked():
            crashed = [each.log for each in self._processes if each.popen.poll() == 1 and "Traceback" in each.log]
            assert not crashed, crashed[0]
            return condition()

        return wait_until(checked, timeout, lambda: "\n".join(process.log for process in self._processes))

    def listen(self, kind, topic, qos=100):
        """A list that grows with a topic's messages. It is returned once the topic has a publisher."""
        messages = []
        subscription = self.node.create_subscription(kind, topic, messages.append, qos)
        self.until(lambda: self.node.count_publishers(subscription.topic_name))
        return messages

    def ask(self, service, request=None, kind=Trigger):
        """Call a service without waiting for its answer."""
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.until(self._clients[service].service_is_ready)
            time.sleep(0.2)  # a server drops its answer to a client that it has not yet discovered
        self.until(self._clients[service].service_is_ready)
        return self._clients[service].call_async(request or kind.Request())

    def call(self, service, request=None, kind=Trigger):
        return self.until(self.ask(service, request, kind).result)

    def set(self, node, **values):
        """Set a node's parameters. Returns the reasons for any refusal."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        answer = self.call(f"{node}/set_parameters", SetParameters.Request(parameters=parameters), SetParameters)
        return "".join(result.reason or "refused" for result in answer.results if not result.successful)


def values(status):
    """A DiagnosticStatus's values as a dict."""
    return {pair.key: pair.value for pair in status.values}
