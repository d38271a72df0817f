"""The scene tree, and all that is known of the selected prim."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from botrail_usd.cell.mounts import OnDevice
from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.units import NO_UNIT
from botrail_usd.geometry.transforms import Pose, compose
from botrail_usd.usd.reading.settings import pose_layers, read_settings
from botrail_usd.viewer.content.edits import pose_numbers, why_immovable
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.content.things import Thing
from botrail_usd.viewer.content.workspace import Workspace
from botrail_usd.viewer.playback.moment import Moment


class _Fact(NamedTuple):
    """A line of the inspector. With a `path`, a click on it selects that prim."""

    label: str
    text: str
    path: str | None = None


def tree_data(shown: ShownCell) -> list[dict[str, Any]]:
    return [
        {"title": title, "rows": [(thing.path, thing.name, thing.noun, thing.depth) for thing in things]}
        for title, things in shown.sections.items()
        if things
    ]


def inspector_data(workspace: Workspace, things: list[Thing]) -> dict[str, Any]:
    """`things` are all that one prim is."""
    thing = things[0]
    prim = workspace.document.stage.GetPrimAtPath(thing.path)
    pose = None
    if thing.pose is not None:
        layers = pose_layers(prim) if prim else []
        pose = {"parts": _pose_texts(thing.pose), "layers": layers, "whyFixed": why_immovable(workspace, thing)}
    return {
        "path": thing.path,
        "name": thing.name,
        "noun": ", ".join(each.noun for each in things),
        "facts": [fact for each in things for fact in _facts(workspace.shown, each)],
        "pose": pose,
        "settings": [setting._asdict() for setting in read_settings(prim)] if prim else [],
        "robot": thing.owner if thing.kind in ("robot", "link", "motion", "waypoint") else None,
    }


def place_now(shown: ShownCell, thing: Thing, moment: Moment) -> str:
    """Where the thing is at the playhead, in words."""
    if thing.pose is None:
        return ""
    if thing.frame in moment.hidden:
        return "Out of play"
    return position_text(compose(moment.pose(thing.frame), shown.in_frame(thing.frame, thing.pose)))


def position_text(pose: Pose) -> str:
    x, y, z = pose[:3].round(3) + 0.0
    return f"{x:.3f}, {y:.3f}, {z:.3f} m"


def _pose_texts(pose: Pose) -> list[str]:
    numbers = pose_numbers(pose)
    rounded = [*(round(number, 4) for number in numbers[:3]), *(round(number, 2) for number in numbers[3:])]
    # Adding zero makes a plain zero of a negative one.
    return [f"{number + 0.0:.10g}" for number in rounded]


def _facts(shown: ShownCell, thing: Thing) -> Iterator[_Fact]:
    cell = shown.cell
    if thing.kind == "obstacle":
        yield from _unit_facts(shown, thing)
    elif thing.kind in ("link", "motion", "waypoint"):
        yield _Fact("Robot", thing.owner, cell.robots[thing.owner].path)
    elif thing.kind == "step":
        yield _Fact("Program", thing.owner, cell.programs[thing.owner].path)
    elif thing.kind == "robot":
        model = cell.robots[thing.name].model
        yield _Fact("Joints", ", ".join(model.joint_names))
        yield _Fact("Tool link", model.link_names[model.tool_link], model.links[model.tool_link].path)
    if thing.kind in ("sensor", "camera", "waypoint", "place") and thing.frame != WORLD:
        yield _Fact("Moves with", shown.start.riding.names[thing.frame])


def _unit_facts(shown: ShownCell, thing: Thing) -> Iterator[_Fact]:
    tree = shown.cell.tree
    node = tree.index_by_path[thing.path]
    index = shown.fold.unit_of[node]
    if index == NO_UNIT:
        yield _Fact("Unit", f"none; it groups {len(shown.fold.units_named(node))} that each stand alone")
        return
    unit = shown.fold.units[index]
    pieces = f", of {len(unit.members)} obstacles" if len(unit.members) > 1 else ""
    yield _Fact("Unit", f"{unit.name}{pieces}", tree.nodes[unit.roots[0]].path)
    yield _Fact("Why", unit.reason)
    if unit.mount:
        yield _Fact("Mounted on", unit.mount.device if isinstance(unit.mount, OnDevice) else unit.mount.robot)
    if unit.pool:
        yield _Fact("Fed by", f"{unit.pool}, which sets its position", shown.cell.devices[unit.pool].path)
    if not unit.can_move:
        yield _Fact("Stays put", unit.bolted or unit.equipment or unit.not_simulated or "")
