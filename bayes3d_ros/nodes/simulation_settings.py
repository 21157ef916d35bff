"""The arguments of the simulation's launch file, which are also the scenario's parameters, and the driver's."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.view import MAX_VIEWS
from bayes3d_ros.nodes.settings import between, metres, one_of, setting
from bayes3d_ros.simulation.props import Prop, load_prop


def _position(value: Any) -> tuple[float, ...]:
    return metres(3)(value) or metres(3)("0 0 0")


@dataclass(frozen=True)
class SimulationSettings:
    """What is simulated, and what the scenario does with it."""

    objects: str = setting("box,can,rock", "The objects to learn, with commas between: generated, FILE or NAME=FILE.")
    unknown: str = setting("stranger", "The objects that are never learned, in the same form; or none.")
    mesh_scale: float = setting(1.0, "Metres per unit of the mesh files.", between(1e-6, 1e3))
    arm: str = setting("", "An SDF model of an arm with a camera; empty means the package's.")
    world: str = setting("", "An SDF world with a table top at z = 0; empty means the package's.")
    object_x: float = setting(0.6, "Where on the table the objects stand, in metres.", between(-10, 10))
    object_y: float = setting(0.0, "The same across the table.", between(-10, 10))
    headless: bool = setting(False, "Run with no window, and end with the scenario.")
    stills: bool = setting(False, "Take images only while the arm stands still, which spares software rendering.")
    scenario: bool = setting(True, "Learn and then find the objects; if false, wait for your own calls.")
    views: int = setting(50, "Views per object.", between(2, MAX_VIEWS))
    viewpoints: int = setting(12, "New viewpoints to recognise from.", between(1, 10_000))
    seed: int = setting(0, "Chooses the objects' new poses and the viewpoints.", between(0, 2**31))
    record: bool = setting(False, "Record a bag of each scan and one of the search.")
    out: str = setting("", "A new folder for all results; empty means one under $ROS_HOME/bayes3d_simulation.")

    def props(self, entries: str) -> list[Prop]:
        """The objects that `objects` or `unknown` lists."""
        listed = [entry.strip() for entry in entries.split(",")]
        return [load_prop(entry, self.mesh_scale) for entry in listed if entry not in ("", "none")]


@dataclass(frozen=True)
class DriverSettings:
    """A change applies from the next move."""

    arm: str = setting("", "The arm's SDF model.", fixed=True)
    keep_out_centre: tuple[float, ...] = setting((), "The middle of a ball that holds the objects, x y z.", _position)
    keep_out_radius: float = setting(0.15, "That ball's radius, in metres.", between(0, 10))
    joint_speed: float = setting(3.0, "The fastest that a joint may turn, in rad/s.", between(0.01, 20))
    patience: float = setting(10.0, "Seconds to wait at a view before it is skipped.", between(0.1, 3600))


def parse_settings(texts: Mapping[str, str]) -> SimulationSettings:
    """The settings among launch or command-line arguments, checked."""
    values = {}
    for each in fields(SimulationSettings):
        text, kind = texts.get(each.name, str(each.default)), type(getattr(SimulationSettings, each.name))
        try:
            value = one_of("true", "false")(text.lower()) == "true" if kind is bool else kind(text)
            values[each.name] = each.metadata["check"](value)
        except ValueError as error:
            raise InputError(f"{each.name}: {error}") from error
    return SimulationSettings(**values)
