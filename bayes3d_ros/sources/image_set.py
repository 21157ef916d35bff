"""A source whose images are separate files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import checked_image
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.view_spacing import spread_views
from bayes3d_ros.sources.image_file import read_image
from bayes3d_ros.sources.source import ASSUMED_FRAME_RATE, Frame, Source, SourceOptions, TruePose
from bayes3d_ros.sources.text import reading

# Some formats leave the size to the image; they give a function of its width and height.
CameraForImage = Camera | Callable[[int, int], Camera]

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ImageEntry:
    """An image file and what is known about it."""

    path: Path
    label: str
    camera: CameraForImage
    truth: tuple[TruePose, ...] | None = None
    world_from_camera: Array | None = None
    index: int | None = None

    def load(self) -> tuple[Array, Camera]:
        """The image and its camera."""
        image = read_image(self.path)
        with reading(self.path):
            camera = self.camera if isinstance(self.camera, Camera) else self.camera(image.shape[1], image.shape[0])
            return checked_image(image, camera), camera


class ImageSet(Source):
    """Image files, with or without poses."""

    def __init__(
        self,
        kind: str,
        entries: Sequence[ImageEntry],
        options: SourceOptions,
        metric: bool = True,
        pose_problem: InputError | None = None,
    ) -> None:
        """`pose_problem` is why a file of poses could not be used. It stops learning, but not recognition."""
        self.kind, self.frame_count = kind, len(entries)
        self._entries, self._options, self._metric, self._pose_problem = entries, options, metric, pose_problem

    def frames(self) -> Iterator[Frame]:
        """Every usable image. An unusable one raises only at the end, so that it costs no other's result."""
        if self._pose_problem:
            _log.warning("going on without poses: %s", self._pose_problem)
        failures = []
        for position, entry in enumerate(self._entries):
            try:
                image, camera = entry.load()
            except InputError as error:
                failures.append(str(error))
                continue
            index = position if entry.index is None else entry.index
            stamp = position / ASSUMED_FRAME_RATE
            yield Frame(entry.label, image, camera, stamp, index, entry.world_from_camera, entry.truth)
        if failures:
            more = f" ({len(failures) - 1} more images were unusable)" if len(failures) > 1 else ""
            raise InputError(failures[0] + more)

    def views(self) -> Iterator[View]:
        if self._pose_problem:
            raise self._pose_problem
        if not self._metric:
            _log.warning("a %s has no unit of length; its numbers are taken as metres", self.kind)
        posed = self._posed_entries()
        if posed:
            chosen = [posed[i] for i in spread_views(np.array([pose for _, pose in posed]), self._options.views)]
            yield from (View(*entry.load(), pose) for entry, pose in chosen)
        else:
            yield from (View(*self._entries[i].load(), None) for i in _evenly(self.frame_count, self._options.views))
        if (available := len(posed) or self.frame_count) > self._options.views:
            _log.warning("used %d of %d images; --views sets how many", self._options.views, available)

    def _posed_entries(self) -> list[tuple[ImageEntry, Array]]:
        """The images that show the object to be learned, each with its most visible instance."""
        wanted = self._options.object_id
        ids = sorted({true.object_id for e in self._entries for true in e.truth or () if true.object_id is not None})
        if (wanted is None and len(ids) > 1) or (wanted is not None and wanted not in ids):
            raise InputError(f"this {self.kind} has poses for the object ids {ids}; choose one with --object-id")
        self.object_id = wanted if wanted is not None else next(iter(ids), None)
        posed = []
        for entry in self._entries:
            if instances := [true for true in entry.truth or () if wanted in (None, true.object_id)]:
                posed.append((entry, max(instances, key=lambda true: true.visible).camera_from_object))
        return posed


def _evenly(total: int, count: int) -> list[int]:
    """At most `count` evenly spaced positions among `total`."""
    return np.linspace(0, total - 1, min(total, count)).round().astype(int).tolist()
