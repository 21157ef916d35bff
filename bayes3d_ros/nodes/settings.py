"""Every parameter of the two nodes, with its default, description and check. The launch files offer the same."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.view import MAX_VIEWS
from bayes3d_ros.model.names import checked_name
from bayes3d_ros.recognition.recognizer import DEFAULT_MIN_SCORE
from bayes3d_ros.sources.bag.transform_tree import frame_name

# Takes a parameter's value, and returns what the node uses or raises a ValueError.
Check = Callable[[Any], Any]


def setting(default: Any, description: str, check: Check = lambda value: value, fixed: bool = False) -> Any:
    """A field that is a parameter. A `fixed` one cannot change while the node runs."""
    return field(default=default, metadata={"description": description, "check": check, "fixed": fixed})


def between(low: float, high: float) -> Check:
    """A number within limits."""

    def check(value: float) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
            raise InputError(f"{value!r} is not a number from {low:g} to {high:g}")
        return value

    return check


def one_of(*choices: str) -> Check:
    """One of a few words."""

    def check(value: str) -> str:
        if value not in choices:
            raise InputError(f"{value!r} is not one of: {', '.join(choices)}")
        return value

    return check


def words(value: Any) -> tuple[str, ...]:
    """A list, or text with commas or spaces between its items, as a launch argument has to be."""
    return tuple(word for word in str(value).translate(str.maketrans("[],'\"", "     ")).split())


def metres(count: int) -> Check:
    """So many lengths, or none."""

    def check(value: Any) -> tuple[float, ...]:
        numbers = tuple(between(-1e9, 1e9)(float(word)) for word in words(value))
        if len(numbers) not in (0, count):
            raise InputError(f"it takes {count} numbers, not {len(numbers)}")
        return numbers

    return check


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(checked_name, words(value)))


def _priors(value: Any) -> tuple[tuple[str, float], ...]:
    pairs = [word.split("=") for word in words(value)]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{value!r} is not a list of NAME=P")
    return tuple((checked_name(name), between(0, 1)(float(probability))) for name, probability in pairs)


@dataclass(frozen=True)
class CommonSettings:
    """What both nodes take."""

    models_dir: str = setting("", "The models folder; empty means $ROS_HOME/bayes3d.")
    image_transport: str = setting(
        "raw", "raw, or compressed to read IMAGE/compressed.", one_of("raw", "compressed"), fixed=True
    )
    rectified: bool = setting(False, "The images are rectified, although the topic's name does not say so.")
    # Fast DDS takes up to three seconds to send a lost message again.
    tf_timeout: float = setting(5.0, "Seconds that an image waits for its transform.", between(0.5, 10))
    request_timeout: float = setting(5.0, "Seconds that ~/capture or ~/detect waits for an image.", between(0.01, 3600))


@dataclass(frozen=True)
class LearningSettings(CommonSettings):
    """A scan uses the values that these had when it started."""

    object_name: str = setting("", "The object to learn: letters, digits, _ and -.", lambda v: v and checked_name(v))
    views: int = setting(50, "The scan ends at this many views.", between(2, MAX_VIEWS))
    world_frame: str = setting("world", "The TF frame that the object rests in.", frame_name)
    object_frame: str = setting("", "A TF frame to be the object's own; empty means its box's centre.", frame_name)
    box: tuple[float, ...] = setting((), "The object's bounds, x0 y0 z0 x1 y1 z1; empty finds them.", metres(6))
    preset: str = setting("default", "default, or paper for the method of 1994.", one_of("default", "paper"))
    components: int = setting(0, "The mixture's size; 0 chooses it from the data.", between(0, math.inf))
    start: str = setting("rays", "How the paper preset starts EM: rays or first-view.", one_of("rays", "first-view"))
    background: bool = setting(True, "For the paper preset: some features may not be the object's.")
    extend: bool = setting(False, "Add the views to the object's model. The object may have been moved.")
    relearn: bool = setting(False, "Learn a known object from the new views alone, and keep its frame or fail.")
    replace: bool = setting(False, "As relearn, but take a new frame if the old one cannot be kept.")
    autostart: bool = setting(False, "Start a scan at once, without ~/start.", fixed=True)
    auto_capture: bool = setting(True, "Take views unasked; if false, only on ~/capture.")
    view_spacing: float = setting(0.0, "The least angle between views in radians; 0 chooses it.", between(0, math.pi))
    object_position: tuple[float, ...] = setting((), "Roughly where the object is, x y z, for ~/next_view.", metres(3))
    view_distance: float = setting(0.4, "Metres from the object to each ~/next_view.", between(0.001, 1000))

    @property
    def scan_frame(self) -> str:
        """The frame of the poses, the box and the goals."""
        return self.object_frame or self.world_frame


@dataclass(frozen=True)
class RecognitionSettings(CommonSettings):
    """A change applies from the next image."""

    objects: tuple[str, ...] = setting((), "The objects to look for; empty means all in the folder.", _names)
    prior: tuple[tuple[str, float], ...] = setting((), "Class priors, each as NAME=P.", _priors)
    min_score: float = setting(DEFAULT_MIN_SCORE, "Report only what is at least this probable.", between(0, 1))
    search: str = setting("annealed", "For paper models: annealed or random.", one_of("annealed", "random"))
    target_frame: str = setting("", "The frame of the poses; empty means the image's.", frame_name)
    track: bool = setting(True, "Follow objects from image to image; if false, search each image afresh.")
    continuous: bool = setting(True, "Recognise images unasked; if false, only on ~/detect.")
    tf_translation_error: float = setting(
        -1.0, "Metres per axis by which TF may misplace the camera; -1 means what learning found.", between(-1, 1)
    )
    tf_rotation_error: float = setting(-1.0, "The same for its rotation, in radians.", between(-1, 1))
    publish_tf: bool = setting(True, "Broadcast a TF frame for each instance.")
    frame_prefix: str = setting("{namespace}/", "Put before NAME_ID in those frames; {namespace} is the node's.")
