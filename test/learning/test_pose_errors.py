"""Given poses are priors: errors in them are found and removed, and exact ones stay exact."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from small_scans import BOX, finds, miss, model_from_table, motion, poses_of, reposed, scan

from bayes3d_ros import learn
from bayes3d_ros.geometry.pose import invert, look_at, transform
from bayes3d_ros.learning.bundle import adjust_bundle, focal_error
from bayes3d_ros.learning.pose_prior import PosePrior
from bayes3d_ros.learning.tracks import Tracks
from bayes3d_ros.simulation import objects, scenes
from bayes3d_ros.simulation.scenes import direction

SPREAD = np.repeat([0.003, np.radians(0.5)], 3)
quick = settings(max_examples=5, deadline=None, derandomize=True)


def sampled_tracks(random, zoom=1.0):
    """Cameras at several distances and rolls, and their sightings of random points, 3% of them wrong."""
    eyes = random.uniform(0.3, 0.6, (16, 1)) * direction(random.uniform(0, 7, 16), random.uniform(0.2, 1.3, 16))
    poses = np.array([look_at(eye, np.zeros(3), random.normal(size=3)) for eye in eyes])
    seen = transform(poses, random.uniform(-0.08, 0.08, (60, 3)))
    position = zoom * (seen[..., :2] / seen[..., 2:]).reshape(-1, 2) + random.normal(0, 5e-4, (960, 2))
    position[::33] += random.normal(0, 0.03, (30, 2))
    return Tracks(np.repeat(np.arange(16), 60), np.tile(np.arange(60), 16), position, np.full(960, 5e-4)), poses


def with_errors(poses, random, offset):
    return np.array([invert(motion(*offset + random.normal(0, SPREAD))) @ pose for pose in poses])


@quick
@given(st.integers(0, 1000))
def test_the_noise_level_and_a_hand_eye_offset_are_recovered(seed):
    random, offset = np.random.default_rng(seed), np.array([0.008, -0.006, 0, 0, 0, 0.02])
    tracks, poses = sampled_tracks(random)
    start = with_errors(poses, random, offset)
    bundle = adjust_bundle(tracks, start, PosePrior(start), 15)
    assert bundle.typical_error < 1.4
    assert np.allclose(np.sqrt(bundle.prior.variances[:2]), SPREAD[[0, 3]], rtol=0.4)
    assert np.allclose(bundle.prior.offset[[0, 1, 5]], offset[[0, 1, 5]], atol=(0.003, 0.003, 0.008))


@quick
@given(st.integers(0, 1000))
def test_the_prior_holds_exact_poses_fast(seed):
    tracks, poses = sampled_tracks(np.random.default_rng(seed))
    assert np.abs(adjust_bundle(tracks, poses, PosePrior(poses)).poses - poses).max() < 5e-4


@quick
@given(st.integers(0, 1000), st.floats(0.9, 1.1))
def test_a_wrong_focal_length_is_measured(seed, zoom):
    tracks, poses = sampled_tracks(np.random.default_rng(seed), zoom)
    found, spread = focal_error(tracks, adjust_bundle(tracks, poses, PosePrior(poses)))
    assert abs(found - (zoom - 1)) < 0.015 + 3 * spread and spread < 0.02


def test_exact_poses_are_left_as_they_are():
    model = model_from_table()
    assert np.allclose(model.view_poses, poses_of(scan()), atol=1e-12)
    assert model.summary.pose_translation_error == 0 and not any(model.summary.hand_eye_offset)


def test_a_robots_errors_are_reported_and_do_not_blur_the_model():
    poses = poses_of(scan())
    start = with_errors(poses, np.random.default_rng(1), np.array([0.003, 0, 0, 0, 0, np.radians(1)]))
    model = learn(reposed(scan(BOX, 1), start))
    summary = model.summary
    assert 0.002 < summary.pose_translation_error < 0.005 and 0.3 < np.degrees(summary.pose_rotation_error) < 1
    assert abs(np.degrees(summary.hand_eye_offset[5]) - 1) < 0.4
    assert any("hand-eye" in advice for advice in summary.advice)
    assert max(map(miss, model.view_poses, poses)) < 0.004
    assert np.allclose(poses_of(model.views), start)
    assert all(finds(model, view) for view in scan(BOX, 2, 3))


def test_a_plain_objects_poses_are_corrected_by_its_edges():
    mesh = objects.plain_part()
    views = scenes.scan(mesh, 40)
    poses = poses_of(views)
    start = with_errors(poses, np.random.default_rng(1), np.zeros(6))
    model = learn(reposed(views, start), box=1.1 * mesh.box.ravel())
    true, before, after = (
        views[0].camera.project(transform(p, mesh.points).reshape(-1, 3)) for p in (poses, start, model.view_poses)
    )
    assert np.median(np.abs(after - true)) < 0.6 * np.median(np.abs(before - true))
    assert model.summary.self_check.found >= 8
    assert 0.0015 < model.summary.pose_translation_error < 0.006
