"""The manual's commands and examples work, in order, from an empty folder, and its links lead somewhere."""

import csv
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from bayes3d_ros import Model
from bayes3d_ros.cli.arguments import build_parser

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
COMMANDS_PAGE = ROOT / "docs" / "commands.md"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(page):
    """The arguments of each `bayes3d` command in a page's code."""
    text = page.read_text().replace("\\\n", " ")
    lines = re.findall(r"^ *(?:ros2 run bayes3d_ros |\S*/bin/)?bayes3d ([^|>\n]*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def examples(page):
    return [code for language, code in FENCED.findall(page.read_text()) if language == "python"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(line.startswith("bayes3d: warning: ") for line in done.stderr.splitlines()), done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def printed(folder):
    """What each command that needs no data of the user's has printed, by its first word. The first is the demo."""
    everything = [tuple(command) for page in [COMMANDS_PAGE, *PAGES] for command in commands(page)]
    outputs = {}
    for command in dict.fromkeys(everything):
        if not outputs or any(word.startswith(("demo_output/", "my_models/")) for word in command):
            outputs.setdefault(command[0], []).append(python(folder, "-m", "bayes3d_ros", *command))
    return outputs


def test_the_demo_finds_its_objects_and_draws_them(printed, folder):
    _, _, recall, _, false, *_ = re.search(r"^\(all\).*", printed["demo"][0], re.MULTILINE)[0].split()
    assert float(recall) >= 90
    assert int(false) == 0
    assert cv2.imread(str(folder / "demo_output/pictures/000000.jpg")).shape == (480, 640, 3)


def test_learn_saves_a_model_with_its_views(printed, folder):
    assert all("Saved my_models/my_box.bayes3d" in text for text in printed["learn"][:2])
    assert len(Model.load(folder / "my_models/my_box.bayes3d").views) == 20


def test_recognize_prints_true_poses_in_metres(printed, folder):
    truth = json.loads((folder / "demo_output/scenes/scene_gt.json").read_text())
    lines = [json.loads(line) for line in printed["recognize"][1].splitlines()]
    assert len(lines) == len(truth) == len(list(folder.glob("drawn/*.detections.jpg")))
    assert {found["name"] for line in lines for found in line["detections"]} == {"box", "can"}
    for line in lines:
        assert line["seconds"] > 0
        for found in line["detections"]:
            (true,) = [one for one in truth[str(int(Path(line["image"]).stem))] if one["name"] == found["name"]]
            np.testing.assert_allclose(found["translation"], np.array(true["cam_t_m2c"]) / 1000, atol=0.02)
            np.testing.assert_allclose(found["rotation"], true["cam_R_m2c"], atol=0.1)
            assert np.linalg.eigvalsh(np.reshape(found["covariance"], (6, 6))).min() > 0


def test_evaluate_knows_whose_poses_a_source_has(printed, folder):
    with (folder / "results.csv").open() as stream:
        assert {row["obj_id"] for row in csv.DictReader(stream)} == {"1", "2", "3"}
    objects = json.loads(printed["evaluate"][1])["objects"]
    assert (objects["can"]["instances"], objects["box"]["instances"]) == (50, 0)
    assert objects["can"]["recall"] > 0.9


def test_inspect_and_list_show_the_models(printed, folder):
    assert "<h1>box</h1>" in (folder / "box.html").read_text()
    assert (folder / "box.ply").read_bytes().startswith(b"ply\n")
    assert [line.split()[0] for line in printed["list"][0].splitlines()] == ["name", "box", "can", "rock"]


def test_the_python_examples_print_a_detection(printed, folder):
    runnable = [code for page in PAGES for code in examples(page) if "demo_output/" in code]
    assert runnable
    for code in runnable:
        assert re.search("box|can|rock", python(folder, "-c", code))


@each_page
def test_commands_and_examples_are_well_formed(page):
    for command in commands(page):
        assert "--help" in command or build_parser().parse_args(command).command == command[0]
    for code in examples(page):
        compile(code, page.name, "exec")


@each_page
def test_links_lead_to_files_and_headings_that_exist(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings], link


@pytest.mark.parametrize("command", ["demo", "learn", "recognize", "evaluate", "inspect", "list"])
def test_every_option_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help"}
    assert options <= set(re.findall(r"--[a-z-]+", COMMANDS_PAGE.read_text()))
