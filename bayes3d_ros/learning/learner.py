"""Learning an object from views, one at a time or all at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bayes3d_ros.errors import LearningError
from bayes3d_ros.features.features import Features
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.geometry.pose import invert, make_pose, transform
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.extent import bounding_box, object_rows
from bayes3d_ros.learning.keypoint_mixture import learn_keypoints
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.learning.stage import Stage
from bayes3d_ros.learning.table import find_table
from bayes3d_ros.learning.view_features import training_window
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.summary import LearningSummary


class Learner:
    """Does each view's share of the work as it arrives, and the rest in `finish`."""

    def __init__(self, options: LearnOptions) -> None:
        self.options = options
        self.views: list[View] = []
        self._box = None if options.box is None else np.reshape(np.asarray(options.box, float), (2, 3))
        self._keypoints: list[Features] = []

    def add(self, view: View) -> None:
        """Take one more view."""
        self._keypoints.append(find_keypoints(training_window(view, self._box)))
        self.views.append(view)

    def finish(self) -> Model:
        """Fit the mixture to the views so far."""
        options, poses = self.options, np.array([view.pose for view in self.views])
        stage = Stage.of([view.camera for view in self.views], poses)
        box = stage.box if self._box is None else self._box
        keypoints, objective = learn_keypoints(self._keypoints, poses, box, options.components)
        if self._box is None:
            keypoints = keypoints[object_rows(keypoints.mean, stage, find_table(keypoints.mean, stage))]
            if not len(keypoints):
                raise LearningError("no object was found where the views converge")
            box = bounding_box(keypoints.mean)
        object_from_scan = make_pose(np.eye(3), -box.mean(0) * options.recentre)
        poses = poses @ invert(object_from_scan)
        return Model(
            options.name,
            options.preset,
            {"keypoint": keypoints.moved(object_from_scan)},
            transform(object_from_scan, box),
            poses,
            object_from_scan=object_from_scan,
            summary=LearningSummary(objective=objective),
            views=[View(view.image, view.camera, pose) for view, pose in zip(self.views, poses, strict=True)],
        )


def learn(views: Iterable[View], **options: Any) -> Model:
    """Learn an object from its views. The keyword arguments are the fields of `LearnOptions`."""
    learner = Learner(LearnOptions(**options))
    for view in views:
        learner.add(view)
    return learner.finish()
