"""An image message with all that is needed to use it. Decoding is left to whichever thread wants the pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.sources.bag.transform_tree import frame_name
from bayes3d_ros.sources.camera_info import camera_from_info, frame_from_camera
from bayes3d_ros.sources.image_message import decode_image, stamp_seconds

BRIDGE = CvBridge()


@dataclass(eq=False)
class Shot:
    """`info`, `reference` and its pose are filled in as they arrive."""

    message: Image | CompressedImage
    topic: str
    rectified: bool
    received: float  # time.monotonic()
    info: CameraInfo = None
    reference: str = ""  # the frame that the node asked for, if any
    reference_from_frame: Array | None = None

    @property
    def stamp(self) -> float:
        """When the image was taken, in seconds."""
        return stamp_seconds(self.message.header.stamp)

    @property
    def frame(self) -> str:
        """The frame that the image is stamped with."""
        return frame_name(self.message.header.frame_id or self.info.header.frame_id)

    @cached_property
    def frame_from_camera(self) -> Array:
        """The identity, except for the right camera of some stereo pairs."""
        return frame_from_camera(self.info, self.frame)

    @property
    def reference_from_camera(self) -> Array:
        """The camera's pose in `reference`, or in the image's frame if there is none."""
        return (np.eye(4) if self.reference_from_frame is None else self.reference_from_frame) @ self.frame_from_camera

    @cached_property
    def camera(self) -> Camera:
        """The calibration. Raises InputError if it is unusable."""
        return camera_from_info(self.info, rectified=self.rectified)

    def image(self) -> Array:
        """The pixels. Raises InputError if they are unusable or do not fit the calibration."""
        image = decode_image(self.message, self.topic, BRIDGE.imgmsg_to_cv2)
        self.camera = camera_from_info(self.info, image.shape, self.rectified)
        return image
