"""Dataclasses to and from JSON, checked against their annotations."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.pose import Array

MAX_JSON_BYTES = 2_000_000

_annotations = cache(get_type_hints)
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, EOFError)


@contextmanager
def damage_reported(what: object) -> Iterator[None]:
    """Turn whatever malformed content raises into an error that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {what}: {error.strerror or error}") from error
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{what} is damaged or cut short ({str(error)[:200]})") from error


def to_json(value: Any) -> bytes:
    """Encode plain values, arrays and dataclasses. Floats keep every bit."""
    return json.dumps(value, default=_plain).encode()


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value.tolist()


def parse_fields(record: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Convert decoded JSON to the types of a dataclass's fields."""
    return {name: _parse(_annotations(record)[name], value) for name, value in values.items()}


def _parse(kind: Any, value: Any) -> Any:
    container, members = get_origin(kind), get_args(kind)
    if kind == Array:
        return np.array(value, float)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**parse_fields(kind, value))
    if type(None) in members:
        return None if value is None else _parse(members[0], value)
    if container in (list, tuple) and isinstance(value, list):
        return container(_parse(members[0], item) for item in value)
    if container is dict:
        return {key: _parse(members[1], item) for key, item in value.items()}
    if type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    raise ValueError(f"found a {type(value).__name__} in place of {kind}")
