"""Learn YCB and T-LESS meshes from Gazebo's images, find them in clutter, and print recall and errors per object.

    scripts/ros-env python benchmarks/gazebo_meshes.py MESHES CACHE [--group plain] [--scan planned]

MESHES holds ycb/NAME/textured.obj and tless/obj_NN.obj. Views are rendered into CACHE as BOP scenes when they are
missing there, so later runs need no Gazebo.
"""

import argparse
import time
from dataclasses import fields, replace
from pathlib import Path

import cv2
import numpy as np
from gazebo_views import GROUPS, LEARNED, is_rendered, mesh_prop, render_scan, render_tests

from bayes3d_ros import Model, Recognizer, learn
from bayes3d_ros.errors import LearningError
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.report.drawing import draw_detections
from bayes3d_ros.report.evaluation import UNKNOWN, Evaluation, Truth
from bayes3d_ros.report.scores import scores, scores_text
from bayes3d_ros.simulation.mesh import Mesh, turn
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions

MIN_VISIBLE = 0.7
# The plain objects' symmetries: turns that leave 99% of the surface within 3% of the diameter of where it was.
HALF_TURN_AXIS = {"obj_19": 1, "obj_20": 1, "obj_23": 1, "foam_brick": 2}
ROUND = {"bowl"}


def reference(mesh: Mesh) -> Model:
    """The true shape and symmetries in the form that scoring takes, so that nothing learned judges itself."""
    vertices = Components(*[mesh.points] * len(fields(Components)))
    model = Model(mesh.name, "default", {"vertex": vertices}, mesh.box, np.zeros((0, 4, 4)))
    if mesh.name in HALF_TURN_AXIS:
        return replace(model, symmetries=turn(np.pi, HALF_TURN_AXIS[mesh.name])[None])
    return replace(model, free_axes=np.array([[[0, 0, 0], [0, 0, 1.0]]])) if mesh.name in ROUND else model


def learned_models(names: list[str], options: argparse.Namespace) -> list[Model]:
    """A model of each object that can be learned. One that cannot is reported, and counts as never found."""
    store, models = ModelStore(options.models or options.cache / "models" / options.scan), []
    for name in names:
        if not (options.keep and name in store.names()):
            began, views = (
                time.perf_counter(),
                open_source(options.cache / options.scan / name, SourceOptions()).views(),
            )
            try:
                learn(list(views), name=name).save(store.path(name), replace=True)
            except LearningError as error:
                print(f"{name} was not learned: {error}", flush=True)
                continue
            print(f"{name} was learned in {time.perf_counter() - began:.1f} s", flush=True)
        models.append(store.load(name))
    return models


def measure(group: str, names: list[str], options: argparse.Namespace) -> None:
    """Print the figures of one group's test scenes."""
    recognizer = Recognizer(learned_models(names, options))
    evaluation = Evaluation({name: reference(mesh_prop(options.meshes, name).mesh) for name in names})
    name_of = {LEARNED.index(name) + 1: name for name in names}
    for frame in open_source(options.cache / "test" / group, SourceOptions()).frames():
        truths = [
            Truth(name_of.get(one.object_id, UNKNOWN), one.camera_from_object, one.visible >= MIN_VISIBLE)
            for one in frame.truth
        ]
        began = time.perf_counter()
        detections = recognizer.recognize(frame.image, frame.camera)
        evaluation.add(detections, truths, time.perf_counter() - began)
        if options.draw:
            options.draw.mkdir(parents=True, exist_ok=True)
            picture = draw_detections(frame.image, frame.camera, detections, recognizer.models)
            cv2.imwrite(str(options.draw / f"{group}_{frame.label}"), picture)
    print(f"\n{group} objects, {options.scan} views: {scores_text(scores(evaluation))}\n", flush=True)


def main() -> None:
    """Render what is missing, then measure."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--group", choices=GROUPS, help="default: both")
    parser.add_argument("--objects", nargs="+", choices=LEARNED, default=LEARNED, metavar="NAME", help="only these")
    parser.add_argument("--scan", choices=("fixed", "planned"), default="fixed", help="50 even views, or 30 planned")
    parser.add_argument("--models", type=Path, help="where models are saved; default: CACHE/models/SCAN")
    parser.add_argument("--keep", action="store_true", help="reuse the saved models")
    parser.add_argument("--draw", type=Path, metavar="DIR", help="write the test images with their detections")
    options = parser.parse_args()
    for group in [options.group] if options.group else GROUPS:
        if names := [name for name in GROUPS[group] if name in options.objects]:
            for name in names:
                if not is_rendered(options.cache / options.scan / name):
                    render_scan(options.meshes, options.cache, options.scan, name)
            if not is_rendered(options.cache / "test" / group):
                render_tests(options.meshes, options.cache, group)
            measure(group, names, options)


if __name__ == "__main__":
    main()
