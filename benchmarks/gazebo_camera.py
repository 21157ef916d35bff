"""A camera that flies freely through the simulation's world, for rendering many views without the arm or ROS."""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, parse

import cv2
import numpy as np
from google.protobuf.text_format import Parse
from gz.msgs11.boolean_pb2 import Boolean
from gz.msgs11.image_pb2 import Image
from gz.msgs11.pose_v_pb2 import Pose_V
from gz.transport14 import Node

from bayes3d_ros.geometry.pose import Array, invert, make_pose
from bayes3d_ros.simulation.arm import LINK_FROM_OPTICAL
from bayes3d_ros.simulation.gazebo import PLACE_SERVICE, gazebo_command, placement_request
from bayes3d_ros.simulation.props import Prop
from bayes3d_ros.simulation.scenes import CAMERA
from bayes3d_ros.simulation.sdf import put
from bayes3d_ros.simulation.world import OUT_OF_SIGHT, calibrate, write_world

TABLE = Path(__file__).parents[1] / "worlds" / "table.sdf"
WORLD_FROM_STAGE = make_pose(np.eye(3), (0.55, 0, 0))  # the stage's origin is the middle of the table top
# A low, warm light from the other side, and less of it from everywhere else.
OTHER_LIGHT = {
    "light/direction": (0.55, -0.55, -0.63),
    "light/diffuse": (0.85, 0.76, 0.62, 1),
    "scene/ambient": (0.35, 0.35, 0.4, 1),
}


def camera_model() -> Element:
    """A static model with a camera like `CAMERA`, which takes a picture when triggered."""
    model = Element("model", name="flying_camera")
    put(model, "static", "true")
    sensor = SubElement(SubElement(model, "link", name="body"), "sensor", name="camera", type="camera")
    settings = {
        "topic": "/flying/image",
        "camera/triggered": "true",
        "camera/trigger_topic": "/flying/trigger",
        "camera/horizontal_fov": 2 * np.arctan(CAMERA.width / 2 / CAMERA.focal),
        "camera/image/width": CAMERA.width,
        "camera/image/height": CAMERA.height,
        "camera/clip/near": 0.03,
        "camera/clip/far": 4,
        "camera/noise/type": "gaussian",
        "camera/noise/stddev": 0.005,
    }
    for path, value in settings.items():
        put(sensor, path, value)
    calibrate(put(sensor, "camera"))
    return model


class FlyingCamera:
    """Takes pictures in a running world that holds `camera_model()`."""

    def __init__(self, props: Sequence[Prop] = ()) -> None:
        self._hidden = {prop.name: OUT_OF_SIGHT for prop in props}
        self._node, self._images = Node(), list[Image]()
        self._node.subscribe(Image, "/flying/image", self._images.append)
        self._trigger = self._node.advertise("/flying/trigger", Boolean)
        deadline = time.monotonic() + 60
        while not self._trigger.has_connections():
            if time.monotonic() > deadline:
                raise TimeoutError("Gazebo's camera did not start")
            time.sleep(0.2)
        time.sleep(1)  # for Gazebo to learn of the subscription in turn

    def photograph(self, stage_from_objects: Mapping[str, Array], camera_from_stage: Array) -> Array:
        """A BGR image of these objects alone."""
        poses = {**stage_from_objects, "flying_camera": invert(LINK_FROM_OPTICAL @ camera_from_stage)}
        poses = self._hidden | {name: WORLD_FROM_STAGE @ pose for name, pose in poses.items()}
        request = Parse(placement_request(poses), Pose_V())
        # Each call lasts a step, and it takes three for the poses to reach the renderer.
        for _ in range(3):
            if not any(self._node.request(PLACE_SERVICE, request, Pose_V, Boolean, 10_000)[0] for _ in range(3)):
                raise TimeoutError("Gazebo did not move the objects")
        image = self._triggered_image()
        return cv2.cvtColor(np.frombuffer(image.data, np.uint8).reshape(image.height, -1, 3), cv2.COLOR_RGB2BGR)

    def _triggered_image(self) -> Image:
        """Gazebo loses a trigger now and then. One that was only slow leaves a spare image, which is dropped."""
        self._images.clear()
        for tick in range(12_000):
            if self._images:
                return self._images[-1]
            if tick % 500 == 0:
                self._trigger.publish(Boolean(data=True))
            time.sleep(0.01)
        raise TimeoutError("Gazebo's camera took no picture")


@contextmanager
def studio(props: Sequence[Prop], changes: Mapping[str, object] = {}) -> Iterator[FlyingCamera]:
    """Run the table's world with these objects, and with `changes` made to its SDF."""
    with tempfile.TemporaryDirectory() as folder:
        world_file = write_world(TABLE, Path(folder), props, [camera_model()], {})
        tree = parse(world_file)
        for path, value in changes.items():
            put(tree.getroot(), f"world/{path}", value)
        tree.write(world_file)
        with subprocess.Popen(gazebo_command(world_file, headless=True)) as server:
            try:
                yield FlyingCamera(props)
            finally:
                server.kill()
