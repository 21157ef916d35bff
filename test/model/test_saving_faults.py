"""Whatever happens to a save, the file holds the old model or the new one, whole."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from made_up_model import assert_same_views, made_up_model

from bayes3d_ros.errors import InputError
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.store import ModelStore

# Forks a writer for each call that a save makes to the file system, and kills it at that call.
KILL_AT_EVERY_STEP = """
import itertools, os, signal, sys
from made_up_model import assert_same_views, made_up_model
from bayes3d_ros.model.model import Model

CALLS = {"open", "write", "flush", "fsync", "close", "replace", "link", "unlink"}
models = {"old": made_up_model("old", views=1), "new": made_up_model("new", views=2, seed=1)}
for step in itertools.count():
    models["old"].save(sys.argv[1], replace=True)
    if not (child := os.fork()):
        calls = itertools.count()
        def kill(frame, event, function):
            if event == "c_call" and function.__name__ in CALLS and next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.setprofile(kill)
        models["new"].save(sys.argv[1], replace=True)
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    found = Model.load(sys.argv[1])
    assert_same_views(found.views, models[found.name].views)
    print(found.name)
    if not os.WIFSIGNALED(status):
        break
"""

# A limit on file size makes writes fail part-way, as a full disk does.
FILL_THE_DISK = """
import resource, sys
from made_up_model import made_up_model
from bayes3d_ros.errors import InputError

for room in (0, 100, 5_000, 20_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        made_up_model("new").save(sys.argv[1], replace=True)
    except InputError as error:
        print(error)
"""


def lines_printed_by(script, path):

    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script, path], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_kill_at_any_step_leaves_a_whole_model(tmp_path):
    store = ModelStore(tmp_path)
    found = lines_printed_by(KILL_AT_EVERY_STEP, store.path("part"))
    assert found.count("old") > 50
    assert found.count("new") > 1
    assert store.names() == ["part"]
    for leftover in tmp_path.glob(".*"):
        os.utime(leftover, (0, 0))
    made_up_model().save(store.path("part"), replace=True)
    assert list(tmp_path.iterdir()) == [store.path("part")]


def test_a_full_disk_leaves_the_old_model_and_nothing_else(tmp_path):
    made_up_model("old").save(tmp_path / "part")
    assert lines_printed_by(FILL_THE_DISK, tmp_path / "part") == 4 * [f"cannot write {tmp_path}/part: File too large"]
    assert Model.load(tmp_path / "part").name == "old"
    assert list(tmp_path.iterdir()) == [tmp_path / "part"]


@pytest.mark.parametrize("may_replace", [False, True])
def test_two_writers_at_once_leave_one_whole_model(tmp_path, may_replace):
    both_writing = threading.Barrier(2, timeout=30)

    class ViewsThatWait(list):
        def __iter__(self):
            both_writing.wait()
            return super().__iter__()

    models = {name: made_up_model(name, seed=seed) for seed, name in enumerate("ab")}
    with ThreadPoolExecutor(2) as pool:
        saves = {
            name: pool.submit(replace(model, views=ViewsThatWait(model.views)).save, tmp_path / "part", may_replace)
            for name, model in models.items()
        }
    found = Model.load(tmp_path / "part")
    assert_same_views(found.views, models[found.name].views)
    assert saves.pop(found.name).exception() is None
    assert isinstance(saves.popitem()[1].exception(), type(None) if may_replace else InputError)
