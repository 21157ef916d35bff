"""Measure how far recognition can be trusted, and print one line of JSON per part.

    python benchmarks/accuracy.py CACHE [--parts PART...] [--photos SET] [--images 1000] [--plots docs/images]

textured, plain   calibration of covariance and score on rendered images of such objects
scenes            five instances among ten learned objects
left-out          each object's photographs, recognised without its model; needs --photos

Models are kept in CACHE. Empty it after changing how learning works.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from calibration_plots import plot_covariance, plot_scores
from generated import FIRST_SEED, evaluated, learned, varied_scene

from bayes3d_ros import Recognizer, learn
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.report.evaluation import NOTHING, Evaluation
from bayes3d_ros.report.scores import scores
from bayes3d_ros.simulation import objects
from bayes3d_ros.simulation.mesh import Mesh
from bayes3d_ros.simulation.scenes import Scene, cluttered_scene
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions

PARTS = ("textured", "plain", "scenes", "left-out")
SURE = 0.99
SHARE_WITH_STRANGER = 0.3


def textured_objects(seed: int) -> list[Mesh]:
    """Six printed objects, a look-alike of the first, a flat card and a symmetric prism."""
    meshes = [objects.textured_object(seed + i) for i in range(6)]
    return [
        *meshes,
        objects.look_alike(meshes[0], seed, f"look_alike_{seed}"),
        objects.textured_box(seed + 6, f"card_{seed}", (0.1, 0.07, 0.002)),
        objects.symmetric_prism(seed, f"prism_{seed}", folds=3),
    ]


def plain_objects(seed: int) -> list[Mesh]:
    """A machine part, two polyhedra, a turned part and a symmetric prism, with no print."""
    return [
        objects.plain_part(seed, f"part_{seed}"),
        *(objects.polyhedron(seed + i, f"polyhedron_{seed + i}", painted=False) for i in range(2)),
        objects.plain_cylinder(seed, f"spool_{seed}"),
        objects.symmetric_prism(seed, f"block_{seed}", textured=False),
    ]


def calibration(meshes: list[Mesh], strangers: list[Mesh], options: argparse.Namespace) -> Evaluation:
    """Each image shows one learned object, and some an unknown one beside it."""

    def scenes() -> Iterator[Scene]:
        for index in range(options.images):
            random = np.random.default_rng([options.seed, index])
            beside = [strangers[random.integers(len(strangers))]] * (random.random() < SHARE_WITH_STRANGER)
            yield varied_scene([meshes[index % len(meshes)], *beside], 10_000 * options.seed + index)

    return evaluated(Recognizer(learned(meshes, options.cache)), meshes, scenes())


def crowded_scenes(options: argparse.Namespace) -> Evaluation:
    """Five instances to an image, drawn with repeats from ten objects."""
    meshes = [objects.textured_object(options.seed + i) for i in range(10)]
    draws = np.random.default_rng(options.seed).integers(len(meshes), size=(max(options.images // 10, 1), 5))
    scenes = (cluttered_scene([meshes[i] for i in draw], 10_000 * options.seed + n) for n, draw in enumerate(draws))
    return evaluated(Recognizer(learned(meshes, options.cache)), meshes, scenes)


def left_out(photos: Path, cache: Path) -> dict[str, Any]:
    """How many images of an object give a detection when only the other objects are known."""
    known, truth = (json.loads((photos / f"{name}.json").read_text()) for name in ("objects", "truth"))
    store = ModelStore(cache / photos.name)
    for name in set(known) - set(store.names()):
        views = open_source(photos / "train" / name, SourceOptions()).views()
        replace(learn(views, name=name, box=known[name]["box"]), views=()).save(store.path(name))
    without = {
        one["obj_id"]: Recognizer(store.load(other) for other in known if other != name) for name, one in known.items()
    }
    fooled = [
        bool(without[entry["obj_id"]].recognize(frame.image, frame.camera))
        for frame in open_source(photos / "test", SourceOptions()).frames()
        for entry in truth[str(frame.index)]
    ]
    return {"images": len(fooled), "with_a_detection": sum(fooled)}


def figures(evaluation: Evaluation) -> dict[str, Any]:
    """The headline figures. Shares are percentages."""
    result = scores(evaluation)
    overall, sure = result["all"], [right for _, score, right in evaluation.verdicts if score > SURE]
    return {
        "images": result["images"],
        "instances": overall["instances"],
        "recall": percent(overall["recall"]),
        "false": overall["false"],
        "duplicates_or_phantoms": sum(result["confusion"][NOTHING].values()),
        "inside_95": percent(overall["inside_95"]),
        "sure": len(sure),
        "sure_right": percent(np.mean(sure) if sure else None),
        "median_mm": round(1000 * (overall["translation_error"] or 0), 2),
        "median_degrees": round(np.degrees(overall["rotation_error"] or 0), 2),
        "by_object": {
            name: {"recall": percent(one["recall"]), "inside_95": percent(one["inside_95"]), "false": one["false"]}
            for name, one in result["objects"].items()
        },
    }


def percent(share: float | None) -> float | None:
    return None if share is None else round(100 * float(share), 1)


def main() -> None:
    """Measure the chosen parts."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, help="default: all that can run")
    parser.add_argument("--photos", type=Path, metavar="SET", help="holds train/, test/, objects.json and truth.json")
    parser.add_argument("--images", type=int, default=1000, help="per calibration; `scenes` takes a tenth as many")
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="of the first object; tune on those below 100")
    parser.add_argument("--plots", type=Path, metavar="DIR", help="write the two calibration plots here")
    options = parser.parse_args()
    parts = options.parts or PARTS[: 3 + bool(options.photos)]
    if "left-out" in parts and not options.photos:
        parser.error("left-out needs --photos")
    strangers = [objects.textured_object(options.seed + 500 + i) for i in range(3)]
    calibrations = {}
    for part in parts:
        if part == "left-out":
            result = left_out(options.photos, options.cache)
        elif part == "scenes":
            result = figures(crowded_scenes(options))
        else:
            meshes = (textured_objects if part == "textured" else plain_objects)(options.seed)
            calibrations[part] = calibration(meshes, strangers, options)
            result = figures(calibrations[part])
        print(json.dumps({"part": part, **result}), flush=True)
    if options.plots and calibrations:
        options.plots.mkdir(parents=True, exist_ok=True)
        plot_covariance(calibrations, options.plots / "covariance-calibration.png")
        plot_scores(calibrations, options.plots / "score-calibration.png")


if __name__ == "__main__":
    main()
