"""Detections in the forms that other programs read."""

from collections.abc import Iterable, Mapping
from typing import Any

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.recognition.detection import Detection

BOP_HEADER = "scene_id,im_id,obj_id,score,R,t,time\n"


def detection_record(detection: Detection) -> dict[str, Any]:
    """A detection as `recognize --json` prints it."""
    return {
        "name": detection.name,
        "score": float(detection.score),
        **_pose_record(detection.camera_from_object),
        "covariance": detection.covariance.ravel().tolist(),
        "instance": int(detection.instance),
        "alternatives": [detection_record(other) for other in detection.alternatives],
        "equivalent_poses": [_pose_record(pose) for pose in detection.equivalent_poses],
    }


def bop_rows(scene: int, image: int, detections: Iterable[Detection], ids: Mapping[str, int], seconds: float) -> str:
    """One image's lines of a BOP result file, in millimetres. Objects that have no id are left out."""
    rows = ""
    for found in detections:
        if found.name in ids:
            rotation = " ".join(f"{value:.9f}" for value in found.camera_from_object[:3, :3].ravel())
            translation = " ".join(f"{1000 * value:.6f}" for value in found.camera_from_object[:3, 3])
            rows += f"{scene},{image},{ids[found.name]},{found.score:.9f},{rotation},{translation},{seconds:.6f}\n"
    return rows


def _pose_record(pose: Array) -> dict[str, list[float]]:
    return {"rotation": pose[:3, :3].ravel().tolist(), "translation": pose[:3, 3].tolist()}
