"""The objects of the mesh benchmark, and the rendering of their scans and test scenes as BOP scenes."""

from pathlib import Path

import numpy as np

from bayes3d_ros.geometry.pose import invert
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.view_planning import ViewPlanner
from bayes3d_ros.simulation.bop_writer import write_bop_scene
from bayes3d_ros.simulation.props import Prop, load_prop
from bayes3d_ros.simulation.scenes import (
    CAMERA,
    Scene,
    hemisphere_poses,
    random_viewpoint,
    scatter,
    standing,
    true_instances,
)

TLESS = [f"obj_{number}" for number in (19, 20, 22, 23, 25)]
GROUPS = {
    "textured": ["cracker_box", "mustard_bottle", "potted_meat_can", "power_drill", "tomato_soup_can"],
    "plain": [*TLESS, "mug", "bowl", "banana", "foam_brick"],
}
LEARNED = [*GROUPS["textured"], *GROUPS["plain"]]
NEVER_LEARNED = ["gelatin_box", "large_marker", "rubiks_cube", "scissors", "sugar_box", "master_chef_can"]
FIXED_VIEWS, PLANNED_VIEWS = 50, 30
_APPEARANCES = 20  # of each object in the test scenes
_LEARNED_PER_SCENE, _UNKNOWN_PER_SCENE = 4, 2


def mesh_prop(meshes: Path, name: str) -> Prop:
    """A T-LESS part or a YCB object."""
    if name in TLESS:
        return load_prop(str(meshes / "tless" / f"{name}.obj"), 0.001)
    return load_prop(str(meshes / "ycb" / name / "textured.obj"))


def is_rendered(scene: Path) -> bool:
    """Whether a scene folder has the file that is written last."""
    return (scene / "scene_gt_info.json").exists()


def render_scan(meshes: Path, cache: Path, scan: str, name: str) -> None:
    """Write fixed/NAME, an even hemisphere of views, or planned/NAME, the views that the planner asks for."""
    from gazebo_camera import studio

    prop = mesh_prop(meshes, name)
    stage_from_object, distance = standing(prop.mesh), max(0.4, 2 * prop.mesh.diameter)
    with studio([prop]) as camera:

        def view_from(camera_from_object: np.ndarray) -> View:
            image = camera.photograph({name: stage_from_object}, camera_from_object @ invert(stage_from_object))
            return View(image, CAMERA, camera_from_object)

        if scan == "fixed":
            views = [view_from(pose) for pose in hemisphere_poses(FIXED_VIEWS, distance)]
        else:
            planner, views = ViewPlanner(np.zeros(3), distance), []
            while len(views) < PLANNED_VIEWS and (goal := planner.next_view()) is not None:
                views.append(view_from(invert(goal)))
                planner.add(views[-1])
    write_bop_scene(cache / scan / name, views)


def render_tests(meshes: Path, cache: Path, group: str) -> None:
    """Write test/GROUP: some of the group's objects among unknown ones, under other light than the scans had."""
    from gazebo_camera import OTHER_LIGHT, studio

    names, random, scenes = GROUPS[group], np.random.default_rng(0), []
    props = {name: mesh_prop(meshes, name) for name in [*names, *NEVER_LEARNED]}
    appearances = np.zeros(len(names))
    with studio(list(props.values()), OTHER_LIGHT) as camera:
        while appearances.min() < _APPEARANCES:
            rarest = np.argsort(appearances + random.random(len(names)))[:_LEARNED_PER_SCENE]
            appearances[rarest] += 1
            chosen = [*np.take(names, rarest), *random.choice(NEVER_LEARNED, _UNKNOWN_PER_SCENE, replace=False)]
            placed = scatter([props[name].mesh for name in chosen], random)
            camera_from_stage = random_viewpoint(random, (0.5, 0.7) if group == "plain" else (0.6, 0.8))
            image = camera.photograph({mesh.name: pose for mesh, pose in placed}, camera_from_stage)
            scenes.append(Scene(image, CAMERA, true_instances(placed, CAMERA, camera_from_stage), camera_from_stage))
    write_bop_scene(cache / "test" / group, scenes, [*LEARNED, *NEVER_LEARNED])
