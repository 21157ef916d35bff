"""The model file: a zip archive of a JSON header, raw columns and PNG views. See docs/model-file.md."""

import json
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.geometry.view import MAX_VIEWS, View
from bayes3d_ros.model.atomic import atomic_write, remove_abandoned
from bayes3d_ros.model.body import Body
from bayes3d_ros.model.columns import Layout, pack, unpack
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.names import checked_name
from bayes3d_ros.model.records import MAX_JSON_BYTES, damage_reported, parse_fields, to_json
from bayes3d_ros.model.stored_views import StoredViews, encode_view

FORMAT_VERSION = 1
MAX_MIXTURE_BYTES = 64_000_000

_HEADER = "bayes3d.json"
_ENCODING_THREADS = 4
_BODY_SHAPES = {"points": (-1, 3), "colours": (-1, 3), "near_symmetries": (-1, 4, 4)}
_SHAPES = {
    "box": (2, 3),
    "view_poses": (-1, 4, 4),
    "symmetries": (-1, 4, 4),
    "free_axes": (-1, 2, 3),
    "object_from_scan": (4, 4),
}


def is_model_file(path: Path) -> bool:
    """Whether a file starts as a model file does: a zip archive whose first entry is the header."""
    if not path.is_file():
        return False
    with damage_reported(path), path.open("rb") as stream:
        start = stream.read(30 + len(_HEADER))
    return start.startswith(b"PK\x03\x04") and start.endswith(_HEADER.encode())


def write_model(model: Model, path: Path, replace: bool) -> None:
    """Save a model with its views, atomically."""
    checked_name(model.name)
    if path.exists() and not replace:
        raise InputError(f"{path} exists, and is replaced only on request")
    try:
        mixture = {kind: pack(components) for kind, components in model.components.items()}
    except ValueError as error:
        raise InputError(f"the model of {model.name} cannot be saved: {error}") from error
    layouts = {
        kind: {name: Layout(values.dtype.str, list(values.shape)) for name, values in columns.items()}
        for kind, columns in mixture.items()
    }
    _check_limits(path, layouts, len(model.views))
    plain = {f.name: getattr(model, f.name) for f in fields(Model) if f.name not in ("components", "views")}
    header = to_json({"version": FORMAT_VERSION, "model": plain, "components": layouts, "views": len(model.views)})
    if len(header) > MAX_JSON_BYTES:
        raise InputError(f"the header of {path.name} is over the limit of {MAX_JSON_BYTES:,} bytes")
    remove_abandoned(path.parent)
    with atomic_write(path, replace) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(_HEADER, header, zipfile.ZIP_DEFLATED)
        for kind, columns in mixture.items():
            for name, values in columns.items():
                archive.writestr(f"components/{kind}/{name}", values.tobytes(), zipfile.ZIP_DEFLATED)
        for stem, files in zip(_view_stems(len(model.views)), _encoded(model.views), strict=True):
            for suffix, data in files.items():
                archive.writestr(stem + suffix, data)


def read_model(path: Path) -> Model:
    """Load a model. Its views stay in the file, which is held open so that they outlive its replacement."""
    if not is_model_file(path):
        raise InputError(f"{path} is not a bayes3d model file" if path.exists() else f"{path} does not exist")
    with damage_reported(path):
        read = partial(_read_entry, zipfile.ZipFile(path))
        header = json.loads(read(_HEADER, MAX_JSON_BYTES))
        is_newer = header["version"] > FORMAT_VERSION
    if is_newer:
        raise InputError(f"{path} has the newer format {header['version']}; update bayes3d_ros to read it")
    with damage_reported(path):
        layouts = {
            kind: {name: Layout(**parse_fields(Layout, layout)) for name, layout in columns.items()}
            for kind, columns in header["components"].items()
        }
        _check_limits(path, layouts, header["views"])
        components = {
            kind: unpack(columns, partial(read, folder=f"components/{kind}/")) for kind, columns in layouts.items()
        }
        views = StoredViews(path, _view_stems(header["views"]), read)
        return Model(components=components, views=views, **_checked_fields(header["model"]))


def _checked_fields(plain: dict[str, Any]) -> dict[str, Any]:
    values = parse_fields(Model, plain)
    checked_name(values["name"])
    for name, shape in _SHAPES.items():
        values[name] = _checked_array(values[name], name, shape)
    if body := values.get("body"):
        values["body"] = Body(
            *(_checked_array(getattr(body, name), name, shape) for name, shape in _BODY_SHAPES.items())
        )
    return values


def _checked_array(array: Array, name: str, shape: tuple[int, ...]) -> Array:
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds numbers that are not finite")
    return array.reshape(shape)


def _check_limits(path: Path, layouts: dict[str, dict[str, Layout]], views: int) -> None:
    if sum(layout.size for columns in layouts.values() for layout in columns.values()) > MAX_MIXTURE_BYTES:
        raise InputError(f"the mixture of {path.name} is over the limit of {MAX_MIXTURE_BYTES:,} bytes")
    if views > MAX_VIEWS:
        raise InputError(f"{path.name} has {views} views, over the limit of {MAX_VIEWS}")


def _read_entry(archive: zipfile.ZipFile, name: str, limit: int, folder: str = "") -> bytes:
    entry = archive.getinfo(folder + name)
    # zipfile bounds what it inflates by the size asked for, but not what it gets from other methods.
    if entry.file_size > limit or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} is too large, or is compressed in an unknown way")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)


def _view_stems(count: int) -> list[str]:
    return [f"views/{index:06d}" for index in range(count)]


def _encoded(views: Iterable[View]) -> Iterator[dict[str, bytes]]:
    """Encode in threads, only a few views ahead of the writer."""
    with ThreadPoolExecutor(_ENCODING_THREADS) as pool:
        pending: deque[Future[dict[str, bytes]]] = deque()
        for view in views:
            pending.append(pool.submit(encode_view, view))
            if len(pending) > _ENCODING_THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
