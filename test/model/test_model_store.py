"""The models folder: names, damaged files, changes, and scans."""

import pytest
from made_up_model import assert_same_views, made_up_model, made_up_views

from bayes3d_ros.errors import InputError
from bayes3d_ros.model.store import ModelStore, ModelWatcher


def save(store, name, **options):
    made_up_model(name, **options).save(store.path(name), replace=True)


def test_the_default_folder_follows_ros_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("ROS_HOME", raising=False)
    assert ModelStore().folder == tmp_path / ".ros" / "bayes3d"
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "cell"))
    assert ModelStore("").folder == tmp_path / "cell" / "bayes3d"
    assert ModelStore().load_all() == ([], [])


@pytest.mark.parametrize(
    "name", ["", "..", "../up", "/root", "a/b", "a\\b", "a b", "a\n", "a\0", "<b>", "=1+1", "-1", "@a", ".a", "a" * 65]
)
def test_a_name_that_could_do_harm_is_refused(tmp_path, name):
    store = ModelStore(tmp_path)
    for use in (store.path, store.scan, store.load, lambda name: made_up_model(name).save(tmp_path / "model")):
        with pytest.raises(InputError, match="cannot name an object"):
            use(name)


def test_a_damaged_file_does_not_stop_the_others(tmp_path):
    store = ModelStore(tmp_path)
    save(store, "003_box-A")
    store.path("broken").write_bytes(store.path("003_box-A").read_bytes()[:999])
    models, problems = store.load_all()
    assert [model.name for model in models] == ["003_box-A"]
    assert len(problems) == 1
    assert "broken.bayes3d is damaged" in problems[0]
    assert "no model named gone; it has: 003_box-A, broken" in store.load_all(["gone"])[1][0]


def test_renaming_the_file_renames_the_object(tmp_path):
    store = ModelStore(tmp_path)
    save(store, "old")
    store.path("old").rename(store.path("new"))
    assert store.load("new").name == "new"


def test_a_watcher_follows_new_relearned_damaged_and_deleted_models(tmp_path):
    store = ModelStore(tmp_path)
    watcher, only_b = ModelWatcher(store), ModelWatcher(store, ["b"])
    save(store, "a")
    assert watcher.refresh()
    assert not watcher.refresh()
    assert only_b.refresh()
    assert (only_b.models, list(only_b.problems)) == ({}, ["b"])
    first = watcher.models["a"]
    save(store, "b")
    assert watcher.refresh()
    assert watcher.models["a"] is first
    assert only_b.refresh()
    assert (list(only_b.models), only_b.problems) == (["b"], {})
    save(store, "a", count=7)
    store.path("b").write_text("rubbish")
    assert watcher.refresh()
    assert len(watcher.models["a"].components["edge"]) == 7
    assert (list(watcher.models), list(watcher.problems)) == (["a"], ["b"])
    store.path("b").unlink()
    assert watcher.refresh()
    assert not watcher.problems


def test_a_scan_resumes_without_its_half_written_view(tmp_path):
    views, scan = made_up_views(3), ModelStore(tmp_path).scan("part")
    scan.start(recentre=True, world_frame="base")
    for view in views[:2]:
        scan.add(view)
    (scan.folder / "000002.png").write_bytes(b"killed here")
    resumed = ModelStore(tmp_path).scan("part")
    resumed.start(recentre=True, world_frame="base")
    assert len(resumed.views) == 2
    resumed.add(views[2])
    assert_same_views(resumed.views, views)
    resumed.discard()
    assert not list((tmp_path / "scans").iterdir())


def test_a_scan_in_another_frame_is_set_aside_and_not_mixed_in(tmp_path):
    store = ModelStore(tmp_path)
    scan = store.scan("part")
    scan.start(world_frame="base")
    scan.add(made_up_views(1)[0])
    scan.start(world_frame="table")
    assert {kept.settings["world_frame"]: len(kept.views) for kept in store.scans()} == {"base": 1, "table": 0}
