"""Feed the recognition node 30 images a second, restart its camera half way, and print memory and delay by minute.

    scripts/ros-env python benchmarks/node_soak.py [--minutes 10] [--width 640]

A wrist camera sways over a generated object. The node tracks it, and publishes in the world frame.
Sending is the same work in every minute, so its time shows whether the machine itself has slowed down.
"""

import argparse
import re
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
from node_rig import Rig
from played_camera import PlayedCamera
from vision_msgs.msg import Detection3DArray

from bayes3d_ros import Camera, learn
from bayes3d_ros.geometry.pose import look_at
from bayes3d_ros.report.text import table
from bayes3d_ros.simulation.objects import textured_box
from bayes3d_ros.simulation.scenes import direction, render_view, scan
from bayes3d_ros.sources.image_message import stamp_seconds

RATE = 30
OUTAGE_SECONDS = 5


def resident_megabytes(pid: int) -> float:
    """A process's memory, as Linux reports it."""
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def soak(minutes: int, width: int) -> list[list[object]]:
    """One row per minute."""
    mesh, lens = textured_box(0, "carton"), Camera.pinhole(width * 600 / 640, width, width * 3 // 4)
    angles = 0.3 * np.sin(np.linspace(0, 2 * np.pi, 6 * RATE, endpoint=False))
    poses = [look_at(0.4 * direction(0.7 + angle, 0.8), np.zeros(3)) for angle in angles]
    views = cycle([render_view(mesh, pose, lens, table=3, seed=seed) for seed, pose in enumerate(poses)])
    rows: list[list[object]] = [
        ["minute", "sent per s", "answered", "found", "median ms", "95% ms", "memory MB", "sending ms"]
    ]
    answers: list[tuple[float, bool]] = []

    def note(message: Detection3DArray) -> None:
        answers.append((1000 * (time.time() - stamp_seconds(message.header.stamp)), bool(message.detections)))

    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        learn(scan(mesh, camera=lens), name=mesh.name, box=1.1 * mesh.box.ravel()).save(rig.models / "carton.bayes3d")
        node = rig.start("recognition_node", target_frame="world")
        rig.node.create_subscription(Detection3DArray, "/detections", note, 100)
        camera = PlayedCamera(rig)
        for minute in range(minutes):
            if minute == minutes // 2:
                camera.close()
                time.sleep(OUTAGE_SECONDS)
                camera = PlayedCamera(rig)
            answers.clear()
            start, sending = time.monotonic(), []
            for frame in range(60 * RATE):
                time.sleep(max(start + frame / RATE - time.monotonic(), 0))
                began = time.thread_time()
                camera.show(next(views))
                sending.append(1000 * (time.thread_time() - began))
            rate = f"{60 * RATE / (time.monotonic() - start):.1f}"
            delays, found = zip(*answers, strict=True)
            figures = [*np.percentile(delays, [50, 95]), resident_megabytes(node.popen.pid), np.median(sending)]
            rows.append([minute + 1, rate, len(found), sum(found), *(f"{figure:.2f}" for figure in figures)])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--width", type=int, default=640)
    print(table(soak(**vars(parser.parse_args()))))
