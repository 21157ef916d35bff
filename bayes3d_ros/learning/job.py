"""Learning an object into the models folder, without replacing a model or moving its frame unasked."""

from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path

from bayes3d_ros.errors import InputError, NotLocatedError
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.learner import Learner
from bayes3d_ros.learning.options import LearnOptions
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.store import ModelStore


@dataclass(frozen=True)
class Outcome:
    """A saved model, and what its user must be told."""

    model: Model
    path: Path
    warning: str = ""  # set if it replaced a model whose frame could not be kept


class LearningJob:
    """One object's way from views to its file. A request that cannot succeed is refused before any view is taken.

    An object that has a model needs one of three requests. `options.extend` adds the views to it, and
    `relearn` learns from the new views alone; both keep its frame or fail. `replace` is `relearn`, but
    takes a new frame if the old one cannot be kept.
    """

    def __init__(self, store: ModelStore, options: LearnOptions, relearn: bool = False, replace: bool = False) -> None:
        if options.extend + relearn + replace > 1:
            raise InputError("ask for only one of extend, relearn and replace")
        self.views: list[View] = []
        self._path = store.path(options.name)
        self._exists, self._may_move_frame, self._warning = self._path.exists(), replace, ""
        if self._exists and not (options.extend or relearn or replace):
            raise InputError(
                f"{options.name} already has a model, {self._path}. Choose another name, or ask to extend it, "
                "relearn it (its frame is kept) or replace it (its frame may move)"
            )
        previous = None
        if self._exists or options.extend:
            try:
                previous = store.load(options.name)
            except InputError as error:
                self._give_up_frame(error)
        self._options = changed(options, previous=previous)
        self._learner = Learner(self._options)

    def add(self, view: View) -> None:
        """Do one view's share of the work."""
        self._learner.add(view)
        self.views.append(view)

    def finish(self, object_id: int | None = None) -> Outcome:
        """Learn and save, under a BOP id if given. After an error the folder is as it was; keep `views`."""
        try:
            model = self._learner.finish()
        except NotLocatedError as error:
            self._give_up_frame(error)
            learner = Learner(changed(self._options, previous=None))
            for view in self.views:
                learner.add(view)
            model = learner.finish()
        if object_id is None and self._options.previous:
            object_id = self._options.previous.object_id
        model = changed(model, object_id=object_id)
        model.save(self._path, replace=self._exists)
        return Outcome(model, self._path, self._warning)

    def _give_up_frame(self, cause: Exception) -> None:
        if not self._may_move_frame:
            raise cause
        self._warning = f"{self._path.stem} has a new frame, so teach its grasps again. The old one was lost: {cause}"
