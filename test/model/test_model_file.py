"""A model survives its file, and a file that is not a sound model is refused by name."""

import json
import pickle
import tracemalloc
import zipfile
from dataclasses import fields, replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_model import assert_same_views, made_up_model

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.view import MAX_VIEWS
from bayes3d_ros.model.components import Components
from bayes3d_ros.model.model import Model


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "pièce.bayes3d"
    made_up_model().save(path)
    return path


def rewritten(source, path, edit_header=lambda header: None, entries=None):
    with zipfile.ZipFile(source) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(content["bayes3d.json"])
    edit_header(header)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (content | {"bayes3d.json": json.dumps(header)} | (entries or {})).items():
            archive.writestr(name, data)
    return path


def test_everything_comes_back(sound):
    model, loaded = made_up_model(), Model.load(sound)
    assert (loaded.name, loaded.preset, loaded.summary) == (model.name, model.preset, model.summary)
    for name in ("box", "view_poses", "symmetries", "free_axes", "object_from_scan"):
        assert np.array_equal(getattr(loaded, name), getattr(model, name))
    for kind, components in model.components.items():
        for column in fields(Components):
            found, expected = getattr(loaded.components[kind], column.name), getattr(components, column.name)
            assert found.dtype == expected.dtype
            np.testing.assert_allclose(found, expected, 1e-7, 3e-4 * (column.name in ("view_axis", "tangent")))
    assert_same_views(loaded.views, model.views)


def test_loading_and_saving_loses_nothing_even_after_the_file_has_gone(tmp_path):
    made_up_model().save(tmp_path / "first")
    first = Model.load(tmp_path / "first")
    (tmp_path / "first").unlink()
    first.save(tmp_path / "second")
    second = Model.load(tmp_path / "second")
    for column in fields(Components):
        assert np.array_equal(*(getattr(m.components["keypoint"], column.name) for m in (first, second)))
    assert_same_views(second.views, made_up_model().views)
    assert_same_views(pickle.loads(pickle.dumps(second)).views, first.views)


def test_an_empty_mixture_and_a_view_without_a_pose_are_kept(tmp_path):
    model = made_up_model(count=0)
    replace(model, views=[replace(model.views[0], camera_from_object=None)]).save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert len(loaded.components["edge"]) == 0
    assert loaded.views[0].camera_from_object is None


def test_a_file_is_replaced_only_on_request(tmp_path):
    made_up_model("old").save(tmp_path / "model")
    with pytest.raises(InputError, match="exists"):
        made_up_model("new").save(tmp_path / "model")
    assert Model.load(tmp_path / "model").name == "old"
    made_up_model("new").save(tmp_path / "model", replace=True)
    assert Model.load(tmp_path / "model").name == "new"


def test_a_model_that_could_not_be_loaded_is_not_saved(tmp_path):
    model = made_up_model()
    with pytest.raises(InputError, match="limit of 2000"):
        replace(model, views=model.views[:1] * (MAX_VIEWS + 1)).save(tmp_path / "model")
    model.components["edge"].mean[0] = np.nan
    with pytest.raises(InputError, match="not finite"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_large_mixture_fits_in_two_megabytes(tmp_path):
    made_up_model(count=8000, views=0).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 2_000_000


@pytest.mark.parametrize("content", [b"", b"not a model", pickle.dumps({"name": "part"}), b"PK\x05\x06" + bytes(18)])
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match="other is not a bayes3d model"):
        Model.load(tmp_path / "other")


def test_a_newer_file_is_refused(sound, tmp_path):
    with pytest.raises(InputError, match="later has the newer format 2"):
        Model.load(rewritten(sound, tmp_path / "later", lambda header: header.update(version=2, model=None)))


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9, 0.99999])
def test_a_truncated_file_is_refused(sound, tmp_path, share):
    (tmp_path / "short").write_bytes(sound.read_bytes()[: int(share * sound.stat().st_size)])
    with pytest.raises(InputError, match="short is damaged or cut short"):
        Model.load(tmp_path / "short")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(0, 1) | st.floats(0.93, 1), st.integers(1, 255))
def test_a_changed_byte_is_noticed_or_harmless(sound, place, change):
    data = bytearray(sound.read_bytes())
    data[int(place * (len(data) - 1))] ^= change
    sound.with_name("changed").write_bytes(data)
    try:
        model = Model.load(sound.with_name("changed"))
        views = list(model.views)
    except InputError as error:
        assert "changed" in str(error)
    else:
        assert np.array_equal(model.components["edge"].mean, Model.load(sound).components["edge"].mean)
        assert_same_views(views, made_up_model().views)


@pytest.mark.parametrize(
    "edit",
    [
        lambda header: header["components"]["edge"]["mean"].update(shape=[10**12, 3]),
        lambda header: header["components"]["edge"]["mean"].update(shape=[60]),
        lambda header: header["components"]["edge"]["mean"].update(dtype="|O"),
        lambda header: header["components"]["edge"].pop("weight"),
        lambda header: header.update(views=10**12),
        lambda header: header.update(version="one"),
        lambda header: header["model"].update(name="../<b>"),
        lambda header: header["model"].update(box=[1, 2]),
        lambda header: header["model"]["summary"].update(coverage="<b>"),
    ],
)
def test_a_wrong_header_is_refused(sound, tmp_path, edit):
    with pytest.raises(InputError, match="edited"):
        Model.load(rewritten(sound, tmp_path / "edited", edit))


@pytest.mark.parametrize("entry", ["bayes3d.json", "components/edge/mean", "views/000000.png", "views/000000.json"])
def test_an_entry_that_inflates_hugely_is_refused_unread(sound, tmp_path, entry):
    path = rewritten(sound, tmp_path / "inflating", entries={entry: bytes(20_000_000)})
    tracemalloc.start()
    with pytest.raises(InputError, match="too large"):
        list(Model.load(path).views)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_a_stored_image_of_another_size_is_refused(sound, tmp_path):
    large = cv2.imencode(".png", np.zeros((2000, 2000), np.uint8))[1].tobytes()
    model = Model.load(rewritten(sound, tmp_path / "model", entries={"views/000001.png": large}))
    with pytest.raises(InputError, match="camera's size"):
        model.views[1]
