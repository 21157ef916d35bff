"""Bad input gets one clear message, a non-zero status and no traceback, and loses nothing."""

import fcntl
import json
import os
import pty
import resource
import struct
import subprocess
import sys
import termios
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from made_up_model import made_up_model, made_up_views

from bayes3d_ros.cli.evaluate_command import TrueNames
from bayes3d_ros.cli.main import main
from bayes3d_ros.errors import InputError
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.simulation.bop_writer import write_bop_scene

COMMAND = [sys.executable, "-m", "bayes3d_ros"]


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """The default models folder, with the model `part`, beside a BOP scene of blank images named `blank`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    write_bop_scene(Path("blank"), [replace(view, image=0 * view.image) for view in made_up_views(12)])
    made_up_model().save(ModelStore().path("part"))
    return ModelStore()


def run(line):
    try:
        return main(line.split())
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "COMMAND"),
        ("learn nowhere --name new", 1, "nowhere does not exist"),
        ("learn blank --name ../new", 1, "cannot name an object"),
        ("learn blank --name part", 1, "part already has a model"),
        ("learn blank --name new --extend", 1, "no model named new"),
        ("learn blank --name part --extend --replace", 2, "not allowed with"),
        ("learn blank --name new --box 0 0 0 1 1 nan", 2, "'nan' is not a length"),
        ("learn blank --name new --box 1 1 1 -1e-2 -1e-2 -1e-2", 1, "box"),
        ("learn blank --name new --views 1000000", 1, "2000"),
        ("learn blank --name new --components 0", 2, "above 0"),
        ("learn blank --name new --models blank/scene_gt.json", 1, "cannot write"),
        ("recognize blank --models empty", 1, "empty has no models"),
        ("recognize blank --objects other", 1, "no model named other; it has: part"),
        ("recognize blank --prior part", 2, "NAME=P"),
        ("recognize blank --prior other=0.5", 1, "other"),
        ("recognize blank --min-score 95", 2, "from 0 to 1"),
        ("recognize blank --draw blank/scene_gt.json", 1, "scene_gt.json"),
        ("evaluate blank --truth other", 1, "not among the models"),
        ("evaluate blank --truth part=one", 1, "NAME=ID"),
        ("evaluate blank --bop-csv results.csv", 1, "BOP id"),
        ("inspect other", 1, "no model named other"),
        ("inspect part --out blank", 1, "cannot write blank"),
        ("inspect part --out bayes3d/part.bayes3d", 1, "is a model"),
    ],
)
def test_a_mistake_is_named(line, status, message, store, capsys):
    before = store.path("part").read_bytes()
    assert run(line) == status
    assert message in capsys.readouterr().err
    assert (store.names(), store.path("part").read_bytes()) == (["part"], before)


@pytest.mark.parametrize("how", ["--name new", "--name part --replace"])
def test_a_failed_scan_is_kept_and_can_be_tried_again(how, store, capsys):
    assert run(f"learn blank {how}") == 1
    (scan,) = store.scans()
    assert str(scan.folder) in capsys.readouterr().err
    assert run(f"learn {scan.folder} {how}") == 1
    assert [len(kept.views) for kept in store.scans()] == [12]
    assert run("list") == 0
    assert f"Kept scan of 12 views: {scan.folder}" in capsys.readouterr().out
    assert [len(model.views) for model in store.load_all()[0]] == [3]


def test_a_damaged_model_and_image_cost_no_other_result(store):
    store.path("broken").write_bytes(store.path("part").read_bytes()[:500])
    Path("blank/rgb/000003.png").write_bytes(b"rubbish")
    done = subprocess.run([*COMMAND, "recognize", "blank", "--json", "--track"], capture_output=True, text=True)
    assert [json.loads(line)["detections"] for line in done.stdout.splitlines()] == 11 * [[]]
    warning, error = done.stderr.splitlines()
    assert (done.returncode, "broken.bayes3d" in warning, "000003.png" in error) == (1, True, True)


def test_a_reader_that_stops_early_gets_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "recognize", "blank"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_terminal_gets_a_progress_bar_and_the_pipe_only_json():
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    done = subprocess.run([*COMMAND, "recognize", "blank", "--json"], stdout=subprocess.PIPE, stderr=terminal)
    os.close(terminal)
    assert b"images:" in os.read(screen, 4096)
    os.close(screen)
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 12


def test_a_huge_image_is_refused_under_a_memory_cap():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30000, 30000, 16, 6, 0, 0, 0))  # 7 GB if decoded
    Path("blank/rgb/000000.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(999))))
    done = subprocess.run(
        [*COMMAND, "learn", "blank", "--name", "new"],
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
    )
    (message,) = done.stderr.splitlines()
    assert (done.returncode, "000000.png" in message, "limit" in message) == (1, True, True)


def test_true_poses_are_never_given_to_a_model_by_guessing():
    a, b = made_up_model("a"), made_up_model("b")
    assert TrueNames([], {"a": a}).of(None) == "a"
    numbered = TrueNames([], {"a": replace(a, object_id=1), "b": replace(b, object_id=5)})
    assert [numbered.of(number) for number in (5, 1, 2)] == ["b", "a", "(unknown)"]
    for models, numbers in (
        ({"a": a, "b": b}, [None]),
        ({"a": a}, [1, 2]),
        ({"a": replace(a, object_id=1), "b": replace(b, object_id=1)}, [1]),
    ):
        with pytest.raises(InputError, match="--truth"):
            list(map(TrueNames([], models).of, numbers))
