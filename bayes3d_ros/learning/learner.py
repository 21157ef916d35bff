"""Learning an object from views, one at a time or all at once."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayes3d_ros.errors import InputError, LearningError
from bayes3d_ros.geometry.pose import Array, invert, make_pose, transform
from bayes3d_ros.geometry.view import MAX_VIEWS, View
from bayes3d_ros.learning import self_check
from bayes3d_ros.learning.advice import advise
from bayes3d_ros.learning.coverage import DIRECTIONS, served
from bayes3d_ros.learning.fitting import Fitter
from bayes3d_ros.learning.locating import locate
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.learning.paper_preset import learn_paper_preset
from bayes3d_ros.learning.placement import Placement
from bayes3d_ros.learning.posing import with_poses
from bayes3d_ros.learning.request import check_options, checked_box
from bayes3d_ros.learning.survey import Survey
from bayes3d_ros.learning.symmetry import with_symmetry
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.summary import LearningSummary

_KINDS = ("keypoint", "edge")  # each is added only if the model so far fails its self-check
_MIN_COMPONENTS = 6
_BARE = "too few features of the object recur from view to view. Move closer, add light, or take more views"


class Learner:
    """Does each view's share of the work as it arrives, and the rest in `finish`."""

    def __init__(self, options: LearnOptions) -> None:
        check_options(options)
        self.options = options
        self.views: list[View] = []
        self._box = checked_box(options.box)
        self._surveys: dict[int, Survey] = {}
        self._old_views = options.previous.views if options.previous and options.extend else ()

    def add(self, view: View) -> None:
        """Take one more view."""
        if not isinstance(view, View):
            raise InputError(f"learning takes View objects, not {type(view).__name__}")
        if len(self.views) + len(self._old_views) >= MAX_VIEWS:
            raise InputError(f"an object can be learned from at most {MAX_VIEWS} views")
        if view.camera_from_object is not None and self.options.preset != "paper":
            self._surveys.setdefault(view.scan, Survey(self._box, self.options.recentre)).add(view)
        self.views.append(view)

    def finish(self) -> Model:
        """Fit the mixture to the views so far. Raises `LearningError`, with the likely cause, if they are unsound."""
        if not self.views:
            raise LearningError("there are no views to learn from")
        options = self.options
        if any(view.camera_from_object is None for view in self.views):
            return _learned_without_poses(self.views, options)
        if options.preset == "paper":
            model = _with_findings(*learn_paper_preset(self.views, options))
            return _recentred(model) if options.recentre and options.previous is None else model
        options.progress("surveying", 0, 1)
        placements = [survey.finish() for survey in self._surveys.values()]
        if options.previous is not None:
            options.progress("locating", 0, 1)
            object_from_scan = locate(placements[0], options.previous)
            placements = [replace(placement, object_from_scan=object_from_scan) for placement in placements]
            if options.extend:
                placements = self._old_placements(options.previous) + placements
        fitter = Fitter(placements, options.components)
        model = self._checked_model(fitter)
        model = _with_findings(model, fitter.placements)
        return _recentred(model) if options.recentre and options.previous is None else model

    def _old_placements(self, previous: Model) -> list[Placement]:
        """The scans that are being extended. Each is surveyed again, since each has its own table."""
        surveys: dict[int, Survey] = {}
        views: list[View] = []
        for view, refined in zip(self._old_views, previous.view_poses, strict=True):
            self.options.progress("old views", len(views), len(self._old_views))
            surveys.setdefault(view.scan, Survey(previous.box)).add(replace(view, camera_from_object=refined))
            views.append(view)
        return [replace(s.finish(), views=[v for v in views if v.scan == number]) for number, s in surveys.items()]

    def _checked_model(self, fitter: Fitter) -> Model:
        """The model with as many kinds of component as it takes to recognise views that were left out."""
        options, folds = self.options, self_check.folds(fitter.poses)
        components: dict[str, Components] = {}
        trials: list[dict[str, Components]] = [{} for _ in folds]
        completed = fitter.completed
        for kind in _KINDS:
            options.progress(f"{kind}s", 0, 1)
            components[kind] = fitter.fit(kind)
            model = Model(
                options.name, options.preset, completed(components), fitter.box, fitter.poses, body=fitter.body
            )
            if kind != _KINDS[-1] and not self_check.is_textured(model, fitter.views[-1].camera.focal):
                completed = _confirmed_only
                for trial, rows in zip(trials, folds, strict=True):
                    trial[kind] = fitter.fit_without(kind, rows)
                continue
            model = with_symmetry(replace(model, views=fitter.views))
            for done, (trial, rows) in enumerate(zip(trials, folds, strict=True)):
                options.progress("self-check", done, len(folds))
                trial[kind] = fitter.fit_without(kind, rows)
            checked = [
                (replace(model, components=completed(trial, rows)), rows)
                for trial, rows in zip(trials, folds, strict=True)
            ]
            result = self_check.check(checked, fitter.views, fitter.poses)
            if self_check.is_usable(result) and len(components[kind]) >= _MIN_COMPONENTS:
                break
        model = replace(model, summary=LearningSummary(fitter.objective, self_check=result))
        _refuse_if_useless(model, fitter)
        return model


def learn(views: Iterable[View], **options: Any) -> Model:
    """Learn an object from its views. The keyword arguments are the fields of `LearnOptions`."""
    learner = Learner(LearnOptions(**options))
    for view in views:
        learner.add(view)
    return learner.finish()


def _confirmed_only(components: dict[str, Components], left_out: Array | None = None) -> dict[str, Components]:
    """On a plain object, a keypoint that only one view shows is mostly of the background or of the shading."""
    return dict(components)


def _learned_without_poses(views: Sequence[View], options: LearnOptions) -> Model:
    posed, advice = with_poses(views, options, learn)
    model = learn(posed, **vars(options))
    return replace(model, summary=replace(model.summary, advice=advice + model.summary.advice))


def _refuse_if_useless(model: Model, fitter: Fitter) -> None:
    """A weak model from sound poses is kept, with advice. One that is empty, or poor for a reason, is not."""
    suspicion = next((placement.suspicion for placement in fitter.placements if placement.suspicion), "")
    result = model.summary.self_check
    if sum(map(len, model.components.values())) < _MIN_COMPONENTS:
        raise LearningError(suspicion or _BARE)
    if suspicion and result.found < max(0.3 * result.views, 1):
        raise LearningError(suspicion)


def _with_findings(model: Model, placements: Sequence[Placement]) -> Model:
    """The model with its views, the latest scan's pose errors, its coverage and advice."""
    latest = placements[-1]
    shift, turn = np.sqrt(np.mean(latest.refinement.errors.reshape(-1, 2, 3) ** 2, (0, 2))).tolist()
    summary = replace(
        model.summary,
        coverage=float(served(model, DIRECTIONS).mean()),
        pose_translation_error=shift,
        pose_rotation_error=turn,
        hand_eye_offset=latest.refinement.offset.tolist(),
    )
    views = [view for number, placement in enumerate(placements) for view in placement.stored_views(number)]
    model = replace(model, summary=summary, views=views, object_from_scan=latest.object_from_scan)
    return replace(model, summary=replace(summary, advice=advise(model, placements)))


def _recentred(model: Model) -> Model:
    """The model in a frame with the same axes, at the centre of its box."""
    shift: Array = make_pose(np.eye(3), -model.centre)
    return replace(
        model,
        components={kind: components.moved(shift) for kind, components in model.components.items()},
        body=model.body and model.body.moved(shift),
        box=transform(shift, model.box),
        view_poses=model.view_poses @ invert(shift),
        symmetries=shift @ model.symmetries @ invert(shift),
        free_axes=model.free_axes - [model.centre, np.zeros(3)],
        object_from_scan=shift @ model.object_from_scan,
        views=[replace(view, camera_from_object=view.pose @ invert(shift)) for view in model.views],
    )
