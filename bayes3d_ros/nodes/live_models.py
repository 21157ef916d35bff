"""A recognizer that follows the models folder and the node's parameters."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from bayes3d_ros.model.store import ModelStore, ModelWatcher
from bayes3d_ros.nodes.health import Health, explained
from bayes3d_ros.nodes.settings import RecognitionSettings
from bayes3d_ros.recognition.recognizer import Recognizer


class LiveModels:
    """Loads on its own thread, so that recognition goes on with the old models meanwhile."""

    def __init__(self, health: Health, on_change: Callable[[ModelWatcher, RecognitionSettings], None]) -> None:
        self.recognizer: Recognizer | None = None  # None while there is no model
        self._health, self._on_change = health, on_change
        self._source: object = None
        self._decision: object = None
        self._thread = ThreadPoolExecutor(1)
        self._loading: Future[None] | None = None

    def refresh(self, settings: RecognitionSettings) -> "Future[None]":
        """Look for changes."""
        self._loading = self._thread.submit(self._refresh, settings)
        return self._loading

    def poll(self, settings: RecognitionSettings) -> None:
        """`refresh`, unless the last one is still under way."""
        if self._loading is None or self._loading.done():
            self.refresh(settings)

    def close(self) -> None:
        """Stop the thread."""
        self._thread.shutdown()

    def _refresh(self, settings: RecognitionSettings) -> None:
        source = settings.models_dir, settings.objects
        decision = settings.prior, settings.min_score, settings.search
        if source != self._source:
            self._watcher = ModelWatcher(ModelStore(settings.models_dir), settings.objects)
        try:
            if self._watcher.refresh() or (source, decision) != (self._source, self._decision):
                self._source, self._decision, models = source, decision, self._watcher.models
                priors = {name: prior for name, prior in settings.prior if name in models}
                self.recognizer = (
                    Recognizer(models.values(), priors, settings.min_score, settings.search) if models else None
                )
                self._health.warn("models", self._problems(settings))
                self._on_change(self._watcher, settings)
        except Exception as error:
            self.recognizer = None
            self._health.fail("models", explained(error))

    def _problems(self, settings: RecognitionSettings) -> str:
        models, problems = self._watcher.models, list(self._watcher.problems.values())
        problems += [f"the prior for {name} has no model" for name, _ in settings.prior if name not in models]
        return "; ".join(problems) or ("" if models else f"no object has been learned in {self._watcher.store.folder}")
