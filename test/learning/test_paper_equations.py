"""One iteration of the preset's EM, against the paper's formulas written out loop by loop."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.linalg import det, inv
from sampled_mixture import ORIGIN, drawn, misplaced, poses_all_round, true_mixture

from bayes3d_ros.learning import updates
from bayes3d_ros.learning.corner_mixture import START_BACKGROUND, corner_sample, fit_corners
from bayes3d_ros.learning.em import expect
from bayes3d_ros.model.projection import PIXEL_NOISE
from bayes3d_ros.simulation.scenes import CAMERA

NOISE = (PIXEL_NOISE / CAMERA.focal) ** 2 * np.eye(2)
IMAGE_AREA = CAMERA.width * CAMERA.height / CAMERA.focal**2
COMPONENTS = 5


def densities(mixture, background_count, R, t, o):
    """p(C_i) p(O | R, t, a_i) for each component, and last for the background."""
    terms = []
    for mu, K, weight in zip(mixture.mean, mixture.covariance, mixture.weight, strict=True):
        D, e = R @ K @ R.T + NOISE, o - R @ mu - t
        terms.append(weight * np.exp(-e @ inv(D) @ e / 2) / (2 * np.pi * np.sqrt(det(D))))
    return np.array([*terms, background_count / IMAGE_AREA]) / (mixture.weight.sum() + background_count)


@pytest.fixture(scope="module")
def case():
    random = np.random.default_rng(3)
    truth, poses = true_mixture(random, COMPONENTS), poses_all_round(random, 60)
    features, start = drawn(random, truth, poses, ORIGIN), misplaced(random, truth)
    assert len({len(found) for found in features}) > 3
    seen = [
        (pose[:2, :3] / pose[2, 3], pose[:2, 3] / pose[2, 3], o)
        for pose, found in zip(poses, features, strict=True)
        for o in found.position
    ]
    per_view = len(seen) / len(poses)
    joint = np.array([densities(start, START_BACKGROUND * per_view, *each) for each in seen])
    sample = corner_sample(start, features, poses, ORIGIN)
    fit = fit_corners(start, sample, iterations=1)
    posterior = joint / joint.sum(1, keepdims=True)
    return SimpleNamespace(seen=seen, per_view=per_view, start=start, sample=sample, fit=fit, posterior=posterior)


def covariance_equation(case, i, mu, K):
    total = np.zeros((3, 3))
    for p, (R, t, o) in zip(case.posterior[:, i], case.seen, strict=True):
        D, S = R @ K @ R.T + NOISE, np.outer(o - R @ mu - t, o - R @ mu - t)
        total += p * R.T @ inv(D) @ (D - S) @ inv(D) @ R
    return np.linalg.norm(total)


def test_the_weights_are_the_posteriors_over_the_total_of_all_features(case):
    counts = np.r_[case.fit.components.weight, case.fit.background * case.per_view]
    np.testing.assert_allclose(counts / counts.sum(), case.posterior.sum(0) / len(case.seen), rtol=1e-6)
    assert counts.sum() == pytest.approx(case.per_view)


def test_the_means_are_the_papers(case):
    for i, K in enumerate(case.start.covariance):
        left, right = np.zeros((3, 3)), np.zeros(3)
        for p, (R, t, o) in zip(case.posterior[:, i], case.seen, strict=True):
            D = R @ K @ R.T + NOISE
            left += p * R.T @ inv(D) @ R
            right += p * R.T @ inv(D) @ (o - t)
        np.testing.assert_allclose(case.fit.components.mean[i], inv(left) @ right, atol=1e-9)


def test_the_covariances_are_zero_crossings(case):
    new = case.fit.components
    for i in range(COMPONENTS):
        before = covariance_equation(case, i, new.mean[i], case.start.covariance[i])
        assert covariance_equation(case, i, new.mean[i], new.covariance[i]) < 0.02 * before


def test_the_default_models_cheap_step_stands_still_at_the_same_zero_crossing(case):
    priors = updates.Priors(case.start.covariance, covariance_strength=0.0, unseen_views=0.0, concentration=0.0)
    marks = np.zeros(len(case.sample.feature))
    responsibility = expect(case.start, case.sample, priors, marks, START_BACKGROUND)[1]
    solved = updates.solve_covariances(case.fit.components, case.sample, responsibility, priors, 100)
    components = replace(case.fit.components, covariance=solved)
    for i in range(COMPONENTS):
        before = covariance_equation(case, i, components.mean[i], case.start.covariance[i])
        assert covariance_equation(case, i, components.mean[i], solved[i]) < 1e-4 * before
    precision = expect(components, case.sample, priors, marks, START_BACKGROUND)[0]
    stepped = updates.update_covariances(components, case.sample, responsibility, precision, priors)
    np.testing.assert_allclose(stepped, solved, atol=1e-5 * solved.max())


def test_the_objective_is_the_papers_log_likelihood_per_feature(case):
    def log_likelihood(mixture, background):
        """With the Poisson term of the features' number, which the paper leaves out as given."""
        background_count = background * case.per_view
        rate = mixture.weight.sum() + background_count
        per_feature = np.mean([np.log(densities(mixture, background_count, *each).sum()) for each in case.seen])
        return per_feature + np.log(rate) - rate / case.per_view

    gain = log_likelihood(case.fit.components, case.fit.background) - log_likelihood(case.start, START_BACKGROUND)
    assert np.diff(case.fit.objective)[0] == pytest.approx(gain, abs=1e-6)
