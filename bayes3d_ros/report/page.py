"""One self-contained web page that shows a model."""

import base64
import json
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from bayes3d_ros.geometry.pose import box_corners, invert
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.model import Model
from bayes3d_ros.report.charts import coverage_chart, objective_chart
from bayes3d_ros.report.point_cloud import component_colours
from bayes3d_ros.report.text import model_facts


def model_page(model: Model) -> bytes:
    """The page as UTF-8. It loads nothing, and any text in the model stays text."""
    scene = {
        "centre": model.centre.tolist(),
        "diameter": model.diameter,
        "corners": box_corners(model.box).tolist(),
        "cameras": invert(model.view_poses)[:, :3].tolist(),
        "kinds": {kind: _packed(model, components) for kind, components in model.components.items()},
    }
    facts = (f"<tr><th>{escape(name)}</th><td>{escape(fact)}</td></tr>" for name, fact in model_facts(model).items())
    advice = model.summary.advice or ["Learning found nothing to correct."]
    page = Template(_asset("page.html")).substitute(
        name=escape(model.name),
        facts="".join(facts),
        advice="".join(f"<li>{escape(line)}</li>" for line in advice),
        coverage=coverage_chart(model),
        objective=objective_chart(model.summary.objective),
        scene=json.dumps(scene).replace("<", "\\u003c"),
        viewer=_asset("viewer.js"),
    )
    return page.encode(errors="replace")


def _packed(model: Model, components: Components) -> str:
    """For each component 18 floats: mean, covariance, viewing axis and colour."""
    columns = components.mean, components.covariance.reshape(-1, 9), components.view_axis
    return base64.b64encode(
        np.hstack([*columns, component_colours(model, components)]).astype("<f4").tobytes()
    ).decode()


def _asset(name: str) -> str:
    return files("bayes3d_ros.report").joinpath(name).read_text(encoding="utf-8")
