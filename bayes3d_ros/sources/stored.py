"""The views kept in a model file or a scan's folder, as a source."""

from collections.abc import Iterator, Sequence

from bayes3d_ros.geometry.pose import invert
from bayes3d_ros.geometry.view import View
from bayes3d_ros.sources.source import ASSUMED_FRAME_RATE, Frame, Source, TruePose


class StoredSource(Source):
    """Views that were chosen once already, so all of them are used."""

    def __init__(self, kind: str, views: Sequence[View], recentre: bool, object_id: int | None = None) -> None:
        self.kind, self.frame_count, self.recentre, self.object_id = kind, len(views), recentre, object_id
        self._views = views

    def frames(self) -> Iterator[Frame]:
        for index, view in enumerate(self._views):
            pose = view.camera_from_object
            world_from_camera = None if pose is None else invert(pose)
            # Poses from TF are not in the object's frame, which learning has yet to choose.
            truth = None if pose is None or self.recentre else (TruePose(pose, self.object_id),)
            stamp = index / ASSUMED_FRAME_RATE
            yield Frame(f"{index:06d}", view.image, view.camera, stamp, index, world_from_camera, truth)

    def views(self) -> Iterator[View]:
        return iter(self._views)
