"""The simulation's script: learn each object, mix them with unknown ones, find them, and compare with Gazebo."""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions

from bayes3d_ros.errors import Bayes3dError
from bayes3d_ros.geometry.pose import Array, invert, look_at, make_pose, transform
from bayes3d_ros.model.model import Model
from bayes3d_ros.model.store import ModelStore
from bayes3d_ros.nodes.cell_client import CellClient
from bayes3d_ros.nodes.parameters import Parameters
from bayes3d_ros.nodes.simulation_settings import SimulationSettings
from bayes3d_ros.nodes.simulation_setup import scan_setup
from bayes3d_ros.report.drawing import draw_detections
from bayes3d_ros.report.evaluation import UNKNOWN, Evaluation, Truth
from bayes3d_ros.report.scores import scores, scores_text
from bayes3d_ros.simulation import gazebo
from bayes3d_ros.simulation.props import Prop
from bayes3d_ros.simulation.scenes import random_viewpoint, scatter, true_instances
from bayes3d_ros.simulation.world import OUT_OF_SIGHT

_MIN_VISIBLE = 0.5  # an instance that shows less may be missed
_VIEWPOINTS_PER_ARRANGEMENT = 4
_ELEVATIONS = (np.radians(35), np.radians(75))
_TRIES = 30


class Scenario:
    """One run."""

    def __init__(self, client: CellClient, settings: SimulationSettings) -> None:
        self._client, self._settings, self._out = client, settings, Path(settings.out)
        self._learned = settings.props(settings.objects)
        self._props = [*self._learned, *settings.props(settings.unknown)]
        self._random = np.random.default_rng(settings.seed)
        self._world_from_stage = make_pose(np.eye(3), (settings.object_x, settings.object_y, 0))
        self._models: dict[str, Model] = {}
        self._prop_from_model: dict[str, Array] = {}

    def run(self) -> None:
        """Print and save the figures. Raises Bayes3dError if anything is missed or false."""
        self._client.wait_until_ready()
        for prop in self._learned:
            self._learn(prop)
        evaluation = Evaluation(self._models)
        self._client.watch(len(self._models))
        for first in range(0, self._settings.viewpoints, _VIEWPOINTS_PER_ARRANGEMENT):
            self._search(evaluation, min(self._settings.viewpoints - first, _VIEWPOINTS_PER_ARRANGEMENT))
        figures = scores(evaluation)
        (self._out / "scores.json").write_text(json.dumps(figures, indent=1))
        print(f"\n{scores_text(figures)}\n")
        print(f"Times include the wait for an image. Pictures, models and figures are in {self._out}", flush=True)
        self._client.configure("recognition_node", {"continuous": True, "track": True})
        if figures["all"]["recall"] != 1 or figures["all"]["false"]:
            raise Bayes3dError("some objects were missed or falsely reported")

    def _bag(self, name: str) -> Path | None:
        return self._out / "bags" / name if self._settings.record else None

    def _learn(self, prop: Prop) -> None:
        began, (pose, learning, driver) = time.monotonic(), scan_setup(prop, self._settings)
        self._client.configure("learning_node", learning)
        self._client.configure("arm_driver", driver)
        self._look_down(pose[:3, 3], max(0.4, 2 * prop.mesh.diameter))
        gazebo.place({each.name: pose if each is prop else OUT_OF_SIGHT for each in self._props})
        with self._client.recording(self._bag(f"scan_{prop.name}")):
            self._client.scan(prop.name)
        model = self._models[prop.name] = ModelStore(self._out / "models").load(prop.name)
        self._prop_from_model[prop.name] = invert(model.object_from_scan @ gazebo.true_poses()[prop.name])
        print(f"Learned {prop.name} from {len(model.views)} views in {time.monotonic() - began:.0f} s.", flush=True)

    def _look_down(self, target: Array, height: float) -> None:
        if not self._client.move(invert(look_at(target + np.array([0, 0, height]), target))):
            raise Bayes3dError("the arm cannot look down on the objects: change object_x and object_y")

    def _search(self, evaluation: Evaluation, viewpoints: int) -> None:
        """Arrange the objects anew, and look at them from a few places."""
        placed, stage = scatter([prop.mesh for prop in self._props], self._random), self._world_from_stage
        radius = max(float(np.linalg.norm(transform(pose, mesh.points), axis=1).max()) for mesh, pose in placed)
        distance = max(0.5, 2 * radius)
        self._look_down(stage[:3, 3], distance)
        self._client.configure("arm_driver", {"keep_out_centre": stage[:3, 3].tolist(), "keep_out_radius": radius})
        gazebo.place({mesh.name: stage @ pose for mesh, pose in placed})
        arrangement = len(evaluation.seconds) // _VIEWPOINTS_PER_ARRANGEMENT
        with self._client.recording(self._bag(f"search_{arrangement}")):
            for _ in range(viewpoints):
                goals = (random_viewpoint(self._random, (distance, distance), _ELEVATIONS) for _ in range(_TRIES))
                if not any(self._client.move(stage @ invert(goal)) for goal in goals):
                    raise Bayes3dError(f"the arm reached none of {_TRIES} viewpoints")
                self._score(evaluation)

    def _score(self, evaluation: Evaluation) -> None:
        began = time.monotonic()
        view, detections = self._client.detect()
        seconds, poses = time.monotonic() - began, gazebo.true_poses()
        truths = [
            Truth(
                one.name if one.name in self._models else UNKNOWN,
                one.camera_from_object @ self._prop_from_model.get(one.name, np.eye(4)),
                one.visible >= _MIN_VISIBLE,
            )
            for one in true_instances([(prop.mesh, poses[prop.name]) for prop in self._props], view.camera, view.pose)
        ]
        picture = self._out / "pictures" / f"{len(evaluation.seconds):06d}.jpg"
        picture.parent.mkdir(exist_ok=True)
        drawn = draw_detections(view.image, view.camera, detections, self._models)
        picture.write_bytes(cv2.imencode(".jpg", drawn)[1].tobytes())
        evaluation.add(detections, truths, seconds)


def main() -> None:
    """Run the scenario; the exit status is 1 if it fails."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("scenario")
    try:
        Scenario(CellClient(node), Parameters(node, SimulationSettings()).current).run()
    except Bayes3dError as error:
        sys.exit(f"the scenario failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
