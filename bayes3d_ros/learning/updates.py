"""The M-step for means, covariances and weights. With no priors these are the paper's three equations."""

from dataclasses import dataclass, replace

import numpy as np

from bayes3d_ros.geometry.pose import Array, unit
from bayes3d_ros.learning.sample import Sample
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.likelihood import invert_2x2, log_gaussian
from bayes3d_ros.model.projection import cone, image_covariance

_FLATTEST = 1e-4  # variance, as a share of that which is seen in the images
_NO_SUPPORT = 0.01  # features
_CONE_STEPS = 6


@dataclass(frozen=True, eq=False)
class Priors:
    """What is assumed before any view. Strengths count as so many features; zero turns a prior off."""

    covariance: Array  # (n, 3, 3)
    covariance_strength: float = 4.0
    unseen_views: float = 1.0  # views in which every component is taken to have been missed
    concentration: float = 8.0  # of the viewing cone; zero makes weights the same from every direction
    concentration_strength: float = 2.0

    def log_density(self, components: Components) -> float:
        """The log prior, up to a constant."""
        spread = np.einsum("nij,nji->", np.linalg.inv(components.covariance), self.covariance)
        volume = np.linalg.slogdet(components.covariance)[1].sum()
        return float(-0.5 * self.covariance_strength * (volume + spread) - self.unseen_views * components.weight.sum())


def residuals(components: Components, sample: Sample) -> Array:
    """Each pair's feature minus its projected mean, (p, 2)."""
    return sample.target - np.einsum("pij,pj->pi", sample.jacobian, components.mean[sample.component])


def exposure(components: Components, sample: Sample) -> Array:
    """The features (n, v) that each component would give in each view, if its weight were one."""
    cosine = (sample.towards_eye @ components.view_axis.astype(np.float32)[:, :, None])[..., 0]
    return sample.detectability * cone(cosine, components.view_concentration.astype(np.float32)[:, None])


def mean_information(sample: Sample, responsibility: Array, precision: Array) -> Array:
    """sum r J' D^-1 J for each component, with a trace of damping for those that one view alone has seen."""
    information = sample.sum_by_component(
        responsibility, sample.jacobian.transpose(0, 2, 1) @ precision @ sample.jacobian
    )
    return information + np.multiply.outer(1e-9 * np.einsum("nii->n", information) + 1e-9, np.eye(3))


def update_means(components: Components, sample: Sample, responsibility: Array, precision: Array) -> Array:
    """mu = (sum r J' D^-1 J)^-1 sum r J' D^-1 (o - t)."""
    pull = sample.sum_by_component(responsibility, _pulls(components, sample, precision))
    information = mean_information(sample, responsibility, precision)
    return components.mean + np.linalg.solve(information, pull[..., None])[..., 0]


def update_covariances(
    components: Components, sample: Sample, responsibility: Array, precision: Array, priors: Priors
) -> Array:
    """A step towards the zero of sum r J' D^-1 (S - D) D^-1 J, from treating the 3D point as hidden too."""
    pull = _pulls(components, sample, precision)
    gradient = sample.sum_by_component(responsibility, pull[:, :, None] * pull[:, None, :])
    gradient -= mean_information(sample, responsibility, precision)
    support = np.bincount(sample.component, responsibility, len(components))[:, None, None] + 1e-6
    old = components.covariance
    scatter = support * old + old @ gradient @ old + priors.covariance_strength * priors.covariance
    return (scatter + scatter.transpose(0, 2, 1)) / (2 * (support + priors.covariance_strength))


def solve_covariances(
    components: Components, sample: Sample, responsibility: Array, priors: Priors, steps: int
) -> Array:
    """Climb to the zero of sum r J' D^-1 (S - D) D^-1 J, or as near as a positive covariance comes.

    `update_covariances` all but stalls where a covariance is flat. This takes natural-gradient steps,
    and keeps each only for the components whose objective it raises.
    """
    residual, strength = residuals(components, sample), priors.covariance_strength
    support = np.bincount(sample.component, responsibility, len(components)) + strength + 1e-6

    def judged(covariance: Array) -> tuple[Array, Array, Array]:
        precision, log_peak = invert_2x2(image_covariance(sample.jacobian, covariance[sample.component], sample.pixel))
        merit = sample.sum_by_component(responsibility, log_gaussian(residual, precision, log_peak))
        pull, inverse = _pulls(components, sample, precision), np.linalg.inv(covariance)
        merit -= strength / 2 * (np.linalg.slogdet(covariance)[1] + np.einsum("nij,nji->n", inverse, priors.covariance))
        observed = sample.sum_by_component(responsibility, pull[:, :, None] * pull[:, None, :])
        observed += strength * inverse @ priors.covariance @ inverse
        return merit, observed, mean_information(sample, responsibility, precision) + strength * inverse

    covariance, length = components.covariance, np.full(len(components), 0.5)
    merit, observed, information = judged(covariance)
    for _ in range(steps):
        whiten = np.linalg.cholesky(information / support[:, None, None])
        colour = np.linalg.inv(whiten)
        step = (length / support)[:, None, None] * (colour @ (observed - information) @ colour.transpose(0, 2, 1))
        variance, axes = np.linalg.eigh(whiten.transpose(0, 2, 1) @ covariance @ whiten + step)
        root = colour.transpose(0, 2, 1) @ axes * np.sqrt(np.maximum(variance, _FLATTEST))[:, None]
        trial = root @ root.transpose(0, 2, 1)
        new = judged(trial)
        better = (new[0] > merit) & (support > _NO_SUPPORT)
        length *= np.where(better, 1.2, 0.4)
        merit = np.where(better, new[0], merit)
        covariance, observed, information = np.where(
            better[:, None, None], [trial, *new[1:]], [covariance, observed, information]
        )
    return covariance


def update_weights(
    components: Components, sample: Sample, responsibility: Array, priors: Priors, solve: bool = False
) -> Components:
    """Features explained per view that could have shown them, and the cone of those views.

    Unless told to `solve` for the cone, this takes its moment estimate, which suits only narrow ones.
    """
    support = np.bincount(sample.component, responsibility, len(components))
    resultant = sample.sum_by_component(responsibility, sample.towards_eye[sample.component, sample.view])

    def weighted(cones: Components) -> tuple[Components, Array]:
        weight = support / (exposure(cones, sample).sum(1) + priors.unseen_views + 1e-12)
        alignment = np.einsum("ni,ni->n", resultant, cones.view_axis) - support
        return replace(cones, weight=weight), support * np.log(weight + 1e-300) + cones.view_concentration * alignment

    old, old_merit = weighted(components)
    if not priors.concentration:
        return old
    if solve:
        axis = _solved_cones(sample, support, resultant, priors.concentration)
        concentration = np.linalg.norm(axis, axis=1)
    else:
        scatter = support - np.linalg.norm(resultant, axis=1) + priors.concentration_strength / priors.concentration
        axis, concentration = resultant, (np.maximum(support - 1, 0) + priors.concentration_strength) / scatter
    # The cone has no closed form, so an estimate is taken only where it raises the objective.
    new, new_merit = weighted(replace(components, view_axis=unit(axis), view_concentration=concentration))
    return old.updated(new, new_merit > old_merit)


def _solved_cones(sample: Sample, support: Array, resultant: Array, spread: float) -> Array:
    """Axis times concentration (n, 3), by Newton's method under a normal prior of this `spread`.

    The mean direction that the cone predicts over the scan's own views must be the one that is observed.
    """
    eye, natural = sample.towards_eye, np.zeros_like(resultant)
    for _ in range(_CONE_STEPS):
        share = sample.detectability * np.exp(np.einsum("nvi,ni->nv", eye, natural)) + 1e-12
        share /= share.sum(1, keepdims=True)
        middle = np.einsum("nv,nvi->ni", share, eye)
        scatter = np.einsum("nv,nvi,nvj->nij", share, eye, eye) - middle[:, :, None] * middle[:, None, :]
        gradient = resultant - support[:, None] * middle - natural / spread**2
        step = np.linalg.solve(support[:, None, None] * scatter + np.eye(3) / spread**2, gradient[..., None])[..., 0]
        natural += step / np.maximum(np.linalg.norm(step, axis=1, keepdims=True), 1)
    return natural


def _pulls(components: Components, sample: Sample, precision: Array) -> Array:
    """J' D^-1 (o - projected mean) of each pair, (p, 3)."""
    return np.einsum("pij,pi->pj", sample.jacobian, np.einsum("pij,pj->pi", precision, residuals(components, sample)))
