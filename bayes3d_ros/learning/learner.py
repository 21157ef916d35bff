"""Learning an object from views, one at a time or all at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.keypoint_mixture import learn_keypoints
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.learning.view_features import training_window
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.summary import LearningSummary


class Learner:
    """Does each view's share of the work as it arrives, and the rest in `finish`."""

    def __init__(self, options: LearnOptions) -> None:
        self.options = options
        self.views: list[View] = []
        self._box = np.reshape(np.asarray(options.box, float), (2, 3))
        self._keypoints: list[Features] = []

    def add(self, view: View) -> None:
        """Take one more view."""
        self._keypoints.append(find_keypoints(training_window(view, self._box)))
        self.views.append(view)

    def finish(self) -> Model:
        """Fit the mixture to the views so far."""
        options, poses = self.options, np.array([view.pose for view in self.views])
        keypoints, objective = learn_keypoints(self._keypoints, poses, self._box, options.components)
        summary = LearningSummary(objective=objective)
        return Model(
            options.name, options.preset, {"keypoint": keypoints}, self._box, poses, summary=summary, views=self.views
        )


def learn(views: Iterable[View], **options: Any) -> Model:
    """Learn an object from its views. The keyword arguments are the fields of `LearnOptions`."""
    learner = Learner(LearnOptions(**options))
    for view in views:
        learner.add(view)
    return learner.finish()
