"""A model's page, offline in a real browser, and its point cloud."""

import os
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from made_up_model import made_up_model

from bayes3d_ros.report.page import model_page
from bayes3d_ros.report.point_cloud import model_ply

MARKUP = "</script><img src=x onerror=alert(1)> $name"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("Chromium is not installed")
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, env=environment)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's page, and afterwards checks that it raised no error and asked for nothing."""
    page, path, events = browser.new_page(offline=True), tmp_path / "page.html", []
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: events.append(message.text))

    def opened(model):
        path.write_bytes(model_page(model))
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert events == [path.as_uri()]


def canvas(page):
    return page.evaluate("document.getElementById('mixture').toDataURL()")


def test_the_page_shows_the_model_and_every_control_changes_the_picture(show):
    page = show(made_up_model(count=200))
    assert "found in 4 of 5 views left out; median error 1.00 mm, 0.57 deg" in page.inner_text("#facts")
    assert page.inner_text("#advice") == "Scan the underside."
    assert page.locator("#coverage .camera").count() == 3
    assert page.locator("#objective .point").count() == 2
    pictures = [canvas(page)]
    for act in (
        lambda: page.drag_and_drop("#mixture", "#mixture", target_position={"x": 20, "y": 20}),
        lambda: page.dispatch_event("#mixture", "wheel", {"deltaY": -100}),
        lambda: page.press("#mixture", "ArrowLeft"),
        lambda: page.get_by_label("far side").check(),
        lambda: page.get_by_label("edges").uncheck(),
        lambda: page.uncheck("[name=cameras]"),
        lambda: page.fill("[name=sigmas]", "6"),
    ):
        act()
        pictures.append(canvas(page))
    assert len(set(pictures)) == len(pictures)


def test_an_ellipsoid_has_the_shape_and_colour_of_its_component(show):
    model = made_up_model(count=1)
    upright = replace(model.components["edge"], covariance=np.diag([0.002, 0.002, 0.012])[None] ** 2)
    magenta = [replace(view, image=np.full((48, 64, 3), (255, 0, 255), np.uint8)) for view in model.views]
    page = show(replace(model, components={"edge": upright}, views=magenta))
    page.get_by_label("far side").check()
    picture = cv2.imdecode(np.frombuffer(page.locator("#mixture").screenshot(), np.uint8), cv2.IMREAD_COLOR)
    rows, columns = np.nonzero((picture == (255, 0, 255)).all(2))
    assert np.ptp(rows) / np.ptp(columns) == pytest.approx(6 * np.cos(0.5), rel=0.25)


def test_text_in_a_model_stays_text(show):
    model = made_up_model(count=0)
    summary = replace(model.summary, advice=[MARKUP], objective=[])
    page = show(replace(model, name=MARKUP, components={MARKUP: model.components["edge"]}, summary=summary))
    assert page.inner_text("h1") == page.inner_text("#advice") == MARKUP
    assert MARKUP in page.inner_text("#kinds")
    assert page.locator("img").count() == 0


def test_the_point_cloud_is_what_its_header_says():
    model = made_up_model()
    header, data = model_ply(model).split(b"end_header\n")
    lines = [line.split() for line in header.decode().splitlines()]
    properties = [(line[2], {"float": "<f4", "uchar": "u1"}[line[1]]) for line in lines if line[0] == "property"]
    vertices = np.frombuffer(data, properties)
    assert lines[:2] == [["ply"], ["format", "binary_little_endian", "1.0"]]
    assert ["element", "vertex", str(len(vertices))] in lines
    np.testing.assert_allclose(vertices["z"][vertices["kind"] == 1], model.components["edge"].mean[:, 2], rtol=1e-6)
