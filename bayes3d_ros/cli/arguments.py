"""The commands and their options."""

import argparse
import math
import re
from pathlib import Path
from typing import Any

_SOURCE_HELP = (
    "a bag, BOP scene, COLMAP model, transforms.json, folder of images (with a CSV of poses, to learn), image, "
    "video, model file or kept scan"
)


def build_parser() -> argparse.ArgumentParser:
    """The parser of the whole command line."""
    parser = argparse.ArgumentParser(
        prog="bayes3d",
        description="Learn 3D objects from posed images, then find their class and pose in new ones.",
        epilog="New here? Run `bayes3d demo`. Each command has its own --help.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose, groups in (
        ("demo", "learn three generated objects and find them in clutter", [_demo]),
        ("learn", "learn an object from posed views", [_learn, _models, _source]),
        ("recognize", "find learned objects in images", [_recognize, _decision, _models, _source]),
        ("evaluate", "score recognition against a source's true poses", [_evaluate, _decision, _models, _source]),
        ("inspect", "write a web page that shows what was learned", [_inspect, _models]),
        ("list", "list the learned objects and the kept scans", [_models]),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        # Older versions of argparse take a number such as -5e-2 for an option.
        command._negative_number_matcher = re.compile(r"-\.?\d")
        for add_options in groups:
            add_options(command)
    return parser


def _demo(parser: Any) -> None:
    parser.add_argument("--out", type=Path, default="demo_output", metavar="DIR", help="default: %(default)s")
    parser.add_argument("--scenes", type=_count, default=12, metavar="N", help="test scenes (default: %(default)s)")


def _models(parser: Any) -> None:
    parser.add_argument("--models", metavar="DIR", help="the models folder (default: $ROS_HOME/bayes3d)")


def _source(parser: Any) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help=_SOURCE_HELP)
    add = parser.add_argument_group("what the source leaves open").add_argument
    add("--camera", type=Path, metavar="FILE", help="a ROS calibration file, used in place of the source's cameras")
    add("--image-topic", metavar="TOPIC", help="which of a bag's cameras to read")
    add("--rectified", action="store_true", help="the images are rectified, so P applies and not K and D")
    add("--world-frame", metavar="F", help="the TF frame that the object rests in (default: the root)")
    add("--object-frame", metavar="F", help="the TF frame that is the object's own")


def _learn(parser: Any) -> None:
    add = parser.add_argument
    add("--name", required=True, help="the object's name: letters, digits, _ and -")
    corners = ("X0", "Y0", "Z0", "X1", "Y1", "Z1")
    add("--box", nargs=6, type=_finite, metavar=corners, help="the object's bounds in the poses' frame, in metres")
    add("--views", type=_count, default=50, metavar="N", help="the most views to use (default: %(default)s)")
    add("--object-id", type=int, metavar="ID", help="which object of a BOP scene to learn")
    add("--length", type=_positive, metavar="M", help="the object's longest side in metres, for views with no poses")
    add("--preset", choices=("default", "paper"), default="default", help="paper: the method of 1994, corners only")
    add("--components", type=_count, metavar="N", help="the mixture's size (default: chosen from the data)")
    add = parser.add_argument_group("with the paper preset").add_argument
    add("--start", choices=("rays", "first-view"), default="rays", help="the start of EM; first-view is the paper's")
    add("--no-background", dest="background", action="store_false", help="take every corner to be the object's")
    add = parser.add_argument_group("if the object has a model").add_mutually_exclusive_group().add_argument
    add("--extend", action="store_true", help="add these views to it; the object may have been moved or turned over")
    add("--relearn", action="store_true", help="learn from these views alone; fails unless its frame can be kept")
    add("--replace", action="store_true", help="as --relearn, but take a new frame if the old one cannot be kept")


def _decision(parser: Any) -> None:
    add = parser.add_argument
    add("--objects", nargs="+", default=[], metavar="NAME", help="look only for these (default: all)")
    add("--prior", type=_prior, action="append", default=[], metavar="NAME=P", help="a class's prior; repeatable")
    add("--min-score", type=_probability, metavar="P", help="report only what is at least this probable")
    add("--search", choices=("annealed", "random"), default="annealed", help="for paper models; random is the paper's")
    add("--track", action="store_true", help="treat the images as a sequence, and follow the objects")
    add("--draw", type=Path, metavar="DIR", help="write each image there, with its detections drawn")


def _recognize(parser: Any) -> None:
    parser.add_argument("--json", action="store_true", help="print one line of JSON per image")


def _evaluate(parser: Any) -> None:
    add = parser.add_argument
    add("--truth", nargs="+", default=[], metavar="NAME[=ID]", help="whose poses the source has, or each BOP obj_id's")
    add("--min-visible", type=_probability, default=0.1, metavar="SHARE", help="score no instance that shows less")
    add("--bop-csv", type=Path, metavar="FILE", help="write the detections in BOP's result format")
    add("--json", action="store_true", help="print the figures as JSON")


def _inspect(parser: Any) -> None:
    parser.add_argument("name", metavar="NAME", help="a learned object")
    parser.add_argument("--out", type=Path, metavar="FILE", help="the page (default: NAME.html)")
    parser.add_argument("--ply", type=Path, metavar="FILE", help="also write the components as a point cloud")


def _checked(text: str, kind: Any, low: float, high: float, wanted: str) -> Any:
    try:
        if low <= kind(text) <= high:
            return kind(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")


def _count(text: str) -> int:
    return _checked(text, int, 1, math.inf, "a whole number above 0")


def _finite(text: str) -> float:
    return _checked(text, float, -1e9, 1e9, "a length in metres")


def _positive(text: str) -> float:
    return _checked(text, float, 1e-9, 1e9, "a length above 0")


def _probability(text: str) -> float:
    return _checked(text, float, 0, 1, "a number from 0 to 1")


def _prior(text: str) -> tuple[str, float]:
    name, equals, probability = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=P")
    return name, _probability(probability)
