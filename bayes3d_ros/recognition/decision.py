"""Bayes' rule: which hypotheses are the same instance, and how probable each is against "nothing known"."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.symmetry import pose_distance
from bayes3d_ros.recognition.evidence import log_bayes_factor, log_odds
from bayes3d_ros.recognition.hypothesis import Hypothesis

# Real clutter holds coincidences that independent background features would not, so "nothing known"
# starts well ahead.
_LOG_PRIOR_ODDS = -8.0
_HOPELESS = -25.0  # log posterior odds
_SAME_ANGLE, _SAME_SHIFT = np.radians(8), 0.12
_CLAIM_SHARE = 0.03  # of the extent of an instance's support: how near a feature of its own claims another
_RIVAL_OVERLAP = 0.45


@dataclass(frozen=True, eq=False)
class Instance:
    """Rival readings of one set of features, the most probable first."""

    readings: tuple[Hypothesis, ...]
    shares: Array  # their probabilities, given that one of them is right
    log_odds: float  # that one of them is right

    @property
    def leader(self) -> Hypothesis:
        return self.readings[0]

    @property
    def presence(self) -> float:
        """The probability that a known object is there."""
        return float(np.exp(-np.logaddexp(0, -self.log_odds)))


def weigh(hypotheses: Iterable[Hypothesis], log_priors: Mapping[str, float]) -> list[Instance]:
    """Group hypotheses on the same features into instances, strongest first, so that each feature is explained once."""
    scored = [
        (log_bayes_factor(h) + log_priors[h.model.name] + _LOG_PRIOR_ODDS, h) for h in hypotheses if len(h.support)
    ]
    groups: list[list[tuple[float, Hypothesis]]] = []
    for odds, hypothesis in sorted(scored, key=lambda pair: -pair[0]):
        if odds < _HOPELESS:
            break
        group = next((group for group in groups if are_rivals(hypothesis, group[0][1])), None)
        if group is None:
            groups.append([(odds, hypothesis)])
        elif not any(is_same_pose(other, hypothesis.model.name, hypothesis.pose) for _, other in group):
            group.append((odds, hypothesis))
    return [_instance([h for _, h in group], group[0][0], log_priors) for group in groups]


def is_same_pose(hypothesis: Hypothesis, name: str, pose: Array) -> bool:
    """Whether a pose of the named object is the hypothesis's own, near enough."""
    if name != hypothesis.model.name:
        return False
    angle, shift = pose_distance(hypothesis.model, pose, hypothesis.pose)
    return angle < _SAME_ANGLE and shift < _SAME_SHIFT


def are_rivals(weaker: Hypothesis, stronger: Hypothesis) -> bool:
    """Whether two hypotheses need the same space, or the same features."""
    thickness = sum(float(np.ptp(h.model.box, axis=0).min()) for h in (weaker, stronger)) / 2
    if np.linalg.norm(weaker.centre - stronger.centre) < thickness / 2:
        return True
    return claimed_share(stronger, weaker.support) > _RIVAL_OVERLAP


def claimed_share(hypothesis: Hypothesis, pixels: Array) -> float:
    """The share of some pixels (n, 2) that lie among the hypothesis's own features."""
    reach = _CLAIM_SHARE * np.linalg.norm(np.ptp(hypothesis.support, axis=0)) + 1
    return float(np.mean(cKDTree(hypothesis.support).query(pixels, distance_upper_bound=reach)[0] < np.inf))


def _instance(readings: Sequence[Hypothesis], odds: float, log_priors: Mapping[str, float]) -> Instance:
    first = readings[0]
    relative = np.array([0.0] + [log_odds(h, first) for h in readings[1:]])
    relative += [log_priors[h.model.name] for h in readings]
    order = np.argsort(-relative, kind="stable")
    shares = np.exp(relative[order] - np.logaddexp.reduce(relative))
    return Instance(tuple(readings[i] for i in order), shares, odds)
