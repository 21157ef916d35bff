"""Poses proposed by edges, for objects that descriptors cannot find.

Templates give rough poses. These are aligned to the image's edges, and fewer are kept after each round.
"""

import numpy as np
from scipy.spatial.distance import cdist

from bayes3d_ros.geometry.pose import Array, make_pose
from bayes3d_ros.model.body import Body
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.edge_alignment import EdgeAligner
from bayes3d_ros.recognition.edge_correlation import correlate
from bayes3d_ros.recognition.edge_field import EdgeField
from bayes3d_ros.recognition.edge_templates import EdgeTemplates
from bayes3d_ros.recognition.proposal import Proposal

# Poses kept, edges sampled, and search steps per diagonal of each move.
_ROUNDS = ((110, 72, (60, 70)), (36, 144, (85, 100)), (14, 320, (120, 140)))
_SAME_ROUGH, _SAME_ALIGNED = (0.08, np.radians(17)), (0.04, np.radians(10))  # shift in diameters, and angle


class EdgeProposer:
    """Proposes poses for one object."""

    def __init__(self, model: Model, body: Body) -> None:
        self.model = model
        self._templates = EdgeTemplates.of(model, body)

    def propose(self, field: EdgeField) -> list[Proposal]:
        """Proposals, strongest first."""
        templates, diameter = self._templates, self.model.diameter
        channels = field.channels(templates.palette, templates.in_colour)
        poses, direction, correlation = correlate(field, channels, templates, diameter)
        if not len(poses):
            return []
        aligner = EdgeAligner(field, channels, templates, diameter)
        kept = _distinct(poses, correlation, diameter, *_SAME_ROUGH)
        for count, samples, moves in _ROUNDS:
            poses, direction, correlation = poses[kept[:count]], direction[kept[:count]], correlation[kept[:count]]
            for steps in moves:
                poses, direction, fit = aligner.align(poses, direction, steps, samples)
            strength = fit / max(fit.max(), 1e-6) + correlation
            kept = _distinct(poses, strength, diameter, *_SAME_ALIGNED)
        uncentre = make_pose(np.eye(3), -self.model.centre)
        return [Proposal(self.model, poses[row] @ uncentre, strength[row]) for row in kept if fit[row] > 0]


def _distinct(poses: Array, score: Array, diameter: float, shift: float, angle: float) -> Array:
    """Rows by falling score, without those that lie next to a better one."""
    order = np.argsort(-score)
    rotation, centre = poses[order, :3, :3].reshape(-1, 9), poses[order, :3, 3]
    across = centre[:, :2] / centre[:, 2:] * np.median(centre[:, 2]) / diameter
    place = np.column_stack([across, 0.5 * np.log(np.abs(centre[:, 2]))])
    same = (cdist(place, place, "sqeuclidean") < shift**2) & (rotation @ rotation.T > 1 + 2 * np.cos(angle))
    free, kept = np.ones(len(order), bool), []
    for row in range(len(order)):
        if free[row]:
            kept.append(row)
            free &= ~same[row]
    return order[kept]
