"""Recognising a source by its content."""

from pathlib import Path

from bayes3d_ros.errors import InputError
from bayes3d_ros.sources.bop import read_bop_scene
from bayes3d_ros.sources.image_set import ImageSet
from bayes3d_ros.sources.source import Source, SourceOptions


def open_source(path: Path | str, options: SourceOptions | None = None) -> Source:
    """Open a source."""
    path, options = Path(path), options or SourceOptions()
    if (path / "scene_camera.json").exists():
        return ImageSet("BOP scene", read_bop_scene(path), options)
    raise InputError(f"{path} is not a BOP scene")
