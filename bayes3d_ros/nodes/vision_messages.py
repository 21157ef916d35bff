"""Detections and classes as vision_msgs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseWithCovariance
from std_msgs.msg import Header
from vision_msgs.msg import (
    BoundingBox3D,
    Detection3D,
    Detection3DArray,
    LabelInfo,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
    VisionClass,
)

from bayes3d_ros.geometry.pose import make_pose
from bayes3d_ros.model.model import Model
from bayes3d_ros.nodes.conversions import pose_message, vector_message
from bayes3d_ros.recognition.detection import Detection


def instance_name(found: Detection) -> str:
    """NAME_ID, which is both a detection's `id` and its TF frame."""
    return f"{found.name}_{found.instance}"


def detections_message(header: Header, found: Iterable[Detection], models: Mapping[str, Model]) -> Detection3DArray:
    """Each instance's `results` are its best pose, its alternatives, then the best one's equivalents with score 0."""
    return Detection3DArray(header=header, detections=[_detection(header, each, models[each.name]) for each in found])


def label_message(header: Header, names: Iterable[str], min_score: float) -> LabelInfo:
    """The classes that can be reported."""
    classes = [VisionClass(class_id=number, class_name=name) for number, name in enumerate(names)]
    return LabelInfo(header=header, class_map=classes, threshold=float(min_score))


def _detection(header: Header, found: Detection, model: Model) -> Detection3D:
    equivalents = [replace(found, score=0.0, camera_from_object=pose) for pose in found.equivalent_poses]
    centre = pose_message(found.camera_from_object @ make_pose(np.eye(3), model.centre))
    return Detection3D(
        header=header,
        id=instance_name(found),
        results=[_hypothesis(each) for each in (found, *found.alternatives, *equivalents)],
        bbox=BoundingBox3D(center=centre, size=vector_message(model.box[1] - model.box[0])),
    )


def _hypothesis(found: Detection) -> ObjectHypothesisWithPose:
    covariance = found.covariance.ravel().astype(float)
    return ObjectHypothesisWithPose(
        hypothesis=ObjectHypothesis(class_id=found.name, score=float(found.score)),
        pose=PoseWithCovariance(pose=pose_message(found.camera_from_object), covariance=covariance),
    )
