import math

import numpy as np
import pytest

from botrail_usd.cell.cameras import Camera
from botrail_usd.geometry.transforms import IDENTITY, make_pose
from botrail_usd.rendering.render import Renderer
from botrail_usd.usd.baked.render_meshes import RenderMesh

CAMERA = Camera("eye", "/eye", IDENTITY, math.pi / 2, (100, 100), 0.5, 20.0)
RED, BLUE = (0.5, 0.0, 0.0), (0.0, 0.0, 0.5)


def quad(corners, color=RED, opacity=1.0, frame=0):
    return RenderMesh(
        "quad", frame, np.array(corners, dtype=float), np.array([(0, 1, 2), (0, 2, 3)]), color, opacity, False
    )


def square(half, z, *args, **kwargs):
    return quad([(-half, -half, z), (half, -half, z), (half, half, z), (-half, half, z)], *args, **kwargs)


def draw(*looks, hidden=(), poses=(IDENTITY, IDENTITY)):
    return Renderer(looks).render(np.array(poses), set(hidden), CAMERA, IDENTITY, (100, 100)).astype(int)


def red(picture):
    return picture[..., 0] > picture[..., 2] + 40


def test_a_square_covers_exactly_its_projection():
    expected = np.zeros((100, 100), dtype=bool)
    expected[20:40, 60:80] = True
    assert (red(draw(square(0.4, 0), poses=[make_pose((0.8, 0.8, -2))])) == expected).all()


def test_the_nearer_surface_wins_in_either_order_unless_hidden():
    near, far = square(1, -2, frame=1), square(9, -3, BLUE)
    assert red(draw(near, far))[50, 50]
    assert (draw(near, far) == draw(far, near)).all()
    assert (draw(near, far, hidden=[1]) == draw(far)).all()


def test_a_floor_that_runs_behind_the_camera_is_cut_at_both_planes():
    floor = quad([(-99, -0.4, 99), (99, -0.4, 99), (99, -0.4, -99), (-99, -0.4, -99)])
    expected = np.zeros((100, 100), dtype=bool)
    expected[51:90] = True  # 50 + 50 * 0.4 / depth, for depths from 20 to 0.5.
    assert (red(draw(floor)) == expected).all()


def test_glass_blends_in_linear_light():
    wall = square(9, -3, BLUE)
    bare, solid, mixed = (draw(square(1, -2, RED, opacity), wall)[40, 45] for opacity in (0.0, 1.0, 0.25))
    bare, solid, mixed = (((value / 255 + 0.055) / 1.055) ** 2.4 for value in (bare, solid, mixed))
    assert mixed == pytest.approx(0.75 * bare + 0.25 * solid, abs=0.01)


def test_an_edge_in_mid_pixel_is_smoothed():
    outside, edge, inside = draw(square(0.42, -2))[50, 38:41, 2]
    assert outside > edge > inside


def test_nothing_to_draw_gives_the_background():
    assert len(np.unique(draw().reshape(-1, 3), axis=0)) == 1
