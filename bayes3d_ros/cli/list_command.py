"""`bayes3d list`"""

import logging
from argparse import Namespace

from bayes3d_ros.model.model import Model
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.report.text import size_text, table


def run(options: Namespace) -> None:
    """Print the models and the kept scans, and warn of damaged files."""
    store = ModelStore(options.models)
    models, problems = store.load_all()
    if models:
        print(table([("name", "preset", "size", "views", "components", "coverage", "self-check"), *map(_row, models)]))
    else:
        print(f"No models in {store.folder}")
    for scan in store.scans():
        print(f"Kept scan of {len(scan.views)} views: {scan.folder}")
    for problem in problems:
        logging.warning("%s", problem)


def _row(model: Model) -> tuple[object, ...]:
    check, components = model.summary.self_check, sum(map(len, model.components.values()))
    quality = f"{model.summary.coverage:.0%}", f"{check.found}/{check.views}"
    return model.name, model.preset, size_text(model), len(model.view_poses), components, *quality
