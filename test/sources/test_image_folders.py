"""Folders, single images and video, with pose tables and calibrations as people save them."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scan_files import calibration_text, pose_numbers, write_images, write_table
from small_scan import CAMERA, assert_same_views, ring_views

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import invert, look_at
from bayes3d_ros.sources.calibration import read_camera
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions

VIEWS = ring_views(4)
HEADER = "image,x,y,z,qx,qy,qz,qw"


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path, VIEWS) / "poses.csv"


@pytest.fixture
def options(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "ost.yaml"
    path.write_text(calibration_text(CAMERA))
    return SourceOptions(camera=path)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ",").replace(",png", ".png"),
        lambda text: text.replace(",", "  "),
        str.upper,
        lambda text: "Scan of the bracket, Tuesday\n,,,\n" + text.replace("\n", ",\n,,,,,,,\n"),
        lambda text: "# " + text.replace("img", ".\\img"),
        lambda text: text.replace(HEADER, "File name,tx [m],ty [m],tz [m],Quat X,Quat Y,Quat Z,Quat W"),
        lambda text: text.replace(",x,y,z", ",pose.position.x,pose.position.y,pose.position.z").replace(
            ",q", ",pose.orientation."
        ),
        lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
    ],
)
def test_tables_as_people_save_them(table, change):
    table.write_text(change(table.read_text()))
    assert_same_views(open_source(table.parent).views(), VIEWS)


def test_column_names_give_the_unit_and_the_direction(table):
    names = [f"camera_from_object_{name}" for name in ("x_mm", "y_mm", "z_mm", "qx", "qy", "qz", "qw")]
    rows = [[f"img{8 + i}.png", *np.multiply(pose_numbers(v.pose), [1000] * 3 + [1] * 4)] for i, v in enumerate(VIEWS)]
    table.write_text("\n".join(",".join(map(str, row)) for row in [["image", *names], *rows]))
    assert_same_views(open_source(table).views(), VIEWS)
    np.testing.assert_allclose(next(open_source(table).frames()).world_from_camera, invert(VIEWS[0].pose), atol=1e-9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("qx,qy,qz,qw", "q0,q1,q2,q3"), "qx, qy, qz, qw.*never guessed"),
        (lambda text: text.replace(HEADER, ""), "never guessed"),
        (lambda text: text.replace(HEADER, HEADER + ",tx"), "both 'x' and 'tx'"),
        (lambda text: text.replace("img9", "img8"), "two poses for img8.png"),
        (lambda text: text + "a.png,0,0,0,0,0,0,2\n", "line 6.*length is 2"),
        (lambda text: text + "a.png,0,nan,0,0,0,0,1\n", "line 6.*'y'"),
        (lambda text: text + "a.png,0,0,,0,0,0,1\n", "line 6.*'z'"),
        (lambda text: text + "a.png,0,5,0,0,0,0,0,1\n", "line 6 has more cells"),
        (lambda text: text + 'a.png,"1,200",0,0,0,0,0,1\n', "'1,200'"),
        (lambda text: text.replace("img", "photo"), "none of its images"),
    ],
)
def test_a_doubtful_table_stops_learning_but_not_recognition(table, change, cause):
    table.write_text(change(table.read_text()))
    source = open_source(table.parent)
    with pytest.raises(InputError, match=cause):
        next(source.views())
    assert [frame.truth for frame in source.frames()] == [None] * 4


def test_a_folder_without_poses_gives_unposed_views_in_natural_order(tmp_path, options):
    write_images(tmp_path, VIEWS, "Bild ü{}.PNG")
    (tmp_path / "._Bild ü8.PNG").write_bytes(b"macOS resource fork")
    views = list(open_source(tmp_path, options).views())
    assert [view.camera_from_object for view in views] == [None] * 4
    np.testing.assert_array_equal([view.image for view in views], [view.image for view in VIEWS])
    with pytest.raises(InputError, match="--camera"):
        open_source(tmp_path)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_deep_and_transparent_images_give_the_same_pixels(tmp_path, options, suffix):
    image = VIEWS[0].image
    for saved in (image.astype("u2") * 257, cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)):
        cv2.imwrite(str(path := tmp_path / f"one{suffix}"), saved)
        np.testing.assert_array_equal(next(open_source(path, options).frames()).image, image)


def test_an_unreadable_image_is_reported_after_the_others(tmp_path, options):
    write_images(tmp_path, VIEWS)
    (tmp_path / "img9.png").write_bytes(b"")
    labels = []
    with pytest.raises(InputError, match=r"img9\.png: not a readable image"):
        for frame in open_source(tmp_path, options).frames():
            labels.append(frame.label)
    assert labels == ["img8.png", "img10.png", "img11.png"]


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_an_oversized_image_is_refused_from_its_header(tmp_path, options, side):
    png = bytearray(cv2.imencode(".png", VIEWS[0].image)[1].tobytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    with pytest.raises(InputError, match="over the limit"):
        next(open_source(tmp_path / "huge.png", options).frames())


def test_a_video_gives_stamped_frames_and_its_sharpest_views(tmp_path, options):
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (160, 120))
    for view in VIEWS:
        for blur in (9, 1, 7):
            writer.write(cv2.blur(view.image, (blur, blur)))
    writer.release()
    source = open_source((tmp_path / "clip.avi").rename(tmp_path / "Vidéo 100%d"), replace(options, views=4))
    np.testing.assert_allclose(np.diff([frame.stamp for frame in source.frames()]), [0.1] * 11, atol=1e-6)
    for view, truth in zip(source.views(), VIEWS, strict=True):
        assert view.camera_from_object is None
        assert cv2.absdiff(view.image, truth.image).mean() < 12


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "does not exist"), (".", "not a source"), ("a.pdf", "not a source")]
)
def test_other_paths_are_refused(tmp_path, name, cause):
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    with pytest.raises(InputError, match=cause):
        open_source(tmp_path / name)


K, D = "[150, 0, 81.5, 0, 152., 58.25, 0, 0, 1]", "[-1e-1, 0.02, 0, 0, 0]"


@pytest.mark.parametrize(
    "text",
    [
        f"height: 120\nwidth: 160\nd: {D}\nk: {K}\nroi:\n  do_rectify: false\n---\n",
        f"Image_Width: 160\nImage_Height: 120\nCamera_Matrix: {K}\nDistortion_Coefficients: {D}",
        "%YAML:1.0\n---\nimage_width: 160\nimage_height: 120\n"
        f"camera_matrix: !!opencv-matrix\n  dt: d\n  data: {K}\n"
        f"distortion_coefficients: !!opencv-matrix\n  data: {D}\n",
    ],
)
def test_calibration_dialects(tmp_path, text):
    (tmp_path / "camera.yaml").write_text(text)
    camera = read_camera(tmp_path / "camera.yaml")
    np.testing.assert_array_equal(camera.matrix, CAMERA.matrix)
    assert camera.distortion.tolist() == [-0.1, 0.02, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cam0: {intrinsics: [1, 2, 3, 4]}", "neither camera_matrix nor K"),
        (f"k: {K}\nd: {D}", "image_width"),
        (f"k: {K}\nwidth: 160\nheight: 120", "distortion_coefficients"),
        (f"k: {D}", "expected 9 numbers, found 5"),
        ("#" * 200_000, "over the limit"),
    ],
    ids=range(5),
)
def test_a_calibration_says_what_it_lacks(tmp_path, text, cause):
    (tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(InputError, match=f"camera.yaml.*{cause}"):
        read_camera(tmp_path / "camera.yaml")


def test_real_calibrations_load(shared_data, caplog):
    cameras = {path.stem: read_camera(path) for path in (shared_data / "calibrations").glob("*.yaml")}
    assert sorted(camera.width for camera in cameras.values()) == [800, 800, 800, 2048]
    assert caplog.text.count("equidistant") == 3


def test_the_manual_s_table_and_calibration_mean_what_it_says(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "sources.md").read_text()
    for kind in ("csv", "yaml"):
        (tmp_path / f"example.{kind}").write_text(manual.split(f"```{kind}\n")[1].split("```")[0])
    cv2.imwrite(str(tmp_path / "front.png"), np.zeros((480, 640), np.uint8))
    (view,) = open_source(tmp_path).views()
    np.testing.assert_allclose(view.pose, look_at([0, -0.5, 0], [0, 0, 0]), atol=1e-9)
