"""The rough solid and the colours of an object with edge components. They only help to propose poses."""

from dataclasses import dataclass, replace

from bayes3d_ros.geometry.pose import Array, transform


@dataclass(frozen=True, eq=False)
class Body:
    """Samples of what an object fills, and of how it looks."""

    points: Array  # (n, 3) on its surface
    colours: Array  # (m, 3) as in `features.colour`

    def moved(self, new_from_old: Array) -> "Body":
        """The same body in another frame."""
        return replace(self, points=transform(new_from_old, self.points))
