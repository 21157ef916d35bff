"""What `recognize` and `evaluate` share: loading the models, and going through a source's images."""

import logging
import re
import time
from argparse import Namespace
from collections.abc import Iterator

from bayes3d_ros.cli.progress import ProgressBar
from bayes3d_ros.cli.reading import read_ahead
from bayes3d_ros.cli.writing import write_picture
from bayes3d_ros.errors import InputError
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.recognition.detection import Detection
from bayes3d_ros.recognition.recognizer import DEFAULT_MIN_SCORE, Recognizer
from bayes3d_ros.recognition.tracker import Tracker
from bayes3d_ros.report.drawing import draw_detections
from bayes3d_ros.sources.source import Frame, Source


def recognizer_of(options: Namespace) -> Recognizer:
    """A damaged model is skipped with a warning, unless it was asked for by name."""
    store = ModelStore(options.models)
    models, problems = store.load_all(options.objects)
    if problems and (options.objects or not models):
        raise InputError("\n".join(problems))
    if not models:
        raise InputError(f"{store.folder} has no models: run `bayes3d learn`, or name another folder with --models")
    for problem in problems:
        logging.warning("%s", problem)
    min_score = DEFAULT_MIN_SCORE if options.min_score is None else options.min_score
    return Recognizer(models, priors=dict(options.prior) or None, min_score=min_score, search=options.search)


def recognized(
    source: Source, recognizer: Recognizer, options: Namespace, show_progress: bool = True
) -> Iterator[tuple[Frame, list[Detection], float]]:
    """Each frame with its detections and the seconds that they took."""
    tracker = Tracker(recognizer) if options.track else None
    with ProgressBar(show_progress) as progress:
        for done, frame in enumerate(read_ahead(source.frames()), 1):
            began = time.perf_counter()
            if tracker:
                detections = tracker.update(frame.image, frame.camera, frame.stamp, frame.world_from_camera)
            else:
                detections = recognizer.recognize(frame.image, frame.camera)
            seconds = time.perf_counter() - began
            if options.draw:
                picture = draw_detections(frame.image, frame.camera, detections, recognizer.models)
                write_picture(options.draw / _picture_name(frame.label), picture)
            progress("images", done, source.frame_count)
            yield frame, detections, seconds


def _picture_name(label: str) -> str:
    """A name that stays in the folder, differs between labels and never is that of the image itself."""
    return re.sub(r"[/\\%\0]|^\.", lambda found: f"%{ord(found[0]):02X}", label) + ".detections.jpg"
