"""Measure speed beside the peers in one run, and print a Markdown table.

    pip install . -r benchmarks/requirements.txt
    python benchmarks/speed.py CACHE [--data DIR] [--rows ROW...] [--small]

DIR holds the sets photos/ and clutter/; without it only generated inputs are measured. Those, and a hundred models,
are kept in CACHE. `--prepare` only learns these models, which takes minutes; empty CACHE when learning changes.
"""

import argparse
import json
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import programs
import speed_inputs
from generated import learning_box
from programs import PRODUCT
from speed_run import HEADING, Bench, Row
from speed_scaling import hundred_objects, larger_inputs, many_models

from bayes3d_ros import Recognizer, Tracker
from bayes3d_ros.learning.job import LearningJob
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import SourceOptions

ROOT = Path(__file__).resolve().parents[1]
# The most time, against the SIFT peer's, for the median frame, the 95th percentile and the whole command.
TARGETS = {"photos": (1 / 3, 1 / 2, 1 / 2), "clutter": (1 / 2, None, None), "generated": (1 / 3, 1 / 2, None)}
TRACKING_TARGET = 1 / 15


def from_scratch(name: str, bench: Bench) -> Iterator[Row]:
    """`learn` and `recognize` on one set, beside each peer."""
    own = bench.measured(name, PRODUCT)
    for peer_name in bench.peers:
        peer = bench.measured(name, peer_name)
        median, tail, whole, learning = (*TARGETS[name], 1) if peer_name == "sift" else (None,) * 4
        ours, theirs, job = own.recognition, peer.recognition, f"{name} beside {peer_name}"
        (recall, false), (peer_recall, peer_false) = (programs.recall_and_false(r, own.folder) for r in (ours, theirs))
        yield Row(f"{job}: recall, with {false} and {peer_false} false", "%", recall, peer_recall or None)
        yield Row(f"{job}: median frame", "ms", ours.frame_ms(), theirs.frame_ms(), median)
        yield Row(f"{job}: 95th percentile", "ms", ours.frame_ms(95), theirs.frame_ms(95), tail)
        yield Row(f"{job}: whole command", "s", ours.seconds, theirs.seconds, whole)
        yield Row(f"{job}: learning", "s", own.learn_seconds, peer.learn_seconds, learning)


def tracking(bench: Bench) -> Iterator[Row]:
    """A bag through the command line, and panned photographs through Python. Means include the searches."""
    orbit = speed_inputs.orbit(bench.cache, bench.size(90, 15))
    peer_ms = programs.recognize("sift", orbit / "images", bench.measured("generated", "sift").models).frame_ms()
    run = programs.recognize(PRODUCT, orbit / "bag", bench.measured("generated", PRODUCT).models, "--track")
    frames = [(image["seconds"], bool(image["detections"])) for image in run.images]
    yield from _tracking_rows("an orbit in a bag", frames[1:], peer_ms)
    yield Row("that bag against its length: whole command", "s", run.seconds, len(frames) / speed_inputs.FRAME_RATE)
    if bench.data:
        peer_ms = bench.measured("photos", "sift").recognition.frame_ms()
        yield from _tracking_rows("panned photos", list(_tracked_photos(bench)), peer_ms)


def _tracked_photos(bench: Bench) -> Iterator[tuple[float, bool]]:
    photos = bench.measured("photos", PRODUCT)
    recognizer = Recognizer(ModelStore(photos.models).load_all()[0])
    for photo in islice(open_source(photos.folder / "test", SourceOptions()).frames(), 0, None, bench.size(11, 100)):
        tracker = Tracker(recognizer)
        if tracker.update(photo.image, photo.camera, 0.0):
            for frame, image in islice(enumerate(speed_inputs.panned(photo.image, photo.camera, 27)), 1, None):
                began = time.perf_counter()
                detections = tracker.update(image, photo.camera, frame / speed_inputs.FRAME_RATE)
                yield time.perf_counter() - began, bool(detections)


def _tracking_rows(what: str, frames: list[tuple[float, bool]], peer_ms: float) -> Iterator[Row]:
    seconds, held = np.array(frames).T
    job = f"tracking {what} (held in {held.sum():.0f} of {len(held)})"
    yield Row(f"{job}: median frame", "ms", 1000 * np.median(seconds), peer_ms, TRACKING_TARGET)
    yield Row(f"{job}: mean frame", "ms", 1000 * seconds.mean(), peer_ms)


def other_ways_to_learn(bench: Bench) -> Iterator[Row]:
    """From a bag, and view by view through Python, beside the SIFT peer's command."""
    peer, box = bench.measured("generated", "sift").learn_seconds, learning_box(speed_inputs.meshes(1)[0])
    bag = speed_inputs.scan_as_bag(bench.cache, bench.views)
    yield Row(
        "learning from a bag", "s", programs.learn(PRODUCT, bag, "o", box, bench.empty_folder("bag")).seconds, peer, 1
    )
    job = LearningJob(ModelStore(bench.empty_folder("python")), LearnOptions(box=box))
    for view in open_source(speed_inputs.scan_folder(bench.cache, bench.views), SourceOptions()).views():
        job.add(view)
    began = time.perf_counter()
    job.finish()
    yield Row("Python: last view to saved model", "s", time.perf_counter() - began, peer, 1 / 2)


def nodes(bench: Bench) -> Iterator[Row]:
    """Both nodes in processes of their own, over DDS."""
    own, script = bench.measured("generated", PRODUCT), ROOT / "benchmarks" / "node_latency.py"
    result = json.loads(programs.run(ROOT / "scripts" / "ros-env", "python", script, own.folder, own.models).lines[-1])
    job = f"recognition node, less {result['transport_ms']:.1f} ms of transport, against the library"
    yield Row(job, "ms", result["node_ms"] - result["transport_ms"], result["library_ms"], 1.2)
    peer = bench.measured("generated", "sift").learn_seconds
    yield Row("learning node: last view to usable model", "s", result["last_view_to_model_s"], peer, 1 / 2)


ROWS = {
    **{name: partial(from_scratch, name) for name in TARGETS},
    "tracking": tracking,
    "learning": other_ways_to_learn,
    "nodes": nodes,
    "hundred": hundred_objects,
    "larger": larger_inputs,
}


def main() -> None:
    """Measure the chosen rows."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--data", type=Path, metavar="DIR")
    parser.add_argument("--rows", nargs="+", choices=ROWS, help="default: all that can run")
    parser.add_argument("--peers", nargs="+", choices=("sift", "orb"), default=["sift", "orb"])
    parser.add_argument("--small", action="store_true", help="tiny generated inputs, only to see that all of it runs")
    parser.add_argument("--prepare", action="store_true", help="learn the hundred models, and measure nothing")
    options = parser.parse_args()
    bench = Bench(options.cache, options.data, options.peers, options.small)
    possible = [row for row in ROWS if options.data or row not in ("photos", "clutter")]
    if lacking := set(options.rows or ()) - set(possible):
        parser.error(f"{' and '.join(sorted(lacking))} cannot run without --data")
    if options.prepare:
        many_models(bench)
        return
    print(HEADING)
    for name in options.rows or possible:
        for row in ROWS[name](bench):
            print(row, flush=True)


if __name__ == "__main__":
    main()
