"""Telling bag files by their first bytes, without importing the libraries that read them."""

from pathlib import Path

from bayes3d_ros.sources.text import natural_key

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAGICS = {b"\x89MCAP0\r\n": "mcap", b"SQLite format 3\0": "sqlite", b"#ROSBAG V2.0\n": "ros1", ZSTD_MAGIC: "zstd"}
_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd", ".active")


def bag_format(path: Path) -> str | None:
    """One of "mcap", "sqlite", "ros1" and "zstd", or None for any other file."""
    with path.open("rb") as file:
        start = file.read(16)
    return next((name for magic, name in _MAGICS.items() if start.startswith(magic)), None)


def bag_files(path: Path) -> list[Path]:
    """The parts of the bag at `path` in order, or nothing if it is no bag."""
    if not path.is_dir():
        return [path] if bag_format(path) or path.suffix.lower() in _SUFFIXES else []
    parts = {p for p in path.iterdir() if p.suffix.lower() in _SUFFIXES and not p.name.startswith(".") and p.is_file()}
    # `ros2 bag play` leaves an unpacked copy beside each compressed part.
    return sorted(parts - {part.with_suffix("") for part in parts}, key=lambda part: natural_key(part.name))
