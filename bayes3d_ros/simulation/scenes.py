"""Training scans and cluttered test scenes of generated objects, with exact truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, look_at, make_pose
from bayes3d_ros.geometry.view import View
from bayes3d_ros.simulation.mesh import Mesh, turn
from bayes3d_ros.simulation.render import DEFAULT_LOOK, Look, Placed, render, visible_shares

CAMERA = Camera.pinhole(600.0, 640, 480)


@dataclass(frozen=True, eq=False)
class Instance:
    """The truth about one object in one image."""

    name: str
    camera_from_object: Array
    visible: float = 1.0  # the share of its silhouette that shows


@dataclass(frozen=True, eq=False)
class Scene:
    """An image and all that is in it."""

    image: Array
    camera: Camera
    instances: list[Instance]
    camera_from_world: Array | None = None


def direction(azimuth: Array | float, elevation: Array | float) -> Array:
    """Unit vectors (..., 3) at these angles, with z up."""
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], -1)


def hemisphere_poses(count: int = 50, distance: float = 0.4, lowest: float = np.radians(15)) -> list[Array]:
    """`camera_from_object` of upright cameras spread evenly above the elevation `lowest`, looking at the origin."""
    index = np.arange(count) + 0.5
    elevation = np.arcsin(1 - (1 - np.sin(lowest)) * index / count)
    return [look_at(distance * eye, np.zeros(3)) for eye in direction(np.pi * (1 + 5**0.5) * index, elevation)]


def standing(mesh: Mesh, x: float = 0.0, y: float = 0.0, yaw: float = 0.0) -> Array:
    """`world_from_object` of an object that stands upright on the plane z = 0."""
    return make_pose(turn(yaw)[:3, :3], (x, y, -mesh.box[0, 2]))


def render_view(
    mesh: Mesh,
    camera_from_object: Array,
    camera: Camera = CAMERA,
    look: Look = DEFAULT_LOOK,
    table: int | None = None,
    seed: int = 0,
) -> View:
    """One posed view of an object, alone or standing on the table with the seed `table`."""
    world_from_object = standing(mesh)
    camera_from_world = camera_from_object @ np.linalg.inv(world_from_object)
    image = render([(mesh, world_from_object)], camera, camera_from_world, look, table, seed)
    return View(image, camera, camera_from_object)


def scan(
    mesh: Mesh,
    count: int = 50,
    distance: float = 0.4,
    camera: Camera = CAMERA,
    look: Look = DEFAULT_LOOK,
    table: int | None = None,
    lowest: float = np.radians(15),
) -> list[View]:
    """Posed views from the hemisphere over an object. A negative `lowest` elevation reaches under it."""
    poses = hemisphere_poses(count, distance, lowest)
    return [render_view(mesh, pose, camera, look, table, seed) for seed, pose in enumerate(poses)]


def scatter(meshes: Sequence[Mesh], random: np.random.Generator) -> list[Placed]:
    """Stand objects close together around the origin, each turned at random, with none touching."""
    circles: list[tuple[Array, float]] = []
    for mesh in meshes:
        radius, spread = float(np.linalg.norm(mesh.points[:, :2], axis=1).max()), 0.03
        centre = random.uniform(-spread, spread, 2)
        while any(np.linalg.norm(centre - other) < radius + reach for other, reach in circles):
            spread *= 1.02
            centre = random.uniform(-spread, spread, 2)
        circles.append((centre, radius))
    centres = np.array([centre for centre, _ in circles]).reshape(-1, 2)
    centres -= centres.sum(0) / max(len(centres), 1)
    return [(m, standing(m, x, y, random.uniform(0, 2 * np.pi))) for m, (x, y) in zip(meshes, centres, strict=True)]


def random_viewpoint(
    random: np.random.Generator,
    distance: tuple[float, float] = (0.45, 0.65),
    elevation: tuple[float, float] = (np.radians(25), np.radians(75)),
    roll: float = np.pi,
) -> Array:
    """`camera_from_world` of a camera that looks at things standing near the origin, rolled by up to `roll`."""
    target = np.array([*random.normal(0, 0.01, 2), 0.04])
    eye = target + random.uniform(*distance) * direction(random.uniform(0, 2 * np.pi), random.uniform(*elevation))
    return turn(random.uniform(-roll, roll)) @ look_at(eye, target)


def true_instances(placed: Sequence[Placed], camera: Camera, camera_from_world: Array) -> list[Instance]:
    """Each object's pose in the camera, and how much of it shows."""
    shares = visible_shares(placed, camera, camera_from_world)
    return [Instance(m.name, camera_from_world @ pose, share) for (m, pose), share in zip(placed, shares, strict=True)]


def cluttered_scene(
    meshes: Sequence[Mesh],
    seed: int = 0,
    camera: Camera = CAMERA,
    look: Look | None = None,
    table: int | None = 100,
    distance: tuple[float, float] = (0.45, 0.65),
    elevation: tuple[float, float] = (np.radians(25), np.radians(75)),
    roll: float = np.pi,
) -> Scene:
    """One instance of each entry of `meshes`, seen from a random place. Without `look`, light and exposure vary."""
    random = np.random.default_rng([seed, 10])
    placed, camera_from_world = scatter(meshes, random), random_viewpoint(random, distance, elevation, roll)
    x, y, z = direction(random.uniform(0, 2 * np.pi), random.uniform(0.6, 1.4))
    look = look or replace(DEFAULT_LOOK, light=(x, y, z), exposure=random.uniform(0.8, 1.15), noise=2.0)
    image = render(placed, camera, camera_from_world, look, table, seed)
    return Scene(image, camera, true_instances(placed, camera, camera_from_world), camera_from_world)
