"""`bayes3d demo`"""

import shlex
import time
from argparse import Namespace
from dataclasses import replace

from bayes3d_ros import Recognizer, learn
from bayes3d_ros.cli.progress import ProgressBar
from bayes3d_ros.cli.writing import write_picture, write_result
from bayes3d_ros.errors import Bayes3dError
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.report.drawing import draw_detections
from bayes3d_ros.report.evaluation import UNKNOWN, Evaluation, Truth
from bayes3d_ros.report.page import model_page
from bayes3d_ros.report.scores import scores, scores_text
from bayes3d_ros.simulation.bop_writer import write_bop_scene
from bayes3d_ros.simulation.mesh import Mesh
from bayes3d_ros.simulation.objects import demo_objects, textured_object
from bayes3d_ros.simulation.scenes import cluttered_scene, scan

_MIN_VISIBLE = 0.5
_PASSING_RECALL = 0.8


def run(options: Namespace) -> None:
    """Learn, recognise and score, leaving every input and result in one folder for the other commands to use."""
    out, meshes, store = options.out, demo_objects(), ModelStore(options.out / "models")
    names = [mesh.name for mesh in meshes]
    for number, mesh in enumerate(meshes, 1):
        _learn(mesh, number, store, options)
    recognizer = Recognizer([store.load(name) for name in names])
    evaluation, scenes = Evaluation(recognizer.models), []
    print(f"Looking for them among unknown objects; instances under {_MIN_VISIBLE:.0%} visible are not scored.\n")
    with ProgressBar() as progress:
        for index in range(options.scenes):
            scene = cluttered_scene([*meshes, textured_object(100 + index), textured_object(201 + index)], index)
            began = time.perf_counter()
            detections = recognizer.recognize(scene.image, scene.camera)
            seconds = time.perf_counter() - began
            truths = [
                Truth(one.name if one.name in names else UNKNOWN, one.camera_from_object, one.visible >= _MIN_VISIBLE)
                for one in scene.instances
            ]
            evaluation.add(detections, truths, seconds)
            picture = draw_detections(scene.image, scene.camera, detections, recognizer.models)
            write_picture(out / "pictures" / f"{index:06d}.jpg", picture)
            scenes.append(scene)
            progress("scenes", index + 1, options.scenes)
    for old_image in (out / "scenes" / "rgb").glob("[0-9]" * 6 + ".png"):  # an earlier run may have had more
        old_image.unlink()
    write_bop_scene(out / "scenes", scenes, names)
    figures = scores(evaluation)
    print(scores_text(figures))
    print(f"\nPictures are in {out / 'pictures'}. To see a model, open {out / names[0]}.html. Then try:")
    print("  " + shlex.join(["bayes3d", "recognize", str(out / "scenes"), "--models", str(store.folder)]))
    if (figures["all"]["recall"] or 0) < _PASSING_RECALL:
        raise Bayes3dError(f"the demo found under {_PASSING_RECALL:.0%} of the objects")


def _learn(mesh: Mesh, number: int, store: ModelStore, options: Namespace) -> None:
    views = scan(mesh)
    write_bop_scene(options.out / "scans" / mesh.name, views)
    began = time.perf_counter()
    with ProgressBar() as progress:
        model = replace(learn(views, name=mesh.name, progress=progress), object_id=number)
    print(f"Learned {mesh.name} from {len(views)} views in {time.perf_counter() - began:.1f} s.", flush=True)
    model.save(store.path(mesh.name), replace=True)
    write_result(options.out / f"{mesh.name}.html", model_page(model))
