"""A video file as a source. It has no poses."""

import logging
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import cv2

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import MAX_PIXELS, checked_image
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.view_selection import sharpness
from bayes3d_ros.sources.source import Frame, Source
from bayes3d_ros.sources.text import reading

_CANDIDATES_PER_VIEW = 5

_log = logging.getLogger(__name__)


def is_video(path: Path) -> bool:
    """Whether a file starts as MP4, MOV, AVI, Matroska, WebM, Ogg or MPEG does.

    FFmpeg is not left to decide, since it also opens playlists and whatever addresses they name.
    """
    with path.open("rb") as file:
        start = file.read(12)
    quicktime = start[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") and start[8:12] not in (b"heic", b"mif1", b"avif")
    return quicktime or start[8:12] == b"AVI " or start[:4] in (b"\x1a\x45\xdf\xa3", b"OggS", b"\0\0\1\xba")


class VideoSource(Source):
    """A video taken with one camera."""

    kind = "video"

    def __init__(self, path: Path, camera: Camera, views: int) -> None:
        self._path, self._camera, self._views = path, camera, views
        capture = self._open()
        self.frame_count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        if self.frame_count <= 0:  # a streamed recording does not state its length
            self.frame_count = sum(1 for _ in iter(capture.grab, False))
        capture.release()

    def frames(self) -> Iterator[Frame]:
        capture, index = self._open(), 0
        try:
            while capture.grab():
                stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                with reading(self._path):
                    image = checked_image(capture.retrieve()[1], self._camera)
                yield Frame(f"{index:06d}", image, self._camera, stamp, index)
                index += 1
        finally:
            capture.release()
        if not index:
            raise InputError(f"{self._path} has no readable frames")
        if index < 0.95 * self.frame_count:  # some containers only estimate the count
            _log.warning("%s ends after %d of %d frames", self._path, index, self.frame_count)

    def views(self) -> Iterator[View]:
        """The sharpest of the first few frames in each equal stretch of the video."""
        stretches = groupby(self.frames(), lambda frame: frame.index * self._views // self.frame_count)
        for _, stretch in islice(stretches, self._views):
            best = max(islice(stretch, _CANDIDATES_PER_VIEW), key=lambda frame: sharpness(frame.image))
            yield View(best.image, self._camera, None)

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise InputError(f"{self._path} is damaged, or OpenCV lacks its codec")
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            raise InputError(f"{self._path} is over the limit of {MAX_PIXELS:,} pixels a frame")
        return capture
