"""A small renderer: meshes over a plain backdrop or a table, under one light, through an imperfect camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, transform, unit
from bayes3d_ros.simulation.mesh import Mesh
from bayes3d_ros.simulation.raster import ProjectedTriangles, depth_test
from bayes3d_ros.simulation.textures import table_texture

# A rotated grid resolves upright and level edges to a quarter of a pixel with four samples.
_SAMPLE_OFFSETS = ((0.125, 0.375), (0.375, -0.125), (-0.125, -0.375), (-0.375, 0.125))
_TABLE_SIDE = 1.2
_REMAP_WIDTH = 1024  # OpenCV refuses maps with a side over 32767

Placed = tuple[Mesh, Array]  # an object and its `world_from_object`


@dataclass(frozen=True)
class Look:
    """Light and image quality."""

    light: tuple[float, float, float] = (0.4, 0.25, 0.88)  # towards the light, in the world
    ambient: float = 0.55  # the share of the light that comes from everywhere
    exposure: float = 1.0
    noise: float = 1.5  # standard deviation, in grey levels
    blur: float = 0.0  # standard deviation, in pixels
    backdrop: int = 60  # the grey where there is nothing
    grey: bool = False

    def shade(self, normals: Array) -> Array:
        """The brightness, up to 1, of surfaces with these normals in the world."""
        return self.ambient + (1 - self.ambient) * np.maximum(normals @ unit(np.array(self.light, float)), 0)


DEFAULT_LOOK = Look()


def render(
    placed: Sequence[Placed],
    camera: Camera,
    camera_from_world: Array,
    look: Look = DEFAULT_LOOK,
    table: int | None = None,
    seed: int = 0,
) -> Array:
    """An 8-bit image. `table` seeds a textured top in the world's plane z = 0, and `seed` the noise."""
    ideal, lens_map = _ideal_camera(camera)
    background = _background(ideal, camera_from_world, look, table)
    layers = [_layer(mesh, pose, ideal, camera_from_world, look) for mesh, pose in placed]
    total = np.zeros(background.shape, np.uint16)
    for offset in _SAMPLE_OFFSETS:
        frame, nearest = background.copy(), np.zeros(ideal.width * ideal.height, np.float32)
        for triangles, texture in layers:
            pixels, inverse_depth, values = triangles.sample(ideal.width, ideal.height, offset)
            if len(pixels):
                front = depth_test(nearest, pixels, inverse_depth)
                frame.view(np.uint32).ravel()[pixels[front]] = _shaded_texels(texture, values)[front]
        total += frame
    image = cv2.cvtColor(total, cv2.COLOR_BGRA2GRAY if look.grey else cv2.COLOR_BGRA2BGR)
    if lens_map is not None:
        image = cv2.remap(image, lens_map, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if look.blur:
        image = cv2.GaussianBlur(image, (0, 0), look.blur)
    start = np.random.default_rng(seed).integers(image.size)
    noise = _noise(image.size)[start : start + image.size].reshape(image.shape)
    return cv2.addWeighted(image, look.exposure / len(_SAMPLE_OFFSETS), noise, look.noise, 0, dtype=cv2.CV_8U)


def visible_shares(placed: Sequence[Placed], camera: Camera, camera_from_world: Array) -> list[float]:
    """For each object, the share of its silhouette that is inside the image and not behind another."""
    # Three images wide and high, to count what the border cuts off.
    width, height = 3 * camera.width, 3 * camera.height
    matrix = camera.matrix + np.outer([camera.width, camera.height, 0], [0, 0, 1])
    nearest, owner, areas = np.zeros(width * height, np.float32), np.zeros(width * height, np.uint8), []
    for label, (mesh, pose) in enumerate(placed, 1):
        triangles = ProjectedTriangles(transform(camera_from_world @ pose, mesh.triangles), mesh.uv[..., :0], matrix)
        pixels, inverse_depth, _ = triangles.sample(width, height, (0, 0))
        areas.append(len(np.unique(pixels)))
        owner[pixels[depth_test(nearest, pixels, inverse_depth)]] = label
    seen = owner.reshape(3, camera.height, 3, camera.width)[1, :, 1]
    return [np.count_nonzero(seen == label) / max(area, 1) for label, area in enumerate(areas, 1)]


def _layer(
    mesh: Mesh, world_from_object: Array, camera: Camera, camera_from_world: Array, look: Look
) -> tuple[ProjectedTriangles, Array]:
    triangles = transform(camera_from_world @ world_from_object, mesh.triangles)
    texels_per_pixel = max(triangles[..., 2].mean() / camera.focal / mesh.texel_size, 1)
    texture = mesh.texture_levels[min(int(max(np.log2(texels_per_pixel) - 0.5, 0)), len(mesh.texture_levels) - 1)]
    shade = look.shade(mesh.normals @ world_from_object[:3, :3].T)
    values = np.concatenate([mesh.uv * texture.shape[1::-1] - 0.5, shade[..., None]], 2)
    return ProjectedTriangles(triangles, values, camera.matrix), texture


def _shaded_texels(texture: Array, values: Array) -> Array:
    count = values.shape[1]
    x, y, shade = np.pad(values, ((0, 0), (0, -count % _REMAP_WIDTH))).reshape(3, -1, _REMAP_WIDTH)
    texels = cv2.remap(texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shade = cv2.cvtColor(cv2.convertScaleAbs(shade, alpha=255), cv2.COLOR_GRAY2BGRA)
    return cv2.multiply(texels, shade, scale=1 / 255).view(np.uint32).ravel()[:count]


def _background(camera: Camera, camera_from_world: Array, look: Look, table: int | None) -> Array:
    if table is None:
        return np.full((camera.height, camera.width, 4), look.backdrop, np.uint8)
    texture = _table_top(table)
    texel = _TABLE_SIDE / len(texture)
    edge = (_TABLE_SIDE - texel) / 2
    world_from_texel = np.array([[texel, 0, -edge], [0, -texel, edge], [0, 0, 0], [0, 0, 1]])
    homography = camera.matrix @ camera_from_world[:3] @ world_from_texel
    shade = float(look.shade(np.array([0, 0, 1.0])))
    image = cv2.warpPerspective(
        texture, homography, (camera.width, camera.height), borderValue=[look.backdrop / shade] * 4
    )
    image = cv2.convertScaleAbs(image, alpha=shade)
    # Above the horizon, a homography shows the part of the plane that is behind the camera.
    a, b, c = np.linalg.inv(homography)[2]
    image.view(np.uint32)[..., 0][a * np.arange(camera.width) <= -(b * np.arange(camera.height)[:, None] + c)] = (
        look.backdrop * 0x01010101
    )
    return image


@lru_cache(maxsize=4)
def _table_top(seed: int) -> Array:
    return cv2.cvtColor(table_texture(seed), cv2.COLOR_BGR2BGRA)


@lru_cache(maxsize=4)
def _noise(size: int) -> Array:
    """Twice the noise that an image needs: cutting a piece at random is far quicker than drawing anew."""
    return np.random.default_rng(0).standard_normal(2 * size, np.float32)


@lru_cache(maxsize=4)
def _ideal_camera(camera: Camera) -> tuple[Camera, Array | None]:
    """A pinhole that sees all that `camera` does, and where each of the camera's pixels lies in its image."""
    if not len(camera.distortion):
        return camera, None
    pixels = np.mgrid[: camera.height, : camera.width][::-1].reshape(2, -1).T.astype(float)
    ideal = np.clip(camera.normalize(pixels), -2, 2) * camera.focal
    low = np.floor(ideal.min(0)) - 2
    width, height = (ideal.max(0) - low + 3).astype(int).tolist()
    matrix = np.array([[camera.focal, 0, -low[0]], [0, camera.focal, -low[1]], [0, 0, 1]])
    return Camera(matrix, width, height), (ideal - low).reshape(camera.height, camera.width, 2).astype(np.float32)
