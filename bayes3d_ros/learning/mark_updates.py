"""The M-step for marks: orientation, size and descriptor."""

from dataclasses import replace

import cv2
import numpy as np

from bayes3d_ros.geometry.pose import Array, unit
from bayes3d_ros.learning.sample import Sample
from bayes3d_ros.model import edge_marks
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.marks import SHARPNESS, log_mark_ratio, stored_descriptor, unit_descriptor

_TANGENT_DAMPING = 0.05
_BACKGROUND_DRAWS = 1500
_SAME_KEYPOINT = 0.995  # similarity
_CHUNK = 256


def pair_marks(components: Components, sample: Sample) -> Array:
    """The log mark ratio of each pair."""
    rows = sample.component
    tangent = unit(np.einsum("pij,pj->pi", sample.jacobian, components.tangent[rows]))
    size = components.size[rows] / sample.depth
    return log_mark_ratio(
        sample.features, sample.feature, tangent, size, components.descriptor[rows], components.commonness[rows]
    )


def update_marks(
    components: Components, sample: Sample, responsibility: Array, marks: Array
) -> tuple[Components, Array]:
    """Average the marks, for each component that this makes likelier. Also returns the new `pair_marks`."""
    if sample.features.kind == "corner":
        return components, marks
    support = np.bincount(sample.component, responsibility, len(components)) + 1e-12
    new = replace(components, tangent=_tangents(components, sample, responsibility, support))
    if sample.features.kind == "edge":
        new = replace(new, descriptor=_side_colours(components, sample, responsibility))
    else:
        log_size = sample.sum_by_component(responsibility, np.log(sample.features.size[sample.feature] * sample.depth))
        descriptor = sample.sum_by_component(responsibility, sample.features.descriptor[sample.feature])
        new = replace(new, size=np.exp(log_size / support), descriptor=stored_descriptor(unit(descriptor)))
    new_marks = pair_marks(new, sample)
    better = (sample.sum_by_component(responsibility, new_marks - marks) > 0) & (support > 1e-3)
    return components.updated(new, better), np.where(better[sample.component], new_marks, marks)


def with_commonness(components: Components, descriptors: Array, sample: Sample | None = None) -> Components:
    """Normalise each descriptor's density over training `descriptors`, without those that `sample` pairs with it."""
    if not len(components):
        return components
    drawn = np.random.default_rng(0).permutation(len(descriptors))[:_BACKGROUND_DRAWS]
    column = np.full(len(descriptors), -1)
    column[drawn] = np.arange(len(drawn))
    own_row, own_column = (sample.component, column[sample.feature]) if sample else (column[:0], column[:0])
    own_row, own_column = own_row[own_column >= 0], own_column[own_column >= 0]
    background = SHARPNESS * descriptors[drawn].T
    commonness = np.zeros(len(components))
    for start in range(0, len(components), _CHUNK):
        fit = cv2.exp(unit_descriptor(components.descriptor[start : start + _CHUNK]) @ background)
        here = (own_row >= start) & (own_row < start + _CHUNK)
        fit[own_row[here] - start, own_column[here]] = 0
        fit[fit > np.exp(SHARPNESS * _SAME_KEYPOINT)] = 0
        commonness[start : start + _CHUNK] = np.log(fit.mean(1) + 1)
    return replace(components, commonness=commonness)


def _side_colours(components: Components, sample: Sample, responsibility: Array) -> Array:
    """Edge descriptors with each side's colour averaged over the elements that show it."""
    stored = components.descriptor
    tangent = np.einsum("pij,pj->pi", sample.jacobian, components.tangent[sample.component])
    cosine = np.einsum("pi,pi->p", tangent, sample.features.tangent[sample.feature])
    seen = edge_marks.aligned(sample.features.descriptor[sample.feature], cosine)
    ratio = edge_marks.side_ratios(seen, stored[sample.component])
    shows = (ratio / (1 + ratio))[..., None]
    total = sample.sum_by_component(responsibility, shows * edge_marks.side_colours(seen))
    mean = (total + 0.1 * edge_marks.side_colours(stored)) / (sample.sum_by_component(responsibility, shows) + 0.1)
    return edge_marks.edge_descriptor(mean, edge_marks.side_trust(stored), stored[:, 1] > 0)


def _tangents(components: Components, sample: Sample, responsibility: Array, support: Array) -> Array:
    """The direction nearest to the planes that each view's ray and tangent span."""
    x, y = sample.features.tangent[sample.feature].T
    normal = unit(y[:, None] * sample.jacobian[:, 0] - x[:, None] * sample.jacobian[:, 1])
    scatter = sample.sum_by_component(responsibility, normal[:, :, None] * normal[:, None, :])
    damped = scatter / support[:, None, None] + _TANGENT_DAMPING * np.eye(3)
    # Views from nearly one direction say nothing of the tangent's slant, so that part is drawn to zero.
    axis = components.view_axis
    flat = components.tangent - axis * np.einsum("ni,ni->n", components.tangent, axis)[:, None]
    return unit(np.linalg.solve(damped, flat[..., None])[..., 0])
