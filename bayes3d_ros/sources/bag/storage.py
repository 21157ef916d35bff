"""The messages of a bag, however it is stored, split, compressed or damaged."""

import logging
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import yaml
from rosbags.rosbag1 import Reader as Ros1Reader
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from bayes3d_ros.sources.bag.formats import ZSTD_MAGIC, bag_files, bag_format
from bayes3d_ros.sources.bag.salvage import Record, has_pending_log, salvage_mcap, salvage_ros1, salvage_sqlite
from bayes3d_ros.sources.text import read_text, reading

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")

_READERS: dict[str, Any] = {"mcap": McapReader, "sqlite": Sqlite3Reader, "ros1": Ros1Reader}
_SALVAGERS = {"mcap": salvage_mcap, "sqlite": salvage_sqlite, "ros1": salvage_ros1}

_log = logging.getLogger(__name__)


class Bag:
    """A bag file, or a folder of its parts. Each loss is logged once, however often the bag is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: set[str] = set()  # all that reading has come across
        self._reported: set[str] = set()
        self._parts = [self._unpacked(part) if bag_format(part) == "zstd" else part for part in bag_files(path)]
        self._report_missing_parts()

    def messages(self, wanted: Callable[[str, str], bool]) -> Iterator[tuple[Record, Any]]:
        """The records and messages whose topic and type are `wanted`, in recorded order."""
        for part in self._parts:
            storage = bag_format(part)
            if storage not in _READERS:
                self.report(f"{part.name} is empty or not a bag file")
                continue
            deserialize = _deserializer(storage == "ros1")
            for record in self._records(part, storage, wanted):
                try:
                    data = record.data
                    packed = storage != "ros1" and data.startswith(ZSTD_MAGIC)
                    message = deserialize(zstd.decompress(data) if packed else data, record.message_type)
                except Exception:  # garbage can fail in any way
                    self.report(f"skipped damaged messages on {record.topic}")
                else:
                    yield record, message

    def report(self, loss: str) -> None:
        """Warn of something that could not be used."""
        if loss not in self._reported:
            self._reported.add(loss)
            _log.warning("%s: %s", self.path, loss)

    def _report_damage(self, part: Path) -> None:
        self.report(f"{part.name} is damaged or cut short; using what is readable")

    def _records(self, part: Path, storage: str, wanted: Callable[[str, str], bool]) -> Iterator[Record]:
        """Read by the index while that works, and salvage the rest. The libraries' errors share no base class."""
        read_until = -1
        if not has_pending_log(part):
            try:
                for record in self._indexed_records(part, storage, wanted):
                    read_until = record.log_time
                    yield record
                return
            except Exception as error:
                _log.debug("%s cannot be read by its index: %r", part, error)

        report = partial(self._report_damage, part)
        try:
            for record in _SALVAGERS[storage](part, report):
                self.topics.add(record.topic)
                if record.log_time > read_until and wanted(record.topic, record.message_type):
                    yield record
        except Exception:
            report()

    def _indexed_records(self, part: Path, storage: str, wanted: Callable[[str, str], bool]) -> Iterator[Record]:
        reader = _READERS[storage](part)
        reader.open()
        with closing(reader):
            self.topics.update(each.topic for each in reader.connections)
            if connections := [each for each in reader.connections if wanted(each.topic, each.msgtype)]:
                for connection, log_time, data in reader.messages(connections):
                    yield Record(connection.topic, connection.msgtype, log_time, data)

    def _unpacked(self, part: Path) -> Path:
        folder = tempfile.mkdtemp(prefix="bayes3d-bag-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        copy = Path(folder) / part.stem
        with reading(f"unpacking {part} into {folder}"), zstd.open(part) as packed, copy.open("wb") as unpacked:
            try:
                while block := packed.read1(2**20):
                    unpacked.write(block)
            except (EOFError, zstd.ZstdError):
                self._report_damage(copy)
        return copy

    def _report_missing_parts(self) -> None:
        """Nothing else is taken from metadata.yaml, so a bag reads the same without it."""
        try:
            metadata = yaml.safe_load(read_text(self.path / "metadata.yaml"))["rosbag2_bagfile_information"]
            names = [Path(name).name for name in metadata["relative_file_paths"]]
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError):
            return
        if missing := [name for name in names if not (self.path / name).exists()]:
            self.report(f"these parts are missing: {', '.join(missing)}")


@cache
def _deserializer(ros1: bool) -> Callable[[bytes, str], Any]:
    """The standard definitions serve every bag, as these messages have never changed within ROS 1 or 2."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name in TF_TYPES:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store.deserialize_ros1 if ros1 else store.deserialize_cdr
