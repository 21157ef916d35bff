"""Bayes' rule: which hypotheses are the same instance, and how probable each is against "nothing known"."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.symmetry import pose_distance
from bayes3d_ros.recognition.evidence import log_bayes_factor, log_odds
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.matches import matched
from bayes3d_ros.recognition.uncertainty import overcounting

# Real clutter holds coincidences that independent background features would not, so "nothing known"
# starts well ahead.
# The paper's few corners could never make that up, and its likelihood allows for crowds itself.
_LOG_PRIOR_ODDS = {"default": -8.0, "paper": 0.0}
# Any box or rim fits some of an object's edges, and gains up to this share of what the object itself does.
_CHANCE_EDGE_SHARE = 0.22
_HOPELESS = -25.0  # log posterior odds
_PLAUSIBLE = 0.01  # share of an instance's probability
_SAME_ANGLE, _SAME_SHIFT = np.radians(8), 0.12
_CLAIM_SHARE = 0.03  # of the extent of an instance's support: how near a feature of its own claims another
_RIVAL_OVERLAP = 0.45
_CHANCE_FIT = 0.3  # log likelihood per feature that a pose gains from having chosen the matching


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
    def plausible(self) -> tuple[Hypothesis, ...]:
        """The readings worth reporting, or looking at again."""
        return self.readings[: max(np.count_nonzero(self.shares >= _PLAUSIBLE), 1)]

    @property
    def presence(self) -> float:
        """The probability that a known object is there."""
        return float(np.exp(-np.logaddexp(0, -self.log_odds)))

    def favouring(self, name: str, pose: Array, odds: float) -> "Instance":
        """The same instance, with prior `odds` on the reading of this name and pose."""
        weights = self.shares * [odds if is_same_pose(h, name, pose) else 1 for h in self.readings]
        return _ranked(self.readings, weights, self.log_odds)


def weigh(hypotheses: Iterable[Hypothesis], log_priors: Mapping[str, float]) -> list[Instance]:
    """Group hypotheses on the same features into instances, strongest first, so that each feature is explained once."""
    scored = [
        (log_bayes_factor(h) + log_priors[h.model.name] + _log_prior_odds(h.model), h)
        for h in hypotheses
        if len(h.support)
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


def explained_away(instance: Instance, stronger: Sequence[Instance]) -> Instance:
    """An instance without the evidence of the features that stronger ones explain."""
    leader = instance.leader
    if any(are_rivals(leader, other.leader) for other in stronger):
        return replace(instance, log_odds=-np.inf)
    if not stronger:
        return instance
    taken = cKDTree(np.concatenate([other.leader.support for other in stronger]))
    reach = _CLAIM_SHARE / 3 * np.linalg.norm(np.ptp(leader.support, axis=0)) + 1
    free = [
        np.isinf(taken.query(a.features.pixels[a.feature], distance_upper_bound=reach)[0]) for a in leader.assignments
    ]
    if all(pairs.all() for pairs in free):
        return instance
    rest = tuple(replace(a, ratio=a.ratio * pairs) for a, pairs in zip(leader.assignments, free, strict=True))
    loss = log_bayes_factor(leader) - log_bayes_factor(replace(leader, assignments=rest))
    return replace(instance, log_odds=instance.log_odds - loss)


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
    return bool(claimed(stronger, weaker.support).mean() > _RIVAL_OVERLAP)


def claimed(hypothesis: Hypothesis, pixels: Array) -> Array:
    """Which of some pixels (n, 2) lie among the hypothesis's own features."""
    reach = _CLAIM_SHARE * np.linalg.norm(np.ptp(hypothesis.support, axis=0)) + 1
    return cKDTree(hypothesis.support).query(pixels, distance_upper_bound=reach)[0] < np.inf


def _log_prior_odds(model: Model) -> float:
    by_chance = _CHANCE_EDGE_SHARE * model.summary.self_check.log_odds if "edge" in model.components else 0.0
    return min(_LOG_PRIOR_ODDS[model.preset], -by_chance)


def _instance(readings: Sequence[Hypothesis], odds: float, log_priors: Mapping[str, float]) -> Instance:
    relative = np.array([0.0] + [_log_odds(h, readings[0]) for h in readings[1:]])
    relative += [log_priors[h.model.name] for h in readings]
    return _ranked(readings, np.exp(relative - relative.max()), odds)


def _ranked(readings: Sequence[Hypothesis], weights: Array, odds: float) -> Instance:
    order = np.argsort(-weights, kind="stable")
    return Instance(tuple(readings[i] for i in order), weights[order] / weights.sum(), odds)


def _log_odds(rival: Hypothesis, leader: Hypothesis) -> float:
    """Two poses with the same matching, as a flat face has, differ only in fit, and little of that is chance."""
    if rival.model is leader.model and np.mean(np.isin(_components(rival), _components(leader))) > 0.5:
        lead, chance = _log_likelihood(rival) - _log_likelihood(leader), _CHANCE_FIT * len(leader.support)
        return float(lead - np.clip(lead, -chance, chance)) / overcounting(leader)
    return log_odds(rival, leader)


def _components(hypothesis: Hypothesis) -> Array:
    return matched(max(hypothesis.assignments, key=lambda a: len(a.explained)))[0]


def _log_likelihood(hypothesis: Hypothesis) -> float:
    return sum(
        a.independence * float(np.log1p(np.bincount(a.feature, a.ratio)).sum() - a.projection.expected.sum())
        for a in hypothesis.assignments
    )
