"""`bayes3d evaluate`"""

import json
import logging
from argparse import Namespace
from collections.abc import Mapping, Sequence

from bayes3d_ros.cli.reading import source_of
from bayes3d_ros.cli.recognizing import recognized, recognizer_of
from bayes3d_ros.cli.writing import write_result
from bayes3d_ros.errors import InputError
from bayes3d_ros.model.model import Model
from bayes3d_ros.report.evaluation import UNKNOWN, Evaluation, Truth
from bayes3d_ros.report.records import BOP_HEADER, bop_rows
from bayes3d_ros.report.scores import scores, scores_text

_HOW_TO_NAME = "say whose poses the source has with --truth NAME, or --truth NAME=ID for each BOP object"


def run(options: Namespace) -> None:
    """Recognise the images that have true poses, and print the figures."""
    source, recognizer = source_of(options), recognizer_of(options)
    if source.recentre:
        raise InputError(f"{options.source} does not say where the object is; for a bag, give --object-frame")
    names = TrueNames(options.truth, recognizer.models)
    if options.bop_csv and not 0 < len(names.ids) == len(set(names.ids.values())):
        raise InputError("--bop-csv needs a BOP id of its own for each object: give --truth NAME=ID")
    evaluation, rows, without_truth = Evaluation(recognizer.models), [], 0
    for frame, detections, seconds in recognized(source, recognizer, options):
        rows.append((frame.index, detections, seconds))
        if frame.truth is None:
            without_truth += 1
        else:
            truths = [
                Truth(names.of(true.object_id), true.camera_from_object, true.visible >= options.min_visible)
                for true in frame.truth
            ]
            evaluation.add(detections, truths, seconds)
    if options.bop_csv:
        folder = options.source.resolve().name
        scene = int(folder) if folder.isdecimal() else 0
        lines = (bop_rows(scene, index, found, names.ids, seconds) for index, found, seconds in rows)
        write_result(options.bop_csv, "".join([BOP_HEADER, *lines]).encode())
    elif not evaluation.seconds:
        raise InputError(f"{options.source} has no true poses; `bayes3d recognize` works without them")
    if without_truth:
        logging.warning("%d images have no true poses, and were not scored", without_truth)
    figures = scores(evaluation)
    if figures["images"] and not figures["all"]["instances"]:
        logging.warning("no true pose is of a learned object; if that is wrong, %s", _HOW_TO_NAME)
    print(json.dumps(figures) if options.json else scores_text(figures))


class TrueNames:
    """Which model a source's true pose belongs to: as `--truth` says, or by the BOP id that it was learned under."""

    def __init__(self, given: Sequence[str], models: Mapping[str, Model]) -> None:
        pairs = [text.partition("=") for text in given]
        for name, equals, number in pairs:
            if name not in models:
                raise InputError(f"--truth names {name!r}, which is not among the models: {', '.join(models)}")
            if not number.isdecimal() and (equals or len(pairs) > 1):
                raise InputError(_HOW_TO_NAME)
        learned = {name: model.object_id for name, model in models.items() if model.object_id is not None}
        self.ids = {name: int(number) for name, _, number in pairs if number} if pairs else learned
        candidates = [name for name, _, _ in pairs] or list(models)
        self._only = candidates[0] if len(candidates) == 1 else None
        self._numbers_seen: set[int | None] = set()

    def of(self, number: int | None) -> str:
        """The name for a BOP id, or for the one object of a source that has no ids."""
        self._numbers_seen.add(number)
        if number is not None and self.ids:
            names = [name for name, its_number in self.ids.items() if its_number == number] or [UNKNOWN]
            if len(names) > 1:
                raise InputError(f"{' and '.join(names)} share the BOP id {number}; {_HOW_TO_NAME}")
            return names[0]
        if self._only is None or len(self._numbers_seen) > 1:
            raise InputError(_HOW_TO_NAME)
        return self._only
