"""The rows of the speed benchmark that compare the product with itself on larger inputs."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import programs
import speed_inputs
from generated import FIRST_SEED, learned, learning_box
from programs import PRODUCT
from speed_run import Bench, Row

from bayes3d_ros import Recognizer
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.simulation.objects import textured_object
from bayes3d_ros.simulation.scenes import CAMERA


def many_models(bench: Bench) -> tuple[Path, list[str]]:
    """The folder and names of a hundred models, without their views. Missing ones are learned on all cores."""
    folder, seeds = bench.cache / f"models_{bench.views}", range(FIRST_SEED, FIRST_SEED + bench.size(100, 3))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return folder, list(pool.map(partial(_learned_name, folder=folder, views=bench.views), seeds))


def hundred_objects(bench: Bench) -> Iterator[Row]:
    """The same images, with five models and with a hundred."""
    folder, names = many_models(bench)
    few = bench.size(5, 2)
    scenes = speed_inputs.data_set(bench.cache, few, bench.size(100, 4))
    small, large = (programs.recognize(PRODUCT, scenes / "test", folder, "--objects", *n) for n in (names[:few], names))
    (recall, _), (recall_of_many, false) = (programs.recall_and_false(run, scenes) for run in (small, large))
    job = f"{len(names)} objects against {few}"
    yield Row(f"{job}: median frame", "ms", large.frame_ms(), small.frame_ms(), 2)
    yield Row(f"{job}: recall lost from {recall:.0f}, with {false} false", "points", recall - recall_of_many, at_most=2)
    yield Row(f"{len(names)} objects: peak memory", "MB", large.megabytes, at_most=1000)
    store, began = ModelStore(folder), time.perf_counter()
    models = [store.load(name) for name in names]
    loaded = time.perf_counter()
    Recognizer(models)
    indexed = time.perf_counter()
    yield Row(f"{len(names)} objects: loading", "s", loaded - began, at_most=2)
    yield Row(f"{len(names)} objects: building the recognizer", "s", indexed - loaded)
    largest = max(store.path(name).stat().st_size for name in names) / 1e6
    yield Row("largest of those models, without views", "MB", largest, at_most=2)


def larger_inputs(bench: Bench) -> Iterator[Row]:
    """Five megapixels against 640x480, and 500 views against 50."""
    models, large_camera = bench.measured("generated", PRODUCT).models, speed_inputs.FIVE_MEGAPIXELS
    small, large = (
        programs.recognize(PRODUCT, speed_inputs.data_set(bench.cache, 1, bench.size(9, 1), camera) / "test", models)
        for camera in (CAMERA, large_camera)
    )
    growth = large_camera.width * large_camera.height / (CAMERA.width * CAMERA.height)
    found = sum(bool(image["detections"]) for image in large.images)
    job = f"5 megapixels against 640x480 (found in {found} of {len(large.images)})"
    yield Row(f"{job}: median frame", "ms", large.frame_ms(), small.frame_ms(), growth)
    yield Row(f"{job}: peak memory", "MB", large.megabytes, small.megabytes, growth)
    growth, box = bench.size(10, 2), learning_box(speed_inputs.meshes(1)[0])
    small, large = (
        programs.learn(
            PRODUCT, speed_inputs.scan_folder(bench.cache, n), "o", box, bench.empty_folder("views"), "--views", n
        )
        for n in (bench.views, growth * bench.views)
    )
    job = f"{growth * bench.views} views against {bench.views}"
    yield Row(f"{job}: learning", "s", large.seconds, small.seconds, growth)
    yield Row(f"{job}: peak memory", "MB", large.megabytes, small.megabytes, growth)


def _learned_name(seed: int, folder: Path, views: int) -> str:
    return learned([textured_object(seed)], folder, views)[0].name
