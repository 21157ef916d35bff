"""What real cells record, and the right response to each."""

from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest
from scan_bag import (
    OPTICAL_FRAME,
    START,
    TOOL_FROM_CAMERA,
    arm_message,
    compressed_message,
    image_message,
    info_message,
    mount_message,
    scan_messages,
    tf_message,
    write_bag,
)
from scan_files import calibration_text
from scipy.spatial.transform import Rotation, Slerp
from small_scan import CAMERA, TARGET, assert_same_views, orbit_pose, patchwork, ring_views

from bayes3d_ros import Recognizer, learn
from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import box_corners, invert, make_pose, transform
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions

VIEWS = ring_views()
IMAGES, INFO = "/camera/image_raw", "/camera/camera_info"


@pytest.fixture
def bag(tmp_path):
    def record_and_open(messages, **options):
        path = tmp_path / f"bag{len(list(tmp_path.iterdir()))}"
        return open_source(write_bag(path, sorted(messages, key=lambda m: m[0])), SourceOptions(**options))

    return record_and_open


def without(messages, *topics):
    return [entry for entry in messages if entry[1] not in topics]


def changed(messages, topic, change, new_topic=None):
    return [(t, new_topic or name, change(m)) if name == topic else (t, name, m) for t, name, m in messages]


def sweep(pose_at, seconds, rate=10):
    """Images at `rate` and TF at 50 Hz, on unrelated stamps."""
    messages = [(START, "/tf_static", mount_message()), (START, INFO, info_message(CAMERA))]
    messages += [(START + t, "/tf", arm_message(START + t, pose_at(t))) for t in np.arange(0, seconds + 0.1, 0.02)]
    stamps = START + np.arange(0.107, seconds, 1 / rate)
    return messages + [(stamp, IMAGES, image_message(patchwork(0), stamp)) for stamp in stamps]


def azimuths(views):
    offsets = np.array([invert(view.pose)[:3, 3] for view in views]) - TARGET
    return np.degrees(np.arctan2(offsets[:, 1], offsets[:, 0])) % 360


def test_a_scan_gives_views_in_the_root_frame_and_frames_with_stamps(bag):
    source = bag(scan_messages(VIEWS))
    assert source.recentre
    assert_same_views(source.views(), VIEWS)
    frames = list(source.frames())
    assert [frame.stamp for frame in frames] == [START + i for i in range(source.frame_count)]
    np.testing.assert_allclose([invert(f.world_from_camera) for f in frames], [v.pose for v in VIEWS], atol=1e-9)


@pytest.mark.parametrize("delay", [0.05, 0.2, 1.2])
def test_an_image_waits_for_its_transform(bag, delay):
    assert_same_views(bag(scan_messages(VIEWS, tf_delay=delay)).views(), VIEWS)


def test_the_latest_transform_is_never_substituted(bag, caplog):
    source = bag([m for m in scan_messages(VIEWS) if m[1] != "/tf" or m[0] < START + 4.99])
    assert_same_views(source.views(), VIEWS[:5])
    assert "1: TF has no pose" in caplog.text
    assert list(source.frames())[-1].world_from_camera is None


def test_one_transform_per_image_is_a_stop_and_not_a_motion(bag):
    assert_same_views(bag(scan_messages(VIEWS, tf_offsets=[0])).views(), VIEWS)


@pytest.mark.parametrize("log_times", [[-0.2], [3.5], np.arange(-0.3, 6, 0.37)])
def test_camera_info_may_come_once_late_or_at_its_own_rate(bag, log_times):
    infos = [(START + t, INFO, info_message(CAMERA, stamp=0)) for t in log_times]
    assert_same_views(bag(without(scan_messages(VIEWS), INFO) + infos).views(), VIEWS)


def test_static_transforms_recorded_late_count_from_the_start(bag):
    messages = [*without(scan_messages(VIEWS), "/tf_static"), (START + 4, "/tf_static", mount_message())]
    assert_same_views(bag(messages).views(), VIEWS)


def test_leading_slashes_are_ignored(bag):
    messages = scan_messages(VIEWS)
    for _, topic, message in messages:
        if topic == "/tf":
            message.transforms[0].header.frame_id, message.transforms[0].child_frame_id = "/world", "/tool"
        elif topic == IMAGES:
            message.header.frame_id = "/" + OPTICAL_FRAME
    assert_same_views(bag(messages, world_frame="/world").views(), VIEWS)


def test_compressed_images_are_found_under_either_name(bag):
    def compress(raw):
        png = cv2.imencode(".png", raw.data.reshape(120, 160, 3))[1].tobytes()
        return replace(compressed_message(png, "jpeg"), header=raw.header)

    messages = changed(scan_messages(VIEWS), IMAGES, compress, IMAGES + "/compressed")
    for topic in (None, IMAGES, "camera/image_raw/compressed"):
        assert_same_views(bag(messages, image_topic=topic).views(), VIEWS)


def test_several_cameras_are_listed_and_depth_is_not_one(bag):
    depth = (START, "/depth/image", image_message(np.ones((120, 160), np.uint16), encoding="16UC1"))
    messages = [*scan_messages(VIEWS), depth]
    assert_same_views(bag(messages).views(), VIEWS)
    messages.append((START, "/head/image", image_message(patchwork(9), frame="head")))
    with pytest.raises(InputError, match=r"--image-topic: /camera/image_raw, /head/image$"):
        bag(messages)
    assert_same_views(bag(messages, image_topic=IMAGES).views(), VIEWS)
    with pytest.raises(InputError, match="no CameraInfo for /head/image"):
        bag(messages, image_topic="/head/image")
    with pytest.raises(InputError, match=r"no images on /typo.*/camera/image_raw"):
        bag(messages, image_topic="/typo")


@pytest.mark.parametrize(
    ("topic", "change", "cause"),
    [
        (IMAGES, {"encoding": "32FC1"}, r"/camera/image_raw.*32FC1.*depth"),
        (IMAGES, {"encoding": "mystery"}, r"/camera/image_raw.*mystery.*unknown"),
        (INFO, {"k": np.zeros(9)}, "K is all zeros"),
        (INFO, {"width": 320, "height": 240}, "160x120.*320x240"),
        (INFO, {"distortion_model": "omni", "d": np.ones(4)}, "omni"),
    ],
)
def test_unusable_images_are_refused_with_the_cause(bag, topic, change, cause):
    source = bag(changed(scan_messages(VIEWS), topic, lambda message: replace(message, **change)))
    for read in (source.frames, source.views):
        with pytest.raises(InputError, match=cause):
            next(read())


def test_one_bad_image_costs_only_itself(bag, caplog):
    messages = scan_messages(VIEWS)
    next(message for _, topic, message in messages if topic == IMAGES).height = 500
    assert_same_views(bag(messages).views(), VIEWS[1:])
    assert "skipped 1 images" in caplog.text


def test_a_rectified_topic_takes_p(bag):
    messages = changed(
        scan_messages(VIEWS), INFO, lambda m: replace(m, k=m.k * [2, 1, 1, 1, 2, 1, 1, 1, 1], d=np.ones(5))
    )
    assert_same_views(bag(messages, rectified=True).views(), VIEWS)
    assert_same_views(bag(changed(messages, IMAGES, lambda m: m, "/camera/image_rect_color")).views(), VIEWS)


@pytest.mark.parametrize("frame", ["right_optical_frame", "left_optical_frame"])
def test_the_stereo_baseline_is_applied_once(bag, frame):
    messages = scan_messages(VIEWS)
    for _, topic, message in messages:
        if topic == INFO:
            message.p[3] = -0.12 * message.p[0]
        elif topic == IMAGES:
            message.header.frame_id = frame
    offset = make_pose(np.eye(3), [-0.12 if "left" in frame else 0, 0, 0])
    messages.append((START, "/tf_static", tf_message(0, OPTICAL_FRAME, frame, offset)))
    assert_same_views(bag(messages, rectified=True).views(), VIEWS)


def test_different_clocks_name_use_sim_time(bag):
    messages = scan_messages(VIEWS)
    for _, topic, message in messages:
        if topic == IMAGES:
            message.header.stamp.sec -= int(START) - 5
    source = bag(messages)
    with pytest.raises(InputError, match="use_sim_time"):
        list(source.views())
    assert len(list(source.frames())) == len(VIEWS)


@pytest.mark.parametrize("delay", [0.0, 0.2])
def test_a_recording_whose_clock_goes_back_keeps_its_runs_apart(bag, delay):
    views = ring_views(8)
    second_run = [(t + 10, topic, m) for t, topic, m in scan_messages(views[4:], tf_delay=delay)]
    assert_same_views(bag(scan_messages(views[:4], tf_delay=delay) + second_run).views(), views)


def test_an_object_frame_is_kept_and_is_the_truth(bag):
    world_from_fixture = invert(orbit_pose(20))
    messages = [*scan_messages(VIEWS), (START, "/tf_static", tf_message(0, "world", "fixture", world_from_fixture))]
    source = bag(messages, object_frame="fixture")
    assert not source.recentre
    assert_same_views(source.views(), [replace(v, camera_from_object=v.pose @ world_from_fixture) for v in VIEWS])
    np.testing.assert_allclose(
        next(source.frames()).truth[0].camera_from_object, VIEWS[0].pose @ world_from_fixture, atol=1e-9
    )
    with pytest.raises(InputError, match=r"does not connect 'jig'.*fixture, tool, world"):
        bag(messages, object_frame="jig")


def test_a_turntable_needs_its_frame_named(bag):
    messages = without(scan_messages(VIEWS), "/tf")
    messages.append((START, "/tf_static", arm_message(0, np.eye(4))))
    messages += [(START + i, "/tf", tf_message(START + i, "world", "table", v.pose)) for i, v in enumerate(VIEWS)]
    assert_same_views(bag(messages, world_frame="table").views(), VIEWS)
    with pytest.raises(InputError, match=r"does not move in 'world'.*--world-frame"):
        list(bag(messages).views())


def test_a_bag_without_tf_serves_recognition_only(bag):
    source = bag(without(scan_messages(VIEWS), "/tf", "/tf_static"))
    assert [frame.world_from_camera for frame in source.frames()] == [None] * len(VIEWS)
    with pytest.raises(InputError, match="no TF"):
        list(source.views())


def test_a_fast_arm_gives_no_view(bag):
    with pytest.raises(InputError, match="moving too fast"):
        list(bag(sweep(lambda t: orbit_pose(120 * t), 2)).views())


def test_a_long_scan_spreads_its_views_to_the_end(bag):
    views = list(bag(sweep(lambda t: orbit_pose(20 * t, elevation=15 + t), 54, rate=5), views=20).views())
    heights = [invert(view.pose)[2, 3] - TARGET[2] for view in views]
    assert len(views) == 20
    assert np.degrees(np.arcsin(max(heights) / 0.5)) > 55
    assert np.histogram(azimuths(views), 4, (0, 360))[0].min() >= 3


def test_real_bags_are_read_or_say_what_they_lack(shared_data):
    bags = shared_data / "bags"
    for name, shape in (("aruco_images.bag", (960, 1280, 3)), ("aruco_marker.bag", (720, 1280, 3))):
        assert next(open_source(bags / "fiducials" / name).frames()).image.shape == shape
    with pytest.raises(InputError, match=r"no CameraInfo.*--camera"):
        open_source(bags / "ait_images")
    for name in (
        "evo_tf/nav2_turtlebot.mcap",
        "evo_tf/tf_example",
        "evo_tf/tf_example.bag",
        "rosbag2_fixtures/mcap/wbag",
    ):
        with pytest.raises(InputError, match=r"no Image.*its topics: .*(/tf_static|HHH)"):
            open_source(bags / name)


def test_poses_between_samples_are_interpolated_as_tf2_does(bag):
    ends = [invert(TOOL_FROM_CAMERA @ orbit_pose(degrees)) for degrees in (0, 140)]
    messages = [(START + t, "/tf", tf_message(START + t, "world", "tool", end)) for t, end in enumerate(ends)]
    messages += [(START, "/tf_static", mount_message()), (START, INFO, info_message(CAMERA))]
    messages.append((START + 0.25, IMAGES, image_message(patchwork(0), START + 0.25)))
    rotation = Slerp([0, 1], Rotation.from_matrix([end[:3, :3] for end in ends]))(0.25).as_matrix()
    expected = make_pose(rotation, 0.75 * ends[0][:3, 3] + 0.25 * ends[1][:3, 3]) @ TOOL_FROM_CAMERA
    np.testing.assert_allclose(next(bag(messages).frames()).world_from_camera, expected, atol=1e-9)


def test_a_calibration_file_stands_in_for_camera_info(bag, tmp_path):
    (tmp_path / "ost.yaml").write_text(calibration_text(CAMERA))
    assert_same_views(bag(without(scan_messages(VIEWS), INFO), camera=tmp_path / "ost.yaml").views(), VIEWS)


def test_a_bag_of_the_temple_needs_no_box(bag, shared_data):
    source = bag(scan_messages(open_source(shared_data / "photos/train/temple").views()))
    model = learn(source.views(), recentre=source.recentre)
    recognizer, errors = Recognizer([model]), []
    for frame in islice(open_source(shared_data / "photos/plain/temple").frames(), 0, None, 4):
        (found,) = recognizer.recognize(frame.image, frame.camera)
        true_pose = frame.truth[0].camera_from_object @ invert(model.object_from_scan)
        corners = box_corners(model.box)
        errors.append(np.linalg.norm(transform(found.camera_from_object - true_pose, corners), axis=1).mean())
    assert len(errors) == 10
    assert max(errors) < 0.1 * model.diameter
