"""Learn generated objects from exact poses and from a robot's, and compare recall in the same scenes.

    python benchmarks/pose_errors.py [--objects 6] [--scenes 25] [--trials 1]

A robot's poses are off by 3 mm and 0.5 degrees per axis in each view, and by as much again in all views alike.
Each object stands on a textured table, and is learned with no box.
"""

import argparse
from dataclasses import replace

import numpy as np
from generated import FIRST_SEED, evaluated

from bayes3d_ros import Model, Recognizer, View, learn
from bayes3d_ros.geometry.pose import perturb
from bayes3d_ros.report.scores import scores
from bayes3d_ros.simulation.mesh import Mesh
from bayes3d_ros.simulation.objects import textured_object
from bayes3d_ros.simulation.scenes import Scene, cluttered_scene, scan

SPREAD = np.repeat([0.003, np.radians(0.5)], 3)


def with_errors(views: list[View], random: np.random.Generator) -> list[View]:
    """The views as a robot would pose them."""
    offset = random.normal(0, SPREAD)
    motions = [perturb(np.eye(4), offset + random.normal(0, SPREAD)) for _ in views]
    return [replace(view, camera_from_object=motion @ view.pose) for view, motion in zip(views, motions, strict=True)]


def recall(model: Model, mesh: Mesh, scenes: list[Scene]) -> float:
    """The percentage of the scenes in which the model finds its object."""
    return 100 * float(scores(evaluated(Recognizer([model]), [mesh], scenes))["all"]["recall"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--objects", type=int, default=6)
    parser.add_argument("--scenes", type=int, default=25, help="per object")
    parser.add_argument("--trials", type=int, default=1, help="draws of the errors per object")
    options = parser.parse_args()
    rows = []
    print(f"{'object':<12} exact  robot  error found")
    for seed in range(FIRST_SEED, FIRST_SEED + options.objects):
        mesh, random = textured_object(seed), np.random.default_rng(seed)
        views = scan(mesh, table=1)
        scenes = [cluttered_scene([mesh], 1000 * seed + index) for index in range(options.scenes)]
        exact = recall(learn(views, name=mesh.name), mesh, scenes)
        for _ in range(options.trials):
            model = learn(with_errors(views, random), name=mesh.name)
            rows.append((exact, recall(model, mesh, scenes)))
            shift, turn = 1000 * model.summary.pose_translation_error, np.degrees(model.summary.pose_rotation_error)
            print(f"{mesh.name:<12} {exact:5.1f}  {rows[-1][1]:5.1f}  {shift:.1f} mm, {turn:.2f} degrees", flush=True)
    print("{:<12} {:5.1f}  {:5.1f}".format("mean", *np.mean(rows, 0)))


if __name__ == "__main__":
    main()
