"""An evaluation's figures, as data and as tables. A figure with nothing to measure is None."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bayes3d_ros.report.evaluation import NOTHING, RECALL_ADD, TIGHT_ADD, UNKNOWN, Evaluation, Match
from bayes3d_ros.report.text import table

_SCORE_BINS = (0.0, 0.5, 0.9, 0.99, 1.0)
_COLUMNS = {  # by figure: heading, factor and decimals
    "instances": ("instances", 1, 0),
    "recall": ("recall %", 100, 1),
    "tight": ("tight %", 100, 1),
    "false": ("false", 1, 0),
    "translation_error": ("error mm", 1000, 2),
    "rotation_error": ("error deg", 180 / np.pi, 2),
    "inside_95": ("inside 95 %", 100, 1),
}


def scores(evaluation: Evaluation) -> dict[str, Any]:
    """Shares are between 0 and 1, errors are medians in metres and radians, and recall is averaged over objects."""
    false = [name for name, _, is_right in evaluation.verdicts if not is_right]
    objects = {name: _figures(matches, false.count(name)) for name, matches in evaluation.instances.items()}
    overall = _figures([match for matches in evaluation.instances.values() for match in matches], len(false))
    for figure in ("recall", "tight"):
        overall[figure] = _average(np.mean, [one[figure] for one in objects.values() if one["instances"]])
    reported = [*objects, NOTHING]
    return {
        "images": len(evaluation.seconds),
        "seconds": _average(np.median, evaluation.seconds),
        "all": overall,
        "objects": objects,
        "confusion": {
            true: {name: evaluation.confusion[true, name] for name in reported} for true in [*objects, UNKNOWN, NOTHING]
        },
        "calibration": _calibration(evaluation),
    }


def scores_text(figures: dict[str, Any]) -> str:
    """The result of `scores` as three tables."""
    by_object = [["object", *(heading for heading, _, _ in _COLUMNS.values())]]
    for name, one in [*figures["objects"].items(), ("(all)", figures["all"])]:
        by_object.append([name, *(_number(one[key], *style) for key, (_, *style) in _COLUMNS.items())])
    confusion = [["true \\ reported", *figures["confusion"][NOTHING]]]
    confusion += [[true, *row.values()] for true, row in figures["confusion"].items()]
    calibration = [["probability", "detections", "mean %", "right %"]]
    for one in figures["calibration"]:
        shares = (_number(one[key], 100, 1) for key in ("mean_score", "right"))
        calibration.append([f"{one['low']:.2f} to {one['high']:.2f}", one["detections"], *shares])
    timing = f"{figures['images']} images, median {_number(figures['seconds'], 1000, 0)} ms each"
    return "\n\n".join([timing, table(by_object), table(confusion), table(calibration)])


def _figures(instances: Sequence[Match | None], false: int) -> dict[str, Any]:
    found = [match for match in instances if match]
    adds = [match.add if match else np.inf for match in instances]
    return {
        "instances": len(instances),
        "recall": _average(np.mean, [add < RECALL_ADD for add in adds]),
        "tight": _average(np.mean, [add < TIGHT_ADD for add in adds]),
        "false": false,
        "translation_error": _average(np.median, [np.linalg.norm(match.error[:3]) for match in found]),
        "rotation_error": _average(np.median, [np.linalg.norm(match.error[3:]) for match in found]),
        "inside_95": _average(np.mean, [match.inside_95 for match in found]),
    }


def _calibration(evaluation: Evaluation) -> list[dict[str, Any]]:
    bins = []
    for low, high in pairwise(_SCORE_BINS):
        inside = [(score, right) for _, score, right in evaluation.verdicts if low < score <= high]
        mean_score, right = (_average(np.mean, [verdict[column] for verdict in inside]) for column in (0, 1))
        bins.append({"low": low, "high": high, "detections": len(inside), "mean_score": mean_score, "right": right})
    return bins


def _average(how: Callable[..., Any], values: Sequence[Any]) -> float | None:
    return float(how(values)) if len(values) else None


def _number(value: float | None, factor: Any, decimals: Any) -> str:
    return "-" if value is None else f"{factor * value:.{decimals}f}"
