"""A model's components as coloured points."""

import numpy as np

from bayes3d_ros.geometry.pose import Array, invert, transform, unit
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.model import Model

_GREY = 150
_MAX_COLOUR_VIEWS = 60
_PLY_TYPES = {"<f4": "float", "|u1": "uchar"}
_VERTEX = np.dtype(
    [(name, "<f4") for name in ("x", "y", "z", "nx", "ny", "nz")]
    + [(name, "u1") for name in ("red", "green", "blue", "kind")]
    + [("weight", "<f4")]
)


def camera_positions(model: Model) -> Array:
    """Where the training cameras stood (views, 3), in the object's frame."""
    return invert(model.view_poses)[:, :3, 3]


def component_colours(model: Model, components: Components) -> Array:
    """RGB (n, 3) of each component, from the stored view that faces it best."""
    colours, best = np.full((len(components), 3), _GREY, np.uint8), np.full(len(components), -np.inf)
    step = len(model.views) // _MAX_COLOUR_VIEWS + 1
    for view, pose in zip(model.views[::step], model.view_poses[::step], strict=False):
        points = transform(pose, components.mean)
        facing = np.einsum("ni,ni->n", unit(-points) @ pose[:3, :3], components.view_axis)
        rows = np.flatnonzero((facing > best) & (points[:, 2] > 0))
        x, y = view.camera.project(points[rows]).round().T
        inside = (x >= 0) & (x < view.camera.width) & (y >= 0) & (y < view.camera.height)
        rows = rows[inside]
        colours[rows] = np.atleast_3d(view.image)[y[inside].astype(int), x[inside].astype(int), ::-1]
        best[rows] = facing[rows]
    return colours


def model_ply(model: Model) -> bytes:
    """A binary PLY file in metres. A vertex's normal is the direction that it is seen from."""
    vertices = []
    for kind, rows in enumerate(model.components.values()):
        columns = [*rows.mean.T, *rows.view_axis.T, *component_colours(model, rows).T, np.full(len(rows), kind)]
        vertices.append(np.rec.fromarrays([*columns, rows.weight], dtype=_VERTEX))
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment kinds, from 0: {list(model.components)!a}",
        f"element vertex {sum(map(len, vertices))}",
        *(f"property {_PLY_TYPES[_VERTEX[name].str]} {name}" for name in _VERTEX.names or ()),
        "end_header\n",
    ]
    return "\n".join(header).encode() + b"".join(part.tobytes() for part in vertices)
