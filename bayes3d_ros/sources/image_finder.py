"""Finding the images that a pose file names, though it was written on another system."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from bayes3d_ros.errors import InputError
from bayes3d_ros.sources.image_file import list_files

_log = logging.getLogger(__name__)


def find_images(names: Sequence[str], folders: Sequence[Path]) -> dict[str, Path]:
    """The file of each name that has one, below the first of `folders` that holds it.

    A name may use backslashes or another letter case, or lack its extension, as long as only one file fits.
    """
    listings: dict[Path, dict[str, list[Path]]] = {}

    def find(name: str) -> Path | None:
        relative = PurePosixPath(name.replace("\\", "/"))
        for path in (folder / relative for folder in folders):
            if path.is_file():
                return path
            if path.parent not in listings:
                listings[path.parent] = _listing(path.parent)
            fitting = listings[path.parent].get(_folded(path.name), [])
            if len(fitting) > 1:
                raise InputError(f"{name!r} could be any of {', '.join(each.name for each in fitting)}")
            if fitting:
                return fitting[0]
        return None

    found = {name: path for name in names if (path := find(name))}
    missing = [name for name in names if name not in found]
    if not names:
        raise InputError("it lists no images")
    if not found:
        raise InputError(f"none of its images, such as {missing[0]!r}, is in {' or '.join(map(str, folders))}")
    if len(set(found.values())) < len(names) - len(missing):
        paths = sorted(found[name] for name in names if name in found)
        raise InputError(f"it gives two poses for {next(a for a, b in pairwise(paths) if a == b).name}")
    if missing:
        _log.warning("%d of %d images are missing, such as %r", len(missing), len(names), missing[0])
    return found


def _listing(folder: Path) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for path in list_files(folder) if folder.is_dir() else []:
        files[_folded(path.name)].append(path)
        files[_folded(path.stem)].append(path)
    return files


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
