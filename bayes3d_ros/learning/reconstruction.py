"""Poses and points from tracks alone, up to a motion and a scale: a few views first, then one after another."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bayes3d_ros.geometry.pose import Array, make_pose
from bayes3d_ros.learning.bundle import adjust_bundle
from bayes3d_ros.learning.first_poses import Guess, first_poses
from bayes3d_ros.learning.tracks import Tracks, parallax, triangulate

_TRIAL_VIEWS = 8  # to which each first guess is grown before the best is chosen
_FITS = 5.0  # error of a right sighting, in units of its noise
_FITS_UNADJUSTED = 12.0
_MIN_PARALLAX = 0.025
_FEWEST, _ENOUGH_TO_DRAW = 3, 12  # points that place a view: from a neighbour's pose, and from nothing
_ADJUST_AFTER = 1.25  # growth in the number of views


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """The views that are placed so far."""

    tracks: Tracks
    poses: Array  # (v, 4, 4)
    placed: Array  # (v,)

    def errors(self, points: Array, rows: Array) -> Array:
        """How far the sightings `rows` are from their points, in units of their noise; infinite behind the camera."""
        poses = self.poses[self.tracks.view[rows]]
        seen = np.einsum("pij,pj->pi", poses[:, :3, :3], points[self.tracks.point[rows]]) + poses[:, :3, 3]
        miss = np.linalg.norm(seen[:, :2] / np.maximum(seen[:, 2:], 1e-9) - self.tracks.position[rows], axis=1)
        return np.where(seen[:, 2] > 0, miss / self.tracks.noise[rows], np.inf)

    def structure(self, tolerance: float = _FITS) -> tuple[Array, Array]:
        """Each track's point, not a number if it has none yet, and the rows of the sightings that agree on them."""
        rows = np.flatnonzero(self.placed[self.tracks.view])
        for limit in (4 * tolerance, tolerance):
            points = np.full((len(self.tracks.lengths), 3), np.nan)
            numbers, part = self.part(rows)
            if len(part):
                deep = parallax(part, self.poses) > _MIN_PARALLAX
                points[numbers[deep]] = triangulate(part, self.poses)[deep]
            rows = rows[self.errors(points, rows) < limit]
        confirmed = np.bincount(self.tracks.point[rows], minlength=len(points)) > 1
        return np.where(confirmed[:, None], points, np.nan), rows[confirmed[self.tracks.point[rows]]]

    def part(self, rows: Array) -> tuple[Array, Tracks]:
        """The points that some sightings show, and those sightings as tracks."""
        tracks = self.tracks
        numbers, point = np.unique(tracks.point[rows], return_inverse=True)
        return numbers, Tracks(tracks.view[rows], point, tracks.position[rows], tracks.noise[rows])

    def adjusted(self, tolerance: float = _FITS_UNADJUSTED) -> "Reconstruction":
        """After bundle adjustment on the sightings that nearly fit."""
        rows = self.structure(tolerance)[1]
        if not len(rows):
            return self
        part = self.part(rows)[1]
        views, view = np.unique(part.view, return_inverse=True)
        poses = self.poses.copy()
        poses[views] = adjust_bundle(replace(part, view=view), poses[views]).poses
        return replace(self, poses=poses) if np.isfinite(poses).all() else self

    def merit(self) -> float:
        """The sightings that fit, less what their points and poses are free to fit anyway."""
        points, rows = self.structure()
        fit = np.sum(1 / (1 + (self.errors(points, rows) / 2) ** 2))
        return float(fit - 1.5 * np.isfinite(points[:, 0]).sum() - 3 * self.placed.sum())

    def grown(self, most: int) -> "Reconstruction":
        """With up to `most` views placed, each time the one that sees most of the points."""
        grown, adjusted_at = self, self.placed.sum()
        while grown.placed.sum() < most:
            if (larger := grown._with_one_more()) is None:
                if adjusted_at == grown.placed.sum():
                    break
            else:
                grown = larger
            if larger is None or grown.placed.sum() >= min(_ADJUST_AFTER * adjusted_at, most):
                grown, adjusted_at = grown.adjusted(), grown.placed.sum()
        return grown

    def _with_one_more(self) -> "Reconstruction | None":
        tracks, points = self.tracks, self.structure()[0]
        useful = np.isfinite(points[tracks.point, 0]) & ~self.placed[tracks.view]
        counts = np.bincount(tracks.view[useful], minlength=len(self.poses))
        for view in np.argsort(-counts)[: np.count_nonzero(counts >= _FEWEST)]:
            rows = np.flatnonzero(useful & (tracks.view == view))
            if (larger := self._with_view(view, points, rows)) is not None:
                return larger
        return None

    def _with_view(self, view: int, points: Array, rows: Array) -> "Reconstruction | None":
        """Place a view by its sightings `rows` of known points. Wrong ones are dropped, the worst first."""
        tracks, placed = self.tracks, np.flatnonzero(self.placed)
        near = self.poses[placed[np.abs(placed - view).argmin()]]
        starts, wanted = [(cv2.Rodrigues(near[:3, :3])[0], near[:3, 3:])], max(_FEWEST, len(rows) / 3)
        if len(rows) >= _ENOUGH_TO_DRAW:
            seen = points[tracks.point[rows]], tracks.position[rows], np.eye(3), None
            tolerance = _FITS * float(np.median(tracks.noise[rows]))
            found, turn, shift, fits = cv2.solvePnPRansac(*seen, reprojectionError=tolerance, flags=cv2.SOLVEPNP_AP3P)
            if not found:
                return None
            rows = rows[fits.ravel()]
            # A flat face looks nearly the same when tilted the other way, so that is tried too.
            starts += [(turn, shift), *_flat_poses(points[tracks.point[rows]], tracks.position[rows])]
        while len(rows) >= wanted:
            rivals = [self._fitted(view, points, rows, *start) for start in starts]
            larger = min(rivals, key=lambda rival: rival.errors(points, rows).sum())
            errors = larger.errors(points, rows)
            if errors.max() < _FITS_UNADJUSTED:
                return larger
            rows = np.delete(rows, errors.argmax())
        return None

    def _fitted(self, view: int, points: Array, rows: Array, turn: Array, shift: Array) -> "Reconstruction":
        seen = points[self.tracks.point[rows]], self.tracks.position[rows], np.eye(3), None
        _, turn, shift = cv2.solvePnP(*seen, turn.copy(), shift.copy(), useExtrinsicGuess=True)
        poses, placed = self.poses.copy(), self.placed.copy()
        poses[view], placed[view] = make_pose(cv2.Rodrigues(turn)[0], shift.ravel()), True
        return replace(self, poses=poses, placed=placed)


def _flat_poses(points: Array, position: Array) -> list[tuple[Array, Array]]:
    """The two poses, as rotation vector and shift, of the points pressed into their best plane."""
    offset = points - points.mean(0)
    normal = np.linalg.svd(offset, full_matrices=False)[2][2]
    flat = points - np.outer(offset @ normal, normal)
    _, turns, shifts, _ = cv2.solvePnPGeneric(flat, position, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)
    return [pose for pose in zip(turns, shifts, strict=True) if np.isfinite(pose).all()]


def reconstruct(tracks: Tracks, view_count: int) -> Reconstruction | None:
    """As many views as the tracks can place, or None if no three share enough points."""
    trials = [_started(tracks, view_count, guess).grown(_TRIAL_VIEWS) for guess in first_poses(tracks, view_count)]
    return max(trials, key=Reconstruction.merit).grown(view_count).adjusted(_FITS) if trials else None


def _started(tracks: Tracks, view_count: int, guess: Guess) -> Reconstruction:
    poses = np.array([guess.get(view, np.eye(4)) for view in range(view_count)])
    return Reconstruction(tracks, poses, np.isin(np.arange(view_count), list(guess))).adjusted(tolerance=100.0)
