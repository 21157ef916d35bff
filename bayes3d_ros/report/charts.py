"""The two SVG charts of a model's page."""

from collections.abc import Sequence

import numpy as np

from bayes3d_ros.geometry.pose import Array, sphere_directions, unit
from bayes3d_ros.learning.coverage import expected_features, served
from bayes3d_ros.model.model import Model
from bayes3d_ros.report.point_cloud import camera_positions

_DIRECTIONS = 1600
_RADIUS = 100


def objective_chart(objective: Sequence[float]) -> str:
    """EM's objective against the iteration."""
    values = np.array([value for value in objective if np.isfinite(value)])
    if not len(values):
        return "<p>No iterations were recorded.</p>"
    low, high = values.min(), values.max()
    xs, ys = np.linspace(70, 480, len(values)), 130 - 115 * (values - low) / ((high - low) or 1)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    dots = "".join(
        f'<circle class="point" cx="{x:.1f}" cy="{y:.1f}" r="3"><title>{value:.5g}</title></circle>'
        for x, y, value in zip(xs, ys, values, strict=True)
    )
    labels = _text(56, 19, f"{high:.4g}", "end") + _text(56, 134, f"{low:.4g}", "end")
    labels += _text(70, 156, "1") + _text(275, 156, "iteration") + _text(480, 156, str(len(values)))
    curve = f'<path class="axis" d="M62 10V140H490"/><polyline class="curve" points="{points}"/>'
    return _svg("objective", "EM's objective at each iteration", 165, curve + dots + labels)


def coverage_chart(model: Model) -> str:
    """Both halves of the viewing sphere at equal area, shaded by the features expected, with the cameras as dots."""
    directions = sphere_directions(_DIRECTIONS)
    batches = np.array_split(directions, 8)  # a large model has a value for each direction and component
    expected = np.concatenate([expected_features(model, batch) * served(model, batch) for batch in batches])
    most = max(expected.max(), 1e-9)
    cameras = unit(camera_positions(model) - model.centre)
    parts = []
    for side, middle, title in ((1, 125, "seen from +z"), (-1, 375, "seen from -z")):
        here = side * directions[:, 2] > 0
        parts.append(f'<g transform="translate({middle} 120)"><circle class="disc" r="{_RADIUS + 4}"/>')
        for (x, y), count in zip(_flattened(directions[here], side), expected[here], strict=True):
            shade = f'fill-opacity="{np.sqrt(count / most):.2f}"'
            parts.append(f'<circle class="cell" cx="{x:.1f}" cy="{y:.1f}" r="3.4" {shade}/>')
        for x, y in _flattened(cameras[(cameras[:, 2] >= 0) == (side > 0)], side):
            parts.append(f'<circle class="camera" cx="{x:.1f}" cy="{y:.1f}" r="3"/>')
        parts.append(_text(116, 4, "+x") + _text(0, -109, "+y" if side > 0 else "-y") + _text(0, 122, title) + "</g>")
    parts.append(_text(250, 262, f"Full blue is {most:.0f} features expected in an image. Orange dots are the views."))
    return _svg("coverage", "Features expected from each viewing direction", 270, "".join(parts))


def _flattened(directions: Array, side: int) -> Array:
    """Lambert's projection of one hemisphere as seen from outside, with the chart's y downwards."""
    return _RADIUS * directions[:, :2] * (1, -side) / np.sqrt(1 + side * directions[:, 2:])


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'


def _svg(name: str, description: str, height: int, content: str) -> str:
    return f'<svg id="{name}" role="img" aria-label="{description}" viewBox="0 0 500 {height}">{content}</svg>'
