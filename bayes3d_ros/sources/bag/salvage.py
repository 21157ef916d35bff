"""Front-to-back readers for damaged bag files. rosbags needs the index, which a cut-off recording lacks."""

import bz2
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
from rosbags.rosbag2.storage_mcap import decompress
from rosbags.typesys.msg import normalize_msgtype

_MAX_RECORD_BYTES = 1_000_000_000
_ROS1_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"bz2": bz2.decompress,
    b"lz4": lz4.frame.decompress,
}


class Record(NamedTuple):
    """A message as a bag stores it."""

    topic: str
    message_type: str
    log_time: int  # nanoseconds
    data: bytes


def salvage_mcap(path: Path, report: Callable[[], None]) -> Iterator[Record]:
    """The messages of an MCAP file (https://mcap.dev/spec). `report` is called for each chunk that is lost."""
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}

    def records(stream: BinaryIO, end: int | None) -> Iterator[Record]:
        while stream.tell() != end:
            opcode, size = struct.unpack("<BQ", stream.read(9))
            if opcode == 0x0F:  # the end of the data
                return
            raw = stream.read(min(size, _MAX_RECORD_BYTES))
            body = io.BytesIO(raw)
            if opcode == 0x06:
                yield from chunk_records(body)
            if len(raw) < size:
                raise EOFError
            if opcode == 0x03:
                (schema,) = struct.unpack("<H", body.read(2))
                schemas[schema] = _sized(body).decode()
            elif opcode == 0x04:
                channel, schema = struct.unpack("<HH", body.read(4))
                channels[channel] = (_sized(body).decode(), schemas.get(schema, ""))
            elif opcode == 0x05:
                channel, _, log_time, _ = struct.unpack("<HIQQ", body.read(22))
                yield Record(*channels[channel], log_time, body.read())

    def chunk_records(body: BinaryIO) -> Iterator[Record]:
        _, _, size, checksum = struct.unpack("<QQQI", body.read(28))
        compression = _sized(body).decode()
        content = body.read()[8:]
        try:
            # An uncompressed chunk that is cut short still holds whole messages.
            cut = not compression and len(content) < size
            yield from records(io.BytesIO(content if cut else decompress(content, compression, size, checksum)), size)
        except Exception:  # each decompressor has errors of its own
            report()

    with path.open("rb") as file:
        file.seek(8)
        yield from records(file, None)


def salvage_ros1(path: Path, report: Callable[[], None]) -> Iterator[Record]:
    """The messages of a ROS 1 bag (http://wiki.ros.org/Bags/Format/2.0)."""
    connections: dict[bytes, tuple[str, str]] = {}

    def records(stream: BinaryIO, end: int) -> Iterator[Record]:
        while stream.tell() != end:
            header = _fields(_sized(stream))
            if header[b"op"] == b"\x05" and header[b"compression"] == b"none":
                stream.read(4)  # its records follow in line, even if the recorder never wrote their size
                continue
            data = _sized(stream)
            if header[b"op"] == b"\x07":
                message_type = normalize_msgtype(_fields(data)[b"type"].decode())
                connections[header[b"conn"]] = (header[b"topic"].decode(), message_type)
            elif header[b"op"] == b"\x02":
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield Record(*connections[header[b"conn"]], seconds * 10**9 + nanoseconds, data)
            elif header[b"op"] == b"\x05":
                try:
                    content = _ROS1_DECOMPRESSORS[header[b"compression"]](data)
                    yield from records(io.BytesIO(content), len(content))
                except Exception:  # each decompressor has errors of its own
                    report()

    with path.open("rb") as file:
        file.readline(20)
        yield from records(file, path.stat().st_size)
    report()  # it may have ended between two records


def salvage_sqlite(path: Path, report: Callable[[], None]) -> Iterator[Record]:
    """The messages of a rosbag2 database, with those still in its write-ahead log."""
    mode = "mode=ro" if has_pending_log(path) else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # lets SQLite open a file shorter than its header says
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        # One row a query: a cursor reads ahead, and would lose the last good row with the first bad one.
        query, last = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1", -1
        while row := database.execute(query, (last,)).fetchone():
            last, topic_id, log_time, data = row
            topic, message_type = topics[topic_id]
            yield Record(topic, message_type, log_time, data)


def has_pending_log(path: Path) -> bool:
    """Whether a killed recorder left messages in SQLite's write-ahead log."""
    log = path.with_name(path.name + "-wal")
    return log.exists() and log.stat().st_size > 0


def _sized(stream: BinaryIO) -> bytes:
    (size,) = struct.unpack("<I", stream.read(4))
    data = stream.read(min(size, _MAX_RECORD_BYTES))
    if len(data) < size:
        raise EOFError
    return data


def _fields(header: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(header), {}
    while stream.tell() < len(header):
        name, _, value = _sized(stream).partition(b"=")
        fields[name] = value
    return fields
