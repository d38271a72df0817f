"""Where the viewer stands, so as to see a whole cycle or one thing."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from botrail_usd.geometry.transforms import Floats, transform_points
from botrail_usd.motion.reach import box_corners
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.baked.render_meshes import RenderMesh
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.playback.moment import Moment, recorded_moment

if TYPE_CHECKING:
    from viser import ViserServer

_FOV = math.radians(35.0)
# The narrowest view, as width over height, in which all is still seen.
_ASPECT = 1.45
_MARGIN = 1.08
_ELEVATION = math.radians(32.0)
_FIRST_AZIMUTH = math.radians(-55.0)
_AZIMUTHS = 12
_INSTANTS = 24
_MOST_TARGETS = 200
_MOST_CORNERS = 32
# A body that is this many times as wide as it is high, and wider than a metre, is a floor or a marking on one.
_FLATNESS = 30.0


class Vantage(NamedTuple):
    """An eye and the point that it looks at. `radius` is that of the ball around the point that holds what is seen."""

    eye: Floats
    target: Floats
    radius: float


def view_of_cycle(shown: ShownCell, recording: Recording) -> Vantage:
    """Shows every place that a body comes to, from the side on which the fewest bodies hide each other."""
    start = recorded_moment(recording, 0.0)
    bodies = {body: _corners(meshes) for body, meshes in shown.meshes.items() if meshes}
    standing = [transform_points(start.poses[body], box) for body, box in bodies.items() if body not in start.hidden]
    moving = {*recording.tracks.moving().tolist(), *range(len(shown.fold.units), len(shown.fold.body_names))}
    boxes = [box for box in standing if not _is_floor(box)] or standing
    targets = [box.mean(axis=0) for box in boxes]
    blockers = np.array([(box.min(axis=0), box.max(axis=0)) for box in boxes]).reshape(-1, 2, 3)
    for t in np.linspace(0.0, recording.duration, _INSTANTS)[1:].tolist():
        moment = recorded_moment(recording, t)
        boxes += [
            transform_points(moment.poses[body], bodies[body]) for body in (moving & bodies.keys()) - moment.hidden
        ]
    if not boxes:
        return _fitted(np.array([(-1.0, -1.0, 0.0), (1.0, 1.0, 1.0)]), _direction(_FIRST_AZIMUTH))
    points = np.vstack(boxes)
    views = [_fitted(points, _direction(_FIRST_AZIMUTH + 2 * math.pi * turn / _AZIMUTHS)) for turn in range(_AZIMUTHS)]
    sample = np.array(targets[:: len(targets) // _MOST_TARGETS + 1]).reshape(-1, 3)
    spreads = [_spread(view, points) for view in views]

    def merit(turn: int) -> float:
        """Of views that show about as much, the one that fills more of the screen and is more usual is the better."""
        unusual = min(turn, _AZIMUTHS - turn) / _AZIMUTHS
        return _share_seen(views[turn].eye, sample, blockers) + 0.5 * spreads[turn] / max(spreads) - 0.1 * unusual

    return views[max(range(_AZIMUTHS), key=merit)]


def show_from(server: "ViserServer", view: Vantage) -> None:
    """Sets the view of every page, also of those that open later."""
    cameras: list[Any] = [server.initial_camera, *(client.camera for client in server.get_clients().values())]
    for camera in cameras:
        camera.fov = _FOV
        camera.position = view.eye
        camera.look_at = view.target


def look_at(server: "ViserServer", points: Floats, others: Floats, least_radius: float) -> None:
    """Brings world points to the middle of each page's view. It turns only if that shows more of them.

    `others` are the corners of the boxes that may be in the way.
    """
    centre, radius = _ball(points)
    distance = max(1.6 * radius, least_radius) / math.sin(_FOV / 2)
    targets = (centre + points[:: len(points) // _MOST_CORNERS + 1]) / 2
    boxes = others.reshape(-1, 8, 3)
    blockers = np.stack((boxes.min(axis=1), boxes.max(axis=1)), axis=1)
    for client in server.get_clients().values():
        back = client.camera.position - client.camera.look_at
        turns = sorted(range(1 - _AZIMUTHS // 2, _AZIMUTHS // 2 + 1), key=abs)
        turned = (_direction(math.atan2(back[1], back[0]) + 2 * math.pi * turn / _AZIMUTHS) for turn in turns)
        eyes = [centre + each * distance for each in (back / np.linalg.norm(back), *turned)]
        with client.atomic():
            client.camera.position = max(eyes, key=lambda eye: round(_share_seen(eye, targets, blockers), 1))
            client.camera.look_at = centre


def world_corners(meshes: Iterable[RenderMesh], moment: Moment) -> Floats:
    """(points, 3): the corners of a box around each mesh."""
    return np.vstack(
        [np.empty((0, 3)), *(transform_points(moment.pose(each.frame), _corners([each])) for each in meshes)]
    )


def _corners(meshes: list[RenderMesh]) -> Floats:
    vertices = np.vstack([mesh.vertices for mesh in meshes])
    return box_corners(vertices.min(axis=0), vertices.max(axis=0))


def _is_floor(corners: Floats) -> bool:
    x, y, height = np.ptp(corners, axis=0).tolist()
    return bool(min(x, y) > max(1.0, _FLATNESS * height))


def _ball(points: Floats) -> tuple[Floats, float]:
    low = points.min(axis=0)
    high = points.max(axis=0)
    return (low + high) / 2, max(math.dist(low, high) / 2, 0.05)


def _direction(azimuth: float) -> Floats:
    level = math.cos(_ELEVATION)
    return np.array([level * math.cos(azimuth), level * math.sin(azimuth), math.sin(_ELEVATION)])


def _fitted(points: Floats, back: Floats) -> Vantage:
    """The nearest view of all the points from the direction `back`."""
    centre, radius = _ball(points)
    right = np.cross((0.0, 0.0, 1.0), back)
    right /= np.linalg.norm(right)
    depths = (points - centre) @ back
    distance = radius
    for axis, slope in ((right, math.tan(_FOV / 2) * _ASPECT), (np.cross(back, right), math.tan(_FOV / 2))):
        # The view's two sides each touch a point, which gives both its middle and its distance.
        along = (points - centre) @ axis
        most = (along + depths * slope / _MARGIN).max()
        least = (along - depths * slope / _MARGIN).min()
        centre = centre + axis * (most + least) / 2
        distance = max(distance, (most - least) / 2 * _MARGIN / slope)
    return Vantage(centre + back * distance, centre, radius)


def _spread(view: Vantage, points: Floats) -> float:
    """How far apart the points are seen from side to side."""
    right = np.cross((0.0, 0.0, 1.0), view.eye - view.target)
    return float(np.ptp(points @ right) / np.linalg.norm(right) / math.dist(view.eye, view.target)) + 1e-9


def _share_seen(eye: Floats, targets: Floats, boxes: Floats) -> float:
    """The share of the targets with no box between them and the eye, but for the boxes that they are in."""
    if not len(targets):
        return 1.0
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = (boxes[None] - targets[:, None, None]) / (eye - targets)[:, None, None]
    enters = crossings.min(axis=2).max(axis=2)
    leaves = crossings.max(axis=2).min(axis=2)
    is_hidden = ((enters > 0.0) & (enters < np.minimum(leaves, 1.0))).any(axis=1)
    return 1.0 - float(is_hidden.mean())
