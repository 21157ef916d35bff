"""The paper preset on rendered polyhedra: its learning stages and its recognition goals."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bayes3d_ros import Model, Recognizer, Tracker, View, learn
from bayes3d_ros.cli.main import main
from bayes3d_ros.errors import InputError, LearningError
from bayes3d_ros.geometry.pose import invert, look_at, make_pose, transform
from bayes3d_ros.simulation.bop_writer import write_bop_scene
from bayes3d_ros.simulation.mesh import turn
from bayes3d_ros.simulation.objects import polyhedron
from bayes3d_ros.simulation.scenes import CAMERA, cluttered_scene, hemisphere_poses, render_view, scan

COMPONENTS = {"ell": 12, "pentagon": 10, "wedge": 8, "notch": 10}
MESHES = {name: polyhedron(seed, name) for seed, name in enumerate(COMPONENTS, 1)}
NOTCH = MESHES["notch"]
# The first triangles are those of the sides, which have every vertex and nothing else.
POINTS = np.unique(NOTCH.triangles[:10].reshape(-1, 3).round(6), axis=0)


@pytest.fixture(scope="module")
def scans():
    return {name: scan(mesh) for name, mesh in MESHES.items()}


@pytest.fixture(scope="module")
def models(scans):
    return {name: learn(scans[name], name=name, preset="paper", components=n) for name, n in COMPONENTS.items()}


def error_of(detection, mesh, truth):
    """The mean distance of the mesh's points from where they are, in diameters."""
    return np.linalg.norm(transform(detection.camera_from_object - truth, mesh.points), axis=1).mean() / mesh.diameter


def alone(mesh, seed):
    scene = cluttered_scene([mesh], seed, table=None)
    return scene.image, scene.instances[0].camera_from_object


def gaps(model, points=POINTS):
    """How far each vertex of the notched polyhedron is from a mean, in diameters."""
    return np.linalg.norm(points[:, None] - model.components["corner"].mean, axis=2).min(1) / NOTCH.diameter


def test_the_model_is_the_papers(models):
    for name, model in models.items():
        (corners,) = model.components.values()
        assert len(corners) == COMPONENTS[name]
        assert not corners.descriptor.size and not corners.view_concentration.any()
        assert model.anchor is not None
    assert gaps(models["notch"]).max() < 0.05


def test_em_converges_within_ten_iterations(models):
    for model in models.values():
        changes = np.diff(model.summary.objective)
        assert len(changes) <= 10 and 0 <= changes[-1] < 0.001


def test_new_views_get_their_class_and_pose(models):
    recognizer, results = Recognizer(models.values()), []
    for number, mesh in enumerate(MESHES.values()):
        for seed in range(10):
            image, truth = alone(mesh, 100 * number + seed)
            found = [each for each in recognizer.recognize(image, CAMERA)[:1] if each.name == mesh.name]
            results.append((bool(found), bool(found) and error_of(found[0], mesh, truth) < 0.1))
    right_class, right_pose = np.mean(results, 0)
    assert right_class >= 0.95 and right_pose >= 0.9


def test_priors_decide_between_classes_that_look_alike(models):
    twins = [models["ell"], replace(models["ell"], name="twin")]
    image = alone(MESHES["ell"], 1)[0]
    for likelier, other in (("ell", "twin"), ("twin", "ell")):
        (found,) = Recognizer(twins, priors={likelier: 0.8}).recognize(image, CAMERA)
        assert (found.name, found.alternatives[0].name) == (likelier, other)
        assert found.score == pytest.approx(0.8, abs=0.01)


def test_several_objects_are_found_and_a_named_one_is_singled_out(models):
    meshes = [MESHES["ell"], MESHES["pentagon"], NOTCH]
    scene = cluttered_scene(meshes, 4, table=None, distance=(0.6, 0.75), elevation=(0.8, 1.3))
    truth = {each.name: each.camera_from_object for each in scene.instances}
    for sought, expected in ((models.values(), sorted(truth)), ([models["ell"]], ["ell"])):
        found = Recognizer(sought).recognize(scene.image, CAMERA)
        assert sorted(each.name for each in found) == expected
        assert all(error_of(each, MESHES[each.name], truth[each.name]) < 0.15 for each in found)


def test_two_of_one_object_are_two_instances(models):
    scene = cluttered_scene([MESHES["ell"]] * 2, 1, table=None, distance=(0.6, 0.7), elevation=(0.8, 1.3))
    found = Recognizer([models["ell"]]).recognize(scene.image, CAMERA)
    errors = [[error_of(each, MESHES["ell"], true.camera_from_object) for each in found] for true in scene.instances]
    assert len(found) == 2 and np.min(errors, 1).max() < 0.15


def test_nothing_is_found_on_a_blank_or_a_textured_table(models):
    for table in (None, 100):
        assert not Recognizer(models.values()).recognize(cluttered_scene([], 0, table=table).image, CAMERA)


def test_the_papers_random_search_finds_the_same_pose(models):
    image = alone(NOTCH, 3)[0]
    annealed, drawn = (
        Recognizer([models["notch"]], search=how).recognize(image, CAMERA) for how in ("annealed", "random")
    )
    assert error_of(drawn[0], NOTCH, annealed[0].camera_from_object) < 0.01


def test_an_object_is_tracked(models):
    (image, truth), tracker = alone(NOTCH, 3), Tracker(Recognizer([models["notch"]]))
    for stamp in (0.0, 0.03, 0.06):
        (found,) = tracker.update(image, CAMERA, stamp)
        assert found.instance == 0 and error_of(found, NOTCH, truth) < 0.1


def test_the_papers_start_is_slower_and_finds_no_more(scans, models):
    model = learn(scans["notch"], preset="paper", components=10, start="first-view")
    assert len(model.summary.objective) > 2 * len(models["notch"].summary.objective)
    assert np.diff(model.summary.objective).min() > -1e-9
    assert 3 <= np.sum(gaps(model) < 0.05) <= np.sum(gaps(models["notch"]) < 0.05)


def test_with_no_background_every_corner_is_the_objects(scans, models):
    model = learn(scans["notch"], preset="paper", components=10, background=False)
    assert model.components["corner"].weight.sum() > models["notch"].components["corner"].weight.sum() + 0.2
    assert np.median(gaps(model)) < 0.03


def test_a_textured_table_is_taken_for_background():
    above_table = np.add(NOTCH.box, [[0, 0, 0.01], [0, 0, 0]])
    model = learn(scan(NOTCH, 30, table=1), preset="paper", components=10, box=above_table)
    assert gaps(model, POINTS[POINTS[:, 2] > NOTCH.box[0, 2] + 0.01]).max() < 0.05


def test_given_correspondences_need_no_detector():
    # From this far the orthographic camera is nearly right, so the means are the points.
    views = [View(np.zeros((480, 640), np.uint8), CAMERA, pose) for pose in hemisphere_poses(10, distance=4.0)]
    rows = [
        (number, 7 * point, *pixel)
        for number, view in enumerate(views)
        for point, pixel in enumerate(CAMERA.project(transform(view.pose, POINTS)))
        if point or number % 2
    ]
    model = learn(views, preset="paper", correspondences=rows[::-1])
    assert gaps(model).max() < 0.01
    np.testing.assert_allclose(model.components["corner"].weight, [0.5] + [1] * 9, atol=1e-6)


def test_view_weights_learn_which_side_a_corner_shows_on(scans):
    corners = learn(scans["notch"], preset="paper", extensions=["view-weights", "priors"]).components["corner"]
    at_foot = corners.mean[:, 2] < NOTCH.box[0, 2] + 0.01
    assert np.median(np.sum(corners.view_axis * corners.mean * [1, 1, 0], 1)[at_foot]) > 0.01
    assert np.median(corners.view_concentration[at_foot]) > 2 * np.median(corners.view_concentration[~at_foot])


def test_priors_keep_covariances_from_collapsing_on_few_views(scans):
    def narrowest(*extensions):
        model = learn(scans["notch"][::4], preset="paper", components=10, extensions=extensions)
        return np.linalg.eigvalsh(model.components["corner"].covariance).min() ** 0.5

    assert narrowest() < 1e-4 < narrowest("priors")


def test_extending_keeps_the_frame_of_a_moved_object(scans, models):
    moved = make_pose(turn(1.0)[:3, :3], [0.3, -0.2, 0.1])
    views = [replace(view, camera_from_object=view.pose @ invert(moved)) for view in scan(NOTCH, 20, 0.45)]
    model = learn(views, name="notch", preset="paper", previous=models["notch"], extend=True)
    assert len(model.views) == 70
    assert np.linalg.norm(transform(model.object_from_scan @ moved, POINTS) - POINTS, axis=1).max() < 0.005


def test_extending_with_the_object_turned_over_teaches_its_underside(models):
    turned = make_pose(Rotation.from_euler("x", 100, degrees=True).as_matrix(), [0.02, 0, 0])
    views = [replace(render_view(NOTCH, pose @ turned), camera_from_object=pose) for pose in hemisphere_poses(30)]
    model = learn(views, name="notch", preset="paper", previous=models["notch"], extend=True)
    assert np.linalg.norm(transform(model.object_from_scan @ turned, POINTS) - POINTS, axis=1).max() < 0.005
    below = render_view(NOTCH, look_at(np.array([0.1, 0.3, -0.4]), np.zeros(3)))
    old, new = (Recognizer([each]).recognize(below.image, CAMERA) for each in (models["notch"], model))
    assert all(error_of(each, NOTCH, below.pose) > 0.1 for each in old)
    assert error_of(new[0], NOTCH, below.pose) < 0.1


def test_the_command_line_learns_and_recognises(scans, tmp_path, capsys):
    write_bop_scene(tmp_path / "scan", scans["notch"][::2])
    write_bop_scene(tmp_path / "new", [cluttered_scene([NOTCH], 3, table=None)], ["notch"])
    folder = ["--models", str(tmp_path)]
    main(["learn", str(tmp_path / "scan"), "--name", "notch", "--preset", "paper", "--components", "10", *folder])
    assert len(Model.load(tmp_path / "notch.bayes3d").components["corner"]) == 10
    capsys.readouterr()
    main(["recognize", str(tmp_path / "new"), "--json", *folder])
    assert '"name": "notch"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "default", "start": "first-view"}, "paper preset only"),
        ({"start": "middle"}, "unknown start"),
        ({"extensions": "priors"}, "list"),
        ({"components": 3}, "4 to 300"),
        ({"correspondences": [[0, 0, 1]]}, "four numbers"),
        ({"correspondences": [[0, 0, 1, 1], [9, 0, 1, 1]]}, "names a view"),
        ({"correspondences": [[0, 0, 1, 1], [1, 1, 1, 1]]}, "one view only"),
        ({"correspondences": [[0, 0, 1, 1], [1, 0, 900, 1]]}, "outside"),
    ],
)
def test_bad_options_are_named(scans, options, cause):
    with pytest.raises(InputError, match=cause):
        learn(scans["notch"][:5], **{"preset": "paper", **options})


def test_bad_scans_are_named(scans):
    views = scans["notch"][::4]
    with pytest.raises(LearningError, match="blank"):
        learn([replace(view, image=np.zeros_like(view.image)) for view in views], preset="paper")
    with pytest.raises(LearningError, match="inverted"):
        learn([replace(view, camera_from_object=invert(view.pose)) for view in views], preset="paper")
