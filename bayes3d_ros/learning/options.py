"""What a user can ask of learning."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from numpy.typing import ArrayLike

from bayes3d_ros.model.model import Model

MOST_CORNERS = 300  # components of the paper preset

# Called with a stage's name, the steps done and the steps in all. It may raise to cancel learning.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True, eq=False)
class LearnOptions:
    """The keyword arguments of `learn`."""

    name: str = "object"
    box: ArrayLike | None = None  # x0 y0 z0 x1 y1 z1 in the frame of the poses
    preset: str = "default"  # or "paper"
    components: int | None = None  # chosen from the data unless given
    recentre: bool = False  # put the origin at the centre of the learned box, as scans posed by TF want
    previous: Model | None = None  # the same object as learned before; its frame is kept
    extend: bool = False  # add the views of `previous` to the new ones
    length: float | None = None  # the object's longest side in metres, for views with no poses
    # These four are for the paper preset.
    start: str = "rays"  # of EM; "first-view" is the paper's own
    background: bool = True  # whether some features may not be the object's
    correspondences: ArrayLike | None = None  # rows of view number, point number, pixel x and y, in place of corners
    extensions: Collection[str] = ()  # parts of the default model to turn on: "view-weights", "priors"
    progress: Progress = lambda stage, done, total: None
