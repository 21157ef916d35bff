"""The models folder: one file per object, named after it, and the scans that have no model yet."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bayes3d_ros.errors import InputError
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.names import checked_name
from bayes3d_ros.model.scan import Scan

SUFFIX = ".bayes3d"


class ModelStore:
    """A folder of models; `$ROS_HOME/bayes3d` if none is given. It is made when first written to."""

    def __init__(self, folder: str | Path | None = None) -> None:
        default = Path(os.environ.get("ROS_HOME") or "~/.ros", "bayes3d")
        self.folder = Path(os.path.expanduser(folder or default))

    def path(self, name: str) -> Path:
        """Where an object's model is, or would be."""
        return self.folder / (checked_name(name) + SUFFIX)

    def names(self) -> list[str]:
        """The objects that have a file, sound or not."""
        return sorted(path.stem for path in self.folder.glob(f"[!.]*{SUFFIX}"))

    def load(self, name: str) -> Model:
        """One object's model. The file's name counts, so renaming the file renames the object."""
        if not self.path(name).exists():
            known = ", ".join(self.names()) or "none"
            raise InputError(f"{self.folder} has no model named {name}; it has: {known}")
        return replace(Model.load(self.path(name)), name=name)

    def load_all(self, names: Iterable[str] = ()) -> tuple[list[Model], list[str]]:
        """The named models, or all, and a message for each that is missing or damaged."""
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            loaded = list(pool.map(self._model_or_problem, dict.fromkeys(names) or self.names()))
        return [m for m in loaded if isinstance(m, Model)], [p for p in loaded if isinstance(p, str)]

    def fingerprints(self) -> dict[str, tuple[int, int, int]]:
        """By name, a value that changes whenever the file does. It is cheap enough to poll."""
        found = {}
        for name in self.names():
            with suppress(OSError):  # deleted since it was listed
                status = (self.folder / (name + SUFFIX)).stat()
                found[name] = (status.st_ino, status.st_mtime_ns, status.st_size)
        return found

    def scan(self, name: str) -> Scan:
        """The place of an object's scan in progress."""
        return Scan(self.folder / "scans" / checked_name(name))

    def scans(self) -> list[Scan]:
        """Every scan that is in progress, was interrupted or has failed."""
        return [scan for scan in map(Scan, sorted(self.folder.glob("scans/*"))) if scan.exists()]

    def _model_or_problem(self, name: str) -> Model | str:
        try:
            return self.load(name)
        except InputError as error:
            return str(error)


class ModelWatcher:
    """The current models of a folder, or of the named objects in it."""

    def __init__(self, store: ModelStore, names: Iterable[str] = ()) -> None:
        self.store = store
        self.models: dict[str, Model] = {}
        self.problems: dict[str, str] = {}  # by name: why it is not among the models
        self._wanted = [checked_name(name) for name in names]
        self._seen: dict[str, object] = {}

    def refresh(self) -> bool:
        """Load what is new or has changed and drop what is gone. Returns whether there was any."""
        on_disk = self.store.fingerprints()
        now: dict[str, object] = {name: on_disk.get(name, "missing") for name in self._wanted or on_disk}
        changed = sorted(name for name in now.keys() | self._seen.keys() if now.get(name) != self._seen.get(name))
        models = {name: model for name, model in self.models.items() if name not in changed}
        problems = {name: problem for name, problem in self.problems.items() if name not in changed}
        for name in filter(now.__contains__, changed):
            try:
                models[name] = self.store.load(name)
            except InputError as error:
                problems[name] = str(error)
        self.models, self.problems, self._seen = dict(sorted(models.items())), problems, now
        return bool(changed)
