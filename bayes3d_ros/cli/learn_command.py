"""`bayes3d learn`"""

import logging
import shlex
from argparse import Namespace
from collections.abc import Sequence

from bayes3d_ros.cli.progress import ProgressBar
from bayes3d_ros.cli.reading import options_for, read_ahead, source_of
from bayes3d_ros.errors import InputError, LearningError
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.job import LearningJob
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.model.scan import Scan
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.report.text import model_text


def run(options: Namespace) -> None:
    """Learn an object and save it, or say why not and keep its views."""
    store, source = ModelStore(options.models), source_of(options)
    with ProgressBar() as progress:
        request = LearnOptions(**options_for(LearnOptions, options), recentre=source.recentre, progress=progress)
        job = LearningJob(store, request, options.relearn, options.replace)
        try:
            for view in read_ahead(source.views()):
                job.add(view)
                progress("views", len(job.views), min(options.views, source.frame_count))
            outcome = job.finish(source.object_id)
        except LearningError as error:
            if not job.views or Scan(options.source).exists():
                raise
            note = _keep(job.views, store.scan(options.name).dated(), source.recentre)
            raise LearningError(f"{error}\nNo model was saved. {note}") from error
    print(model_text(outcome.model))
    print(f"Saved {outcome.path}")
    if outcome.warning:
        logging.warning("%s", outcome.warning)


def _keep(views: Sequence[View], scan: Scan, recentre: bool) -> str:
    try:
        scan.start(recentre=recentre)
        for view in views:
            scan.add(view)
    except InputError as error:
        return f"The views are only in the source: {error}"
    return f"The views are kept in {shlex.quote(str(scan.folder))}, which `bayes3d learn` can read."
