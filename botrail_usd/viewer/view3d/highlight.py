"""A colour over some things, which moves with them."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from botrail_usd.recording.incidents import Incident
from botrail_usd.usd.baked.render_meshes import RenderMesh
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.content.things import Thing
from botrail_usd.viewer.view3d.drawing import Color, Drawing, joined

if TYPE_CHECKING:
    from viser import SceneNodeHandle

SELECTED = (200, 30, 255)
TROUBLE = (255, 0, 0)
# How far the colour stands off a surface, in metres.
_MARGIN = 0.003


class Highlight:
    """It shows a part that is out of play too. A camera's highlight is its frustum, out to its far clip."""

    def __init__(self, drawing: Drawing, color: Color) -> None:
        self._drawing = drawing
        self._color = color
        self._things: list[Thing] = []
        self._nodes: list[SceneNodeHandle] = []

    def show(self, shown: ShownCell, things: list[Thing], longest_frustum: float = 0.0) -> None:
        if things == self._things:
            return
        self.clear()
        self._things = things
        by_frame: dict[tuple[int, float], list[RenderMesh]] = defaultdict(list)
        for thing in things:
            if thing.kind == "camera" and thing in shown.aids:
                depth = min(shown.cell.cameras[thing.name].far, longest_frustum)
                self._nodes.append(self._drawing.add_frustum(shown, thing, depth, self._color))
            is_volume = thing.kind in ("sensor", "device", "camera")
            for mesh in shown.meshes_of(thing):
                by_frame[mesh.frame, 0.35 if is_volume else 0.7].append(_enlarged(mesh))
        scene = self._drawing.server.scene
        for (frame, opacity), meshes in by_frame.items():
            name = self._drawing.new_name(frame)
            self._nodes.append(
                scene.add_mesh_simple(name, *joined(meshes), color=self._color, opacity=opacity, flat_shading=True)
            )

    def clear(self) -> None:
        for node in self._nodes:
            node.remove()
        self._nodes = []
        self._things = []


def things_named(shown: ShownCell, names: list[str | None]) -> list[Thing]:
    """What took part in an incident or a collision. The ground and a program have nothing to light."""
    found = (shown.named_in_incident(name) for name in names if name)
    return list(dict.fromkeys(thing for thing in found if thing))


def things_in(shown: ShownCell, incident: Incident) -> list[Thing]:
    is_of_a_program = incident.kind == "unfinished" and incident.a in shown.cell.programs
    return [] if is_of_a_program else things_named(shown, [incident.a, incident.b])


def _enlarged(mesh: RenderMesh) -> RenderMesh:
    low = mesh.vertices.min(axis=0)
    high = mesh.vertices.max(axis=0)
    centre = (low + high) / 2
    return replace(
        mesh, vertices=centre + (mesh.vertices - centre) * (1 + 2 * _MARGIN / np.maximum(high - low, _MARGIN))
    )
