"""Models of random numbers, for testing files without learning."""

from dataclasses import fields

import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import look_at, sphere_directions, unit
from bayes3d_ros.geometry.view import View
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.summary import LearningSummary, SelfCheck


def made_up_components(rng, count, descriptor_length):
    spread = rng.normal(size=(count, 3, 3)) * 1e-3
    columns = {column.name: rng.random(count) for column in fields(Components)}
    columns |= {
        "mean": rng.uniform(-0.05, 0.05, (count, 3)),
        "covariance": spread @ spread.transpose(0, 2, 1) + 1e-8 * np.eye(3),
        "view_axis": unit(rng.normal(size=(count, 3))),
        "tangent": unit(rng.normal(size=(count, 3))),
        "descriptor": rng.exponential(30, (count, descriptor_length)).clip(0, 255).astype(np.uint8),
    }
    return Components(**columns)


def made_up_views(count, seed=0):
    rng = np.random.default_rng(seed)
    camera = Camera(Camera.pinhole(80, 64, 48).matrix, 64, 48, np.array([0.1, -0.02, 0, 0]), "equidistant")
    return [
        View(rng.integers(0, 256, (48, 64, 3)[: 2 + index % 2], np.uint8), camera, look_at(0.5 * eye, [0, 0, 0]))
        for index, eye in enumerate(sphere_directions(count))
    ]


def made_up_model(name="part", count=20, views=3, seed=0):
    rng = np.random.default_rng(seed)
    posed = made_up_views(views, seed)
    return Model(
        name,
        "default",
        {"keypoint": made_up_components(rng, count, 128), "edge": made_up_components(rng, count, 0)},
        np.array([[-0.05] * 3, [0.05] * 3]),
        np.array([view.pose for view in posed]).reshape(-1, 4, 4),
        symmetries=np.diag([-1.0, -1, 1, 1])[None],
        summary=LearningSummary([-3.0, -2.5], 0.4, SelfCheck(5, 4, 1e-3, 1e-2), advice=["Scan the underside."]),
        views=posed,
    )


def assert_same_views(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_array_equal(one.image, other.image)
        np.testing.assert_array_equal(one.camera.matrix, other.camera.matrix)
        np.testing.assert_array_equal(one.camera.distortion, other.camera.distortion)
        assert one.camera.distortion_model == other.camera.distortion_model
        np.testing.assert_allclose(one.pose, other.pose, atol=1e-14)
