"""The node that scans objects and saves their models."""

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from bayes3d_ros.errors import InputError, LearningError
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.nodes.camera_node import CameraNode
from bayes3d_ros.nodes.conversions import LATCHED, pose_message
from bayes3d_ros.nodes.health import status_message
from bayes3d_ros.nodes.markers import scan_markers
from bayes3d_ros.nodes.running import run
from bayes3d_ros.nodes.scan_session import Progress, ScanSession
from bayes3d_ros.nodes.settings import LearningSettings
from bayes3d_ros.nodes.shot import Shot


class LearningNode(CameraNode[LearningSettings]):
    """Learns one object after another."""

    def __init__(self) -> None:
        super().__init__("learning_node", LearningSettings())
        self._session: ScanSession | None = None
        self._progress = Progress()
        self._progress_publisher = self.create_publisher(DiagnosticStatus, "~/progress", LATCHED)
        self._goal_publisher = self.create_publisher(PoseStamped, "~/next_view", LATCHED)
        self._marker_publisher = self.advertise(MarkerArray, "~/markers")
        for answer in (self.start, self.capture, self.skip_view, self.finish, self.cancel):
            self.callbacks.serve(f"~/{answer.__name__}", answer)
        self.callbacks.every(1.0, self._publish_status)
        self._show(self._progress)
        if self.settings.autostart:
            self._open_session()

    async def start(self) -> str:
        """Begin a scan of `object_name`, or resume the one that was interrupted."""
        session = self._session
        if session is None or session.ended.done():
            session = self._open_session()
        elif session.settings != self.settings or session.progress.state != "scanning":
            raise InputError(f"still busy with {session.settings.object_name}: call ~/finish or ~/cancel first")
        return await self.callbacks.result(session.opened)

    async def capture(self) -> str:
        """Take the next image as a view."""
        session = self._scanning()
        return await self.callbacks.result(session.capture(await self.next_shot()))

    async def skip_view(self) -> str:
        """Plan another goal in place of one that the arm cannot reach."""
        return await self.callbacks.result(self._scanning().skip())

    async def finish(self) -> str:
        """Learn from the views so far, and answer once the model is saved."""
        session = self._session
        if session is None or (session.ended.done() and session.settings.object_name != self.settings.object_name):
            session = self._scanning()
        session.finish()
        end = await self.callbacks.result(session.ended)
        if end.state != "saved":
            raise LearningError(end.text)
        return end.text

    async def cancel(self) -> str:
        """Drop the scan in progress, or the interrupted scan of `object_name`."""
        if self._session and not self._session.ended.done():
            self._session.cancel()
            end = await self.callbacks.result(self._session.ended)
            if end.state != "idle":
                raise InputError(f"too late to cancel: {end.text}")
            return end.text
        store, name = ModelStore(self.settings.models_dir), self.settings.object_name
        if not name or not store.scan(name).exists():
            raise InputError("there is no scan to cancel")
        store.scan(name).discard()
        return f"deleted the interrupted scan of {name}"

    def reference_frame(self) -> str:
        """An idle node checks TF too, so that a wrong frame shows before the arm moves."""
        return (self._session.settings if self._session and self._is_scanning() else self.settings).scan_frame

    def on_shot(self, shot: Shot) -> None:
        """Offer an image to the scan."""
        if self._session and self._is_scanning() and self._session.settings.auto_capture:
            self._session.offer(shot, self.feed.motion(shot))

    def destroy_node(self) -> None:
        """Stop learning. The views stay on disk."""
        if self._session:
            self._session.close()
        super().destroy_node()

    def _is_scanning(self) -> bool:
        return self._session is not None and self._session.progress.state == "scanning"

    def _scanning(self) -> ScanSession:
        if self._session is None or not self._is_scanning():
            raise InputError("no scan is in progress: call ~/start first")
        return self._session

    def _open_session(self) -> ScanSession:
        self._session = ScanSession(
            self.settings, self.health, lambda new: self.callbacks.post(lambda: self._show(new))
        )
        return self._session

    def _show(self, progress: Progress) -> None:
        previous, self._progress = self._progress, progress
        failed = progress.state == "failed"
        text = f"{self._session.settings.object_name}: {progress.text}" if self._session else progress.text
        self.health.fail("scan", text if failed else "")
        if not failed:
            self.get_logger().info(text)
        if progress.goal is not None:
            self._goal_publisher.publish(PoseStamped(header=self._header(), pose=pose_message(progress.goal)))
        elif previous.goal is not None:
            # The only way to unlatch: a driver that starts later must not move to an old goal.
            self.destroy_publisher(self._goal_publisher)
            self._goal_publisher = self.create_publisher(PoseStamped, "~/next_view", LATCHED)
        level = DiagnosticStatus.ERROR if failed else DiagnosticStatus.OK
        name = self.get_fully_qualified_name()
        self._progress_publisher.publish(status_message(level, name, progress.text, self._values()))

    def _publish_status(self) -> None:
        progress, session = self._progress, self._session
        details = {"last image skipped because": session.last_skip, "stage": session.stage} if session else {}
        self.health.publish(progress.text, {**self._values(), "images received": self.feed.count, **details})
        if self._marker_publisher.get_subscription_count():
            header = Header(frame_id=self._header().frame_id)  # unstamped, so that they turn with a turntable
            self._marker_publisher.publish(scan_markers(header, progress.poses, progress.goal, progress.model))

    def _header(self) -> Header:
        settings = self._session.settings if self._session else self.settings
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=settings.scan_frame)

    def _values(self) -> dict[str, object]:
        settings, progress = self._session.settings if self._session else self.settings, self._progress
        return {
            "state": progress.state,
            "object": settings.object_name,
            "views": len(progress.poses),
            "target": settings.views,
        }


def main() -> None:
    """Run the node."""
    run(LearningNode)


if __name__ == "__main__":
    main()
