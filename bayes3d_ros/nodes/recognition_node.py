"""The node that finds learned objects in a camera's images."""

import json
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from rclpy.time import Time

from bayes3d_ros.errors import Bayes3dError, InputError
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.nodes.camera_node import CameraNode
from bayes3d_ros.nodes.health import explained
from bayes3d_ros.nodes.live_models import LiveModels
from bayes3d_ros.nodes.recognition_outputs import RecognitionOutputs
from bayes3d_ros.nodes.running import run
from bayes3d_ros.nodes.settings import RecognitionSettings
from bayes3d_ros.nodes.shot import Shot
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.recognition.recognizer import Recognizer
from bayes3d_ros.recognition.tracker import Tracker
from bayes3d_ros.report.records import detection_record


class RecognitionNode(CameraNode[RecognitionSettings]):
    """Recognises on one worker thread, which always takes the newest image."""

    def __init__(self) -> None:
        super().__init__("recognition_node", RecognitionSettings())
        self._outputs = RecognitionOutputs(self)
        self._models = LiveModels(self.health, self._outputs.publish_classes)
        self._models.refresh(self.settings).result()
        self._worker = ThreadPoolExecutor(1)
        self._newest: deque[Shot] = deque(maxlen=1)
        self._tracker: Tracker | None = None
        self._root = ""
        self._activity, self._recognised, self._seconds = "waiting for an image", 0, 0.0
        self.callbacks.serve("~/detect", self.detect)
        self.callbacks.every(0.2, lambda: self._models.poll(self.settings))
        self.callbacks.every(1.0, self._publish_status)

    async def detect(self) -> str:
        """The detections, as JSON, in an image that is taken after this call."""
        now = self.get_clock().now().nanoseconds * 1e-9
        if not now:
            raise InputError("use_sim_time is set, but nothing publishes /clock")
        # The caller may have learned an object, or changed `objects`, just now.
        await self.callbacks.result(self._models.refresh(self.settings))
        shot = await self.next_shot(taken_after=now)
        self._newest.clear()  # it is older
        found = await self.callbacks.result(self._worker.submit(self._process, shot, requested=True))
        frame, records = shot.reference or shot.frame, [detection_record(each) for each in found]
        return json.dumps({"stamp": shot.stamp, "frame_id": frame, "detections": records})

    def reference_frame(self) -> str:
        """With no target frame, no image waits for TF."""
        return self.settings.target_frame

    def on_shot(self, shot: Shot) -> None:
        """Put an image in the place of the one that was next."""
        if self.settings.continuous:
            self._newest.append(shot)
            self._worker.submit(self._process_newest)

    def destroy_node(self) -> None:
        """Let the threads finish what they are doing."""
        self._worker.shutdown(cancel_futures=True)
        self._models.close()
        super().destroy_node()

    def _process_newest(self) -> None:
        with suppress(IndexError, Bayes3dError):  # already taken; already reported
            self._process(self._newest.pop())

    def _process(self, shot: Shot, requested: bool = False) -> list[Detection]:
        try:
            image, recognizer, started = shot.image(), self._models.recognizer, time.perf_counter()
            found = self._find(recognizer, image, shot, requested) if recognizer else []
            self._recognised, self._seconds = self._recognised + 1, time.perf_counter() - started
            found = self._outputs.publish(shot, image, found, recognizer.models if recognizer else {})
        except Exception as error:
            self.health.fail("image", explained(error))
            raise Bayes3dError(explained(error)) from error
        self.health.fail("image", "")
        self._activity = f"sees {', '.join(each.name for each in found) or 'nothing'}"
        return found

    def _find(self, recognizer: Recognizer, image: Array, shot: Shot, requested: bool) -> list[Detection]:
        if not self.settings.track:
            return recognizer.recognize(image, shot.camera)
        self._tracker = self._tracker or Tracker(recognizer)
        if requested or self._tracker.recognizer is not recognizer:
            self._tracker.switch(recognizer)  # this also makes it search the whole image for new objects
        return self._tracker.update(image, shot.camera, shot.stamp, self._world_from_camera(shot))

    def _world_from_camera(self, shot: Shot) -> Array | None:
        """The camera's pose in the root of its TF tree. It only helps tracking, so it is not waited for."""
        previous, self._root = self._root, self.feed.transforms.root(shot.frame)
        if self._root != previous or self._root == shot.frame:
            return None
        pose = self.feed.transforms.pose(self._root, shot.frame, Time.from_msg(shot.message.header.stamp))
        return None if pose is None else pose @ shot.frame_from_camera

    def _publish_status(self) -> None:
        counts = {"images received": self.feed.count, "images recognised": self._recognised}
        self.health.publish(self._activity, {**counts, "recognition seconds": f"{self._seconds:.4f}"})


def main() -> None:
    """Run the node."""
    run(RecognitionNode)


if __name__ == "__main__":
    main()
