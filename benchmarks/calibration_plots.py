"""The two calibration plots: what was claimed, against what happened."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import chi2

from bayes3d_ros.report.evaluation import Evaluation
from bayes3d_ros.report.scores import scores

_LEVELS = np.linspace(0, 0.99, 100)


def plot_covariance(evaluations: Mapping[str, Evaluation], path: Path) -> None:
    """The share of pose errors inside each of the reported ellipsoids."""
    axes = _axes("level of the reported ellipsoid, %", "pose errors inside it, %")
    for label, evaluation in evaluations.items():
        distances = np.array([m.distance for matches in evaluation.instances.values() for m in matches if m])
        inside = (distances[:, None] < chi2.ppf(_LEVELS, 6)).mean(0)
        axes.plot(100 * _LEVELS, 100 * inside, label=f"{label} ({len(distances)} poses)")
    _save(axes, path)


def plot_scores(evaluations: Mapping[str, Evaluation], path: Path) -> None:
    """The share of detections that are right in each range of scores, with their number beside the point."""
    axes = _axes("mean score, %", "detections that are right, %")
    for index, (label, evaluation) in enumerate(evaluations.items()):
        bins = [one for one in scores(evaluation)["calibration"] if one["detections"]]
        claimed, right = ([100 * one[key] for one in bins] for key in ("mean_score", "right"))
        (line,) = axes.plot(claimed, right, "o-", label=label)
        for one, point in zip(bins, zip(claimed, right, strict=True), strict=True):
            offset = {"xytext": (0, 5 - 18 * index), "textcoords": "offset points", "ha": "center"}
            axes.annotate(one["detections"], point, color=line.get_color(), fontsize=8, **offset)
    _save(axes, path)


def _axes(claimed: str, happened: str) -> Axes:
    axes = Figure((3.8, 3.6), dpi=100, layout="tight").subplots()
    axes.plot([0, 100], [0, 100], ":", color="grey", label="exact")
    axes.set(xlabel=claimed, ylabel=happened, xlim=(0, 106), ylim=(0, 108))
    return axes


def _save(axes: Axes, path: Path) -> None:
    axes.legend(loc="lower right", fontsize=8)
    axes.figure.savefig(path, metadata={"Software": None})
