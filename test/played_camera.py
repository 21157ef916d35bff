"""A wrist camera that publishes the messages of `scan_bag`, so that live tests and bags get the same bytes."""

import time
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticStatus
from node_rig import values, wait_until
from scan_bag import STORE, arm_message, image_message, info_message, mount_message
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from bayes3d_ros.nodes.conversions import LATCHED
from bayes3d_ros.sources.image_message import stamp_seconds


def serialized(message):
    return bytes(STORE.serialize_cdr(message, message.__msgtype__))


class PlayedCamera:
    """Publishes NAMESPACE/image, NAMESPACE/camera_info and TF, once `listeners` nodes have subscribed."""

    def __init__(self, rig, namespace="", qos=10, info_qos=10, kind=Image, topic="image", listeners=1):
        self._rig, self._namespace, self._detections, self._stamp = rig, namespace, None, 0.0
        self._publishers = {
            "image": rig.image_node.create_publisher(kind, f"{namespace}/{topic}", qos),
            "info": rig.node.create_publisher(CameraInfo, f"{namespace}/camera_info", info_qos),
            "tf": rig.node.create_publisher(TFMessage, "/tf", 100),
            "static": rig.node.create_publisher(TFMessage, "/tf_static", LATCHED),
        }
        self.send(static=mount_message())
        self.wait_for(listeners)

    def wait_for(self, listeners):
        self._rig.until(lambda: all(each.get_subscription_count() >= listeners for each in self._publishers.values()))
        if listeners:
            time.sleep(0.3)  # the other side's discovery, and its choice of QoS

    def close(self):
        for name, publisher in self._publishers.items():
            (self._rig.image_node if name == "image" else self._rig.node).destroy_publisher(publisher)

    def send(self, **messages):
        """Publish messages in order, each under the name image, info, tf or static."""
        for name, message in messages.items():
            self._publishers[name].publish(message if isinstance(message, bytes) else serialized(message))

    def show(self, view, stamp=None, **replaced):
        """Publish a view's TF, CameraInfo and image. A message can be replaced, or left out with None."""
        stamp = time.time() if stamp is None else stamp
        messages = {
            "tf": arm_message(stamp, view.pose),
            "info": info_message(view.camera, stamp),
            "image": image_message(view.image, stamp),
        }
        self.send(**{name: message for name, message in (messages | replaced).items() if message is not None})
        return stamp

    def scan(self, views, progress, show=None):
        """Stop at each view in turn, a second apart by the stamps, as fast as the learning node takes them."""
        self._stamp = max(time.time(), self._stamp)
        for view in views:
            before, self._stamp = views_taken(progress), self._stamp + 1
            (show or self.show)(view, self._stamp)
            with suppress(AssertionError):  # the node may have reason to leave a view out
                wait_until(lambda before=before: views_taken(progress) > before, 2.0)

    @property
    def detections(self):
        """The messages of the recognition node in this namespace."""
        if self._detections is None:
            self._detections = self._rig.listen(Detection3DArray, f"{self._namespace}/detections")
            time.sleep(0.2)
        return self._detections

    def answer(self, stamp):
        """The detections for the image with this stamp, once they come."""

        def matching():
            return [each for each in self.detections if abs(stamp_seconds(each.header.stamp) - stamp) < 1e-5]

        return self._rig.until(matching)[-1]

    def recognise(self, view, stamp=None, **replaced):
        self.detections.clear()
        return self.answer(self.show(view, stamp, **replaced))


def follow_progress(rig, namespace=""):
    """The learning node's progress messages, once it has sent its first."""
    progress = rig.listen(DiagnosticStatus, f"{namespace}/learning_node/progress", LATCHED)
    rig.until(lambda: progress)
    return progress


def views_taken(progress):
    return int(values(progress[-1])["views"])


def state(progress):
    return values(progress[-1])["state"]
