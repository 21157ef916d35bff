"""The renderer is the truth of many other tests, so it is checked against geometry worked out by hand."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import look_at, make_pose, transform
from bayes3d_ros.simulation import objects
from bayes3d_ros.simulation.bop_writer import write_bop_scene
from bayes3d_ros.simulation.mesh import cuboid, turn, wrap
from bayes3d_ros.simulation.render import Look, render, visible_shares
from bayes3d_ros.simulation.scenes import CAMERA, cluttered_scene, render_view, scan
from bayes3d_ros.simulation.textures import plain_texture
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions

FLAT = Look(ambient=1, noise=0, backdrop=0, grey=True)
WIDE_LENS = Camera(CAMERA.matrix, 640, 480, np.array([-0.25, 0.08, 0.001, -0.001, 0]))


def slab(grey=200, side=0.1):
    return wrap("slab", cuboid((side, side, 1e-6)), plain_texture((grey,) * 3))


def at(x, y, z):
    return make_pose(np.eye(3), (x, y, z))


def centroid(image):
    moments = cv2.moments(image)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-0.1, 0.1), st.floats(-0.1, 0.1), st.floats(0.5, 1), st.floats(0, 3))
def test_a_square_has_its_exact_place_and_area(x, y, z, roll):
    image = render([(slab(), at(x, y, z) @ turn(roll))], CAMERA, np.eye(4), FLAT)
    assert centroid(image) == pytest.approx(CAMERA.project(np.array([[x, y, z]]))[0], abs=0.13)
    assert image.sum() / 200 == pytest.approx((0.1 * CAMERA.focal / z) ** 2, rel=0.01)


@pytest.mark.parametrize("camera", [CAMERA, WIDE_LENS])
def test_a_spot_on_a_slanted_face_lands_where_it_projects(camera):
    texture = np.zeros((512, 768, 3), np.uint8)
    texture[60:66, 700:706] = 255
    mesh = wrap("spot", cuboid((0.2, 0.2, 0.2)), texture)
    on_top = np.array([[(703 - 640) / 256 / 0.96 * 0.2, (128 - 63) / 256 / 0.96 * 0.2, 0.1]])
    pose = look_at((0.3, -0.25, 0.4), (-0.1, -0.1, 0.05))
    image = render_view(mesh, pose, camera, FLAT).image
    assert centroid(image) == pytest.approx(camera.project(transform(pose, on_top))[0], abs=0.1)


def test_the_nearer_object_hides_the_other_in_either_order():
    near, far = (slab(100), at(0.05, 0, 0.5)), (slab(200, 0.2), at(0, 0, 1))
    first, second = (render(placed, CAMERA, np.eye(4), FLAT) for placed in ([near, far], [far, near]))
    assert (first == second).all()
    assert (first[240, 300], first[240, 340]) == (200, 100)
    assert visible_shares([near, far], CAMERA, np.eye(4)) == pytest.approx([1, 0.5], abs=0.01)


def test_the_border_counts_as_hiding():
    assert visible_shares([(slab(), at(320 / 600, 0, 1))], CAMERA, np.eye(4)) == pytest.approx([0.5], abs=0.02)


def test_light_exposure_noise_and_blur_do_what_they_say():
    def picture(**changes):
        return render([(slab(100), at(0, 0, 0.5))], CAMERA, np.eye(4), replace(FLAT, **changes))

    assert picture(exposure=1.5)[240, 320] == 150
    assert picture(ambient=0.2, light=(0, 3**0.5, -1))[240, 320] == 60
    assert picture(noise=4)[200:280, 280:360].std() == pytest.approx(4, rel=0.05)
    assert picture()[240, 257] == 0 < picture(blur=2)[240, 257]


def test_the_table_ends_at_the_horizon():
    image = render([], CAMERA, look_at((0, 0, 0.05), (1, 0, 0.05)), FLAT, table=0)
    assert not image[:240].any()
    assert image[400:].all()


@pytest.mark.parametrize(("folds", "textured"), [(2, True), (3, True), (2, False), (6, False)])
def test_symmetries_leave_the_image_unchanged(folds, textured):
    mesh, pose = objects.symmetric_prism(folds=folds, textured=textured), look_at((0.3, 0.1, 0.2), (0, 0, 0))
    first, *others = (render([(mesh, each)], CAMERA, pose, Look(noise=0)) for each in (np.eye(4), *mesh.symmetries))
    assert len(others) == (folds if textured else 2 * folds) - 1
    assert max(cv2.absdiff(first, other).mean() for other in others) < 0.02


def test_a_look_alike_differs_on_one_face_only():
    box = objects.textured_box()
    for eye, differs in (((0.4, 0, 0.1), True), ((-0.3, 0.2, 0.2), False)):
        first, second = (render_view(mesh, look_at(eye, (0, 0, 0))).image for mesh in (box, objects.look_alike(box)))
        assert (first != second).any() == differs


def test_scenes_are_seeded_and_survive_a_bop_folder(tmp_path):
    meshes = [*objects.demo_objects(), objects.plain_part(), objects.plain_cylinder(), objects.polyhedron(1)]
    scene = cluttered_scene(meshes, 3)
    assert (scene.image == cluttered_scene(meshes, 3).image).all()
    write_bop_scene(tmp_path, [scene, *scan(meshes[0], 2)], ["rock"])
    frame = next(iter(open_source(tmp_path, SourceOptions()).frames()))
    assert (frame.image == scene.image).all()
    assert [truth.object_id for truth in frame.truth] == [2, 3, 1, 4, 5, 6]
    for truth, instance in zip(frame.truth, scene.instances, strict=True):
        assert truth.camera_from_object == pytest.approx(instance.camera_from_object)
        assert truth.visible == instance.visible
