"""Hypotheses for every instance that keypoints can find, the plainest first."""

from collections.abc import Sequence

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.decision import claimed, is_same_pose
from bayes3d_ros.recognition.evidence import log_bayes_factor
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.keypoint_proposals import KeypointProposer
from bayes3d_ros.recognition.refinement import refine

CONVINCING = 30.0  # log Bayes factor
_MOST_ROUNDS = 12
_MOST_FAILURES = 4  # in a round
_NEARLY_AS_STRONG = 0.7


class KeypointSearch:
    """Works in rounds. A convincing hypothesis takes its keypoints out of the next, so it hides no weaker one."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._proposer = KeypointProposer(models)

    def hypotheses(self, keypoints: Features) -> list[Hypothesis]:
        matches = self._proposer.match(keypoints)
        hypotheses: list[Hypothesis] = []
        claim = np.zeros(len(keypoints))  # the strength of the proposal that has explained each
        for _ in range(_MOST_ROUNDS):
            failures, found = 0, False
            for proposal, rows in self._proposer.propose(keypoints, matches[claim[matches.feature] == 0]):
                outclassed = proposal.strength < _NEARLY_AS_STRONG * np.median(claim[rows])
                if outclassed or any(is_same_pose(h, proposal.model.name, proposal.pose) for h in hypotheses):
                    continue
                hypotheses.append(refine(proposal.model, {"keypoint": keypoints}, proposal.pose))
                if log_bayes_factor(hypotheses[-1]) > CONVINCING:
                    taken = claimed(hypotheses[-1], keypoints.pixels) & (claim == 0)
                    claim[taken], found = proposal.strength, found or taken.any()
                elif (failures := failures + 1) == (1 if found else _MOST_FAILURES):
                    break
            if not found:
                break
        return hypotheses
