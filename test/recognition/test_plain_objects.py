"""Objects with no print, which are learned and found by their edges."""

import cv2
import numpy as np
import pytest
from learned_objects import is_near, mesh, model, seen_from

from bayes3d_ros import Model, Recognizer, learn
from bayes3d_ros.geometry.image import to_grey
from bayes3d_ros.simulation import objects
from bayes3d_ros.simulation.scenes import CAMERA, cluttered_scene, render_view, scan


@pytest.fixture(scope="module")
def recognizer(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "part.bayes3d"
    model("part").save(path)
    return Recognizer([Model.load(path)])


def test_only_a_plain_object_gets_edges():
    assert len(model("part").components["edge"]) > 500
    assert "edge" not in model("box").components


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_part_is_found_in_clutter(recognizer, seed):
    scene = cluttered_scene([mesh("part"), objects.textured_object(seed)], seed)
    (found,) = recognizer.recognize(scene.image, scene.camera)
    assert is_near(found, scene.instances[0].camera_from_object, millimetres=8, degrees=3)


@pytest.mark.parametrize("change", [to_grey, lambda image: cv2.convertScaleAbs(image, alpha=0.7)], ids=["grey", "dim"])
def test_it_is_found_without_its_colour_or_brightness(recognizer, change):
    pose = seen_from(70, distance=0.55)
    (found,) = recognizer.recognize(change(render_view(mesh("part"), pose).image), CAMERA)
    assert is_near(found, pose, millimetres=8, degrees=3)


def test_other_things_are_not_taken_for_it(recognizer):
    scenes = [cluttered_scene([objects.textured_object(seed), mesh("spool")], seed) for seed in range(3)]
    for image in [*(scene.image for scene in scenes), np.full((480, 640, 3), 120, np.uint8)]:
        assert recognizer.recognize(image, CAMERA) == []


def test_the_outline_of_its_foot_is_kept_and_the_table_is_not():
    block = mesh("block")
    edges = learn(scan(block, 30, table=1)).components["edge"]
    low = edges.mean[edges.mean[:, 2] < block.box[0, 2] + 0.004]
    assert len(low) > 100
    assert np.mean((np.abs(low[:, :2]) < block.box[1, :2] + 0.01).all(1)) > 0.9


def test_the_box_reaches_a_table_that_has_the_colour_of_the_shaded_sides():
    assert learn(scan(mesh("block"), 30, table=2)).box[0, 2] == pytest.approx(mesh("block").box[0, 2], abs=0.005)
