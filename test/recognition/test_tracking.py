"""Instances followed through frames at 30 a second."""

from dataclasses import replace

import numpy as np
import pytest
from learned_objects import CHI_SQUARE_999, is_near, mesh, model, seen_from, surprise

from bayes3d_ros import Recognizer, Tracker
from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import invert
from bayes3d_ros.simulation.mesh import turn
from bayes3d_ros.simulation.objects import textured_box
from bayes3d_ros.simulation.render import render
from bayes3d_ros.simulation.scenes import CAMERA, standing

OVERHEAD = seen_from(0, 65, 0.55)


class CountingRecognizer(Recognizer):
    searches = 0

    def search(self, image, camera):
        self.searches += 1
        return super().search(image, camera)


@pytest.fixture
def tracker():
    return Tracker(CountingRecognizer([model("box")]))


def box_at(x=0.0, y=0.0, yaw=0.0):
    return mesh("box"), standing(mesh("box"), x, y, yaw)


def step(tracker, frame, placed, camera_from_world=OVERHEAD, with_tf=False):
    image = render(placed, CAMERA, camera_from_world, table=100, seed=frame)
    return tracker.update(image, CAMERA, frame / 30, invert(camera_from_world) if with_tf else None)


def test_moving_instances_keep_their_numbers_with_few_searches(tracker):
    numbers = set()
    for frame in range(18):
        placed = [box_at(0.003 * frame, -0.1, 0.02 * frame), box_at(-0.003 * frame, 0.1, 1.0)]
        detections = step(tracker, frame, placed)
        numbers.add(tuple(d.instance for _, pose in placed for d in detections if is_near(d, OVERHEAD @ pose)))
    assert numbers in ({(0, 1)}, {(1, 0)})
    assert tracker.recognizer.searches == 2


def test_the_motion_of_the_camera_carries_a_track_across_jumps(tracker):
    for frame in range(6):
        aim = np.array([0, 0.1 * (-1) ** frame, 0])
        camera_from_world = turn(0.6 * frame) @ seen_from(3 * frame, 50, 0.55, aim)
        (detection,) = step(tracker, frame, [box_at()], camera_from_world, with_tf=True)
        assert detection.instance == 0
        assert is_near(detection, camera_from_world @ box_at()[1])
    assert tracker.recognizer.searches == 1


def test_a_track_ends_in_the_frame_that_lacks_its_object(tracker):
    assert all(step(tracker, frame, [box_at()]) for frame in range(2))
    assert not step(tracker, 2, [])


def test_a_track_ends_when_a_similar_unknown_object_takes_its_place(tracker):
    stranger = textured_box(5, size=np.ptp(mesh("box").box, axis=0))
    assert all(step(tracker, frame, [box_at()]) for frame in range(3))
    assert not any(step(tracker, frame, [(stranger, box_at()[1])]) for frame in range(3, 6))


def test_an_instance_hidden_briefly_keeps_its_number_and_a_number_rests_before_reuse(tracker):
    def number(frame, y):
        (detection,) = step(tracker, frame, [box_at(0, y)])
        assert not step(tracker, frame + 1, [])
        return detection.instance

    assert [number(0, -0.1), number(20, -0.1), number(30, 0.12), number(200, -0.1), number(3000, 0.12)] == [
        0,
        0,
        1,
        2,
        0,
    ]


@pytest.mark.parametrize("period", [1, 6])
def test_a_new_object_is_found_within_half_a_second(tracker, period):
    step(tracker, 0, [box_at(0, -0.1)])
    counts = [len(step(tracker, frame, [box_at(0, -0.1), box_at(0, 0.1)])) for frame in range(period, 16, period)]
    assert counts[-1] == 2


def test_the_covariance_of_a_still_object_does_not_shrink(tracker):
    detections = [step(tracker, frame, [box_at()])[0] for frame in range(30)]
    spreads = np.array([np.sqrt(np.diag(detection.covariance)) for detection in detections])
    assert (spreads > 0.6 * spreads[0]).all()
    assert max(surprise(detection, OVERHEAD @ box_at()[1]) for detection in detections) < CHI_SQUARE_999


def test_time_that_goes_back_starts_afresh(tracker):
    step(tracker, 100, [box_at(0, -0.1)])
    assert len(step(tracker, 0, [box_at(0, -0.1), box_at(0, 0.1)])) == 2


def test_tracks_outlive_a_change_of_other_models_only(tracker):
    step(tracker, 0, [box_at()])
    tracker.switch(Recognizer([model("box")]))
    assert step(tracker, 1, [box_at()])[0].instance == 0
    tracker.switch(Recognizer([replace(model("box"), name="renamed")]))
    assert [detection.name for detection in step(tracker, 2, [box_at()])] == ["renamed"]


def test_a_bad_stamp_or_camera_pose_is_refused(tracker):
    image = render([], CAMERA, OVERHEAD)
    with pytest.raises(InputError, match="stamp"):
        tracker.update(image, CAMERA, float("nan"))
    with pytest.raises(InputError, match="pose"):
        tracker.update(image, CAMERA, 0.0, np.eye(3))
