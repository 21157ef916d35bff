"""The columns of a mixture as compact little-endian arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.model.components import Components

_UNIT_VECTORS = ("view_axis", "tangent")  # half precision holds a direction to 0.03 degrees
_ROW_SHAPES = {"mean": (3,), "covariance": (3, 3), "view_axis": (3,), "tangent": (3,), "weight": (), "size": ()}
_DTYPES = ("<f2", "<f4", "|u1", "|i1", "|b1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8")
_UPPER_TRIANGLE = [0, 1, 2, 4, 5, 8]
_FROM_UPPER_TRIANGLE = [[0, 1, 2], [1, 3, 4], [2, 4, 5]]


@dataclass(frozen=True)
class Layout:
    """How to read a column's bytes."""

    dtype: str
    shape: list[int]

    def __post_init__(self) -> None:
        if self.dtype not in _DTYPES or not 1 <= len(self.shape) <= 4 or min(self.shape) < 0:
            raise ValueError("a column has an unknown type or shape")

    @property
    def size(self) -> int:
        """The column's length in bytes."""
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


def pack(components: Components) -> dict[str, Array]:
    """The arrays to store, by column."""
    columns = {column.name: np.asarray(getattr(components, column.name)) for column in fields(Components)}
    _check(columns)
    columns["covariance"] = columns["covariance"].reshape(-1, 9)[:, _UPPER_TRIANGLE]
    return {name: values.astype(_stored_type(name, values)) for name, values in columns.items()}


def unpack(layouts: dict[str, Layout], read: Callable[[str, int], bytes]) -> Components:
    """Rebuild components in double precision. `read` gives a column's bytes from its name and size."""
    columns = {}
    for column in fields(Components):
        layout = layouts[column.name]
        values = np.frombuffer(read(column.name, layout.size), layout.dtype).reshape(layout.shape)
        columns[column.name] = values.astype(float if values.dtype.kind == "f" else values.dtype)
    columns["covariance"] = columns["covariance"].take(_FROM_UPPER_TRIANGLE, axis=1)
    _check(columns)
    return Components(**columns)


def _stored_type(name: str, values: Array) -> str:
    if values.dtype.kind != "f":
        return values.dtype.newbyteorder("<").str
    return "<f2" if name in _UNIT_VECTORS else "<f4"


def _check(columns: dict[str, Array]) -> None:
    for name, values in columns.items():
        if values.shape != (len(columns["mean"]), *_ROW_SHAPES.get(name, values.shape[1:])):
            raise ValueError(f"the column {name} has the shape {values.shape}")
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError(f"the column {name} holds numbers that are not finite")
    if (columns["weight"] < 0).any() or (columns["covariance"].diagonal(axis1=1, axis2=2) < 0).any():
        raise ValueError("a weight or variance is negative")
