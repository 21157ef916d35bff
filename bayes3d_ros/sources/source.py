"""What every kind of source gives: frames to recognise, and views to learn from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import MAX_VIEWS, View

ASSUMED_FRAME_RATE = 30.0  # gives stamps to images that have none


@dataclass(frozen=True)
class SourceOptions:
    """What a source's content leaves open. Each field is the command-line option of the same name."""

    camera: Path | str | None = None  # a ROS calibration file, used instead of the source's own cameras
    image_topic: str | None = None
    rectified: bool = False
    world_frame: str | None = None
    object_frame: str | None = None
    views: int = 50
    object_id: int | None = None  # which object of a BOP scene to learn

    def __post_init__(self) -> None:
        if not 1 <= self.views <= MAX_VIEWS:
            raise InputError(f"--views must be between 1 and {MAX_VIEWS}, not {self.views}")


@dataclass(frozen=True, eq=False)
class TruePose:
    """Where a source says that an object is."""

    camera_from_object: Array
    object_id: int | None = None  # BOP's obj_id; other sources hold one unnamed object
    visible: float = 1.0  # share of the object that is not hidden


@dataclass(frozen=True, eq=False)
class Frame:
    """One image of a source."""

    label: str  # unique within the source; a file's path below the image folder
    image: Array
    camera: Camera
    stamp: float  # seconds
    index: int  # BOP's image id, else the position in the source
    world_from_camera: Array | None = None
    truth: tuple[TruePose, ...] | None = None  # None if unknown, empty if the image shows no object


class Source(ABC):
    """Images are decoded only as they are asked for. What gets skipped is logged as a warning."""

    kind: str  # such as "BOP scene"
    frame_count: int  # an upper bound, for progress bars
    recentre: bool = False  # whether learning should move the origin to the object's centre
    object_id: int | None = None  # the BOP id of the object that the views show

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Every image, in order."""

    @abstractmethod
    def views(self) -> Iterator[View]:
        """At most `SourceOptions.views` views, spread over the whole source."""
