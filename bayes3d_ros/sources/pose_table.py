"""A CSV file with an image's name, a position and a quaternion on each row."""

import csv
import io
import math
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import invert
from bayes3d_ros.sources.image_set import ImageEntry
from bayes3d_ros.sources.posed_images import PosedImage, posed_entries, quaternion_pose
from bayes3d_ros.sources.text import read_text, reading

IMAGE_FOLDERS = (".", "images", "rgb")
_ROLES = ("image", "x", "y", "z", "qx", "qy", "qz", "qw")
_METRES = {None: 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
_HEADER_WITHIN_ROWS = 50
# These match a column's name once it is in lower case, with only its letters and digits left.
_IMAGE = re.compile(r"(image|img|photo)?(file)?(name|path)?")
_NUMBER = re.compile(
    r"(field)?(?P<inverse>camerafrom(object|world))?((object|world)fromcamera|camera|cam)?(pose|transform)*"
    r"((?P<turn>q|quat|quaternion|orientation|rotation|rot)|t|p|pos|position|translation)?"
    r"(?P<axis>[xyzw])(?P<unit>m|cm|mm)?"
)


class _Column(NamedTuple):
    position: int
    name: str
    scale: float = 1.0
    inverse: bool = False


def read_pose_table(path: Path, camera: Camera) -> list[ImageEntry]:
    """Each row is the camera's pose in the object's frame, unless the columns are named `camera_from_object_...`."""
    with reading(path):
        try:
            columns, rows = _split(read_text(path))
        except csv.Error as error:
            raise InputError(f"not a CSV file ({error})") from error
        inverse = columns["x"].inverse
        if any(columns[role].inverse != inverse for role in _ROLES[1:]):
            raise InputError("only some of the pose's columns are named camera_from_object")
        points = any("." in _cell(row, columns[role]) for row in rows.values() for role in _ROLES[1:])
        images = []
        for line, row in rows.items():
            with reading(f"line {line}"):
                numbers = [_number(row, columns[role], points) for role in _ROLES[1:]]
                pose, name = quaternion_pose(numbers[3:], numbers[:3]), _cell(row, columns["image"])
                if not name:
                    raise InputError("the image's name is empty")
                images.append(PosedImage(name, camera, pose if inverse else invert(pose)))
        return posed_entries(images, [path.parent / below for below in IMAGE_FOLDERS])


def _split(text: str) -> tuple[dict[str, _Column], dict[int, list[str]]]:
    """The columns by role, and the rows below the header by line. The delimiter is the one that gives a header."""
    best: dict[str, list[_Column]] = {}
    for delimiter in ",;\t ":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for header in islice(reader, _HEADER_WITHIN_ROWS):
            found = _roles(header)
            best = max(best, found, key=len)
            if len(found) < len(_ROLES):
                continue
            for role, (first, *others) in found.items():
                if others:
                    raise InputError(f"both {first.name!r} and {others[0].name!r} could be the column {role}")
            rows = {}
            for row in reader:
                if "".join(row).strip() and row != header and not row[0].startswith("#"):
                    if "".join(row[len(header) :]).strip():
                        raise InputError(f"line {reader.line_num} has more cells than the header")
                    rows[reader.line_num] = row
            return {role: found[role][0] for role in _ROLES}, rows
    raise InputError(
        f"no header names the columns {', '.join(role for role in _ROLES if role not in best)}. "
        f"A header such as {','.join(_ROLES)} is needed, since the quaternion's order is never guessed"
    )


def _roles(header: list[str]) -> dict[str, list[_Column]]:
    found: dict[str, list[_Column]] = {}
    for position, name in enumerate(header):
        plain = re.sub(r"[\W_]", "", name.lower())
        if plain and _IMAGE.fullmatch(plain):
            found.setdefault("image", []).append(_Column(position, name))
        elif match := _NUMBER.fullmatch(plain):
            role = ("q" if match["turn"] else "") + match["axis"]
            if role in _ROLES:
                column = _Column(position, name, _METRES[match["unit"]], bool(match["inverse"]))
                found.setdefault(role, []).append(column)
    if len(found.get("image", ())) > 1:  # beside a column of files, a bare "name" is something else
        found["image"] = [column for column in found["image"] if column.name.strip().lower() != "name"] or found[
            "image"
        ]
    return found


def _cell(row: list[str], column: _Column) -> str:
    return row[column.position].strip() if column.position < len(row) else ""


def _number(row: list[str], column: _Column, decimal_points: bool) -> float:
    """A comma is the decimal mark only in a file with no decimal points, so it is never taken for thousands."""
    cell = _cell(row, column)
    with suppress(ValueError):
        number = float((cell if decimal_points else cell.replace(",", ".")).replace("\N{MINUS SIGN}", "-"))
        if math.isfinite(number):
            return column.scale * number
    raise InputError(f"column {column.name.strip()!r} holds {cell!r}, which is not a plain number")
