"""Hypotheses for the objects that need edges to be found."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, transform
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.decision import is_same_pose
from bayes3d_ros.recognition.edge_field import EdgeField
from bayes3d_ros.recognition.edge_proposals import EdgeProposer
from bayes3d_ros.recognition.evidence import log_bayes_factor
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.looking import features_around
from bayes3d_ros.recognition.proposal import Proposal
from bayes3d_ros.recognition.refinement import FROM_CLOSE, refine

_THREADS = 2  # more would mostly wait for the interpreter
_PROMISING = 0.0  # log Bayes factor
_MOST_FAILURES = 2  # places for each object
_READINGS_PER_PLACE = 3
_NEARLY_AS_STRONG = 0.85
_SAME_PLACE, _SAME_LOG_DISTANCE = 0.2, 0.25  # the first in diameters


class EdgeSearch:
    """Refines each object's proposals place by place, until places stop being promising."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._proposers = [EdgeProposer(m, m.body) for m in models if m.body and len(m.components.get("edge", ()))]

    def hypotheses(self, image: Array, camera: Camera) -> list[Hypothesis]:
        if not self._proposers:
            return []
        field = EdgeField(image, camera)
        with ThreadPoolExecutor(_THREADS) as pool:
            by_object = pool.map(lambda proposer: _refined(proposer.propose(field), image, camera), self._proposers)
        return [found for hypotheses in by_object for found in hypotheses]


def _refined(proposals: Sequence[Proposal], image: Array, camera: Camera) -> list[Hypothesis]:
    hypotheses: list[Hypothesis] = []
    failures = 0
    while proposals and failures < _MOST_FAILURES:
        best = proposals[0]
        rivals = [p for p in proposals if _share_place(p, best) and p.strength >= _NEARLY_AS_STRONG * best.strength]
        proposals = [p for p in proposals[1:] if not _share_place(p, best)]
        features = features_around(image, camera, best.model, best.pose, ["edge"])
        here = [refine(best.model, features, best.pose, FROM_CLOSE)]
        for rival in rivals[1:]:
            if len(here) < _READINGS_PER_PLACE and not any(is_same_pose(h, best.model.name, rival.pose) for h in here):
                here.append(refine(best.model, features, rival.pose, FROM_CLOSE))
        failures += max(map(log_bayes_factor, here)) < _PROMISING
        hypotheses += here
    return hypotheses


def _share_place(first: Proposal, second: Proposal) -> bool:
    a, b = (transform(proposal.pose, proposal.model.centre[None])[0] for proposal in (first, second))
    across = np.linalg.norm(a[:2] * b[2] / a[2] - b[:2]) / first.model.diameter
    return bool(across < _SAME_PLACE and abs(np.log(abs(a[2] / b[2]))) < _SAME_LOG_DISTANCE)
