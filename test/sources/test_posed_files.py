"""BOP scenes, COLMAP models and nerfstudio's files."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scan_files import calibration_text, write_bop, write_colmap, write_table, write_transforms
from small_scan import CAMERA, assert_same_views, orbit_pose, ring_views

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.model.scan import Scan
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions

VIEWS = ring_views(4)


def write_binary_colmap(folder, views):
    return write_colmap(folder, views, binary=True)


FORMATS = [
    (write_bop, "scene_camera.json"),
    (write_bop, "scene_gt.json"),
    (write_colmap, "sparse/0/cameras.txt"),
    (write_colmap, "sparse/0/images.txt"),
    (write_binary_colmap, "sparse/0/cameras.bin"),
    (write_binary_colmap, "sparse/0/images.bin"),
    (write_transforms, "transforms.json"),
    (write_table, "poses.csv"),
]


@pytest.mark.parametrize(("write", "file"), FORMATS)
def test_each_format_gives_the_views_in_its_own_frame(tmp_path, write, file):
    folder = write(tmp_path / "Größe 測定", VIEWS)
    for path in (folder, folder / file, (folder / file).parent):
        source = open_source(path)
        assert not source.recentre
        assert_same_views(source.views(), VIEWS)
    np.testing.assert_allclose(
        [f.truth[0].camera_from_object for f in source.frames()], [v.pose for v in VIEWS], atol=1e-5
    )


@pytest.mark.parametrize(("write", "file"), [each for each in FORMATS if not each[1].endswith(".bin")])
def test_a_windows_editor_changes_nothing(tmp_path, write, file):
    path = write(tmp_path, VIEWS) / file
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert_same_views(open_source(tmp_path).views(), VIEWS)


@pytest.mark.parametrize(("write", "file"), [*FORMATS, (write_table, "camera.yaml")])
def test_no_damage_gives_a_traceback(tmp_path, write, file):
    path = write(tmp_path, VIEWS[:2]) / file
    content = path.read_bytes()
    scraps = st.sampled_from([b"null", b"[]", b"-", b"1e999", b"nan", b'"', b"\n", b",", b"{"]) | st.binary(max_size=4)

    @settings(max_examples=40, deadline=None, derandomize=True, database=None)
    @given(st.integers(0, len(content)), st.integers(0, 30), scraps)
    def check(place, length, scrap):
        path.write_bytes(content[:place] + scrap + content[place + length :])
        with suppress(InputError):
            assert len(list(open_source(tmp_path).views())) <= 2

    check()


def test_a_scene_with_several_objects(tmp_path):
    write_bop(tmp_path, VIEWS, extra_instances=[(5, orbit_pose(7)), (1, orbit_pose(9))])
    visible = [{"visib_fract": share} for share in (1, 0.2, 0.9)]
    (tmp_path / "scene_gt_info.json").write_text(json.dumps(dict.fromkeys(range(8, 12), visible)))
    frame = next(open_source(tmp_path).frames())
    assert (frame.label, frame.index) == ("000008.png", 8)
    assert [(true.object_id, true.visible) for true in frame.truth] == [(5, 1), (1, 0.2), (1, 0.9)]
    with pytest.raises(InputError, match=r"\[1, 5\].*--object-id"):
        next(open_source(tmp_path).views())
    source = open_source(tmp_path, SourceOptions(object_id=1))
    assert_same_views(source.views(), VIEWS)
    assert source.object_id == 1


def test_views_limits_the_count_and_says_so(tmp_path, caplog):
    views = ring_views(8)
    assert_same_views(open_source(write_bop(tmp_path, views), SourceOptions(views=2)).views(), views[::4])
    assert "used 2 of 8" in caplog.text


def test_a_calibration_file_replaces_the_source_s_cameras(tmp_path):
    camera = replace(CAMERA, distortion=[-0.1, 0.02, 0, 0, 0])
    (tmp_path / "lens.yaml").write_text(calibration_text(camera))
    source = open_source(write_bop(tmp_path, VIEWS), SourceOptions(camera=tmp_path / "lens.yaml"))
    assert_same_views(source.views(), ring_views(4, camera))


def test_options_for_bags_are_not_silently_dropped(tmp_path):
    with pytest.raises(InputError, match="--object-frame is for bags"):
        open_source(write_bop(tmp_path, VIEWS), SourceOptions(object_frame="fixture"))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("model", "parameters", "ros_model", "coefficients"),
    [
        (("SIMPLE_PINHOLE", 0), [150, 80, 60], "plumb_bob", []),
        (("SIMPLE_RADIAL", 2), [150, 80, 60, -0.1], "plumb_bob", [-0.1, 0, 0, 0]),
        (("OPENCV", 4), [150, 150, 80, 60, -0.1, 0.2, 0.01, 0.02], "plumb_bob", [-0.1, 0.2, 0.01, 0.02]),
        (("RADIAL_FISHEYE", 9), [150, 80, 60, 0.1, 0.2], "equidistant", [0.1, 0.2, 0, 0]),
    ],
)
def test_colmap_camera_models(tmp_path, binary, model, parameters, ros_model, coefficients):
    camera = replace(Camera.pinhole(150, 160, 120), distortion=coefficients, distortion_model=ros_model)
    assert_same_views(
        open_source(write_colmap(tmp_path, VIEWS, binary, model, parameters)).views(), ring_views(4, camera)
    )


def test_an_unsupported_colmap_camera_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"FOV.*image_undistorter"):
        open_source(write_colmap(tmp_path, VIEWS, model=("FOV", 7)))


@pytest.mark.parametrize(
    ("fields", "ros_model", "coefficients"),
    [
        ({"k1": 0.1, "k2": 0.2, "k3": 0.3, "p1": 0.01, "p2": 0.02}, "plumb_bob", [0.1, 0.2, 0.01, 0.02, 0.3]),
        ({"camera_model": "OPENCV_FISHEYE", "k1": 0.1, "k4": 0.4}, "equidistant", [0.1, 0, 0, 0.4]),
    ],
)
def test_nerfstudio_distortion(tmp_path, fields, ros_model, coefficients):
    camera = replace(CAMERA, distortion=coefficients, distortion_model=ros_model)
    assert_same_views(open_source(write_transforms(tmp_path, VIEWS, **fields)).views(), ring_views(4, camera))


def test_the_original_nerf_format_has_a_field_of_view_and_no_extensions(tmp_path):
    path = write_transforms(tmp_path, VIEWS) / "transforms.json"
    frames = json.loads(path.read_text().replace(".png", ""))["frames"]
    path.write_text(json.dumps({"camera_angle_x": np.pi / 2, "frames": frames}))
    assert_same_views(open_source(path).views(), ring_views(4, Camera.pinhole(80, 160, 120)))


def test_deleted_images_are_reported_and_the_rest_are_used(tmp_path, caplog):
    (write_transforms(tmp_path, VIEWS) / "images" / "img8.png").unlink()
    assert_same_views(open_source(tmp_path).views(), VIEWS[1:])
    assert "1 of 4 images are missing" in caplog.text


def test_a_kept_scan_is_a_source(tmp_path):
    scan = Scan(tmp_path / "scan")
    scan.start(recentre=True)
    for view in VIEWS:
        scan.add(view)
    source = open_source(scan.folder)
    assert source.recentre
    np.testing.assert_allclose([view.pose for view in source.views()], [view.pose for view in VIEWS], atol=1e-6)
