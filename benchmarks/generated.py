"""What the benchmarks on generated objects share: cached models, varied scenes, and scoring against exact truth."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from bayes3d_ros import Camera, Model, Recognizer, learn
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.report.evaluation import UNKNOWN, Evaluation, Truth
from bayes3d_ros.simulation.mesh import Mesh
from bayes3d_ros.simulation.render import Look
from bayes3d_ros.simulation.scenes import CAMERA, Scene, cluttered_scene, direction, scan

# The defaults were chosen on seeds below 100.
FIRST_SEED = 1000
MIN_VISIBLE = 0.7
_MARGIN = 0.003  # metres around the mesh, in the box given to learning
_CAMERAS = (CAMERA, Camera.pinhole(480.0, 640, 480), Camera.pinhole(760.0, 800, 600))


def learning_box(mesh: Mesh) -> np.ndarray:
    """The six numbers of `--box`."""
    return (mesh.box + _MARGIN * np.array([[-1], [1]])).ravel()


def learned(meshes: Iterable[Mesh], cache: Path, views: int = 50) -> list[Model]:
    """A model of each mesh. Those already in the cache are not learned again."""
    store, models = ModelStore(cache), []
    for mesh in meshes:
        if mesh.name not in store.names():
            model = learn(scan(mesh, views), name=mesh.name, box=learning_box(mesh))
            replace(model, views=()).save(store.path(mesh.name))
        models.append(store.load(mesh.name))
    return models


def varied_scene(meshes: Sequence[Mesh], seed: int) -> Scene:
    """The objects from 0.3 to 0.8 m away, with the camera, roll, light, exposure, noise and blur drawn at random."""
    random = np.random.default_rng(seed)
    light = tuple(direction(random.uniform(0, 2 * np.pi), random.uniform(0.6, 1.4)))
    exposure, noise, blur = random.uniform((0.6, 1.0, -0.5), (1.2, 4.0, 1.0))
    look = Look(light=light, exposure=exposure, noise=noise, blur=max(blur, 0))
    camera = _CAMERAS[random.integers(len(_CAMERAS))]
    return cluttered_scene(meshes, seed, camera, look, table=100 + seed % 3, distance=(0.3, 0.8))


def reference(mesh: Mesh) -> Model:
    """The true shape and symmetries in the form that scoring takes, so that nothing learned judges itself."""
    vertices = Components(*[mesh.points] * len(fields(Components)))
    axes = np.array([[[0, 0, 0], [0, 0, 1.0]]])[: int(mesh.is_round)]
    return Model(mesh.name, "default", {"vertex": vertices}, mesh.box, np.zeros((0, 4, 4)), mesh.symmetries, axes)


def evaluated(recognizer: Recognizer, meshes: Sequence[Mesh], scenes: Iterable[Scene]) -> Evaluation:
    """Recognise scenes, and score them. An object that is not among `meshes` counts as unknown."""
    references = {mesh.name: reference(mesh) for mesh in meshes}
    # A model with no mesh is in no scene, but a false detection may name it.
    evaluation = Evaluation({**recognizer.models, **references})
    for scene in scenes:
        began = time.perf_counter()
        detections = recognizer.recognize(scene.image, scene.camera)
        seconds = time.perf_counter() - began
        truths = [
            Truth(one.name if one.name in references else UNKNOWN, one.camera_from_object, one.visible >= MIN_VISIBLE)
            for one in scene.instances
        ]
        evaluation.add(detections, truths, seconds)
    return evaluation
