"""Time both nodes over DDS, each in its own process, and print the result as one line of JSON.

    scripts/ros-env python benchmarks/node_latency.py SET MODELS

SET holds train/NAME scenes, test/ and objects.json, and MODELS their learned models.
"""

import argparse
import json
import queue
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from node_rig import PATIENCE, Rig
from played_camera import PlayedCamera, follow_progress, serialized, state
from scan_bag import image_message, info_message
from vision_msgs.msg import Detection3DArray, LabelInfo

from bayes3d_ros import Recognizer, View
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.nodes.conversions import LATCHED
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import Frame, SourceOptions

# A node that answers each image at once, which leaves only the cost of transport.
ECHO = """
import rclpy, sensor_msgs.msg, vision_msgs.msg
from bayes3d_ros.nodes.running import run
def echo():
    node, kind = rclpy.create_node("echo", namespace="echo"), vision_msgs.msg.Detection3DArray
    answers = node.create_publisher(kind, "detections", 10)
    node.create_subscription(sensor_msgs.msg.Image, "image", lambda m: answers.publish(kind(header=m.header)), 10)
    node.create_subscription(sensor_msgs.msg.CameraInfo, "camera_info", lambda _: None, 10)
    return node
run(echo)
"""


class RoundTrip:
    """Times images to a node and its detections back."""

    def __init__(self, rig: Rig, namespace: str) -> None:
        self._camera = PlayedCamera(rig, namespace)
        self._arrivals: queue.SimpleQueue[float] = queue.SimpleQueue()
        rig.node.create_subscription(
            Detection3DArray, f"{namespace}/detections", lambda _: self._arrivals.put(time.perf_counter()), 10
        )
        time.sleep(1.0)  # discovery

    def seconds(self, frame: Frame) -> float:
        """From publishing the image to receiving the answer."""
        stamp = time.time()
        image = serialized(image_message(frame.image, stamp))
        self._camera.send(info=info_message(frame.camera, stamp))
        sent = time.perf_counter()
        self._camera.send(image=image)
        return self._arrivals.get(timeout=PATIENCE) - sent


def recognition_latency(models: Path, frames: Sequence[Frame]) -> dict[str, float]:
    """Median milliseconds per image for the library, the node and bare transport, taking turns on the same images."""
    recognizer, rows = Recognizer(ModelStore(models).load_all()[0]), []
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        rig.start("recognition_node", models_dir=str(models.absolute()), track=False)
        rig.run(sys.executable, "-c", ECHO)
        node, echo = RoundTrip(rig, ""), RoundTrip(rig, "/echo")
        for frame in [frames[0], *frames]:  # the first warms all three up
            started = time.perf_counter()
            recognizer.recognize(frame.image, frame.camera)
            rows.append([time.perf_counter() - started, node.seconds(frame), echo.seconds(frame)])
    return dict(zip(("library_ms", "node_ms", "transport_ms"), 1000 * np.median(rows[1:], axis=0), strict=True))


def last_view_to_model(views: Sequence[View], box: Sequence[float] = (), views_per_second: float = 5.0) -> float:
    """Seconds from publishing a scan's last view until a running recognition node has the model."""
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        bounds = " ".join(map(str, box))
        rig.start("learning_node", object_name="timed", views=len(views), view_spacing=1e-3, box=bounds)
        rig.start("recognition_node", continuous=False)
        progress, camera = follow_progress(rig), PlayedCamera(rig, listeners=2)
        labels, start = rig.listen(LabelInfo, "/label_info", LATCHED), time.time()
        rig.call("/learning_node/start")
        for index, view in enumerate(views):
            time.sleep(1 / views_per_second)
            last_sent = time.perf_counter()
            camera.show(view, start + index)
        time.sleep(0.2)
        rig.ask("/learning_node/finish")  # in case it has left a view out
        rig.until(lambda: labels[-1].class_map or state(progress) == "failed", timeout=600)
        if not labels[-1].class_map:
            raise SystemExit(progress[-1].message)
        return time.perf_counter() - last_sent


def main() -> None:
    """Measure on the set's test images, and on its first object's scan."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--images", type=int, default=60)
    options = parser.parse_args()
    frames = list(islice(open_source(options.set / "test", SourceOptions()).frames(), options.images))
    name, facts = next(iter(json.loads((options.set / "objects.json").read_text()).items()))
    views = list(open_source(options.set / "train" / name, SourceOptions()).views())
    result = recognition_latency(options.models, frames)
    result["last_view_to_model_s"] = last_view_to_model(views, np.ravel(facts["box"]).tolist())
    print(json.dumps(result))


if __name__ == "__main__":
    main()
