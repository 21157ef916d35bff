"""Reading the text files that describe a source."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayes3d_ros.errors import InputError

MAX_TEXT_BYTES = 64_000_000


@contextmanager
def reading(place: Path | str) -> Iterator[None]:
    """Turn whatever a malformed file raises into an InputError that says where the fault is."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing") from error
    except UnicodeError as error:
        raise InputError(f"{place}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{place}: malformed ({error})") from error


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without any byte-order mark."""
    if path.stat().st_size > limit:
        raise InputError(f"over the limit of {limit // 1000:,} kB")
    return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> dict[str, Any]:
    """A JSON file whose top level is an object."""
    with reading(path):
        content = json.loads(read_text(path))
        if not isinstance(content, dict):
            raise InputError("expected a JSON object at the top")
        return content


def natural_key(name: Path | str) -> list[Any]:
    """A sort key that puts img2 before img10."""
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"([0-9]{1,99})", str(name)))]
