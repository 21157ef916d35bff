"""The views that the planner asks for."""

import numpy as np
import pytest

from bayes3d_ros.errors import InputError
from bayes3d_ros.geometry.camera import Camera
from bayes3d_ros.geometry.pose import invert, look_at, sphere_directions, unit
from bayes3d_ros.geometry.view import View
from bayes3d_ros.learning.view_planning import LOWEST_ELEVATION, ViewPlanner
from bayes3d_ros.simulation.textures import print_texture

CENTRE = np.array([0.5, -0.2, 0.1])
CAMERA = Camera.pinhole(300, 320, 240)
RICH = print_texture(np.random.default_rng(0), 320, 240)


def follow(planner, count, reachable=lambda direction: True, image=lambda direction: RICH):
    """The directions of the views taken, and how many goals were skipped."""
    taken, skipped = [], 0
    while len(taken) < count and (goal := planner.next_view()) is not None:
        direction = unit(goal[:3, 3] - CENTRE)
        if reachable(direction):
            planner.add(View(image(direction), CAMERA, invert(goal)))
            taken.append(direction)
        else:
            planner.skip()
            skipped += 1
    return np.array(taken), skipped


def degrees(cosines):
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def test_a_goal_looks_at_the_object_and_stays_until_it_is_settled():
    planner = ViewPlanner(CENTRE, 0.3)
    goal = planner.next_view()
    assert goal[:3] @ [0, 0, 0.3, 1] == pytest.approx(CENTRE)
    assert planner.next_view() == pytest.approx(goal)
    planner.skip()
    assert planner.next_view() != pytest.approx(goal, abs=0.01)


def test_thirty_views_cover_the_hemisphere_in_moves_shorter_than_chance():
    taken, _ = follow(ViewPlanner(CENTRE), 30)
    wanted = sphere_directions(2000)
    assert degrees((wanted[wanted[:, 2] > np.sin(LOWEST_ELEVATION)] @ taken.T).max(1)).max() < 25
    assert taken[:, 2].min() > np.sin(LOWEST_ELEVATION)
    assert degrees((taken[1:] * taken[:-1]).sum(1)).mean() < 0.85 * degrees(taken @ taken.T).mean()


def test_a_side_with_few_features_gets_more_views():
    taken, _ = follow(ViewPlanner(CENTRE), 50, image=lambda direction: RICH * (direction[0] > 0))
    assert (taken[:, 0] < 0).sum() > 1.15 * (taken[:, 0] > 0).sum()


def test_it_moves_on_from_what_cannot_be_reached():
    taken, skipped = follow(ViewPlanner(CENTRE), 30, reachable=lambda direction: direction[0] > -0.4)
    assert len(taken) == 30
    assert 0 < skipped < 20
    assert len(follow(ViewPlanner(CENTRE), 30, reachable=lambda direction: False)[0]) == 0


def test_without_a_position_it_aims_where_the_views_converge():
    planner = ViewPlanner()
    assert planner.next_view() is None
    for offset in ((0.3, 0, 0.2), (0, 0.5, 0.3)):
        planner.add(View(RICH, CAMERA, look_at(CENTRE + offset, CENTRE)))
    assert planner.next_view()[:3] @ [0, 0, 0.4, 1] == pytest.approx(CENTRE, abs=1e-3)


@pytest.mark.parametrize("arguments", [((0, 0), 0.4), ((0, 0, np.nan), 0.4), (CENTRE, 0), (CENTRE, np.inf)])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        ViewPlanner(*arguments)
