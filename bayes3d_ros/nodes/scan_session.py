"""One object's scan, from its first view to its saved model, on threads of its own.

The intake thread chooses views, writes them to disk and alone changes the session's state. The learning
thread does the slow work, so that a view is never lost while an earlier one is being learned.
"""

import shlex
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from bayes3d_ros.errors import Bayes3dError, InputError, LearningError
from bayes3d_ros.geometry.pose import Array, invert
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.camera_motion import CameraMotion
from bayes3d_ros.learning.job import LearningJob, Outcome
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.learning.view_planning import ViewPlanner
from bayes3d_ros.learning.view_selection import ViewSelector
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.nodes.health import Health, explained
from bayes3d_ros.nodes.settings import LearningSettings
from bayes3d_ros.nodes.shot import Shot
from bayes3d_ros.report.text import model_text

_MAX_BACKLOG = 64  # images


@dataclass(frozen=True, eq=False)
class Progress:
    """A scan's state at one moment."""

    state: str = "idle"  # idle, scanning, learning, saved or failed
    text: str = "set object_name and call ~/start"
    poses: tuple[Array, ...] = ()  # camera_from_world of each view
    goal: Array | None = None  # world_from_camera of the next
    model: Model | None = None


class _StoppedError(Exception):
    """Unwinds the learning thread."""


class ScanSession:
    """Every method returns at once. `report` is called, from another thread, with each change."""

    def __init__(self, settings: LearningSettings, health: Health, report: Callable[[Progress], None]) -> None:
        if not settings.object_name or not settings.scan_frame:
            raise InputError("set the parameters object_name and world_frame first")
        self.settings, self._health, self._report = settings, health, report
        self.progress = Progress("scanning", "starting")
        self.ended: Future[Progress] = Future()
        self.last_skip = self.stage = ""
        self._started = time.monotonic()  # an earlier image may show the previous object
        self._store = ModelStore(settings.models_dir)
        self._scan = self._store.scan(settings.object_name)
        self._selector = ViewSelector(settings.views, settings.view_spacing or None)
        self._planner = ViewPlanner(settings.object_position or None, settings.view_distance)
        self._stop, self._backlog = threading.Event(), threading.Semaphore(_MAX_BACKLOG)
        self._intake, self._learning = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.opened = self._while_scanning(self._open)

    def offer(self, shot: Shot, motion: CameraMotion) -> None:
        """Take the image as a view if it is worth it."""
        if shot.received > self._started and self._backlog.acquire(blocking=False):
            self._while_scanning(self._offer, shot, motion).add_done_callback(lambda _: self._backlog.release())

    def capture(self, shot: Shot) -> "Future[str]":
        """Take the image as a view in any case. One that is unusable raises InputError, and the scan goes on."""
        return self._while_scanning(self._capture, View(shot.image(), shot.camera, invert(shot.reference_from_camera)))

    def skip(self) -> "Future[str]":
        """Give up the current goal."""
        return self._while_scanning(self._skip)

    def finish(self) -> None:
        """Learn from the views so far."""
        self._while_scanning(self._finish)

    def cancel(self) -> None:
        """End the scan and delete its views, unless its model is already being saved."""
        self._stop.set()
        self._learning.submit(self._intake.submit, self._end, "idle", "cancelled; its views are deleted")

    def close(self) -> None:
        """Stop the threads. An unfinished scan stays on disk, to be resumed."""
        self._stop.set()
        self._intake.submit(lambda: None).result()  # a step in progress may still hand work on
        self._learning.shutdown()
        self._intake.shutdown()

    def _while_scanning(self, work: Callable[..., str], *arguments: Any) -> "Future[str]":
        def step() -> str:
            if self.progress.state != "scanning" or self._stop.is_set():
                raise InputError("the scan has ended")
            try:
                return work(*arguments)
            except Exception as error:
                self._fail(error)
                raise Bayes3dError(self.progress.text) from error

        return self._intake.submit(step)

    def _in_background(self, work: Callable[..., Any], *arguments: Any) -> None:
        def step() -> None:
            try:
                if not self._stop.is_set():
                    work(*arguments)
            except _StoppedError:
                pass
            except Exception as error:
                self._intake.submit(self._fail, error)

        self._learning.submit(step)

    def _open(self) -> str:
        settings = self.settings
        options = LearnOptions(
            name=settings.object_name,
            box=settings.box or None,
            preset=settings.preset,
            components=settings.components or None,
            start=settings.start,
            background=settings.background,
            recentre=not settings.object_frame,
            extend=settings.extend,
            progress=self._on_stage,
        )
        self._job = LearningJob(self._store, options, settings.relearn, settings.replace)
        self._scan.start(recentre=options.recentre, world_frame=settings.scan_frame)
        for view in self._scan.views:
            self._selector.add(view)
            self._count(view)
        if resumed := len(self._selector):
            return self._go_on(f"resumed with {resumed} views; call ~/cancel if the object has moved since")
        return self._go_on(f"scanning in the frame '{settings.scan_frame}'")

    def _offer(self, shot: Shot, motion: CameraMotion) -> str:
        try:
            view = self._selector.offer(motion, shot.camera, shot.image)
        except InputError as error:
            self._health.fail("image", str(error))
            return str(error)
        self.last_skip = "" if isinstance(view, View) else view.value
        return self._keep(view) if isinstance(view, View) else self.last_skip

    def _capture(self, view: View) -> str:
        self._selector.add(view)
        return self._keep(view)

    def _keep(self, view: View) -> str:
        self._health.fail("image", "")
        self._scan.add(view)
        self._count(view)
        return self._go_on(f"view {len(self._selector)} of {self.settings.views}")

    def _count(self, view: View) -> None:
        self._in_background(self._job.add, view)
        self._planner.add(view)
        self.progress = replace(self.progress, poses=(*self.progress.poses, view.pose))

    def _skip(self) -> str:
        self._planner.skip()
        if self.progress.poses and self._planner.next_view() is None:
            return self._finish()
        return self._go_on("skipped a goal")

    def _go_on(self, text: str) -> str:
        if self._selector.full:
            self._finish()
        else:
            self._update(text=text, goal=self._planner.next_view())
        return text

    def _finish(self) -> str:
        self._in_background(lambda: self._intake.submit(self._saved, self._job.finish()))
        self._update(state="learning", text=f"learning from {len(self._selector)} views", goal=None)
        return self.progress.text

    def _on_stage(self, stage: str, done: int, total: int) -> None:
        if self._stop.is_set():
            raise _StoppedError
        self.stage = f"{stage} {done}/{total}"

    def _saved(self, outcome: Outcome) -> None:
        self.progress = replace(self.progress, model=outcome.model)
        self._end("saved", f"saved {outcome.path}\n{model_text(outcome.model)}\n{outcome.warning}".strip())

    def _fail(self, error: Exception) -> None:
        """A bad scan is set aside. After any other fault, such as a full disk, it stays to be resumed."""
        self._stop.set()
        text = explained(error)
        if self.progress.poses and isinstance(error, LearningError) and not self.ended.done():
            again = [self._scan.set_aside(), "--name", self.settings.object_name, "--models", self._store.folder]
            text += f". The views are kept: bayes3d learn {shlex.join(map(str, again))}"
        elif self.progress.poses:
            text += ". The views are kept, and ~/start resumes the scan"
        self._end("failed", text)

    def _end(self, state: str, text: str) -> None:
        if self.ended.done():
            return
        try:
            if state != "failed":
                self._scan.discard()
        finally:
            self._update(state=state, text=text, goal=None)
            self.ended.set_result(self.progress)

    def _update(self, **changes: Any) -> None:
        self.progress = replace(self.progress, **changes)
        self._report(self.progress)
