"""A scan that cannot give a sound model is refused with its likely cause, and a hard but sound one is not."""

import json
from dataclasses import replace

import numpy as np
import pytest
from small_scans import BOX, CAMERA, motion, poses_of, reposed, scan, surveyed

from bayes3d_ros import Camera, learn
from bayes3d_ros.errors import InputError, LearningError
from bayes3d_ros.geometry.pose import invert, make_pose
from bayes3d_ros.learning import learner
from bayes3d_ros.simulation import objects
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions

LINK_FROM_OPTICAL = make_pose([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], np.zeros(3))
MESH_FROM_WORLD = motion(0.5, -0.2, 0.1, 0, 0, 0.7)
MISTAKES = {
    "camera_link": lambda poses: LINK_FROM_OPTICAL @ poses,
    "inverted": lambda poses: invert(poses @ MESH_FROM_WORLD),
    "-z forward and -y down": lambda poses: np.diag([1.0, -1, -1, 1]) @ poses,
    "in millimetres": lambda poses: make_pose(poses[:, :3, :3], 1000 * poses[:, :3, 3]),
    "read as millimetres": lambda poses: make_pose(poses[:, :3, :3], poses[:, :3, 3] / 1000),
    "hand-eye calibration is grossly wrong.* 10.. degrees": lambda poses: motion(0, 0, 0, 0.1, 0.1, 0.11) @ poses,
    "hand-eye calibration is grossly wrong.* 5. mm": lambda poses: motion(0.04, 0.04, 0, 0, 0, 0) @ poses,
    "one place": lambda poses: poses[[0] * len(poses)],
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_in_the_poses_is_named(cause):
    with pytest.raises(LearningError, match=cause):
        learn(reposed(scan(), MISTAKES[cause](poses_of(scan()))))


@pytest.mark.parametrize("cause", ["camera_link", "inverted"])
def test_a_mistaken_convention_is_named_for_an_object_with_nothing_to_match(cause):
    views = scan(objects.plain_cylinder(), None, 12)
    with pytest.raises(LearningError, match=cause):
        learn(reposed(views, MISTAKES[cause](poses_of(views))))


def test_poses_that_belong_to_other_images_are_refused():
    with pytest.raises(LearningError, match="clock"):
        learn(reposed(scan(), np.random.default_rng(0).permutation(poses_of(scan()))))


def test_a_wrong_focal_length_is_named():
    camera = Camera.pinhole(1.3 * CAMERA.focal, CAMERA.width, CAMERA.height)
    with pytest.raises(LearningError, match=r"focal length about \d+% shorter"):
        learn([replace(view, camera=camera) for view in scan(BOX, 1)])


@pytest.mark.parametrize("table", [None, 1])
def test_an_object_that_moved_is_named(table):
    moved = scan(BOX.moved(motion(0.015, 0.015, 0, 0, 0, 0.1)), table)
    with pytest.raises(LearningError, match=r"moved during the scan, at about view 1[234] "):
        learn(scan(BOX, table)[:12] + moved[12:])


def test_a_blank_scene_is_named():
    with pytest.raises(LearningError, match="blank"):
        learn([replace(view, image=np.full_like(view.image, 30)) for view in scan()[:8]])


def test_a_box_in_millimetres_is_named():
    with pytest.raises(LearningError, match="millimetres"):
        learn(scan()[:6], box=1000 * BOX.box)


@pytest.mark.parametrize("count", [0, 2])
def test_too_few_views_are_refused(count):
    with pytest.raises(LearningError, match="views"):
        learn(scan()[:count])


def test_too_many_views_are_refused(monkeypatch):
    monkeypatch.setattr(learner, "MAX_VIEWS", 3)
    with pytest.raises(InputError, match="at most 3 views"):
        learn(scan())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"box": [0, 0, 0, 1, 1]}, "six numbers"),
        ({"box": [0, 0, 0, 1, 0, 1]}, "low corner"),
        ({"box": [0, 0, 0, 1, 1, np.nan]}, "low corner"),
        ({"preset": "best"}, "preset"),
        ({"components": 0}, "components"),
        ({"length": -1.0}, "length"),
        ({"extend": True}, "previous model"),
    ],
)
def test_bad_options_are_refused_before_any_view(options, cause):
    with pytest.raises(InputError, match=cause):
        learn([], **options)


def test_twelve_views_of_a_plain_object_are_learned():
    part = objects.plain_part()
    model = learn(scan(part, None, 12))
    assert np.abs(model.box - part.box)[:, :2].max() < 0.015 and len(model.components["edge"]) > 100


@pytest.mark.parametrize(("group", "name"), [("clutter", "can"), ("clutter", "cat"), ("photos", "blowtorch")])
def test_few_real_views_with_shifting_backgrounds_raise_no_doubt_and_keep_their_poses(shared_data, group, name):
    box = np.reshape(json.loads((shared_data / group / "objects.json").read_text())[name]["box"], (2, 3))
    views = list(open_source(shared_data / group / "train" / name, SourceOptions(views=14)).views())
    placement = surveyed(views, box)
    assert not placement.suspicion and np.abs(placement.poses - poses_of(views)).max() < 0.004
