"""A model saved earlier still loads and finds its object. Run this file to learn that model again."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bayes3d_ros import Camera, Model, Recognizer, learn
from bayes3d_ros.geometry.pose import pose_difference

FIXTURE = Path(__file__).with_name("carton.bayes3d")


def test_a_saved_model_finds_its_object_in_its_stored_view():
    model = Model.load(FIXTURE)
    (view,) = model.views
    (detection,) = Recognizer([model]).recognize(view.image, view.camera)
    error = pose_difference(detection.camera_from_object, view.pose)
    assert detection.name == "carton"
    assert np.linalg.norm(error[:3]) < 0.005
    assert np.linalg.norm(error[3:]) < np.radians(2)


if __name__ == "__main__":
    from bayes3d_ros.simulation.objects import textured_box
    from bayes3d_ros.simulation.render import Look
    from bayes3d_ros.simulation.scenes import scan

    mesh = textured_box(1, "carton")
    views = scan(mesh, 12, camera=Camera.pinhole(500, 240, 240), look=Look(noise=0, grey=True), lowest=np.radians(50))
    model = learn(views, name=mesh.name, box=1.05 * mesh.box)
    # One view keeps the file small.
    replace(model, views=views[:1], view_poses=model.view_poses[:1]).save(FIXTURE, replace=True)
