"""Finding learned objects in single images."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.features.keypoints import find_keypoints
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.image import checked_image
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.model import Model
from bayes3d_ros.recognition.corner_search import CornerSearch, SearchMaker
from bayes3d_ros.recognition.decision import Instance, explained_away, weigh
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.recognition.edge_search import EdgeSearch
from bayes3d_ros.recognition.hypothesis import Hypothesis
from bayes3d_ros.recognition.keypoint_search import KeypointSearch
from bayes3d_ros.recognition.looking import farthest_look, features_around, overview
from bayes3d_ros.recognition.refinement import FROM_ROUGH, refine
from bayes3d_ros.recognition.reporting import to_detection
from bayes3d_ros.recognition.rivals import Rivals
from bayes3d_ros.recognition.uncertainty import centre_covariance

# Low enough to report look-alikes that split the probability; `_MIN_PRESENCE` keeps phantoms out.
DEFAULT_MIN_SCORE = 0.25
_MIN_PRESENCE = 0.95
_WORTH_A_CLOSER_LOOK = -12.0  # log odds
_BEYOND_DOUBT = 60.0
# Standard deviations of the position, in diameters. An orthographic camera tells distance only roughly.
_PRECISE, _USABLE = 0.006, {"default": 0.12, "paper": 0.2}
_MOST_READINGS = 4


class Recognizer:
    """Recognises a fixed set of models. `priors` gives classes' probabilities; the others share what is left."""

    def __init__(
        self,
        models: Iterable[Model],
        priors: Mapping[str, float] | None = None,
        min_score: float = DEFAULT_MIN_SCORE,
        search: str | SearchMaker = "annealed",  # for models of the paper preset; "random" is the paper's own
    ) -> None:
        models = list(models)
        self.models = {model.name: model for model in models}
        if len(self.models) < len(models):
            raise InputError("two models have the same name; give each its own with learn(views, name=...)")
        if not 0 <= min_score <= 1:
            raise InputError(f"the minimum score must be between 0 and 1, not {min_score}")
        self.min_score = min_score
        self.log_priors = _log_priors(list(self.models), priors or {})
        sought = [model for model in models if model.name in self.log_priors]
        textured = [model for model in sought if len(model.components.get("keypoint", ()))]
        self._keypoints = KeypointSearch(textured) if textured else None
        # An object with edges does not depend on keypoints to be found.
        self._smallest = min((farthest_look(model) for model in textured if not model.body), default=np.inf)
        self._edges = EdgeSearch(sought)
        self._corners = CornerSearch(sought, search)
        self._rivals = Rivals(sought)

    def recognize(self, image: Array, camera: Camera) -> list[Detection]:
        """Every instance in a grey or BGR image, the best supported first."""
        counts: Counter[str] = Counter()
        detections = []
        for instance in self.search(checked_image(image, camera), camera):
            detections.append(to_detection(instance, counts[instance.leader.model.name]))
            counts[instance.leader.model.name] += 1
        return detections

    def search(self, image: Array, camera: Camera) -> list[Instance]:
        """The instances worth reporting in a checked image."""
        instances = weigh(self._corners.in_image(image, camera), self.log_priors)
        for instance in weigh(self._hypotheses(image, camera), self.log_priors):
            precise = instance.log_odds > _BEYOND_DOUBT and _spread(instance.leader) < _PRECISE
            if precise and len((instance := self._contested(instance)).plausible) == 1:
                instances.append(instance)
            elif instance.log_odds > _WORTH_A_CLOSER_LOOK:
                instances += self.look_closer(
                    image, camera, [(h.model, h.pose) for h in instance.readings[:_MOST_READINGS]]
                )[:1]
        return self.reportable(instances)

    def look_closer(self, image: Array, camera: Camera, readings: Sequence[tuple[Model, Array]]) -> list[Instance]:
        """Weigh rival models and poses on the features around the first."""
        kinds = {kind for model, _ in readings for kind in model.components}
        features = features_around(image, camera, *readings[0], kinds)
        instances = weigh((refine(model, features, pose, FROM_ROUGH) for model, pose in readings), self.log_priors)
        return [self._contested(instance) for instance in instances]

    def reportable(self, instances: Iterable[Instance]) -> list[Instance]:
        """Those that are probable, well located, and not a stronger one over again."""
        kept: list[Instance] = []
        for instance in sorted(instances, key=lambda instance: -instance.log_odds):
            instance = explained_away(instance, kept)
            probable = instance.presence >= _MIN_PRESENCE and instance.presence * instance.shares[0] >= self.min_score
            if probable and _spread(instance.leader) < _USABLE[instance.leader.model.preset]:
                kept.append(instance)
        return kept

    def _contested(self, instance: Instance) -> Instance:
        """A probable instance, weighed against all of its rivals."""
        readings = self._rivals.with_rivals(instance.readings) if instance.log_odds > 0 else instance.readings
        return weigh(readings, self.log_priors)[0] if len(readings) > len(instance.readings) else instance

    def _hypotheses(self, image: Array, camera: Camera) -> list[Hypothesis]:
        found = (
            self._keypoints.hypotheses(find_keypoints(overview(image, camera, self._smallest)))
            if self._keypoints
            else []
        )
        return found + self._edges.hypotheses(image, camera)


def _spread(hypothesis: Hypothesis) -> float:
    return float(np.sqrt(np.trace(centre_covariance(hypothesis)[:3, :3])) / hypothesis.model.diameter)


def _log_priors(names: Sequence[str], priors: Mapping[str, float]) -> dict[str, float]:
    for name, prior in priors.items():
        if name not in names:
            raise InputError(f"a prior names {name!r}, which is not among the models: {', '.join(names)}")
        if not 0 <= prior <= 1:
            raise InputError(f"the prior of {name!r} must be between 0 and 1, not {prior}")
    left, unnamed = 1 - sum(priors.values()), len(names) - len(priors)
    if unnamed and left < -1e-9:
        raise InputError(f"the priors add up to {1 - left:g}, which leaves nothing for the other objects")
    weights = {name: priors.get(name, max(left, 0) / max(unnamed, 1)) for name in names}
    return {name: float(np.log(weight / sum(weights.values()))) for name, weight in weights.items() if weight}
