"""Blocking calls to the simulation's nodes, so that the scenario reads as a script."""

import json
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Bool, Header
from std_srvs.srv import Trigger
from vision_msgs.msg import LabelInfo

from bayes3d_ros.errors import Bayes3dError
from bayes3d_ros.geometry.pose import Array, invert, make_pose
from bayes3d_ros.geometry.view import View
from bayes3d_ros.nodes.conversions import LATCHED, pose_message
from bayes3d_ros.nodes.shot import Shot
from bayes3d_ros.nodes.transforms import Transforms
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.simulation.world import WORLD
from bayes3d_ros.sources.image_message import stamp_seconds

_PATIENCE = 120.0  # seconds of real time
_LEARNING_PATIENCE = 900.0
_RECORDED = ["/camera/image_raw", "/camera/camera_info", "/tf", "/joint_states"]


class CellClient:
    """Each method spins the node until it has its answer, and raises Bayes3dError if none comes."""

    def __init__(self, node: Node) -> None:
        self._node, self._executor = node, SingleThreadedExecutor()
        self._executor.add_node(node)
        self._latest: dict[str, Any] = {}
        self._images: deque[Image] = deque(maxlen=100)
        self._transforms: Transforms | None = None
        self._goals = node.create_publisher(PoseStamped, "/arm_driver/goal", 1)
        self._keep_latest("reached", Bool, "/arm_driver/reached", 1)
        self._keep_latest("progress", DiagnosticStatus, "/learning_node/progress", LATCHED)
        self._keep_latest("labels", LabelInfo, "/label_info", LATCHED)
        self._keep_latest("info", CameraInfo, "camera_info", 1)

    def wait_until_ready(self) -> None:
        """Wait for Gazebo's camera and the driver."""
        self._wait(lambda: self._latest.get("info"), "Gazebo's camera")
        self._wait(self._goals.get_subscription_count, "the arm driver")

    def configure(self, node: str, values: Mapping[str, object]) -> None:
        """Set another node's parameters."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        result = self._call(SetParametersAtomically, f"/{node}/set_parameters_atomically", parameters=parameters).result
        if not result.successful:
            raise Bayes3dError(f"{node}: {result.reason}")

    def move(self, world_from_camera: Array) -> bool:
        """Whether the arm got there."""
        self._latest.pop("reached", None)
        self._goals.publish(PoseStamped(header=Header(frame_id=WORLD), pose=pose_message(world_from_camera)))
        return bool(self._wait(lambda: self._latest.get("reached"), "the arm to move").data)

    def scan(self, name: str) -> None:
        """Let the learning node and the driver scan an object, until its model is saved."""
        self._trigger("/learning_node/start")
        while True:
            progress = self._wait(lambda: self._latest.pop("progress", None), f"learning {name}", _LEARNING_PATIENCE)
            values = {each.key: each.value for each in progress.values}
            if values["object"] == name and values["state"] == "saved":
                return
            if values["object"] == name and values["state"] == "failed":
                raise Bayes3dError(f"{name} was not learned: {progress.message}")

    def watch(self, classes: int) -> None:
        """Begin to follow images and TF, and wait until the recognition node has so many models."""
        self._node.create_subscription(Image, "image", lambda image: self._images.append(image), 5)
        self._transforms = Transforms(self._node, lambda: None)
        self._wait(lambda: len(self._latest.get("labels", LabelInfo()).class_map) >= classes, "the models to load")
        self._wait(lambda: len(self._images) > 1, "images")

    def detect(self) -> tuple[View, list[Detection]]:
        """A new image, with `camera_from_world` as its pose, and what the recognition node finds in it."""
        answer, transforms = json.loads(self._trigger("/recognition_node/detect")), self._transforms
        assert transforms, "watch comes first"
        stamp = answer["stamp"]
        message = self._wait(
            lambda: next((each for each in self._images if stamp_seconds(each.header.stamp) >= stamp), None), "an image"
        )
        shot, when = Shot(message, "image", False, 0.0, self._latest["info"]), Time.from_msg(message.header.stamp)
        world_from_camera = self._wait(lambda: transforms.pose(WORLD, shot.frame, when), "the camera's transform")
        found = [
            Detection(
                each["name"],
                each["score"],
                make_pose(np.reshape(each["rotation"], (3, 3)), each["translation"]),
                np.reshape(each["covariance"], (6, 6)),
            )
            for each in answer["detections"]
        ]
        return View(shot.image(), shot.camera, invert(world_from_camera)), found

    @contextmanager
    def recording(self, bag: Path | None) -> Iterator[None]:
        """Record the camera and TF meanwhile, if a bag is named."""
        if bag is None:
            yield
            return
        listeners = self._node.count_subscribers("/joint_states")
        command = ["ros2", "bag", "record", "--use-sim-time", "--output", str(bag), "--topics", *_RECORDED]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as recorder:
            try:
                self._wait(lambda: self._node.count_subscribers("/joint_states") > listeners, "ros2 bag record")
                yield
            finally:
                recorder.send_signal(signal.SIGINT)

    def _keep_latest(self, key: str, kind: Any, topic: str, qos: Any) -> None:
        self._node.create_subscription(kind, topic, lambda message: self._latest.update({key: message}), qos)

    def _trigger(self, service: str) -> str:
        response = self._call(Trigger, service)
        if not response.success:
            raise Bayes3dError(f"{service}: {response.message}")
        return str(response.message)

    def _call(self, kind: Any, service: str, **request: Any) -> Any:
        # A client that is kept is already matched, so that no answer is lost to discovery.
        known = [client for client in self._node.clients if client.srv_name == service]
        client = known[0] if known else self._node.create_client(kind, service)
        self._wait(client.service_is_ready, service)
        return self._wait(client.call_async(kind.Request(**request)).result, f"an answer from {service}")

    def _wait(self, result: Callable[[], Any], what: str, patience: float = _PATIENCE) -> Any:
        deadline = time.monotonic() + patience
        while (found := result()) is None or (isinstance(found, int) and not found):
            if time.monotonic() > deadline:
                raise Bayes3dError(f"waited {patience:g} s in vain for {what}")
            self._executor.spin_once(timeout_sec=0.1)
        return found
