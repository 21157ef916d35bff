"""Which of a scan's points are the object's."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from bayes3d_ros.geometry.pose import Array
from bayes3d_ros.learning.stage import Stage, bounding_box
from bayes3d_ros.learning.table import Table

_MIN_IN_FRAME = 0.35
_LINK = 0.05  # of the cameras' distance: the widest gap within one body
_MIN_COMPANY = 3  # other points within half a link
_MIN_BODY = 8
_HOLDER_LENGTH = 1.5  # in radii of the object


def object_rows(points: Array, stage: Stage, table: Table | None) -> Array:
    """Rows of the points (n, 3) that form the body on which the views converge."""
    rows = np.flatnonzero(stage.in_frame(points) > _MIN_IN_FRAME)
    if table is not None:
        rows = rows[table.clears(points[rows])]
    link = _LINK * stage.distance
    if len(rows) >= _MIN_BODY:
        rows = rows[cKDTree(points[rows]).query(points[rows], [_MIN_COMPANY + 1])[0][:, 0] < link / 2]
    if len(rows) < _MIN_BODY:
        return rows[:0]
    body = _bodies(points[rows], link)
    off_centre = np.linalg.norm(points[rows] - stage.centre, axis=1)
    chosen = body == np.bincount(body, np.exp(-0.5 * (off_centre / (2.5 * link)) ** 2)).argmax()
    # Plain stretches cut an object into pieces, which lie about as near to the centre as the main one does.
    size = np.bincount(body)
    near = np.bincount(body, off_centre) / size < 1.25 * np.percentile(off_centre[chosen], 90)
    chosen |= (near & (size >= _MIN_BODY))[body]
    return rows[chosen] if chosen.sum() >= _MIN_BODY else rows[:0]


def standing_box(points: Array, stage: Stage, table: Table | None) -> Array:
    """The box around the object's points, reaching down to the table if they nearly do."""
    if table is not None:
        points = np.vstack([points, table.feet(points[table.height(points) < _LINK * stage.distance])])
    return bounding_box(points)


def holder_top(points: Array, stage: Stage) -> float | None:
    """The z below which a body's points are a gripper's, if the poses are in the frame of a tool that holds it.

    A tool frame's z axis points out through the fingers, and the views converge on the object. So what runs
    back along that axis to the picture's rim, much further than the body reaches forward, is not the object.
    """
    offset = points - stage.centre
    ahead = offset[offset[:, 2] > 0]
    if len(ahead) < _MIN_BODY:
        return None
    radius = np.percentile(np.abs(ahead).max(1), 98)
    on_axis = np.linalg.norm(stage.centre[:2]) < radius
    behind = offset[:, 2] < -max(_HOLDER_LENGTH * radius, 0.7 * stage.half_picture)
    stands_on_origin = abs(points[:, 2].min()) < _LINK * stage.distance  # as on a turntable
    if on_axis and behind.sum() >= _MIN_BODY and not stands_on_origin:
        return float(stage.centre[2] - np.percentile(ahead[:, 2], 99))
    return None


def _bodies(points: Array, link: float) -> Array:
    """A label for each point, shared by those that a chain of short steps joins."""
    _, first, cell = np.unique(np.floor(points / (link / 3)), axis=0, return_index=True, return_inverse=True)
    pairs = cKDTree(points[first]).query_pairs(link, output_type="ndarray")
    graph = coo_matrix((np.ones(len(pairs)), tuple(pairs.T)), (len(first), len(first)))
    return connected_components(graph, directed=False)[1][cell.ravel()]
