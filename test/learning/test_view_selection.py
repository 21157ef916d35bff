"""Which images of a stream become views."""

import cv2
import numpy as np
import pytest
from small_scan import CAMERA, TARGET, orbit_pose, patchwork

from bayes3d_ros.geometry.pose import invert, make_pose, perturb
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.camera_motion import CameraMotion, camera_motion
from bayes3d_ros.learning.view_selection import Skip, ViewSelector
from bayes3d_ros.learning.view_spacing import spread_views

IMAGE = patchwork(0)


def scan(pose_at, stamps, views=50, tf_stamps=()):
    """The stamps of the images that are taken."""
    selector = ViewSelector(views)
    motions = {stamp: camera_motion(stamp, pose_at(stamp), pose_at, tf_stamps) for stamp in stamps}
    return np.array([t for t in stamps if isinstance(selector.offer(motions[t], CAMERA, lambda: IMAGE), View)])


def stop_and_go(time):
    """Each second is 0.6 s of smooth travel over 25 degrees, then a stop."""
    stop, share = divmod(time, 1)
    return orbit_pose(25 * (stop + (1 - np.cos(np.pi * min(share / 0.6, 1))) / 2))


def test_stop_and_go_gives_one_view_at_each_stop():
    taken = scan(stop_and_go, np.arange(0.7, 10, 1 / 30))
    assert taken.astype(int).tolist() == list(range(10))
    assert (taken % 1 > 0.59).all()


@pytest.mark.parametrize("moment", [0.58, 0.65, 1.0])
def test_one_image_per_stop_is_enough_even_on_arriving_or_leaving(moment):
    assert len(scan(stop_and_go, moment + np.arange(10))) == 10


@pytest.mark.parametrize("period", [0.03, 0.1, 2.0])
def test_a_pose_sent_only_with_each_image_is_not_a_motion(period):
    stamps = period * np.arange(1, 11)
    assert len(scan(lambda t: orbit_pose(30 * t / period), stamps, tf_stamps=[0, *stamps])) == 10


@pytest.mark.parametrize("distance", [0.15, 0.5, 2.0])
def test_one_slow_turn_completes_a_scan_at_any_distance(distance):
    taken = scan(lambda t: orbit_pose(15 * t, 10, distance), np.arange(0, 30, 1 / 15))
    assert len(taken) == 50
    assert 300 < 15 * np.ptp(taken) < 365


def test_a_fast_camera_gives_no_view_though_tf_is_stamped_as_the_images():
    stamps = np.arange(1, 60) / 30
    assert not len(scan(lambda t: orbit_pose(90 * t), stamps, tf_stamps=[0, *stamps]))


def test_standing_rolling_and_coming_back_give_no_duplicates():
    assert len(scan(lambda t: orbit_pose(0), np.arange(0, 300, 1.0))) == 1
    assert (
        len(scan(lambda t: perturb(np.eye(4), np.array([0, 0, 0, 0, 0, 0.1 * t])) @ orbit_pose(0), np.arange(30))) == 1
    )
    assert len(scan(lambda t: orbit_pose(60 * (t // 1)), np.arange(0.5, 18))) == 6


def test_inverted_poses_still_give_views_for_learning_to_diagnose():
    world_from_object = make_pose(np.eye(3), TARGET)
    poses = [invert(orbit_pose(50 * stop, elevation=12 * stop) @ world_from_object) for stop in range(7)]
    assert len(scan(lambda t: poses[int(t)], np.arange(0.5, 7))) == 7


def test_a_camera_that_slides_without_turning_finds_new_directions():
    assert len(scan(lambda t: perturb(orbit_pose(0), np.array([0.03 * t, 0, 0, 0, 0, 0])), np.arange(0, 10, 0.1))) >= 4


@pytest.mark.parametrize("kernel", [np.ones((9, 9)), np.ones((1, 13)), np.eye(11)])
@pytest.mark.parametrize("earlier_views", [0, 3])
def test_a_blurred_image_is_left_and_its_direction_stays_open(kernel, earlier_views):
    selector, image = (
        ViewSelector(),
        cv2.GaussianBlur(patchwork(0, 80, 56).repeat(4, 0).repeat(4, 1)[:120, :160], (3, 3), 0),
    )
    for index in range(earlier_views):
        selector.add(View(image, CAMERA, orbit_pose(30 * (index + 1))))
    still = CameraMotion((orbit_pose(0),))
    assert selector.offer(still, CAMERA, lambda: cv2.filter2D(image, -1, kernel / kernel.sum())) is Skip.BLURRED
    assert isinstance(selector.offer(still, CAMERA, lambda: image), View)


def test_images_are_not_decoded_once_the_scan_is_full():
    selector = ViewSelector(1)
    selector.add(View(IMAGE, CAMERA, orbit_pose(0)))
    assert selector.offer(CameraMotion((orbit_pose(90),)), CAMERA, pytest.fail) is Skip.FULL


def test_a_subset_of_known_poses_covers_every_side():
    poses = np.array([orbit_pose(degrees) for degrees in [*np.linspace(0, 5, 100), 90, 180, 270]])
    eyes = invert(poses[spread_views(poses, 4)])[:, :3, 3]
    assert np.abs(eyes.mean(0) - TARGET)[:2].max() < 0.02
