"""A bag as a source of frames and views."""

import logging
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rosbags.image import image_to_cvimage

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, invert
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.camera_motion import CameraMotion, camera_motion
from bayes3d_ros.learning.view_selection import Skip, ViewSelector
from bayes3d_ros.learning.view_spacing import spacing_for_whole_scan
from bayes3d_ros.sources.bag.replay import Shot, Wiring, replay
from bayes3d_ros.sources.bag.storage import Bag
from bayes3d_ros.sources.bag.survey import Survey, listing
from bayes3d_ros.sources.bag.transform_tree import TransformTree, frame_name
from bayes3d_ros.sources.calibration import read_camera_info
from bayes3d_ros.sources.camera_info import camera_from_info, frame_from_camera, is_rectified_topic
from bayes3d_ros.sources.image_message import decode_image, stamp_seconds
from bayes3d_ros.sources.source import Frame, Source, SourceOptions, TruePose

_NO_POSE = "TF has no pose at the image's stamp"

_log = logging.getLogger(__name__)


class BagSource(Source):
    """One camera's images in a bag, posed by its TF."""

    kind = "bag"

    def __init__(self, path: Path, options: SourceOptions) -> None:
        self._bag, self._options = Bag(path), options
        self._survey = survey = Survey(self._bag)
        topic = survey.image_topic(options.image_topic)
        info_topic = None if options.camera else survey.info_topic(topic)
        self._first_info = read_camera_info(Path(options.camera)) if options.camera else survey.infos[info_topic or ""]
        self._rectified = options.rectified or is_rectified_topic(topic)
        info_frame = self._first_info.header.frame_id if info_topic else ""
        camera_frame = frame_name(survey.images[topic].header.frame_id or info_frame)

        tf_topics = survey.tf_topics(topic)
        tree = survey.tree(tf_topics)
        root = tree.ancestry(camera_frame)[-1]
        self._world_frame = (
            frame_name(options.world_frame or root) if options.world_frame or root != camera_frame else None
        )
        self._object_frame = frame_name(options.object_frame) if options.object_frame else None
        needed = [frame for frame in (self._world_frame, self._object_frame) if frame]
        for frame in needed:
            if tree.ancestry(frame)[-1] != root:
                raise InputError(
                    f"the bag's TF does not connect {frame!r} to the camera's frame {camera_frame!r}; "
                    f"its frames: {listing(tree.frames)}"
                )
        self._wiring = Wiring(topic, info_topic, tf_topics, camera_frame, needed)
        self.frame_count, self.recentre = survey.counts[topic], self._object_frame is None

    def frames(self) -> Iterator[Frame]:
        tree, failures = self._survey.tree(self._wiring.tf_topics), Counter[str]()
        for index, shot in enumerate(replay(self._bag, self._wiring, tree, self._first_info)):
            try:
                image = self._decode(shot)
                camera = camera_from_info(shot.info, image.shape, self._rectified)
            except InputError as error:
                failures[str(error)] += 1
                continue
            from_world, from_object = (
                self._camera_from(frame, tree, shot, shot.stamp) for frame in (self._world_frame, self._object_frame)
            )
            world_from_camera = None if from_world is None else invert(from_world)
            truth = None if from_object is None else (TruePose(from_object),)
            yield Frame(f"{index:06d}", image, camera, shot.stamp, index, world_from_camera, truth)
        self._report_unusable(failures, usable=self.frame_count > failures.total())

    def views(self) -> Iterator[View]:
        """The views that the learning node would take, spaced more widely if they would run out before the bag."""
        posed = ((motion, camera) for _, motion, camera in self._motions(Counter(), Counter()))
        selector = ViewSelector(self._options.views, spacing_for_whole_scan(posed, self._options.views))
        skips, failures = Counter[str](), Counter[str]()
        for shot, motion, camera in self._motions(skips, failures):
            try:
                verdict = selector.offer(motion, camera, partial(self._decode, shot))
            except InputError as error:
                failures[str(error)] += 1
                continue
            if isinstance(verdict, Skip):
                skips[verdict.value] += 1
            else:
                yield verdict
            if selector.full:
                break
        self._report_unusable(failures, usable=len(selector) > 0)
        if not selector.full:
            self._report_few_views(len(selector), skips)

    def _motions(self, skips: Counter[str], failures: Counter[str]) -> Iterator[tuple[Shot, CameraMotion, Camera]]:
        """The images that have a pose and a camera. The others are counted by cause."""
        tree, frame = self._survey.tree(self._wiring.tf_topics), self._object_frame or self._world_frame
        if frame is None:
            lack = (
                f"no transform to the camera's frame {self._wiring.camera_frame!r} (its frames: {listing(tree.frames)})"
            )
            raise InputError(
                f"the bag has {lack if tree.frames else 'no TF'}; learning needs /tf and /tf_static, "
                "and --world-frame if the camera's frame is the root"
            )
        for shot in replay(self._bag, self._wiring, tree, self._first_info):
            pose_at = partial(self._camera_from, frame, tree, shot)
            if (pose := pose_at(shot.stamp)) is None:
                skips[_NO_POSE] += 1
                continue
            try:
                camera = camera_from_info(shot.info, rectified=self._rectified)
            except InputError as error:
                failures[str(error)] += 1
                continue
            yield shot, camera_motion(shot.stamp, pose, pose_at, tree.recent_stamps), camera

    def _camera_from(self, frame: str | None, tree: TransformTree, shot: Shot, stamp: float) -> Array | None:
        camera_frame = self._wiring.camera_frame
        pose = tree.lookup(camera_frame, frame, stamp) if frame else None
        return None if pose is None else invert(frame_from_camera(shot.info, camera_frame)) @ pose

    def _decode(self, shot: Shot) -> Array:
        return decode_image(shot.image, self._wiring.image_topic, image_to_cvimage)

    def _report_unusable(self, failures: Counter[str], usable: bool) -> None:
        for cause, count in failures.most_common(3):
            if not usable:
                raise InputError(f"{self._bag.path}: {cause}")
            self._bag.report(f"skipped {count} images: {cause}")

    def _report_few_views(self, taken: int, skips: Counter[str]) -> None:
        causes = "; ".join(f"{count}: {cause}" for cause, count in skips.most_common())
        text = f"took {taken} of {self._options.views} views from {self.frame_count} images"
        text += f" (skipped {causes})" if causes else ""
        if not taken and skips[_NO_POSE] == self.frame_count:
            image_start = stamp_seconds(self._survey.images[self._wiring.image_topic].header.stamp)
            tf_start = min(self._survey.tree(self._wiring.tf_topics).recent_stamps, default=0.0)
            raise InputError(
                f"{text}. Image stamps start at {image_start:.3f} and TF stamps at {tf_start:.3f}; "
                "if the clocks differ, set use_sim_time alike on all nodes and record again"
            )
        if taken == 1 and skips[Skip.SEEN.value]:
            raise InputError(
                f"{text}. The camera does not move in {self._object_frame or self._world_frame!r}; if the object "
                "turns or is carried, name the frame that it rests in with --world-frame. If the camera did move, "
                "TF's parent and child may be swapped, which inverts the poses"
            )
        if not taken:
            raise InputError(text)
        _log.warning("%s", text)
