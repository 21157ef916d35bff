"""From a decided instance to the detection that users see."""

from dataclasses import replace

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.symmetry import equivalent_poses, usual_pose
from bayes3d_ros.recognition.decision import Instance
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.uncertainty import pose_covariance


def to_detection(instance: Instance, number: int, near: Array | None = None) -> Detection:
    """Of a symmetric object's equivalent poses, the one nearest to `near`, or else to its usual pose, is given."""
    best, *others = (
        _reading(hypothesis, float(share * instance.presence), number, near)
        for hypothesis, share in zip(instance.plausible, instance.shares, strict=False)
    )
    return replace(best, alternatives=tuple(others))


def _reading(hypothesis: Hypothesis, score: float, number: int, near: Array | None) -> Detection:
    poses = equivalent_poses(hypothesis.model, hypothesis.pose, usual_pose(hypothesis.model) if near is None else near)
    return Detection(
        hypothesis.model.name,
        score,
        poses[0],
        pose_covariance(hypothesis, poses[0]),
        equivalent_poses=poses[1:],
        support=hypothesis.support,
        instance=number,
    )
