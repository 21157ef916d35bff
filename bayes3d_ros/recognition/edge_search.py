"""Hypotheses for the objects that need edges to be found."""

from collections.abc import Sequence

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.decision import is_same_pose
from bayes3d_ros.recognition.edge_field import EdgeField
from bayes3d_ros.recognition.edge_proposals import EdgeProposer
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.looking import features_around
from bayes3d_ros.recognition.refinement import refine


class EdgeSearch:
    """Refines each object's best proposals on the edges around them."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._proposers = [
            EdgeProposer(model, model.body) for model in models if model.body and len(model.components.get("edge", ()))
        ]

    def hypotheses(self, image: Array, camera: Camera) -> list[Hypothesis]:
        if not self._proposers:
            return []
        field = EdgeField.of(image, camera)
        hypotheses: list[Hypothesis] = []
        for proposer in self._proposers:
            for proposal in proposer.propose(field):
                model, pose = proposal.model, proposal.pose
                if not any(is_same_pose(h, model.name, pose) for h in hypotheses):
                    hypotheses.append(refine(model, features_around(image, camera, model, pose, ["edge"]), pose))
        return hypotheses
