"""The training data as EM needs it: possible matches, each with the camera linearised at its component.

While a sample is in use, every projection is affine, as in the paper, and so EM is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix

from bayes3d_ros.features.features import Features
from bayes3d_ros.geometry.pose import Array, invert
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.projection import detectability, project, project_points


@dataclass(frozen=True, eq=False)
class Sample:
    """Pairs (p) of a component (n) and a feature of one of the views (v)."""

    features: Features  # of all views, end to end
    component: Array  # (p,)
    feature: Array  # (p,)
    view: Array  # (p,)
    jacobian: Array  # (p, 2, 3)
    target: Array  # (p, 2) what jacobian @ mean would be if the feature lay exactly on the mean
    depth: Array  # (p,)
    pixel: Array  # (p,)
    towards_eye: Array  # (n, v, 3) unit
    detectability: Array  # (n, v)

    def sum_by_component(self, weight: Array, values: Array) -> Array:
        """Sum `weight * values` (p, ...) over each component's pairs."""
        shape = (len(self.towards_eye), len(weight))
        summing = csr_matrix((weight.astype(values.dtype), (self.component, np.arange(len(weight)))), shape)
        return (summing @ values.reshape(len(values), np.prod(values.shape[1:], dtype=int))).reshape(
            shape[0], *values.shape[1:]
        )


def draw_sample(
    components: Components,
    features: Sequence[Features],
    poses: Array,
    anchor: Array | None = None,
    candidates: int = 2,
    reach: float = 2.0,
) -> Sample:
    """Pair each component with up to `candidates` features within `reach` in every view that may see it."""
    first_id = np.cumsum([0, *map(len, features)])
    pairs, detectable = [], []
    for view, (found, pose) in enumerate(zip(features, poses, strict=True)):
        seen = project(components, pose, found, anchor)
        row, feature = found.near(seen.position, seen.tangent, seen.size, candidates, reach)
        component, jacobian = seen.rows[row], seen.jacobian[row]
        offset = found.position[feature] - seen.position[row]
        target = offset + np.einsum("pij,pj->pi", jacobian, components.mean[component])
        views, pixels = np.full(len(row), view), np.full(len(row), found.pixel)
        pairs.append((component, feature + first_id[view], views, jacobian, target, seen.depth[row], pixels))
        position, depth = project_points(components.mean, pose, anchor)
        detectable.append(detectability(position, components.size / depth, found))
    towards_eye = (invert(poses)[:, :3, 3] - components.mean[:, None]).astype(np.float32)
    towards_eye /= np.sqrt(np.einsum("nvi,nvi->nv", towards_eye, towards_eye))[..., None]
    component, feature, view_of, jacobian, target, depth, pixel = map(np.concatenate, zip(*pairs, strict=True))
    return Sample(
        _joined(features),
        component,
        feature,
        view_of,
        jacobian,
        target,
        depth,
        pixel,
        towards_eye,
        np.stack(detectable, 1),
    )


def _joined(features: Sequence[Features]) -> Features:
    columns = ("position", "tangent", "size", "descriptor", "density", "pixels")
    joined = {name: np.concatenate([getattr(f, name) for f in features]) for name in columns}
    return replace(features[0], pixel=float(np.median([f.pixel for f in features])), **joined)
