"""Hypotheses for models of the paper preset."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.features.corners import find_corners
from bayes3d_ros.features.features import Features
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import Array, transform
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.annealed_search import FINAL_BLUR, AnnealedSearch
from bayes3d_ros.recognition.evidence import log_bayes_factor
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.random_search import RandomSearch
from bayes3d_ros.recognition.refinement import Stage, refine
from bayes3d_ros.recognition.swarm import Patch, Swarm, SwarmModel


class Search(Protocol):
    """What `AnnealedSearch` and `RandomSearch` share."""

    def peaks(self, position: Array) -> Iterator[tuple[Patch, Swarm]]: ...


SearchMaker = Callable[[SwarmModel], Search]
SEARCHES: dict[str, SearchMaker] = {"annealed": AnnealedSearch, "random": RandomSearch}

_WORKING_PIXELS = 640 * 480
_FEWEST_CORNERS = 4
_PEAKS_PER_PATCH, _MOST_REFINED = 5, 16
_CLOSE = 4.0  # in blurred log likelihood: a peak this far behind the best may still overtake it
_SURE = 7.0  # log Bayes factor
_SAME_POSE = 0.12  # mean shift of the components, in diameters
_STAGES = (Stage(2.5, (3.0, 2.0, 1.5, 1.0)), Stage(2.5, (0.7, 0.4, 0.0, 0.0, 0.0, 0.0)))


class CornerSearch:
    """Maximises each model's mixture over the pose, by one of `SEARCHES` or by a search of the caller's."""

    def __init__(self, models: Sequence[Model], search: str | SearchMaker = "annealed") -> None:
        if isinstance(search, str) and search not in SEARCHES:
            raise InputError(f"unknown search {search!r}; known: {', '.join(SEARCHES)}")
        make = SEARCHES[search] if isinstance(search, str) else search
        prepared = [SwarmModel(model) for model in models if len(model.components.get("corner", ()))]
        self._searches = [(model, make(model)) for model in prepared]

    def in_image(self, image: Array, camera: Camera) -> list[Hypothesis]:
        """The hypotheses of all models. With no model, no time is spent."""
        if not self._searches:
            return []
        scale = min(1.0, float(np.sqrt(_WORKING_PIXELS / (camera.width * camera.height))))
        return self.among(find_corners(Window.of(image, camera, scale)))

    def among(self, corners: Features) -> list[Hypothesis]:
        """The hypotheses of all models on these corners."""
        hypotheses: list[Hypothesis] = []
        free = np.ones(len(corners), bool)
        # Neighbours' corners mislead the search, so it is repeated without those of the objects already found.
        while free.sum() >= _FEWEST_CORNERS:
            found = [h for model, search in self._searches for h in _hypotheses(model, search, corners, free)]
            hypotheses += found
            before = free.sum()
            for hypothesis in found:
                if log_bayes_factor(hypothesis) > _SURE:
                    free[hypothesis.assignments[0].explained] = False
            if before - free.sum() < _FEWEST_CORNERS:
                break
        return hypotheses


def _hypotheses(model: SwarmModel, search: Search, corners: Features, free: Array) -> list[Hypothesis]:
    """Peaks of the free corners' blurred likelihood, climbed on the whole mixture with all corners."""
    peaks = [peak for patch, swarm in search.peaks(corners.position[free]) for peak in _best(model, patch, swarm)]
    poses = np.reshape([pose for _, pose in sorted(peaks, key=lambda peak: -peak[0])], (-1, 4, 4))
    rows = _distinct(model.model, poses, _MOST_REFINED)
    return [refine(model.model, {"corner": corners}, poses[row], _STAGES) for row in rows]


def _best(model: SwarmModel, patch: Patch, swarm: Swarm) -> list[tuple[float, Array]]:
    """The likeliest distinct poses that look from where the model has been seen."""
    merit = model.log_likelihood(swarm, patch, FINAL_BLUR)
    order = np.argsort(-merit)
    order = order[model.allows(swarm.rotation[order, 2])]
    if not len(order):
        return []
    order = order[merit[order] > merit[order[0]] - _CLOSE]
    poses = model.poses(swarm[order], patch)
    return [(merit[order[row]], poses[row]) for row in _distinct(model.model, poses, _PEAKS_PER_PATCH)]


def _distinct(model: Model, poses: Array, most: int) -> list[int]:
    """Rows of the first poses that each differ from those before."""
    points = transform(poses, model.components["corner"].mean[:12])
    rows: list[int] = []
    free = np.ones(len(poses), bool)
    while free.any() and len(rows) < most:
        rows.append(int(free.argmax()))
        free &= np.linalg.norm(points - points[rows[-1]], axis=2).mean(1) > _SAME_POSE * model.diameter
    return rows
