"""Which of a scan's points are the object's."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.stage import Stage
from bayes3d_ros.learning.table import Table

_MIN_IN_FRAME = 0.35
_LINK = 0.05  # of the cameras' distance: the widest gap within one body
_MIN_COMPANY = 3  # other points within half a link


def object_rows(points: Array, stage: Stage, table: Table | None) -> Array:
    """Rows of the points (n, 3) that form the body on which the views converge."""
    rows = np.flatnonzero(stage.in_frame(points) > _MIN_IN_FRAME)
    if table is not None:
        rows = rows[table.clears(points[rows])]
    link = _LINK * stage.distance
    if len(rows) > _MIN_COMPANY:
        rows = rows[cKDTree(points[rows]).query(points[rows], [_MIN_COMPANY + 1])[0][:, 0] < link / 2]
    if len(rows) <= _MIN_COMPANY:
        return rows[:0]
    body = _bodies(points[rows], link)
    off_centre = np.linalg.norm(points[rows] - stage.centre, axis=1)
    main = np.bincount(body, np.exp(-0.5 * (off_centre / (2.5 * link)) ** 2)).argmax()
    return rows[body == main]


def bounding_box(points: Array) -> Array:
    """The low and high corner (2, 3) of some points."""
    return np.array([points.min(0), points.max(0)])


def _bodies(points: Array, link: float) -> Array:
    """A label for each point, shared by those that a chain of short steps joins."""
    _, first, cell = np.unique(np.floor(points / (link / 3)), axis=0, return_index=True, return_inverse=True)
    pairs = cKDTree(points[first]).query_pairs(link, output_type="ndarray")
    graph = coo_matrix((np.ones(len(pairs)), tuple(pairs.T)), (len(first), len(first)))
    return connected_components(graph, directed=False)[1][cell.ravel()]
