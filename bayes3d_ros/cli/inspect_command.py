"""`bayes3d inspect`"""

from argparse import Namespace
from pathlib import Path

from bayes3d_ros.cli.writing import write_result
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.report.page import model_page
from bayes3d_ros.report.point_cloud import model_ply
from bayes3d_ros.report.text import model_text


def run(options: Namespace) -> None:
    """Print a model's facts, and write its page and, on request, its point cloud."""
    model = ModelStore(options.models).load(options.name)
    print(model_text(model))
    for path, make in ((options.out or Path(f"{model.name}.html"), model_page), (options.ply, model_ply)):
        if path:
            write_result(path, make(model))
            print(f"Wrote {path}")
