"""Scoring, on detections whose errors are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_model import made_up_model

from bayes3d_ros.geometry.pose import look_at, make_pose, perturb, unit
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.report.evaluation import NOTHING, UNKNOWN, Evaluation, Truth
from bayes3d_ros.report.records import bop_rows
from bayes3d_ros.report.scores import scores, scores_text

MODELS = {name: replace(made_up_model(name), symmetries=np.zeros((0, 4, 4))) for name in "ab"}  # 0.14 m across
HERE = look_at([0.3, 0.2, 0.4], [0, 0, 0])
THERE = perturb(HERE, np.array([0.2, 0, 0, 0, 0, 0]))


def found(name, pose=HERE, shift=0.0, turn=0.0, score=0.999):
    return Detection(name, score, perturb(pose, np.array([0, 0, shift, 0, turn, 0])), 1e-6 * np.eye(6))


def scored(*images, models=MODELS):
    evaluation = Evaluation(models)
    for detections, truths in images:
        evaluation.add(detections, truths, 0.02)
    return scores(evaluation)


def test_recall_is_averaged_over_objects_and_errors_are_medians():
    images = [([found("a", shift=shift)], [Truth("a", HERE)]) for shift in (0.001, 0.008, 0.025, 0.1)]
    figures = scored(*images, ([found("b", turn=0.002)], [Truth("b", HERE)]))
    assert figures["objects"]["a"] == pytest.approx(
        {
            "instances": 4,
            "recall": 0.5,
            "tight": 0.25,
            "false": 1,
            "translation_error": 0.008,
            "rotation_error": 0,
            "inside_95": 1 / 3,
        }
    )
    assert figures["objects"]["b"]["rotation_error"] == pytest.approx(0.002)
    assert figures["all"]["recall"] == 0.75


def test_the_confusion_matrix_tells_a_wrong_class_from_a_miss_and_a_phantom():
    figures = scored(
        ([found("b")], [Truth("a", HERE)]),
        ([found("b", THERE)], [Truth("a", HERE)]),
        ([found("a")], [Truth(UNKNOWN, HERE), Truth(UNKNOWN, THERE)]),
    )
    assert figures["confusion"]["a"] == {"a": 0, "b": 1, NOTHING: 1}
    assert figures["confusion"][NOTHING] == {"a": 0, "b": 1, NOTHING: 0}
    assert figures["confusion"][UNKNOWN] == {"a": 1, "b": 0, NOTHING: 1}
    assert figures["all"]["false"] == 3


def test_a_duplicate_is_false_and_shows_in_the_calibration():
    detections = [found("a", score=0.6), found("a"), found("a", THERE, score=0.8)]
    figures = scored((detections, [Truth("a", THERE), Truth("a", HERE)]))
    assert (figures["all"]["recall"], figures["all"]["false"]) == (1, 1)
    assert [(one["detections"], one["right"]) for one in figures["calibration"]] == [
        (0, None),
        (2, 0.5),
        (0, None),
        (1, 1),
    ]


def test_a_hidden_instance_may_be_found_or_missed():
    figures = scored(([found("a")], [Truth("a", HERE, scored=False), Truth("b", THERE, scored=False)]))
    assert (figures["all"]["instances"], figures["all"]["false"], figures["all"]["recall"]) == (0, 0, None)
    assert "(all)" in scores_text(figures)


def test_an_equivalent_pose_is_right_only_for_a_symmetric_object():
    symmetric = made_up_model("a")
    image = [found("a", HERE @ symmetric.symmetries[0])], [Truth("a", HERE)]
    assert scored(image, models={"a": symmetric})["all"]["tight"] == 1
    assert scored(image)["all"]["recall"] == 0


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(-3.1, 3.1), st.integers(0, 1000))
def test_a_turn_about_a_free_axis_is_no_error(angle, seed):
    point, axis = np.random.default_rng(seed).normal(size=(2, 3)) * 0.05
    turn = perturb(np.eye(4), np.r_[0, 0, 0, angle * unit(axis)])[:3, :3]
    model = replace(MODELS["a"], free_axes=np.array([[point, unit(axis)]]))
    detection = found("a", HERE @ make_pose(turn, point - turn @ point), shift=0.001)
    figures = scored(([detection], [Truth("a", HERE)]), models={"a": model})["all"]
    assert (figures["translation_error"], figures["rotation_error"]) == pytest.approx((0.001, 0), abs=1e-7)


def test_bop_rows_are_row_major_and_in_millimetres():
    (row,) = bop_rows(2, 7, [found("a"), found("b")], {"a": 5}, 0.25).splitlines()
    scene, image, number, score, rotation, translation, seconds = row.split(",")
    assert (int(scene), int(image), int(number), float(score), float(seconds)) == (2, 7, 5, 0.999, 0.25)
    np.testing.assert_allclose(np.array(rotation.split(), float).reshape(3, 3), HERE[:3, :3], atol=1e-8)
    np.testing.assert_allclose(np.array(translation.split(), float), 1000 * HERE[:3, 3], atol=1e-5)
