"""Bags in every container: split, compressed, without metadata, cut short or damaged."""

import shutil
import sqlite3
import tracemalloc
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scan_bag import START, scan_messages, write_bag
from small_scan import assert_same_views, ring_views

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.view import View
from bayes3d_ros.sources.opening import open_source

VIEWS = ring_views(6)
# Noise does not compress, so these fill several chunks and a cut in bytes is a cut in time.
NOISY = [
    View(np.random.default_rng(i).integers(0, 256, view.image.shape, np.uint8), view.camera, view.pose)
    for i, view in enumerate(ring_views(48))
]
CONTAINERS = [
    *[("mcap", compression) for compression in (None, "storage", "file", "message")],
    *[("sqlite3", compression) for compression in (None, "file", "message")],
    *[("ros1", compression) for compression in (None, "lz4", "bz2")],
]


def data_file(bag):
    return bag if bag.is_file() else next(path for path in bag.iterdir() if path.name != "metadata.yaml")


@pytest.mark.parametrize(("storage", "compression"), CONTAINERS)
def test_every_container_is_read_by_its_content(tmp_path, caplog, storage, compression):
    bag = write_bag(tmp_path / "scan", scan_messages(VIEWS), storage, compression)
    assert_same_views(open_source(bag).views(), VIEWS)
    folder = tmp_path / "Prüfung #1?"
    folder.mkdir()
    assert_same_views(open_source(shutil.copy(data_file(bag), folder / "renamed")).views(), VIEWS)
    assert "damaged" not in caplog.text


@pytest.mark.parametrize(("storage", "suffix"), [("mcap", ".mcap"), ("sqlite3", ".db3"), ("ros1", ".bag")])
def test_a_split_bag_without_metadata_is_one_bag(tmp_path, storage, suffix):
    (tmp_path / "split").mkdir()
    for number, (begin, end) in {2: (-1, 2.01), 10: (2.01, 9)}.items():
        part = [entry for entry in scan_messages(VIEWS) if begin <= entry[0] - START < end]
        data_file(write_bag(tmp_path / str(number), part, storage)).rename(
            tmp_path / "split" / f"scan_{number}{suffix}"
        )
    assert_same_views(open_source(tmp_path / "split").views(), VIEWS)


def test_missing_and_empty_parts_are_reported(tmp_path, caplog):
    bag = write_bag(tmp_path / "scan", scan_messages(VIEWS))
    metadata = bag / "metadata.yaml"
    metadata.write_text("rosbag2_bagfile_information: {relative_file_paths: [scan.mcap, scan_1.mcap, scan_2.mcap]}")
    (bag / "scan_2.mcap").touch()
    assert_same_views(open_source(metadata).views(), VIEWS)
    assert "missing: scan_1.mcap" in caplog.text
    assert caplog.text.count("scan_2.mcap is empty") == 1


@pytest.mark.parametrize(("storage", "compression"), [each for each in CONTAINERS if each[1] != "bz2"])
def test_a_bag_cut_short_gives_all_that_is_readable(tmp_path, caplog, storage, compression):
    bag = write_bag(tmp_path / "scan", scan_messages(NOISY), storage, compression)
    content = data_file(bag).read_bytes()
    data_file(bag).write_bytes(content[: len(content) * 6 // 10])
    views = list(open_source(bag).views())
    # A compressed chunk, here of 18 images, is lost whole.
    assert len(views) >= (17 if compression in ("storage", "lz4") else 26)
    assert_same_views(views, NOISY[: len(views)])
    assert caplog.text.count("cut short") == 1


def test_reading_goes_on_past_a_damaged_chunk(tmp_path, caplog):
    bag = write_bag(tmp_path / "scan", scan_messages(NOISY), compression="storage")
    content = bytearray(data_file(bag).read_bytes())
    second_chunk = content.index(b"\x28\xb5\x2f\xfd", len(content) // 4)
    content[second_chunk : second_chunk + 4] = bytes(4)
    data_file(bag).write_bytes(content)
    stamps = [frame.stamp - START for frame in open_source(bag).frames()]
    assert (stamps[0], stamps[-1]) == (0, 47)
    assert 28 <= len(stamps) == len(set(stamps)) < 48
    assert "damaged" in caplog.text


def test_messages_left_in_the_write_ahead_log_are_read(tmp_path):
    bag = write_bag(tmp_path / "scan", scan_messages(VIEWS), "sqlite3")
    with closing(sqlite3.connect(data_file(bag), isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 12").fetchall()
        database.execute("DELETE FROM messages WHERE id > 12")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(bag, tmp_path / "killed")
    assert_same_views(open_source(tmp_path / "killed").views(), VIEWS)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_no_damage_gives_a_traceback(tmp_path, storage):
    grey = [View(view.image[:, :, 0], view.camera, view.pose) for view in VIEWS[:2]]
    content = data_file(write_bag(tmp_path / "scan", scan_messages(grey), storage)).read_bytes()

    @settings(max_examples=25, deadline=None, derandomize=True, database=None)
    @given(st.integers(0, len(content)), st.binary(min_size=1, max_size=8), st.booleans())
    def check(place, garbage, cut):
        (tmp_path / "bad.bag").write_bytes(
            content[:place] + garbage + (b"" if cut else content[place + len(garbage) :])
        )
        with suppress(InputError):
            assert len(list(open_source(tmp_path / "bad.bag").views())) <= 2

    check()


def test_memory_does_not_grow_with_the_bag(tmp_path):
    peaks = []
    for repeats in (2, 8):
        source = open_source(write_bag(tmp_path / str(repeats), scan_messages(NOISY * repeats)))
        tracemalloc.start()
        assert sum(1 for _ in source.frames()) == 48 * repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
