"""Models, detections and tables as text."""

from collections.abc import Sequence

import cv2
import numpy as np

from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.detection import Detection


def table(rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells)


def pose_error_text(metres: float, radians: float) -> str:
    """A shift and a turn in the units that people think in."""
    return f"{1000 * metres:.2f} mm, {np.degrees(radians):.2f} deg"


def size_text(model: Model) -> str:
    """The sides of a model's box."""
    return " x ".join(f"{1000 * side:.0f}" for side in model.box[1] - model.box[0]) + " mm"


def model_facts(model: Model) -> dict[str, str]:
    """What a user wants to know of a model, by heading."""
    summary, check = model.summary, model.summary.self_check
    shift, turn = np.linalg.norm(np.reshape(summary.hand_eye_offset, (2, 3)), axis=1)
    found = f"found in {check.found} of {check.views} views left out"
    if check.found:
        found += f"; median error {pose_error_text(check.translation_error, check.rotation_error)}"
    pose_error = pose_error_text(summary.pose_translation_error, summary.pose_rotation_error)
    symmetries = {"equivalent poses": len(model.symmetries) + 1, "free axes": len(model.free_axes)}
    return {
        "size": size_text(model),
        "learned from": f"{len(model.view_poses)} views, with the {model.preset} preset",
        "components": ", ".join(f"{len(rows)} {kind}" for kind, rows in model.components.items()),
        "symmetry": (
            ", ".join(f"{what}: {count}" for what, count in symmetries.items())
            if len(model.symmetries) or len(model.free_axes)
            else "none found"
        ),
        "coverage": f"{summary.coverage:.0%} of all viewing directions",
        "self-check": found if check.views else "not run",
        "given poses": f"off by {pose_error} per axis",
        "hand-eye offset": pose_error_text(shift, turn),
    }


def model_text(model: Model) -> str:
    """A model's name, facts and advice."""
    facts = [f"  {heading:<16} {fact}" for heading, fact in model_facts(model).items()]
    return "\n".join([model.name, *facts, *(f"  {'advice':<16} {advice}" for advice in model.summary.advice)])


def detection_text(detection: Detection) -> str:
    """Class, probability, pose and its standard deviation on one line."""
    pose, variances = detection.camera_from_object, np.diag(detection.covariance)
    position = " ".join(f"{value:.4f}" for value in pose[:3, 3])
    turn = " ".join(f"{value:.1f}" for value in np.degrees(cv2.Rodrigues(pose[:3, :3])[0].ravel()))
    spread = pose_error_text(*np.sqrt(variances.reshape(2, 3).sum(1)))
    others = "".join(f"; or {other.name} {other.score:.3f}" for other in detection.alternatives)
    return f"{detection.name} {detection.score:.3f} at [{position}] m, turned [{turn}] deg, +/- {spread}{others}"
