"""A known mixture, and features drawn from it."""

from dataclasses import replace

import numpy as np

from bayes3d_ros.features.corners import corners_at
from bayes3d_ros.features.features import located
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import invert, look_at, sphere_directions, unit
from bayes3d_ros.learning.corner_seeding import equal_components
from bayes3d_ros.model.marks import stored_descriptor, unit_descriptor
from bayes3d_ros.model.projection import PIXEL_NOISE, cone, point_jacobian, project_points
from bayes3d_ros.simulation.scenes import CAMERA

ORIGIN = np.zeros(3)
WINDOW = Window.of(np.zeros((CAMERA.height, CAMERA.width), np.uint8), CAMERA, 1.0)
SPREAD = 0.0015  # metres


def true_mixture(random, count=8, kind="corner"):
    """Keypoints also have marks, and show only from one side."""
    shape = SPREAD * (np.eye(3) + random.uniform(-0.3, 0.3, (count, 3, 3)))
    mixture = replace(
        equal_components(sphere_directions(count) * random.uniform(0.03, 0.07, (count, 1)), SPREAD),
        covariance=shape @ shape.transpose(0, 2, 1),
        weight=random.uniform(0.5, 1.0, count),
    )
    if kind == "corner":
        return mixture
    return replace(
        mixture,
        view_axis=unit(mixture.mean),
        view_concentration=np.full(count, 3.0),
        tangent=unit(np.cross(mixture.mean, random.normal(size=(count, 3)))),
        size=random.uniform(0.004, 0.008, count),
        descriptor=stored_descriptor(random_descriptors(random, count)),
    )


def random_descriptors(random, count):
    return unit(random.uniform(size=(count, 128)) ** 2).astype(np.float32)


def poses_all_round(random, count, distance=0.5):
    return np.array([look_at(distance * random.uniform(0.9, 1.1) * eye, ORIGIN) for eye in sphere_directions(count)])


def drawn(random, mixture, poses, anchor=None, clutter=2.0):
    """Each view's features: a Poisson number from every component, and about `clutter` from the background."""
    return [_drawn_in(random, mixture, pose, anchor, random.poisson(clutter)) for pose in poses]


def misplaced(random, mixture):
    """A start for EM, with the means off and all else about the positions forgotten."""
    start = equal_components(mixture.mean + random.normal(0, SPREAD, mixture.mean.shape), 2 * SPREAD)
    return replace(mixture, mean=start.mean, covariance=start.covariance, weight=start.weight)


def _drawn_in(random, mixture, pose, anchor, clutter):
    cosine = np.sum(unit(invert(pose)[:3, 3] - mixture.mean) * mixture.view_axis, 1)
    counts = random.poisson(mixture.weight * cone(cosine, mixture.view_concentration))
    shown = mixture[np.repeat(np.arange(len(mixture)), counts)]
    points = shown.mean + (np.linalg.cholesky(shown.covariance) @ random.normal(size=(len(shown), 3, 1)))[..., 0]
    position, depth = project_points(points, pose, anchor)
    pixels = CAMERA.project(np.column_stack([position, np.ones(len(shown))]))
    pixels += random.normal(0, PIXEL_NOISE, pixels.shape)
    pixels = np.vstack([pixels, random.uniform(0, [CAMERA.width - 1, CAMERA.height - 1], (clutter, 2))])
    if not mixture.size.any():
        return corners_at(WINDOW, pixels)
    tangent = unit(np.einsum("nij,nj->ni", point_jacobian(position, depth, pose, anchor), shown.tangent))
    tangent = unit(np.vstack([tangent + random.normal(0, 0.1, tangent.shape), random.normal(size=(clutter, 2))]))
    size = np.r_[shown.size / depth * CAMERA.focal, np.full(clutter, 5.0)] * random.lognormal(0, 0.1, len(pixels))
    descriptor = unit(unit_descriptor(shown.descriptor) + 0.2 * random_descriptors(random, len(shown)))
    return located(
        "keypoint", WINDOW, pixels, tangent, size, np.vstack([descriptor, random_descriptors(random, clutter)])
    )
