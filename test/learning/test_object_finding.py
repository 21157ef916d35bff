"""Learning with no box keeps the object and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from small_scans import BOX, CAMERA, finds, model_from_table, motion, poses_of, scan, surveyed

from bayes3d_ros import Recognizer, View, learn
from bayes3d_ros.errors import LearningError
from bayes3d_ros.geometry.pose import look_at
from bayes3d_ros.learning import survey
from bayes3d_ros.learning.coverage import served
from bayes3d_ros.learning.fitting import Fitter
from bayes3d_ros.learning.self_check import folds
from bayes3d_ros.learning.stage import in_box
from bayes3d_ros.simulation import objects, scenes
from bayes3d_ros.simulation.render import Look, render


def empty_table(poses):
    return [View(render([], CAMERA, pose @ motion(0, 0, -0.04, 0, 0, 0), table=1), CAMERA, pose) for pose in poses]


def test_the_box_is_the_objects():
    assert np.abs(model_from_table().box - BOX.box).max() < 0.007


def test_an_object_learned_on_one_table_is_found_on_another():
    assert all(finds(model_from_table(), view) for view in scan(BOX, 2, 3))


def test_the_empty_first_table_gives_nothing():
    recognizer = Recognizer([model_from_table()], min_score=0)
    assert not any(recognizer.recognize(view.image, CAMERA) for view in empty_table(poses_of(scan()[::5])))


def test_a_scan_of_an_empty_table_is_refused():
    with pytest.raises(LearningError, match="nothing stands on the table"):
        learn(empty_table(poses_of(scan())))


def test_a_given_box_is_kept_and_holds_every_component():
    box = np.array([[-0.07, -0.05, 0.0], [0.07, 0.05, 0.05]])
    model = learn(scan(), box=box.ravel())
    assert np.allclose(model.box, box)
    assert all(in_box(components.mean, box).all() for components in model.components.values())


@pytest.mark.parametrize("table", [None, 1])
def test_a_flat_object_is_told_from_its_table(table):
    slab = objects.textured_box(size=(0.14, 0.1, 0.008))
    model = learn(scan(slab, table))
    assert np.abs(model.box - slab.box)[:, :2].max() < 0.015
    assert finds(model, scan(slab, 2, 2)[0], slab)


def test_a_plain_object_is_bounded_by_its_outlines():
    spool = objects.plain_cylinder()
    assert np.abs(surveyed(scan(spool, 1)).box - spool.box).max() < 0.015


def test_a_neighbour_and_a_black_background_are_left_out():
    placed = [(BOX, np.eye(4)), (objects.textured_can(), motion(0.02, 0.15, 0, 0, 0, 0))]
    views = [View(render(placed, CAMERA, pose, Look(backdrop=0)), CAMERA, pose) for pose in poses_of(scan())]
    assert np.abs(surveyed(views).box - BOX.box)[:, :2].max() < 0.015


def test_a_gripper_along_the_tool_frames_z_axis_is_left_out():
    gripper = objects.textured_box(5, size=(0.05, 0.05, 0.16))
    placed = [(BOX, np.eye(4)), (gripper, motion(0, 0, BOX.box[0, 2] - 0.08, 0, 0, 0))]
    poses = [look_at(0.36 * scenes.direction(turn * np.pi / 10, 0.25 * (turn % 2)), [0, 0, 0]) for turn in range(20)]
    views = [View(render(placed, CAMERA, pose), CAMERA, pose @ motion(0, 0, -0.2, 0, 0, 0)) for pose in poses]
    model = learn(views, recentre=True)
    assert np.abs(model.box - BOX.box).max() < 0.01
    assert any("gripper" in advice for advice in model.summary.advice)


def test_the_self_check_and_coverage_are_reported():
    model = model_from_table()
    check = model.summary.self_check
    assert check.views >= 8 and check.found >= check.views - 1 and 0 < check.translation_error < 0.004
    assert served(model, np.array([[0, 0, 1.0], [0, 0, -1.0]])).tolist() == [True, False]
    assert 0.35 < model.summary.coverage < 0.6
    assert any("-z" in advice for advice in model.summary.advice)


@pytest.mark.parametrize("count", [12, 16, 27, 50])
def test_trial_models_lack_few_views_but_check_enough(count):
    groups = folds(np.array(scenes.hemisphere_poses(count)))
    assert len(np.unique(np.concatenate(groups))) == 9 and max(map(len, groups)) <= count / 4


def test_a_trial_model_owes_nothing_to_the_views_left_out():
    placement = surveyed(scan(), BOX.box * 1.1)
    left_out = folds(placement.poses)[0]
    blinded = [found[:0] if row in left_out else found for row, found in enumerate(placement.keypoints)]
    both = placement, replace(placement, keypoints=blinded)
    trials = [Fitter([each], None).fit_without("keypoint", left_out) for each in both]
    assert len(trials[0]) > 100 and np.array_equal(trials[0].mean, trials[1].mean)


def test_a_very_long_scan_is_thinned(monkeypatch, caplog):
    monkeypatch.setattr(survey, "MOST_USED", 14)
    placement = surveyed(scan())
    assert len(placement.views) == len(placement.keypoints) == 14 and "using 14 of" in caplog.text
    assert np.allclose(placement.poses, poses_of(placement.views))
    assert in_box(BOX.points, placement.box).all() and np.abs(placement.box).max() < 0.08
