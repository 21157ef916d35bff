"""Correcting a scan's given poses, where its images show beyond doubt that they are off."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.bundle import Bundle, adjust_bundle, focal_error
from bayes3d_ros.learning.pairings import Pairings
from bayes3d_ros.learning.pose_prior import PosePrior
from bayes3d_ros.learning.tracks import Tracks, link_tracks, parallax

_SLACK = 0.08  # radians by which given poses may miss a right match
_MIN_PARALLAX = 0.02
_MIN_SIGHTINGS = 12  # in the median view
_SOUND = 1.05  # typical error of exact poses, at most
_WRONG_MATCH = 8.0  # error at which a mean is capped
_ITERATIONS = 15
_NOTABLE_ZOOM = 0.01
# Keypoints on outlines, and backgrounds that shift between views, are not rigid points. They can halve an error
# by moving exact poses. So a correction must either leave only noise, or remove nearly all of the error.
_CLEAN_GAIN, _CLEAN_ERROR, _CLEAN_SHARE = 1.3, 0.9, 0.88
_DECISIVE_GAIN, _DECISIVE_ERROR, _DECISIVE_SHARE = 7.0, 2.0, 0.72
# Errors beyond a robot's usual ones, in metres and radians, also take this many sightings per view.
_USUAL_ERRORS, _AMPLE_SIGHTINGS = np.array([0.008, np.radians(1.2)]), 100


@dataclass(frozen=True, eq=False)
class Refinement:
    """The best poses for a scan, and what was wrong with the given ones. Errors are motions of the camera."""

    poses: Array  # (v, 4, 4)
    errors: Array  # (v, 6) from each given pose to its refined one; zero if the given poses were kept
    offset: Array = field(default_factory=lambda: np.zeros(6))  # the part that all views share
    gain: float = 1.0  # by which the typical error in the images fell
    focal_error: float = 0.0  # the share by which the focal length should be longer, if that is beyond doubt

    @property
    def is_decisive(self) -> bool:
        """Whether the given poses were off by far more than unsound matches could feign."""
        return self.gain > _DECISIVE_GAIN


def refine_poses(features: Sequence[Features], pairings: Pairings, given: Array) -> Refinement:
    """Adjust the poses to the matches, with the given ones as priors. Poses that fit are returned as they are."""
    unchanged = Refinement(given, np.zeros((len(given), 6)))
    tracks = sound_tracks(features, pairings, given, _SLACK)
    if np.median(np.bincount(tracks.view, minlength=len(given))) < _MIN_SIGHTINGS:
        return unchanged
    before = adjust_bundle(tracks, given, iterations=0)
    if before.typical_error < _SOUND and _mean_error(before) < 1.4 * _SOUND:
        return unchanged
    bundle = adjust_bundle(tracks, given, PosePrior(given), _ITERATIONS)
    # The mean also notices an error in a few of the views.
    gain = max(before.typical_error / max(bundle.typical_error, 1e-9), _mean_error(before) / _mean_error(bundle))
    zoom, spread = focal_error(tracks, bundle)
    if abs(zoom) < _NOTABLE_ZOOM + 6 * spread or pairings.agreement(bundle.poses) < 0.8:
        zoom = 0.0
    prior = bundle.prior or PosePrior(given)
    errors = prior.deviations(bundle.poses)
    if not _is_convincing(bundle, gain, pairings, errors - prior.offset):
        return replace(unchanged, focal_error=zoom)
    return Refinement(bundle.poses, errors, prior.offset, gain, zoom)


def sound_tracks(features: Sequence[Features], pairings: Pairings, poses: Array, slack: float = 0.0) -> Tracks:
    """The tracks of the matches that fit these poses, and that are seen from far enough apart to have a depth."""
    tracks = link_tracks(features, pairings.links(pairings.fit(poses, slack)))
    return tracks.of_points(parallax(tracks, poses) > _MIN_PARALLAX)


def _mean_error(bundle: Bundle) -> float:
    return float(np.clip(bundle.errors, 1e-9, _WRONG_MATCH).mean())


def _is_convincing(bundle: Bundle, gain: float, pairings: Pairings, own_errors: Array) -> bool:
    share = pairings.fit(bundle.poses).mean()
    clean = bundle.typical_error < _CLEAN_ERROR and share > _CLEAN_SHARE and gain > _CLEAN_GAIN
    if (own_errors.reshape(-1, 2, 3).std((0, 2)) > _USUAL_ERRORS).any():
        return bool(clean and len(bundle.errors) > _AMPLE_SIGHTINGS * len(bundle.poses))
    return bool(clean or (gain > _DECISIVE_GAIN and bundle.typical_error < _DECISIVE_ERROR and share > _DECISIVE_SHARE))
