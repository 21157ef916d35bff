"""An image together with the camera that took it and the object's pose in it."""

from dataclasses import dataclass

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import checked_image
from bayes3d_ros.geometry.pose import Array, checked_pose

MAX_VIEWS = 2000


@dataclass(frozen=True, eq=False)
class View:
    """A grey or BGR image, its camera, and `camera_from_object` (4x4, metres), or None if unknown."""

    image: Array
    camera: Camera
    camera_from_object: Array | None
    scan: int = 0  # views with the same number show the object in the same place, on the same table

    def __post_init__(self) -> None:
        if not isinstance(self.scan, int):
            raise InputError(f"a view's scan must be a whole number, not {self.scan!r}")
        object.__setattr__(self, "image", checked_image(self.image, self.camera))
        if self.camera_from_object is not None:
            object.__setattr__(self, "camera_from_object", checked_pose(self.camera_from_object))

    @property
    def pose(self) -> Array:
        """`camera_from_object`, for code that cannot work without it."""
        if self.camera_from_object is None:
            raise InputError("this view has no pose")
        return self.camera_from_object
