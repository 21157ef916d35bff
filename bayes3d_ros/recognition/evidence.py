"""The Bayes factor of a hypothesis against the background alone.

Three things are summed out: the pose, how well this image shows features at all, and which part of the
object is covered. Features close together are not independent, so a region's evidence has diminishing returns.
"""

import numpy as np

from bayes3d_ros.features.edges import SPACING
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.recognition.corner_evidence import corner_log_likelihood
from bayes3d_ros.recognition.hypothesis import Assignment, Hypothesis
from bayes3d_ros.recognition.regions import COVERS, LOG_COVER_PRIOR, REGION_COUNT, Regions

# Features found, against the training views, in a poor, a fair and a good image. Contours outlast texture.
_RATES = {"keypoint": np.array([0.25, 0.5, 1.0]), "edge": np.array([0.6, 0.8, 1.0])}
_INDEPENDENT_EVIDENCE = 10.0  # of one region, before returns diminish
_LEAST_EDGES = 0.55  # of those in a usual view
_LOG_DISTANCE_RANGE = 2.0
_ROTATIONS = 8 * np.pi**2
# Two models of the same surface differ by chance. Only an advantage beyond this tells them apart.
_CHANCE_SHARE, _CHANCE_SPREAD = 0.5, 2.0
_MOST_OVERRULED = 15.0  # log Bayes factor of the whole object
# Light moves whole contours, so two readings of the same edges differ by this many times their true log odds.
_EDGE_OVERSTATEMENT = 5.0


def log_bayes_factor(hypothesis: Hypothesis) -> float:
    """How much likelier the image is with this object near this pose than without it."""
    if hypothesis.model.preset == "paper":
        return corner_log_likelihood(hypothesis) + _log_pose_share(hypothesis)
    by_region = _diminished(_regional_evidence(hypothesis, hypothesis.regions))
    by_cover = by_region @ (1 - COVERS).T + LOG_COVER_PRIOR
    return float(
        np.logaddexp.reduce(by_cover.ravel()) - np.log(len(by_cover)) + _log_pose_share(hypothesis)
    ) - _unknown_edges(hypothesis)


def log_odds(rival: Hypothesis, leader: Hypothesis) -> float:
    """The log Bayes factor between two readings of the same features, from the regions where they differ."""
    whole = log_bayes_factor(rival) - log_bayes_factor(leader)
    if "paper" in (rival.model.preset, leader.model.preset):
        return whole
    if "edge" in rival.model.components and "edge" in leader.model.components:
        return whole / _EDGE_OVERSTATEMENT
    first, second = (_regional_evidence(h, leader.regions) for h in (rival, leader))
    first, second = first[first.sum(1).argmax()], second[second.sum(1).argmax()]
    lesser, greater = np.sort(np.maximum([first, second], 0), 0)
    # Evidence comes in whole features, and which of them a model has learned is luck.
    per_feature = greater.sum() / len(leader.support)
    chance = _CHANCE_SHARE * lesser + _CHANCE_SPREAD * np.sqrt(per_feature * (lesser + greater + per_feature))
    beyond_chance = np.maximum(np.abs(first - second) - chance, 0)
    verdict = float(_diminished(np.sign(first - second) * beyond_chance).sum())
    # One lucky region must not overrule all the others.
    return verdict if np.sign(verdict) * whole > -_MOST_OVERRULED else 0.0


def _unknown_edges(hypothesis: Hypothesis) -> float:
    """The charge for edges that a pose cannot predict, since they lie outside the image or were never scanned.

    Without it, the pose that predicts least would be the hardest to refute, and any corner could be an object.
    """
    for a in hypothesis.assignments:
        if a.features.kind == "edge":
            usual = hypothesis.model.usual_edge_length / (abs(hypothesis.centre[2]) * SPACING * a.features.pixel)
            return a.independence * max(_LEAST_EDGES * usual - a.projection.expected.sum(), 0)
    return 0.0


def _regional_evidence(hypothesis: Hypothesis, regions: Regions) -> Array:
    """The log likelihood ratio (rates, regions) of each region, if it is uncovered."""
    return np.sum([a.independence * _poisson_terms(a, regions) for a in hypothesis.assignments], 0)


def _poisson_terms(assignment: Assignment, regions: Regions) -> Array:
    total, rates = np.bincount(assignment.feature, assignment.ratio), _RATES[assignment.features.kind]
    explained = np.flatnonzero(total)
    region = regions.of(assignment.features.position[explained])
    gain = [np.bincount(region, np.log1p(rate * total[explained]), REGION_COUNT) for rate in rates]
    expected = np.bincount(regions.of(assignment.projection.position), assignment.projection.expected, REGION_COUNT)
    return np.array(gain) - np.outer(rates, expected)


def _diminished(evidence: Array) -> Array:
    return np.sign(evidence) * _INDEPENDENT_EVIDENCE * np.log1p(np.abs(evidence) / _INDEPENDENT_EVIDENCE)


def _log_pose_share(hypothesis: Hypothesis) -> float:
    """The share of all poses that fit as well, by Laplace's approximation."""
    all_poses = max(hypothesis.centre[2], hypothesis.model.diameter / 2) ** 3 * _LOG_DISTANCE_RANGE * _ROTATIONS
    return float(3 * np.log(2 * np.pi) - 0.5 * np.linalg.slogdet(hypothesis.information)[1] - np.log(all_poses))
