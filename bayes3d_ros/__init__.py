"""Bayesian learning and recognition of 3D objects from intensity images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayes3d_ros.geometry.camera import Camera
    from bayes3d_ros.geometry.view import View
    from bayes3d_ros.learning.learner import learn
    from bayes3d_ros.model.model import Model
    from bayes3d_ros.recognition.detection import Detection
    from bayes3d_ros.recognition.recognizer import Recognizer
    from bayes3d_ros.recognition.tracker import Tracker

__all__ = ["Camera", "Detection", "Model", "Recognizer", "Tracker", "View", "learn"]

# Imported on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Camera": "geometry.camera",
    "Detection": "recognition.detection",
    "Model": "model.model",
    "Recognizer": "recognition.recognizer",
    "Tracker": "recognition.tracker",
    "View": "geometry.view",
    "learn": "learning.learner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
