"""A model is never replaced, and its frame never moves, unless that was asked for."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from bayes3d_ros.errors import InputError, NotLocatedError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import invert, make_pose
from bayes3d_ros.learning.job import LearningJob
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.simulation.objects import textured_box
from bayes3d_ros.simulation.scenes import scan

WORLD_FROM_OBJECT = make_pose(np.eye(3), (0.3, 0.1, 0))


def views_of(seed, world_from_object=WORLD_FROM_OBJECT):
    views = scan(textured_box(seed), 10, camera=Camera.pinhole(500, 240, 240), lowest=np.radians(50))
    return [replace(view, camera_from_object=view.pose @ invert(world_from_object)) for view in views]


def finished(job, views, object_id=None):
    for view in views:
        job.add(view)
    return job.finish(object_id)


def job_for(store, extend=False, **request):
    return LearningJob(store, LearnOptions(name="part", extend=extend), **request)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return finished(job_for(ModelStore(tmp_path_factory.mktemp("first"))), views_of(1, np.eye(4)), object_id=7)


@pytest.fixture
def store(first, tmp_path):
    shutil.copy(first.path, tmp_path)
    return ModelStore(tmp_path)


@pytest.mark.parametrize(("wish", "views"), [("extend", 20), ("replace", 10)])
def test_the_frame_is_kept_when_the_object_has_moved(first, store, wish, views):
    outcome = finished(job_for(store, **{wish: True}), views_of(1))
    saved = store.load("part")
    assert (outcome.warning, len(saved.views), saved.object_id) == ("", views, 7)
    np.testing.assert_allclose(saved.object_from_scan, invert(WORLD_FROM_OBJECT), atol=0.005)
    np.testing.assert_allclose(saved.centre, first.model.centre, atol=0.01)


def test_only_replace_may_take_a_new_frame(first, store):
    with pytest.raises(NotLocatedError):
        finished(job_for(store, relearn=True), views_of(2))
    assert store.path("part").read_bytes() == first.path.read_bytes()
    assert "teach its grasps again" in finished(job_for(store, replace=True), views_of(2)).warning
    np.testing.assert_allclose(store.load("part").centre[:2], WORLD_FROM_OBJECT[:2, 3], atol=0.01)


def test_only_replace_may_overwrite_a_damaged_model(store):
    store.path("part").write_text("rubbish")
    with pytest.raises(InputError, match="not a bayes3d model"):
        job_for(store, relearn=True)
    assert "new frame" in finished(job_for(store, replace=True), views_of(1)).warning
    assert len(store.load("part").views) == 10


def test_a_model_that_appears_during_the_scan_is_left_alone(first, tmp_path):
    job = job_for(ModelStore(tmp_path))
    path = shutil.copy(first.path, tmp_path)
    with pytest.raises(InputError, match="exists"):
        finished(job, views_of(1))
    assert (tmp_path / path).read_bytes() == first.path.read_bytes()


def test_a_request_is_refused_before_any_view(store):
    with pytest.raises(InputError, match="already has a model"):
        job_for(store)
    with pytest.raises(InputError, match="only one of"):
        job_for(store, extend=True, replace=True)
