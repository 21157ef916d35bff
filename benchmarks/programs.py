"""Running the product and its peers through their command lines, and scoring them alike."""

import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

PRODUCT = "bayes3d"
# A child's peak memory starts from its parent's, so a small process starts each command and measures it.
_MEASURING = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.call(sys.argv[1:])
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(code)
"""


@dataclass(frozen=True)
class Run:
    """What one command printed and cost."""

    lines: list[str]
    seconds: float
    megabytes: float  # peak resident memory

    @property
    def images(self) -> list[dict[str, Any]]:
        """The records that `recognize --json` printed."""
        return [json.loads(line) for line in self.lines]

    def frame_ms(self, percentile: float = 50) -> float:
        """The time from a decoded image to its detections."""
        return 1000 * float(np.percentile([image["seconds"] for image in self.images], percentile))


def run(*command: object) -> Run:
    """Run a command. If it fails, so does the benchmark."""
    words = [str(word) for word in command]
    done = subprocess.run([sys.executable, "-c", _MEASURING, *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{shlex.join(words)} failed:\n{done.stderr[-2000:]}")
    *lines, cost = done.stdout.splitlines()
    return Run(lines, *map(float, cost.split()))


def learn(program: str, source: Path, name: str, box: Sequence[float], models: Path, *flags: object) -> Run:
    """Learn one object. `program` is PRODUCT, "sift" or "orb"."""
    corners = [f"{value:.4f}" for value in box]
    return run(*_command(program), "learn", source, "--name", name, "--models", models, *flags, "--box", *corners)


def recognize(program: str, source: Path, models: Path, *flags: object) -> Run:
    """Recognise every image of a source."""
    return run(*_command(program), "recognize", source, "--models", models, "--json", *flags)


def read_json(folder: Path, name: str) -> dict[str, Any]:
    """A data set's "objects" or "truth"."""
    return json.loads((folder / f"{name}.json").read_text())


def recall_and_false(result: Run, folder: Path) -> tuple[float, int]:
    """The percentage of instances found within 10% of the diameter, averaged over objects, and the false detections.

    A false one is of an absent object, a duplicate, or off by over a quarter of the diameter or 20 degrees.
    """
    objects, truth = read_json(folder, "objects"), read_json(folder, "truth")
    found: dict[str, list[bool]] = {name: [] for name in objects}
    false = 0
    for image in result.images:
        entries = truth[str(int(Path(image["image"]).stem))]
        missed = {name: [e for e in entries if e["obj_id"] == one["obj_id"]] for name, one in objects.items()}
        for detection in sorted(image["detections"], key=lambda detection: -detection["score"]):
            name = detection["name"]
            errors = [(*_errors(detection, entry, objects[name]), entry) for entry in missed.get(name, [])]
            add, angle, entry = min(errors, key=lambda error: error[0], default=(np.inf, np.inf, {}))
            if add > 0.25 or angle > np.radians(20):
                false += 1
            else:
                missed[name].remove(entry)
                found[name] += [add < 0.1] * entry.get("scored", True)
        for name, entries in missed.items():
            found[name] += [False for entry in entries if entry.get("scored", True)]
    return 100 * float(np.mean([np.mean(hits) for hits in found.values() if hits])), false


def _errors(detection: dict[str, Any], entry: dict[str, Any], known: dict[str, Any]) -> tuple[float, float]:
    """The mean shift of the object's points in diameters, and the angle, to the nearest equivalent true pose."""
    rotation, true = np.reshape(detection["rotation"], (3, 3)), np.reshape(entry["cam_R_m2c"], (3, 3))
    equivalent = true @ np.reshape([np.eye(3).ravel(), *map(np.ravel, known["symmetries"])], (-1, 3, 3))
    true = equivalent[np.einsum("sij,ij->s", equivalent, rotation).argmax()]
    shift = (
        np.array(known["points"]) @ (rotation - true).T + detection["translation"] - np.array(entry["cam_t_m2c"]) / 1000
    )
    return np.linalg.norm(shift, axis=1).mean() / known["diameter"], Rotation.from_matrix(rotation @ true.T).magnitude()


def _command(program: str) -> list[object]:
    if program == PRODUCT:
        return [sys.executable, "-m", "bayes3d_ros"]
    return [sys.executable, Path(__file__).with_name("peer.py"), program]
