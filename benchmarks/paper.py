"""Repeat the experiment of Hornegger and Niemann (1994) with the paper preset, and print its tables.

    python benchmarks/paper.py [--parts PART...] [--images 40] [--temple PHOTOS]

experiment   six flat-shaded polyhedra, each learned from 50 views and recognised in new ones
search       the annealed search against the paper's adaptive random search, at equal success
start        EM from where rays meet, against EM from the first view
occlusion    weights that depend on the view, and priors, against the paper's choices at 50, 25 and 12 views
temple       photographs; PHOTOS has the BOP scenes train/temple and plain/temple

Times are processor time, so they hold on a busy machine.
"""

import argparse
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from bayes3d_ros import Model, Recognizer, View, learn
from bayes3d_ros.errors import LearningError
from bayes3d_ros.features.corners import find_corners
from bayes3d_ros.features.window import Window
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.recognition.corner_search import CornerSearch
from bayes3d_ros.recognition.decision import weigh
from bayes3d_ros.recognition.random_search import RandomSearch
from bayes3d_ros.recognition.reporting import to_detection
from bayes3d_ros.report.evaluation import RECALL_ADD, Evaluation, Truth
from bayes3d_ros.report.scores import scores
from bayes3d_ros.report.text import table
from bayes3d_ros.simulation.mesh import Mesh
from bayes3d_ros.simulation.objects import polyhedron
from bayes3d_ros.simulation.scenes import cluttered_scene, scan
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions


def vertices(mesh: Mesh) -> Array:
    """The points where at least three faces meet."""
    corners = np.column_stack([mesh.triangles.reshape(-1, 3).round(6), mesh.normals.reshape(-1, 3).round(2)])
    points, faces = np.unique(np.unique(corners + 0.0, axis=0)[:, :3], axis=0, return_counts=True)
    return points[faces >= 3]


MESHES = {f"polyhedron_{seed}": polyhedron(seed, f"polyhedron_{seed}") for seed in range(6)}
VERTICES = {name: vertices(mesh) for name, mesh in MESHES.items()}
DRAWS = (25_000, 50_000, 100_000, 200_000, 400_000, 800_000, 1_600_000)
FOUND_VERTEX = 0.05  # of the diameter
TEMPLE_COMPONENTS = 60
Rows = list[list[Any]]


def learned(name: str, views: int = 50, start: str = "rays", extensions: tuple[str, ...] = ()) -> Model | None:
    """A polyhedron's model, with a component for each vertex, or None if learning refuses."""
    return _learned(name, views, start, extensions)


@cache
def _learned(name: str, views: int, start: str, extensions: tuple[str, ...]) -> Model | None:
    options = {"name": name, "components": len(VERTICES[name]), "start": start, "extensions": extensions}
    try:
        return replace(learn(scanned(name, views), preset="paper", **options), views=())
    except LearningError:
        return None


@cache
def scanned(name: str, views: int) -> list[View]:
    return scan(MESHES[name], views)


def new_views(name: str, count: int) -> list[tuple[str, View]]:
    """The object on a plain background, from other directions, distances and rolls and under other light."""
    first_seed = 10_000 * (1 + list(MESHES).index(name))
    return [(name, new_view(name, seed)) for seed in range(first_seed, first_seed + count)]


@cache
def new_view(name: str, seed: int) -> View:
    scene = cluttered_scene([MESHES[name]], seed, table=None)
    return View(scene.image, scene.camera, scene.instances[0].camera_from_object)


def right_poses(evaluation: Evaluation) -> int:
    return sum(bool(m and m.add < RECALL_ADD) for matches in evaluation.instances.values() for m in matches)


def judged(models: Sequence[Model | None], views: Iterable[tuple[str, View]], **options: Any) -> dict[str, float]:
    """Percentages of the views with the right class and with a right pose too, false detections, and time."""
    recognizer = Recognizer(filter(None, models), **options)
    evaluation, right_class = Evaluation(recognizer.models), []
    for name, view in views:
        began = time.process_time()
        found = recognizer.recognize(view.image, view.camera)
        evaluation.add(found, [Truth(name, view.pose)], time.process_time() - began)
        right_class.append(bool(found) and found[0].name == name)
    return {
        "class": 100 * float(np.mean(right_class)),
        "pose": 100 * right_poses(evaluation) / len(right_class),
        "false": scores(evaluation)["all"]["false"],
        "seconds": float(np.mean(evaluation.seconds)) / max(len(recognizer.models), 1),
    }


def among_all(count: int, **options: Any) -> list[dict[str, float]]:
    """Each polyhedron's figures, with all six models to choose from."""
    models = [learned(name, **options) for name in MESHES]
    return [judged(models, new_views(name, count)) for name in MESHES]


def cells(figures: Sequence[dict[str, float]]) -> list[str]:
    """The mean percentages, and all false detections."""
    shares = (np.mean([one[key] for one in figures]) for key in ("class", "pose"))
    return [*(f"{share:.1f}" for share in shares), f"{sum(one['false'] for one in figures):.0f}"]


def experiment(options: argparse.Namespace) -> Rows:
    rows = [["object", "components", "EM iterations", "last change", "class %", "pose %", "false", "s per object"]]
    figures = among_all(options.images)
    for name, one in zip(MESHES, figures, strict=True):
        model = learned(name)
        objective = model.summary.objective
        learning = [len(model.components["corner"]), len(objective) - 1, f"{objective[-1] - objective[-2]:.5f}"]
        rows.append([name, *learning, *cells([one]), f"{one['seconds']:.3f}"])
    return [*rows, ["all", "", "", "", *cells(figures), f"{np.mean([one['seconds'] for one in figures]):.3f}"]]


def search(options: argparse.Namespace) -> Rows:
    """Each object is sought by name. The random search gets more draws until it does as well.

    Times run from the corners to the decision, since finding the corners comes before either search.
    """
    views = [each for name in MESHES for each in new_views(name, options.images // 2)]
    corners = [find_corners(Window.of(view.image, view.camera, 1.0)) for _, view in views]
    recognizers = {name: Recognizer([learned(name)]) for name in MESHES}

    def localised(how: Any) -> tuple[float, float]:
        searches = {name: CornerSearch([learned(name)], how) for name in MESHES}
        evaluation = Evaluation({name: learned(name) for name in MESHES})
        for (name, view), seen in zip(views, corners, strict=True):
            began, recognizer = time.process_time(), recognizers[name]
            found = recognizer.reportable(weigh(searches[name].among(seen), recognizer.log_priors))
            detections = [to_detection(instance, number) for number, instance in enumerate(found)]
            evaluation.add(detections, [Truth(name, view.pose)], time.process_time() - began)
        return 100 * right_poses(evaluation) / len(views), float(np.mean(evaluation.seconds))

    success, seconds = localised("annealed")
    rows = [["search", "pose %", "seconds", "times as long"], ["annealed", f"{success:.1f}", f"{seconds:.4f}", "1"]]
    for draws in DRAWS:
        reached, taken = localised(partial(RandomSearch, draws=draws))
        rows.append([f"random, {draws:,} draws", f"{reached:.1f}", f"{taken:.4f}", f"{taken / seconds:.1f}"])
        if reached >= success - 1e-9:
            break
    return rows


def start(options: argparse.Namespace) -> Rows:
    rows = [["start", "vertices found %", "EM iterations", "class %", "pose %", "false"]]
    for how in ("rays", "first-view"):
        models = list(filter(None, (learned(name, start=how) for name in MESHES)))
        gaps = [
            cKDTree(m.components["corner"].mean).query(VERTICES[m.name])[0] / MESHES[m.name].diameter for m in models
        ]
        found = sum(np.sum(gap < FOUND_VERTEX) for gap in gaps) / sum(map(len, VERTICES.values()))
        iterations = [len(model.summary.objective) - 1 for model in models]
        figures = cells(among_all(options.images // 2, start=how))
        rows.append([how, f"{100 * found:.1f}", f"{min(iterations)} to {max(iterations)}", *figures])
    return rows


def occlusion(options: argparse.Namespace) -> Rows:
    rows = [["model", "views", "class %", "pose %", "false"]]
    for views in (50, 25, 12):
        for extensions in ((), ("view-weights",), ("priors",)):
            figures = among_all(options.images // 2, views=views, extensions=extensions)
            rows.append([" + ".join(["paper", *extensions]), views, *cells(figures)])
    return rows


def temple(options: argparse.Namespace) -> Rows:
    rows = [["model", "components", "EM iterations", "class %", "pose %", "false", "seconds"]]
    training, new = (
        list(open_source(options.temple / part / "temple", SourceOptions()).views()) for part in ("train", "plain")
    )
    for extensions in ((), ("view-weights", "priors")):
        model = learn(training, name="temple", preset="paper", components=TEMPLE_COMPONENTS, extensions=extensions)
        figures = judged([model], (("temple", view) for view in new))
        learning = [len(model.components["corner"]), len(model.summary.objective) - 1]
        rows.append([" + ".join(["paper", *extensions]), *learning, *cells([figures]), f"{figures['seconds']:.2f}"])
    return rows


def main() -> None:
    parts = {part.__name__: part for part in (experiment, search, start, occlusion, temple)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, help="default: all; temple only with --temple")
    parser.add_argument("--images", type=int, default=40, help="new views of each object; the later parts take fewer")
    parser.add_argument("--temple", type=Path, metavar="PHOTOS")
    options = parser.parse_args()
    chosen = options.parts or [name for name in parts if name != "temple" or options.temple]
    if options.images < 4 or ("temple" in chosen and not options.temple):
        parser.error("--images must be at least 4, and the part temple needs --temple")
    for name in chosen:
        print(f"{name}\n{table(parts[name](options))}\n", flush=True)


if __name__ == "__main__":
    main()
