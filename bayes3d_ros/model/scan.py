"""The views of a scan that has no model yet, kept in a folder so that a crash or a failure loses none."""

import json
import shutil
import time
import uuid
from pathlib import Path
from typing import Any

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.view import MAX_VIEWS, View
from bayes3d_ros.model.atomic import atomic_write
from bayes3d_ros.model.records import MAX_JSON_BYTES, damage_reported, to_json
from bayes3d_ros.model.stored_views import StoredViews, encode_view

_SETTINGS = "bayes3d_scan.json"


class Scan:
    """A scan's folder. Nothing is written until `start`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def exists(self) -> bool:
        """Whether the folder holds a scan."""
        return (self.folder / _SETTINGS).is_file()

    def start(self, **settings: Any) -> None:
        """Begin or resume. A scan left with other settings, such as another world frame, is set aside first."""
        if self.exists() and self.settings != json.loads(to_json(settings)):
            self.set_aside()
        with atomic_write(self.folder / _SETTINGS) as stream:
            stream.write(to_json(settings))

    @property
    def settings(self) -> dict[str, Any]:
        """What `start` was given. `recentre` among them tells learning that the poses came from TF."""
        with damage_reported(self.folder / _SETTINGS):
            return dict(json.loads(self._read(_SETTINGS, MAX_JSON_BYTES)))

    @property
    def views(self) -> StoredViews:
        """The views that have reached the disk whole, in order."""
        stems = sorted(record.stem for record in self.folder.glob("[0-9]" * 6 + ".json"))
        return StoredViews(self.folder, stems, self._read)

    def add(self, view: View) -> None:
        """Write one more view."""
        stems = self.views.stems
        if len(stems) >= MAX_VIEWS:
            raise InputError(f"the scan has reached the limit of {MAX_VIEWS} views")
        number = int(stems[-1]) + 1 if stems else 0
        for suffix, data in encode_view(view).items():
            with atomic_write(self.folder / f"{number:06d}{suffix}") as stream:
                stream.write(data)

    def set_aside(self) -> Path:
        """Move the views to a folder of their own, which is returned, so that the next scan starts empty."""
        return self.folder.rename(self.dated().folder)

    def dated(self) -> "Scan":
        """A new scan beside this one, under a name that nothing resumes or reuses."""
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
        return Scan(self.folder.with_name(f"{self.folder.name}.{stamp}"))

    def discard(self) -> None:
        """Delete the scan, once its views are in a model or the user has cancelled it."""
        if self.exists():
            shutil.rmtree(self.set_aside())  # moved first, so that half a scan is never resumed

    def _read(self, name: str, limit: int) -> bytes:
        path = self.folder / name
        if path.stat().st_size > limit:
            raise ValueError(f"{name} is too large")
        return path.read_bytes()
