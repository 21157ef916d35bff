"""EM on features drawn from a known mixture."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sampled_mixture import ORIGIN, SPREAD, drawn, misplaced, poses_all_round, true_mixture

from bayes3d_ros.geometry.pose import unit
from bayes3d_ros.learning.corner_mixture import corner_sample, fit_corners
from bayes3d_ros.learning.corner_seeding import meeting_points
from bayes3d_ros.learning.em import run_em
from bayes3d_ros.learning.mark_updates import with_commonness
from bayes3d_ros.learning.sample import draw_sample
from bayes3d_ros.learning.updates import Priors
from bayes3d_ros.model.marks import unit_descriptor

quick = settings(max_examples=4, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 10_000)
ROUNDING = 1e-6


def fitted_keypoints(seed, views, iterations):
    random = np.random.default_rng(seed)
    truth, poses = true_mixture(random, kind="keypoint"), poses_all_round(random, views)
    start = replace(
        misplaced(random, truth),
        view_axis=unit(truth.view_axis + random.normal(0, 0.2, truth.view_axis.shape)),
        view_concentration=np.ones(len(truth)),
        size=1.1 * truth.size,
    )
    features = drawn(random, truth, poses)
    sample = draw_sample(start, features, poses, candidates=4, reach=4.0)
    start = with_commonness(start, np.concatenate([found.descriptor for found in features]), sample)
    return truth, run_em(start, sample, Priors(truth.covariance), iterations, tolerance=-1)


def assert_recovered(fitted, truth):
    assert np.linalg.norm(fitted.mean - truth.mean, axis=1).max() < 0.6 * SPREAD
    stretch = np.linalg.eigvals(np.linalg.solve(truth.covariance, fitted.covariance)).real
    assert np.mean(stretch) == pytest.approx(1, abs=0.15)
    assert np.all((stretch > 0.4) & (stretch < 2))
    np.testing.assert_allclose(fitted.weight, truth.weight, rtol=0.3)


@quick
@given(seed=seeds)
def test_the_default_model_never_lowers_its_objective(seed):
    gains = np.diff(fitted_keypoints(seed, views=40, iterations=15)[1].objective)
    assert gains.min() > -ROUNDING
    assert gains.sum() > 0.1


@pytest.mark.parametrize("extensions", [(), ("view-weights", "priors")])
@pytest.mark.parametrize("background", [True, False])
@quick
@given(seed=seeds)
def test_the_corner_mixture_never_lowers_its_objective(seed, background, extensions):
    random = np.random.default_rng(seed)
    truth, poses = true_mixture(random), poses_all_round(random, 20)
    start = misplaced(random, truth)
    sample = corner_sample(start, drawn(random, truth, poses, ORIGIN, clutter=2 * background), poses, ORIGIN)
    gains = np.diff(fit_corners(start, sample, background, extensions).objective)
    assert gains.min() > -ROUNDING
    assert gains.sum() > 0.1


def test_the_default_model_recovers_its_parameters_under_perspective():
    truth, fit = fitted_keypoints(0, views=1200, iterations=15)
    found = fit.components
    assert_recovered(found, truth)
    assert np.sum(found.view_axis * truth.view_axis, 1).min() > np.cos(np.radians(15))
    np.testing.assert_allclose(found.view_concentration, truth.view_concentration, rtol=0.4)
    np.testing.assert_allclose(found.size, truth.size, rtol=0.04)
    assert np.sum(unit_descriptor(found.descriptor) * unit_descriptor(truth.descriptor), 1).min() > 0.98


@pytest.mark.parametrize("clutter", [0, 4])
def test_the_papers_model_recovers_its_parameters(clutter):
    random = np.random.default_rng(1)
    truth, poses = true_mixture(random), poses_all_round(random, 250)
    start = misplaced(random, truth)
    sample = corner_sample(start, drawn(random, truth, poses, ORIGIN, clutter), poses, ORIGIN)
    fit = fit_corners(start, sample, background=bool(clutter))
    assert_recovered(fit.components, truth)
    assert fit.background == pytest.approx(clutter / (clutter + truth.weight.sum()), abs=0.03)


def test_rays_meet_at_every_point_despite_dropout_and_clutter():
    random = np.random.default_rng(2)
    truth, poses = true_mixture(random, count=30), poses_all_round(random, 50)
    features = drawn(random, replace(truth, covariance=truth.covariance / 4), poses, clutter=10)
    points = meeting_points(features, poses, np.array([[-0.1] * 3, [0.1] * 3]), 30)[0]
    assert np.linalg.norm(truth.mean[:, None] - points, axis=2).min(1).max() < 2 * SPREAD
