"""Small rendered scans, each made and learned only once."""

from dataclasses import replace
from functools import cache

import numpy as np

from bayes3d_ros import Camera, Recognizer, learn
from bayes3d_ros.geometry.pose import perturb, transform
from bayes3d_ros.learning.survey import Survey
from bayes3d_ros.simulation import objects, scenes

CAMERA = Camera.pinhole(380.0, 352, 264)
BOX = objects.textured_box()
COUNT = 20


@cache
def scan(mesh=BOX, table=None, count=COUNT):
    return scenes.scan(mesh, count, 0.34, CAMERA, table=table)


@cache
def model_from_table():
    return learn(scan(BOX, 1), name="box")


def motion(*step):
    return perturb(np.eye(4), np.array(step, float))


def poses_of(views):
    return np.array([view.pose for view in views])


def reposed(views, poses):
    return [replace(view, camera_from_object=pose) for view, pose in zip(views, poses, strict=True)]


def surveyed(views, box=None, held=False):
    survey = Survey(box, held)
    for view in views:
        survey.add(view)
    return survey.finish()


def miss(pose, truth, mesh=BOX):
    """The mean distance between the mesh's vertices at two poses."""
    return np.linalg.norm(transform(pose - truth, mesh.points), axis=1).mean()


def finds(model, view, mesh=BOX):
    found = Recognizer([model]).recognize(view.image, view.camera)
    return len(found) == 1 and miss(found[0].camera_from_object, view.pose, mesh) < 0.05 * mesh.diameter
