"""The rough solid and the colours of an object with edge components. They only help to propose poses."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, transform


@dataclass(frozen=True, eq=False)
class Body:
    """Samples of what an object fills, and of how it looks."""

    points: Array  # (n, 3) on its surface
    colours: Array  # (m, 3) as in `features.colour`
    near_symmetries: Array = field(default_factory=lambda: np.zeros((0, 4, 4)))  # motions that change little of it

    def moved(self, new_from_old: Array) -> "Body":
        """The same body in another frame."""
        turns = new_from_old @ self.near_symmetries @ invert(new_from_old)
        return replace(self, points=transform(new_from_old, self.points), near_symmetries=turns)
