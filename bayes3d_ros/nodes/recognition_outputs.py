"""Everything that the recognition node publishes about objects."""

from collections.abc import Mapping

from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_ros import TransformBroadcaster
from vision_msgs.msg import Detection3DArray, LabelInfo, VisionInfo
from visualization_msgs.msg import MarkerArray

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.store import ModelWatcher
from bayes3d_ros.nodes.camera_node import CameraNode
from bayes3d_ros.nodes.conversions import LATCHED, transform_message
from bayes3d_ros.nodes.markers import detection_markers
from bayes3d_ros.nodes.settings import RecognitionSettings
from bayes3d_ros.nodes.shot import BRIDGE, Shot
from bayes3d_ros.nodes.target_frame import in_frame
from bayes3d_ros.nodes.vision_messages import detections_message, instance_name, label_message
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.report.drawing import draw_detections
from bayes3d_ros.sources.bag.transform_tree import frame_name


class RecognitionOutputs:
    """Its methods may be called from any thread."""

    def __init__(self, node: CameraNode[RecognitionSettings]) -> None:
        self._node, self._version = node, 0
        self._detections = node.advertise(Detection3DArray, "detections", depth=10)
        self._markers = node.advertise(MarkerArray, "~/markers")
        self._debug_image = node.advertise(Image, "~/debug_image")
        self._labels = node.create_publisher(LabelInfo, "label_info", LATCHED)
        self._vision_info = node.create_publisher(VisionInfo, "vision_info", LATCHED)
        self._broadcaster = TransformBroadcaster(node)

    def publish_classes(self, watcher: ModelWatcher, settings: RecognitionSettings) -> None:
        """Announce a new set of models."""
        self._version += 1
        header, folder = Header(stamp=self._node.get_clock().now().to_msg()), str(watcher.store.folder)
        self._labels.publish(label_message(header, watcher.models, settings.min_score))
        self._vision_info.publish(
            VisionInfo(header=header, method="bayes3d_ros", database_location=folder, database_version=self._version)
        )
        self._node.get_logger().info(f"looking for: {', '.join(watcher.models) or 'nothing yet'}")

    def publish(self, shot: Shot, image: Array, found: list[Detection], models: Mapping[str, Model]) -> list[Detection]:
        """Send one image's detections, and return them as sent: in the shot's reference frame, if it has one."""
        settings = self._node.settings

        def tf_error(name: str) -> tuple[float, float]:
            if shot.reference_from_frame is None:
                return 0.0, 0.0
            shift, turn, learned = settings.tf_translation_error, settings.tf_rotation_error, models[name].summary
            return (
                learned.pose_translation_error if shift < 0 else shift,
                learned.pose_rotation_error if turn < 0 else turn,
            )

        header = Header(stamp=shot.message.header.stamp, frame_id=shot.reference or shot.frame)
        moved = [in_frame(each, shot.reference_from_camera, tf_error) for each in found]
        self._detections.publish(detections_message(header, moved, models))
        if moved and settings.publish_tf and header.frame_id:
            prefix = frame_name(settings.frame_prefix.replace("{namespace}", self._node.get_namespace()))
            self._broadcaster.sendTransform(
                [transform_message(header, prefix + instance_name(each), each.camera_from_object) for each in moved]
            )
        if self._markers.get_subscription_count():
            self._markers.publish(detection_markers(header, moved, models))
        if self._debug_image.get_subscription_count():
            drawn = BRIDGE.cv2_to_imgmsg(draw_detections(image, shot.camera, found, models), "bgr8")
            drawn.header = shot.message.header
            self._debug_image.publish(drawn)
        return moved
