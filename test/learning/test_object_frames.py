"""An object's frame is chosen once, and kept through relearning and extension."""

from functools import cache

import numpy as np
import pytest
from small_scans import BOX, CAMERA, finds, miss, model_from_table, motion, poses_of, reposed, scan

from bayes3d_ros import Model, learn
from bayes3d_ros.errors import NotLocatedError
from bayes3d_ros.geometry.pose import invert, look_at
from bayes3d_ros.simulation import objects, scenes

WORLD_FROM_MESH = motion(0.5, -0.2, 0.3, 0, 0, 0)
ON_ITS_SIDE = motion(0, 0, 0, np.pi / 2, 0, 0)
FROM_BELOW = scenes.render_view(BOX, look_at((0.05, 0.1, -0.33), (0, 0, 0)), CAMERA)


def in_world(views):
    return reposed(views, poses_of(views) @ invert(WORLD_FROM_MESH))


@cache
def extended():
    views = in_world(scan(BOX.moved(ON_ITS_SIDE), 1))
    return learn(views, name="box", previous=model_from_table(), extend=True, recentre=True)


def strays(model):
    """The share of the components that lie well off the carton's surface."""
    outside = (np.abs(model.components["keypoint"].mean) - BOX.box[1]).max(1)
    return np.mean(outside > 0.005)


def test_a_scan_posed_by_tf_gets_the_worlds_axes_at_the_centre_of_its_box():
    model = learn(in_world(scan()), recentre=True)
    assert np.allclose(model.centre, 0) and np.allclose(model.object_from_scan[:3, :3], np.eye(3))
    assert miss(model.object_from_scan @ WORLD_FROM_MESH, np.eye(4)) < 0.005
    assert np.allclose(poses_of(model.views) @ model.object_from_scan, poses_of(in_world(scan())))
    assert np.allclose(model.view_poses, poses_of(model.views))


def test_relearning_a_moved_object_keeps_its_frame():
    moved = motion(0.01, -0.02, 0, 0, 0, 1.0)
    model = learn(in_world(scan(BOX.moved(moved))), previous=model_from_table(), recentre=True)
    assert miss(model.object_from_scan @ WORLD_FROM_MESH @ moved, np.eye(4)) < 0.0005
    assert len(model.views) == len(scan()) and finds(model, scan(BOX, 2, 3)[1])


def test_another_object_cannot_take_over_the_frame():
    with pytest.raises(NotLocatedError, match="frame cannot be kept"):
        learn(scan(objects.textured_box(7), None, 12), previous=model_from_table())


def test_extending_with_the_object_turned_teaches_its_underside():
    assert not finds(model_from_table(), FROM_BELOW)
    model = extended()
    assert miss(model.object_from_scan @ WORLD_FROM_MESH @ ON_ITS_SIDE, np.eye(4)) < 0.001
    assert finds(model, FROM_BELOW) and finds(model, scan(BOX, 2, 3)[1])
    assert model.summary.coverage > model_from_table().summary.coverage + 0.1
    assert strays(model) < 0.01


def test_an_extended_model_is_learned_again_from_its_file_without_either_table(tmp_path):
    extended().save(tmp_path / "box")
    views = list(Model.load(tmp_path / "box").views)
    model = learn(views)
    assert {view.scan for view in model.views} == {0, 1}
    assert np.abs(model.box - BOX.box).max() < 0.008 and strays(model) < 0.01
    assert finds(model, FROM_BELOW)
