"""The paper's adaptive random search: poses drawn uniformly, then ever closer to the best so far."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.recognition.swarm import Patch, Swarm, SwarmModel

DEFAULT_DRAWS = 400_000
_DRAWS_PER_RUN, _ROUNDS, _ELITE = 10_000, 20, 25
_UNIFORM_ROUNDS = 6
_FIRST_SPREAD, _LAST_SPREAD = 0.3, 0.03  # radians, log scale and radii alike
_FIRST_BLUR, _LAST_BLUR = 0.15, 0.05
_SCALES = (0.4, 2.5)  # radii of all corners to half the model's diameter
_MOST_CORNERS = 100


class RandomSearch:
    """Searches for one model, in independent runs, until it has drawn `draws` poses."""

    def __init__(self, model: SwarmModel, draws: int = DEFAULT_DRAWS) -> None:
        self._model, self._runs = model, max(draws // _DRAWS_PER_RUN, 1)

    def peaks(self, position: Array) -> Iterator[tuple[Patch, Swarm]]:
        """The best poses of each run on corners (m, 2)."""
        position, random = position[:_MOST_CORNERS], np.random.default_rng(0)
        patch = Patch.around(position, position.mean(0), float(np.sqrt(position.var(0).sum())))
        yield patch, _joined(*(self._run(patch, random) for _ in range(self._runs)))

    def _run(self, patch: Patch, random: np.random.Generator) -> Swarm:
        count, adaptive_rounds = _DRAWS_PER_RUN // _ROUNDS, _ROUNDS - _UNIFORM_ROUNDS
        elite = self._best(self._uniform(patch, _UNIFORM_ROUNDS * count, random), patch, _FIRST_BLUR)
        spreads = np.geomspace(_FIRST_SPREAD, _LAST_SPREAD, adaptive_rounds)
        for spread, blur in zip(spreads, np.geomspace(_FIRST_BLUR, _LAST_BLUR, adaptive_rounds), strict=True):
            step = random.normal(0, spread, (count, 6))
            near = elite[np.arange(count) % len(elite)].moved(step[:, :3], step[:, 3] / 2, step[:, 4:] @ [0.5, 0.5j])
            elite = self._best(_joined(elite, near), patch, blur)
        return elite

    def _uniform(self, patch: Patch, count: int, random: np.random.Generator) -> Swarm:
        rotation = Rotation.from_quat(random.normal(size=(count, 4))).as_matrix().astype(np.float32)
        x, y = (random.uniform(side.min(), side.max(), count) for side in (patch.corners.real, patch.corners.imag))
        swarm = Swarm(rotation, np.exp(random.uniform(np.log(_SCALES[0]), np.log(_SCALES[1]), count)), x + 1j * y)
        return swarm[self._model.allows(rotation[:, 2])]

    def _best(self, swarm: Swarm, patch: Patch, blur: float) -> Swarm:
        return swarm[np.argsort(-self._model.log_likelihood(swarm, patch, blur))[:_ELITE]]


def _joined(*swarms: Swarm) -> Swarm:
    return Swarm(*(np.concatenate([getattr(s, name) for s in swarms]) for name in ("rotation", "scale", "shift")))
